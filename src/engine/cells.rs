//! The engine: whoever wants a cell's verdict asks it.

use std::{path::PathBuf, sync::Arc};

use futures::{Stream, StreamExt, stream};

use super::{Prepared, Purpose, Runner, fma, references};
use crate::{
    build::Builder,
    gpu::Task,
    matrix::Matrix,
    model::{
        Arch, ArchChoice, Cell, CellResult, Error, Event, Events, InfraError, ToolkitRequest,
        ToolkitSpec, Version,
    },
    process::{Memo, Workspace},
    toolkit::{Freshness, ToolkitManager},
};

/// How many cells are under way at once. Most only wait, for a toolkit, a core or a GPU.
const WINDOW: usize = 2048;

#[derive(Debug, Clone)]
pub struct Settings {
    pub cache: PathBuf,
    pub cache_builds: bool,
    pub jobs: usize,
    pub compile_only: bool,
    pub require_gpu: bool,
    pub repeat: usize,
    /// The flags of this command that a command to reproduce a cell needs too.
    pub repeated_flags: Vec<String>,
}

/// The toolkit, whether it is the kernel, and the target.
type CanaryKey = (String, bool, Vec<String>);

pub struct Engine {
    pub settings: Settings,
    /// As its file has it: references come from here, whatever the command line selects.
    pub matrix: Matrix,
    pub events: Events,
    pub workspace: Arc<Workspace>,
    pub toolkits: Arc<ToolkitManager>,
    pub builder: Builder,
    pub runner: Runner,
    pub(super) canaries: Memo<CanaryKey, Result<Option<Task>, InfraError>>,
    pub(super) references: Memo<String, references::Built>,
}

impl Engine {
    pub fn new(settings: Settings, matrix: Matrix, events: Events) -> Result<Self, InfraError> {
        let workspace = Arc::new(Workspace::new()?);
        let toolkits =
            Arc::new(ToolkitManager::new(&settings.cache, workspace.clone(), events.clone()));
        let cache = settings.cache_builds.then_some(settings.cache.as_path());
        Ok(Self {
            builder: Builder::new(
                toolkits.clone(),
                workspace.clone(),
                events.clone(),
                cache,
                settings.jobs,
            ),
            runner: Runner::new(workspace.clone(), settings.repeat, settings.jobs),
            canaries: Memo::default(),
            references: Memo::default(),
            settings,
            matrix,
            events,
            workspace,
            toolkits,
        })
    }

    /// The architectures that `choices` stand for, on the GPUs that would run cells of `columns`.
    pub async fn archs(&self, choices: &[ArchChoice], columns: &[Arc<ToolkitSpec>]) -> Vec<Arch> {
        self.runner.discover_gpus().await;
        for column in columns {
            if self.toolkits.is_image(column).await
                && self.toolkits.engine().await.is_ok_and(|it| it.is_remote)
                && let Ok(toolkit) = self.toolkits.get(column).await
            {
                self.runner.machine.discover_gpus(toolkit.image.as_ref(), &self.workspace).await;
                break;
            }
        }
        let mut native = self.runner.machine.native();
        if native.is_empty() {
            native.push(Arch::WITHOUT_GPU);
        }
        let archs = choices.iter().flat_map(|choice| match choice {
            ArchChoice::Native => native.clone(),
            ArchChoice::Named(arch) => vec![*arch],
        });
        archs.collect::<indexmap::IndexSet<_>>().into_iter().collect()
    }

    /// The toolkits of `requests`, or with none every minor release, with their versions and oldest
    /// first. One that states no version and cannot be had is left out, with a note.
    pub async fn in_order(
        &self,
        requests: &[ToolkitRequest],
    ) -> Result<Vec<(Version, Arc<ToolkitSpec>)>, Error> {
        let specs = match requests {
            [] => self.toolkits.minors(&self.matrix.defaults, Freshness::Any).await?,
            _ => self.toolkits.resolve(requests, Freshness::Any).await?,
        };
        let mut toolkits = Vec::new();
        for spec in specs {
            match spec.version {
                Some(version) => toolkits.push((version, spec)),
                None => match self.toolkits.get(&spec).await {
                    Ok(toolkit) => toolkits.push((toolkit.version, spec)),
                    Err(error) => {
                        self.note(&format!("The version of {} is not known: {error}", spec.name))
                    }
                },
            }
        }
        toolkits.sort_by_key(|(version, _)| version.age_order());
        Ok(toolkits)
    }

