//! Takes cells through build and run, on all cores and GPUs, and emits what happens as events.
//!
//! [`Engine::prepare`] needs toolkits and no GPU. [`Runner::finish`] needs a GPU and no toolkit.
//! What passes between them is a [`Prepared`] cell, and a bundle is a file of those.

mod bundle;
mod cells;
mod fusing;
mod inputs;
mod journal;
mod logs;
mod machine;
mod plan;
mod prepare;
mod references;
mod reproduce;
mod runner;
mod saved;
mod shards;
pub mod slurm;

pub use bundle::Bundle;
pub use cells::{Engine, Settings};
pub use inputs::inputs_key;
pub use journal::Journal;
pub use logs::{copy_logs, read_logs};
pub use plan::Prepared;
pub use prepare::Purpose;
pub use references::with_only_flags;
pub use runner::Runner;
pub use saved::{RESULTS_FILE, holds_foreign_results, read_json, read_results, write_results};
pub use shards::{Misfit, deal, merge};
