//! curegress as its users run it, with real toolkits, which the first run downloads.
//!
//! Tests that need a Docker Engine, Slurm, a browser, root or a GPU are ignored unless asked for.

mod common;
mod kernels;
mod upgrade;
