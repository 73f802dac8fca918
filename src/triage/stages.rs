//! Variations of a cell on which a compiler stage crashed, without paying for other stages twice.
//!
//! The stage that crashed runs alone first, and only that is repeated. A variation that gets past it
//! is then built whole, since nothing less is evidence that it builds.

use std::sync::Arc;

use super::{Failing, reduce::is_crash_of_same_stage};
use crate::{
    build::{Build, plain_flags},
    engine::Engine,
    model::{Case, Cell, CellResult, Checked, Compiler, Stage, Verdict},
    nvcc::{
        Flag, Product, Recipe, before_ptxas, failing_target, flags, for_one_target, for_ptxas,
        stopping_after, with_phase,
    },
    process::{Memo, Scratch},
    verdict::builds_needed,
};

const PTX_FILE: &str = "case.ptx";

/// A toolkit's name, and flags.
type Settings = (String, Vec<String>);

pub(super) struct Stages<'a> {
    pub engine: &'a Engine,
    pub failing: &'a Failing,
    ptx: Memo<Settings, Option<Arc<Scratch>>>,
    /// What the stage that crashed did alone.
    alone: Memo<Settings, Option<Build>>,
    /// A whole build for each front end. It speaks for the stages that come after ptxas.
    whole: Memo<Settings, CellResult>,
}

impl<'a> Stages<'a> {
    pub fn new(engine: &'a Engine, failing: &'a Failing) -> Self {
        let (ptx, alone, whole) = Default::default();
        Self { engine, failing, ptx, alone, whole }
    }

    /// The result of `cell`, which is the failing one with other flags or on another toolkit.
    pub async fn result(&self, cell: &Cell) -> CellResult {
        match self.screen(cell).await {
            Ok(stage) => self.whole(cell, stage).await,
            Err(result) => *result,
        }
    }

    /// The same for a `cell` that was built once already, with the result `first`.
    pub async fn repeated(&self, cell: &Cell, first: &CellResult) -> CellResult {
        if let Some(own) = self.own_flags(cell) {
            self.whole.get_now(front_end(cell, &own), || first.clone());
        }
        self.screen(cell).await.map_or_else(|result| *result, |_| first.clone())
    }

    /// The build in which `cell` got past the stage alone, or else its result.
    async fn screen(&self, cell: &Cell) -> Result<Build, Box<CellResult>> {
        let bug = &self.failing.result;
        let is_crash = |build: &Build| is_crash_of_same_stage(&bug.outcome, &build.outcome);
        let alone = async |cell: &Cell| {
            let own = self.own_flags(cell)?;
            let key = match bug.outcome.stage()? {
                Stage::Ptxas => (cell.toolkit.name.clone(), flags::words(own)),
                _ => front_end(cell, &own),
            };
            // The whole build is one of the repeats.
            self.alone.get(key, || self.run_alone(cell, builds_needed(true, &[]) - 1)).await
        };
        Err(Box::new(match futures::join!(alone(&self.failing.cell), alone(cell)) {
            (_, Some(build)) if is_crash(&build) => {
                let mut result = CellResult::new(cell.id(), build.outcome);
                (result.kind, result.checked) = (bug.kind, bug.checked);
                (result.command, result.output) = (Some(Recipe::of(cell).command()), build.log);
                result
            }
            (Some(original), Some(build)) if is_crash(&original) && build.succeeded() => {
                return Ok(build);
            }
            _ => self.engine.cell(&cell.suspecting_crash(bug.outcome.is_compiler_crash())).await,
        }))
    }

    /// `stage` is the build of the stage that crashed, which `cell` gets past.
    async fn whole(&self, cell: &Cell, stage: Build) -> CellResult {
        // A crash that the case expects would have the build repeated.
        let case = Arc::new(Case { expect: Vec::new(), ..Case::clone(&cell.case) });
        let (once, recipe) = (Cell { case, ..cell.suspecting_crash(false) }, Recipe::of(cell));
        let ptxas_ran_for_all = self.failing.result.outcome.stage() == Some(Stage::Ptxas)
            && (recipe.product, recipe.sources.len()) == (Product::Check, 1)
            && !recipe.links_a_library()
            && cell.target().is_single();
        if ptxas_ran_for_all && let Some(own) = self.own_flags(cell) {
            let first = self.whole.get(front_end(cell, &own), || self.engine.cell(&once)).await;
            let command = Some(recipe.command());
            if first.command == command {
                return first;
            }
            if first.verdict() == Verdict::Pass
                && first.checked == Some(Checked::Compile)
                && self.run_alone(cell, 1).await.is_some_and(|it| it.succeeded())
            {
                let (id, resources, output) = (cell.id(), stage.resources, stage.log);
                return CellResult {
                    id,
                    command,
                    resources,
                    output,
                    reproduce: None,
                    code: None,
                    ..first
                };
            }
        }
        self.engine.cell(&once).await
    }

