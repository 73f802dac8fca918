mod model;
mod verdict;
mod matrix;
mod process;
pub fn main() -> std::process::ExitCode { 0.into() }
