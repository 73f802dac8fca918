//! `curegress report`.

use std::path::{Path, PathBuf};

use clap::Args;

use super::{options::Format, output};
use crate::{
    engine::read_results,
    model::{Answer, Error},
};

/// Show saved results again
#[derive(Args)]
#[command(after_help = "Example:\n  curegress report reports/nightly --format json")]
pub(super) struct Report {
    /// A results.json, a journal.jsonl, or the folder that holds one
    results: PathBuf,

    /// What goes to standard output
    #[arg(long, value_enum, default_value_t, value_parser = Format::table_or_json())]
    format: Format,
}

impl Report {
    pub fn run(self) -> Result<Answer, Error> {
        let results = read_results(&self.results)?;
        let folder = if self.results.is_dir() {
            &self.results
        } else {
            self.results.parent().unwrap_or(Path::new(""))
        };
        output::results(&results, folder, self.format)?;
        Ok(results.answer())
    }
}
