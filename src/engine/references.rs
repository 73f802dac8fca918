//! Chooses and builds a cell's references. The choice never depends on `--toolkits`.

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Engine, Purpose,
    plan::Reference,
    prepare::{target_flags, task},
};
use crate::{
    build::{BuildMode, Product, Recipe},
    gpu::{ProgramWork, Work},
    model::{
        Case, Cell, Error, InfraError, Kind, ToolkitSpec, UserError, Variant, Verdict, Version,
        flags,
    },
    process::files,
};

/// A mistake in the case ends the cell. A fault matters only if the cell gets as far as comparing.
pub(super) type Built = Result<Result<Vec<Reference>, InfraError>, UserError>;

type Candidate = (Version, Arc<ToolkitSpec>);

/// The case's flags, less its target and those that would undo `-G`.
fn reference_flags(case: &Case) -> Vec<String> {
    let reference = &case.reference;
    let mut own = flags::parse(&case.flags);
    let optimises = |flag: &flags::Flag| {
        let level = flag.list().any(|it| it.starts_with("-O") || it.starts_with("--opt-level"));
        (flag.is(&["-Xptxas", "-Xcicc"]) && level)
            || flag.is(&[
                "-dopt",
                "-dlto",
                "--dlink-time-opt",
                "-lineinfo",
                "--generate-line-info",
                "-G",
                "--device-debug",
            ])
    };
    own.retain(|flag| {
        !flag.is(&["-arch", "-code", "-gencode"]) && (reference.flags.is_some() || !optimises(flag))
    });
    [flags::words(own), reference.flags.clone().unwrap_or_else(|| vec!["-G".into()])].concat()
}

/// The same cell with `flags` in place of all its own, and with the reference that it had.
pub fn with_only_flags(cell: &Cell, flags: Vec<String>) -> Cell {
    let mut case = Case { flags: Vec::new(), ..Case::clone(&cell.case) };
    case.reference.flags = Some(reference_flags(&cell.case));
    let variant = Variant { flags, name: cell.variant.name.clone() };
    Cell { case: Arc::new(case), variant: Arc::new(variant), ..cell.clone() }
}

impl Engine {
    pub(super) async fn references(&self, cell: &Cell, purpose: Purpose) -> Built {
        let case = &cell.case;
        let flags = [reference_flags(case), target_flags(cell)].concat();
        let mut recipe = Recipe { flags, ..Recipe::of(cell) };
        if !case.reference.sources.is_empty() {
            recipe.sources = case.reference.sources.clone();
        }
        let target = cell.target();
        let fitting = self.runner.machine.gpus().into_iter().filter(|gpu| target.runs_on(gpu.arch));
        let driver = match purpose {
            _ if case.runs_without_gpu() => Some(Version::new(u32::MAX, 0)),
            Purpose::Run => fitting.map(|gpu| gpu.newest_toolkit(&target)).min(),
            _ => None,
        };
        // Triage asks for cases that differ in a seed or a flag, under one name.
        let key = files::key(&(format!("{case:?}"), &recipe.flags, driver));
        let choose = async || match self.candidates(cell).await {
            Ok(candidates) => self.choose(cell, &recipe, &candidates, driver).await,
            Err(Error::User(user_error)) => Err(user_error),
            Err(Error::Infra(infra_error)) => {
                Ok(Err(infra_error.during("cannot choose a toolkit for the reference")))
            }
        };
        self.references.get(key, choose).await
    }

    /// Oldest first.
    async fn candidates(&self, cell: &Cell) -> Result<Vec<Candidate>, Error> {
        let reference = &cell.case.reference;
        let Some(named) = &reference.toolkit else {
            return self.in_order(&self.matrix.toolkits).await;
        };
        self.in_order(
            &self.matrix.select(named).map_err(|error| error.at(reference.place.clone()))?,
        )
        .await
    }