    /// The flags of `cell` for the one target that failed. `None` if its stages cannot run alone.
    fn own_flags(&self, cell: &Cell) -> Option<Vec<Flag>> {
        let is_source = self.failing.source()?.extension()? != "ptx";
        let applies = is_source
            && cell.case.compiler() == Compiler::Nvcc
            && self.failing.result.outcome.is_compiler_crash()
            && cell.target() == self.failing.cell.target();
        let own = plain_flags(&Recipe::of(cell)).ok().filter(|_| applies)?;
        Some(match failing_target(&self.failing.result.output) {
            Some(target) if !cell.target().is_single() => for_one_target(&own, &target),
            _ => own,
        })
    }

    /// Runs the stage that crashed until it fails, up to `times` times.
    async fn run_alone(&self, cell: &Cell, times: u32) -> Option<Build> {
        let (own, stage) = (self.own_flags(cell)?, self.failing.result.outcome.stage()?);
        let mut recipe = self.up_to(cell, &own, stopping_after(stage)?)?;
        if stage == Stage::Ptxas {
            let folder = self.ptx(cell, &own).await?;
            (recipe.dir, recipe.sources) = (folder.path().into(), vec![PTX_FILE.into()]);
            recipe.flags = flags::words(for_ptxas(&own));
        }
        let toolkit = self.engine.toolkits.get(&cell.toolkit).await.ok()?;
        let mut build = self.engine.build_fresh(&toolkit, &recipe).await.ok()?;
        for _ in 1..times {
            if build.succeeded() {
                build = self.engine.build_fresh(&toolkit, &recipe).await.ok()?;
            }
        }
        Some(build)
    }

    /// The build of the source that failed, as far as `phase`.
    fn up_to(&self, cell: &Cell, own: &[Flag], phase: &str) -> Option<Recipe> {
        let (sources, flags) = (vec![self.failing.source()?.clone()], with_phase(own, phase));
        Some(Recipe {
            sources,
            flags: flags::words(flags),
            product: Product::Check,
            ..Recipe::of(cell)
        })
    }

    /// A folder that holds the PTX of `cell`.
    async fn ptx(&self, cell: &Cell, own: &[Flag]) -> Option<Arc<Scratch>> {
        let make = async || {
            let recipe = self.up_to(cell, &before_ptxas(own), "-ptx")?;
            let toolkit = self.engine.toolkits.get(&cell.toolkit).await.ok()?;
            let recipe = Recipe { product: Product::File, ..recipe };
            let build = self.engine.build_fresh(&toolkit, &recipe).await.ok()?;
            let folder = self.engine.workspace.scratch().ok()?;
            folder.copy(PTX_FILE, &build.artefact(Product::File)?.file).ok()?;
            Some(Arc::new(folder))
        };
        self.ptx.get(front_end(cell, own), make).await
    }

    /// Whether it was ptxas that crashed, on PTX that nvcc made.
    pub fn has_failing_ptx(&self) -> bool {
        let is_of_ptxas = self.failing.result.outcome.stage() == Some(Stage::Ptxas);
        is_of_ptxas && self.own_flags(&self.failing.cell).is_some()
    }

    /// Whether ptxas crashed, and `other` differs from `cell` only in flags for ptxas.
    pub fn reuses_ptx(&self, cell: &Cell, other: &Cell) -> bool {
        let [one, other] = [cell, other].map(|it| Some(front_end(it, &self.own_flags(it)?)));
        self.has_failing_ptx() && one.is_some() && one == other
    }

    /// That PTX, with the flags that give it to ptxas again.
    pub async fn failing_ptx(&self) -> Option<(String, Vec<String>)> {
        let cell = &self.failing.cell;
        let own = self.own_flags(cell)?;
        Some((self.ptx(cell, &own).await?.text(PTX_FILE), flags::words(for_ptxas(&own))))
    }
}

/// All that decides what PTX `cell` gives.
fn front_end(cell: &Cell, own: &[Flag]) -> Settings {
    (cell.toolkit.name.clone(), flags::words(before_ptxas(own)))
}
