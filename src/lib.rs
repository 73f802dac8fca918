mod model;
mod verdict;
mod matrix;
mod process;
mod toolkit;
pub fn main() -> std::process::ExitCode { 0.into() }
