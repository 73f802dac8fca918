//! The commands, one to a file. Only this folder prints, or picks an exit code.

mod commands;
mod options;
mod output;
mod pack;
mod progress;
mod report;
mod run;
mod setup;

pub use commands::main;