    /// Builds and, unless the settings say otherwise, runs each cell. Results are in their order.
    pub async fn cells(&self, cells: &[Cell]) -> Vec<CellResult> {
        let mut results: Vec<_> = self.stream(cells).collect().await;
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }

    pub async fn cell(&self, cell: &Cell) -> CellResult {
        self.events.emit(Event::Planned(1));
        self.finish(cell).await
    }

    /// Each cell's place and result, as it finishes.
    pub fn stream<'a>(&'a self, cells: &'a [Cell]) -> impl Stream<Item = (usize, CellResult)> + 'a {
        self.events.emit(Event::Planned(cells.len()));
        in_parallel(cells.iter().enumerate(), move |(index, cell)| async move {
            (index, self.finish(cell).await)
        })
    }

    /// Builds each cell for a bundle. Readers get the results as they stand without a run.
    pub async fn pack(&self, cells: &[Cell]) -> Vec<Prepared> {
        self.events.emit(Event::Planned(cells.len()));
        let pack = async |(index, cell)| {
            let prepared = self.prepare_whole(cell, Purpose::Pack).await;
            self.events.emit(Event::Finished(
                &self.runner.finish(Prepared { run: None, ..prepared.clone() }).await,
            ));
            (index, prepared)
        };
        let mut packed: Vec<(usize, _)> =
            in_parallel(cells.iter().enumerate(), pack).collect().await;
        packed.sort_by_key(|(index, _)| *index);
        packed.into_iter().map(|(_, prepared)| prepared).collect()
    }

    /// Runs cells that were built elsewhere.
    pub async fn run_prepared(&self, cells: Vec<Prepared>) {
        self.events.emit(Event::Planned(cells.len()));
        in_parallel(cells, |prepared| self.run_one(prepared)).count().await;
    }

    /// Builds all that a cell's run may need, its twin without fused multiply-add included.
    pub async fn prepare_whole(&self, cell: &Cell, purpose: Purpose) -> Prepared {
        let mut prepared = self.prepare(cell, purpose).await;
        if !fma::float_outputs(&prepared).is_empty() {
            prepared.without_fma = Some(self.without_fma(cell, purpose).await);
        }
        prepared
    }

    /// Runs what [`Self::prepare_whole`] built.
    pub async fn run_one(&self, mut prepared: Prepared) -> CellResult {
        prepared.run = prepared.run.filter(|_| !self.settings.compile_only);
        let without_fma = prepared.without_fma.take();
        self.conclude(prepared, async || without_fma).await
    }

    pub fn note(&self, note: &str) {
        self.events.emit(Event::Note(note));
    }

    /// Removes this run's containers, processes and temporary files.
    pub async fn close(&self) {
        self.toolkits.close().await;
        self.workspace.remove();
    }

    async fn finish(&self, cell: &Cell) -> CellResult {
        let purpose = if self.settings.compile_only { Purpose::Compile } else { Purpose::Run };
        let prepared = self.prepare(cell, purpose).await;
        self.conclude(prepared, async || Some(self.without_fma(cell, purpose).await)).await
    }

    async fn without_fma(&self, cell: &Cell, purpose: Purpose) -> Box<Prepared> {
        Box::new(Box::pin(self.prepare(&cell.with_flags(&[fma::OFF]), purpose)).await)
    }

    /// Runs a cell, and if its floats differ, its twin without fused multiply-add too.
    async fn conclude(
        &self,
        prepared: Prepared,
        without_fma: impl AsyncFnOnce() -> Option<Box<Prepared>>,
    ) -> CellResult {
        let floats = fma::float_outputs(&prepared);
        let mut result = self.runner.finish(prepared).await;
        if result.outcome.differences.iter().any(|it| floats.contains(&it.buffer))
            && let Some(without_fma) = without_fma().await
        {
            let told = fma::explanation(self.runner.finish(*without_fma).await.verdict());
            result.outcome.detail = told.or(result.outcome.detail);
        }
        self.events.emit(Event::Finished(&result));
        result
    }
}

fn in_parallel<T, F: Future>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> F,
) -> impl Stream<Item = F::Output> {
    // Cached cells never wait, and would otherwise keep Ctrl-C from being seen.
    let politely = |item| async {
        tokio::task::coop::consume_budget().await;
        item
    };
    stream::iter(items).then(politely).map(work).buffer_unordered(WINDOW)
}
