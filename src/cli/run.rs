//! `curegress run`.

use std::path::{Path, PathBuf};

use clap::Args;
use futures::StreamExt;

use super::{
    options::{Format, Options},
    output,
    setup::{Setup, results_folder, with_engine, with_matrix},
};
use crate::{
    engine::{Bundle, RESULTS_FILE, read_logs},
    matrix::Matrix,
    model::{Answer, Error},
    process::blocking,
};

/// Build each case with each toolkit, run it on the GPU, and print the table
#[derive(Args)]
#[command(
    mut_arg("format", Format::any),
    after_help = "Examples:\n  curegress run\n  curegress run bug.cu --toolkits '>=12.4'\n  curegress run --bundle nightly.bundle"
)]
pub(super) struct Run {
    /// Folders or .cu files [default: the cases of the matrix]
    #[arg(value_name = "CASE")]
    cases: Vec<PathBuf>,

    /// Run what `curegress pack` built: this needs only a driver
    #[arg(long, value_name = "FILE", conflicts_with_all = ["cases", "matrix", "toolkits", "provider", "host_compiler", "arch", "variant"])]
    bundle: Option<PathBuf>,

    /// The folder for results.json and the logs [default: a new one in reports/]
    #[arg(long, short, value_name = "DIR", help_heading = "Output")]
    out: Option<PathBuf>,

    #[command(flatten)]
    options: Options,
}

impl Run {
    pub async fn run(self) -> Result<Answer, Error> {
        match &self.bundle {
            Some(bundle) => {
                with_matrix(&self.options, Matrix::default(), async |setup| {
                    self.run_bundle(setup, bundle).await
                })
                .await
            }
            None => with_engine(&self.options, async |setup| self.run_matrix(setup).await).await,
        }
    }

    async fn run_matrix(&self, setup: &Setup) -> Result<Answer, Error> {
        let cases = setup.cases(&self.cases)?;
        let columns = setup.columns().await?;
        let cells = setup.cells(&cases, &columns).await?;
        let folder = results_folder(self.out.as_deref())?;
        setup.record_cells(Some(&folder), &columns, &cells)?;
        setup.stop.run_until_cancelled(setup.engine.stream(&cells).count()).await;
        conclude(setup, &folder)
    }

    async fn run_bundle(&self, setup: &Setup, path: &Path) -> Result<Answer, Error> {
        let (path, unpacked) = (path.to_owned(), setup.engine.workspace.path().join("bundle"));
        let bundle = blocking(move || Bundle::read(&path, &unpacked)).await?;
        setup.engine.runner.survey().await;
        let folder = results_folder(self.out.as_deref())?;
        setup.record(
            Some(&folder),
            bundle.toolkits,
            bundle.cells.iter().map(|it| it.result.id.clone()).collect(),
        )?;
        setup.stop.run_until_cancelled(setup.engine.run_prepared(bundle.cells)).await;
        conclude(setup, &folder)
    }
}

/// Saves and prints what the journal holds.
pub(super) fn conclude(setup: &Setup, folder: &Path) -> Result<Answer, Error> {
    setup.progress.clear();
    let (mut results, unsaved) = setup.journal.finish();
    if setup.options.format.shows_logs() {
        read_logs(&mut results, folder);
    }
    let printed = output::results(&results, folder, setup.options.format);
    output::settle(
        results.answer(),
        unsaved.map(Error::from).or(printed.err()),
        Some(&folder.join(RESULTS_FILE)),
    )
}