    /// The oldest that builds it, and the newest. With no driver known, the newest of each major.
    async fn choose(
        &self,
        cell: &Cell,
        recipe: &Recipe,
        candidates: &[Candidate],
        driver: Option<Version>,
    ) -> Built {
        let usable: Vec<_> = candidates
            .iter()
            .filter(|(version, _)| driver.is_none_or(|newest| version.minor_release() <= newest))
            .collect();
        let groups = usable.chunk_by(|a, b| driver.is_some() || a.0.major == b.0.major);
        let searches = [usable.clone()]
            .into_iter()
            .chain(groups.map(|group| group.iter().rev().copied().collect()));
        let found = futures::future::try_join_all(
            searches.map(|order| self.first_that_builds(cell, recipe, order)),
        )
        .await?;
        let chosen: BTreeMap<_, _> =
            found.iter().flatten().map(|it| ((it.nvcc, it.toolkit.clone()), it.clone())).collect();
        Ok(match found.into_iter().next() {
            Some(Err(error)) if chosen.is_empty() => {
                Err(error.during("no toolkit builds the reference"))
            }
            _ => Ok(chosen.into_values().collect()),
        })
    }

    async fn first_that_builds(
        &self,
        cell: &Cell,
        recipe: &Recipe,
        order: Vec<&Candidate>,
    ) -> Result<Result<Reference, InfraError>, UserError> {
        let mut last = InfraError::new("the driver is too old for all of them")
            .hint("install a newer driver, or add an older toolkit to the matrix");
        for (version, spec) in order {
            // A minor release that lies wholly outside `requires` need not be installed to see that.
            let range = cell.case.requires.toolkits.as_ref();
            if range.is_some_and(|range| {
                ![*version, version.with_patch(0), version.with_patch(999)]
                    .iter()
                    .any(|it| range.contains(*it))
            }) {
                continue;
            }
            match self.reference(cell, recipe, spec).await {
                Ok(Ok(reference)) => return Ok(Ok(reference)),
                Ok(Err(infra_error)) => last = infra_error.during(&spec.name),
                Err(Error::User(user_error)) => return Err(user_error),
                Err(Error::Infra(infra_error)) => {
                    self.note(&format!(
                        "References were not built by {}: {infra_error}",
                        spec.name
                    ));
                    last = infra_error.during(&spec.name);
                }
            }
        }
        Ok(Err(last))
    }

    /// The inner error is the toolkit's own failure to build it.
    async fn reference(
        &self,
        cell: &Cell,
        recipe: &Recipe,
        spec: &ToolkitSpec,
    ) -> Result<Result<Reference, InfraError>, Error> {
        let (case, toolkit) =
            (&cell.case, self.toolkits.get(spec).await.map_err(Error::into_infra_error)?);
        if case.requires.toolkits.as_ref().is_some_and(|range| !range.contains(toolkit.version)) {
            return Ok(Err(InfraError::new("`requires` rules it out")));
        }
        let build = self.builder.build(&toolkit, recipe, BuildMode::Artefact).await?;
        if recipe.product == Product::Program && !build.has_main {
            let user_error = UserError::new("no source of the reference defines `main`");
            return Err(user_error.at(case.reference.place.clone()).into());
        }
        if build.outcome.verdict != Verdict::Built {
            let failed = InfraError::new(build.outcome.summary())
                .hint("mend the reference, or set `reference.flags`");
            return build
                .outcome
                .infra_error()
                .map_or(Ok(Err(failed)), |infra_error| Err(infra_error.into()));
        }
        let own_name =
            if let Kind::Kernel(kernel) = &case.kind { kernel.name.as_str() } else { "" };
        let task =
            task(case, &toolkit, &build, case.reference.kernel.as_deref().unwrap_or(own_name))?;
        let task = task.map(|mut task| {
            // `output` speaks of the program under test.
            if let Work::Program(ProgramWork { rules, .. }) = &mut task.work {
                (rules.must_match, rules.must_not_match) = Default::default();
            }
            task
        });
        Ok(task.map(|task| Reference { toolkit: spec.name.clone(), nvcc: toolkit.version, task }))
    }
}
