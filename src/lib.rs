//! curegress tells a CUDA team which toolkit versions break their code.
//!
//! It is a command, and its commands, exit codes and files are its interface. The library exists
//! for that binary, and has one item.

mod build;
mod cli;
mod code;
mod engine;
mod gpu;
mod matrix;
mod model;
mod nvcc;
mod nvrtc;
mod process;
mod project;
mod reference;
mod report;
mod toolkit;
mod triage;
mod verdict;

pub use cli::main;
