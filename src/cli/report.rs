//! `curegress report`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{options::Format, output};
use crate::{
    engine::{read_logs, read_results},
    model::{Answer, Error},
};

/// Show saved results again
#[derive(Args)]
#[command(after_help = "Example:\n  curegress report reports/nightly --format json")]
pub(super) struct Report {
    /// A results.json, a journal.jsonl, or the folder that holds one
    results: PathBuf,

    /// What goes to standard output
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

impl Report {
    pub fn run(self) -> Result<Answer, Error> {
        let mut results = read_results(&self.results)?;
        let folder = if self.results.is_dir() {
            &self.results
        } else {
            self.results.parent().unwrap_or(Path::new(""))
        };
        if self.format.shows_logs() {
            read_logs(&mut results, folder);
        }
        output::results(&results, folder, self.format)?;
        Ok(results.answer())
    }
}
