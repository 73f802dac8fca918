//! Builds a cell, with its canary and its references, and plans its run.

use std::{
    collections::BTreeMap,
    path::{Component, Path, PathBuf},
};

use super::{
    Engine, Prepared,
    plan::{Run, Standard, Subject},
};
use crate::{
    build::{Build, BuildMode, Product, Recipe, find_kernel},
    gpu::{CANARY_KERNEL, CANARY_PROGRAM, ProgramWork, Task, Work, canary_kernel},
    model::{
        Case, Cell, CellResult, Checked, Error, Expectation, Fill, InfraError, Kind, KindName,
        Limits, Outcome, Phase, Place, Program, UserError, Verdict, flags,
    },
    toolkit::Toolkit,
    verdict::applicable,
};

/// What a cell is built for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The verdict of its build alone.
    Compile,
    /// A run on this machine's GPUs, if one fits.
    Run,
    /// A run on a machine that we know nothing of.
    Pack,
}

/// The flags that say what to compile for. A canary or a reference has no link-time optimisation,
/// so it gets machine code in place of an `lto_` target.
pub(super) fn target_flags(cell: &Cell) -> Vec<String> {
    let mut all = flags::parse(&cell.flags());
    all.retain(|it| it.is(&["-arch", "-code", "-gencode"]));
    flags::words(all).into_iter().map(|word| word.replace("lto_", "sm_")).collect()
}

impl Engine {
    pub async fn prepare(&self, cell: &Cell, purpose: Purpose) -> Prepared {
        let result = CellResult {
            kind: Some(cell.case.kind.name()),
            ..CellResult::new(cell.id(), Outcome::new(Verdict::Skip, None))
        };
        let mut prepared = Prepared {
            result,
            log: String::new(),
            expect: Vec::new(),
            run: None,
            without_fma: None,
        };
        if let Err(error) = self.build(cell, purpose, &mut prepared).await {
            prepared.result.is_user_error = matches!(error, Error::User(_));
            (prepared.result.outcome, prepared.result.checked, prepared.run) =
                (error.into_infra_error().into(), None, None);
        }
        prepared.result.reproduce = Some(self.reproduce(cell));
        prepared
    }

    async fn build(
        &self,
        cell: &Cell,
        purpose: Purpose,
        prepared: &mut Prepared,
    ) -> Result<(), Error> {
        let (case, target, result) = (&cell.case, cell.target(), &mut prepared.result);
        if let Some(range) =
            case.requires.arch.as_ref().filter(|range| !target.archs().all(|it| range.contains(it)))
        {
            result.outcome.detail = Some(format!("it requires arch {range}"));
            return Ok(());
        }
        let toolkit = self.toolkits.get(&cell.toolkit).await?;
        if let Some(range) =
            case.requires.toolkits.as_ref().filter(|range| !range.contains(toolkit.version))
        {
            result.outcome.detail = Some(format!("it requires toolkits {range}"));
            return Ok(());
        }
        prepared.expect = applicable(cell, &toolkit.info);

        if purpose == Purpose::Run && !case.runs_without_gpu() {
            self.runner.machine.discover_gpus(toolkit.image.as_ref(), &self.workspace).await;
        }
        let may_run = match purpose {
            Purpose::Compile => false,
            _ if case.runs_without_gpu() => true,
            Purpose::Run => self.runner.machine.native().into_iter().any(|gpu| target.runs_on(gpu)),
            Purpose::Pack => true,
        };
        let recipe = Recipe::of(cell);
        let is_crash = |it: &Expectation| it.verdict == Verdict::Crash && it.phase == Phase::Build;
        let building = self.builder.build_repeatedly(
            &toolkit,
            &recipe,
            if may_run { BuildMode::Artefact } else { BuildMode::Verdict },
            if prepared.expect.iter().any(is_crash) { Cell::BUILDS_IN_DOUBT } else { cell.builds },
        );
        // The two build side by side, and a canary that fails stops the other.
        let (canary, build) =
            futures::try_join!(self.canary(cell, &toolkit, recipe.product), async {
                Ok(building.await)
            })?;
        let build = build?;
        result.command = Some(recipe.command());
        prepared.log = format!("$ {}\n{}", recipe.command(), build.log);
        (result.outcome, result.cached, result.build_seconds) =
            (build.outcome.clone(), build.cached, Some(build.seconds));
        result.resources = build.resources.clone();
        let is_judged = !matches!(result.verdict(), Verdict::Skip | Verdict::Unknown);
        result.checked = is_judged.then_some(Checked::Compile);
        if recipe.product == Product::Program && !build.has_main {
            if !case.is_kind_guessed {
                let user_error =
                    UserError::new("this is a program case, and no source of it defines `main`");
                let hint = "list the file with `main` under `sources` in its case.yaml, or write `kind: compile`";
                return Err(user_error.at(Place::file(&case.dir)).hint(hint).into());
            }
            // The `main` in its text stands under an `#if` that is not taken.
            result.kind = Some(KindName::Compile);
            result.outcome = Outcome::new(Verdict::Pass, Phase::Build);
            let command = Recipe { product: Product::Check, ..recipe.clone() }.command();
            (prepared.log, result.command) = (format!("$ {command}\n"), Some(command));
        }
        if build.succeeded() && !case.must_run() {
            if build.has_main && case.is_kind_guessed {
                let user_error = UserError::new(
                    "this was taken for a compile case, but it has a `main` that would not run",
                );
                let hint = "write `kind: program` or `kind: compile` in a case.yaml in its folder";
                return Err(user_error.at(case.place()).hint(hint).into());
            }
            result.outcome.verdict = Verdict::Pass;
        }
        let task = match (&case.kind, result.verdict()) {
            (Kind::Kernel(kernel), Verdict::Built) => {
                let entry = find_kernel(&build.entries, &kernel.name, kernel)?;
                entry.size_warnings(kernel).iter().for_each(|warning| self.note(warning));
                Some(task(case, &toolkit, &build, &kernel.name)?)
            }
            (_, Verdict::Built) => Some(task(case, &toolkit, &build, "")?),
            _ => None,
        };
        if purpose == Purpose::Compile && task.is_some() {
            result.outcome.detail = Some("--compile-only".into());
        }
        if purpose == Purpose::Compile || !is_judged || (case.runs_without_gpu() && task.is_none())
        {
            return Ok(());
        }
        // Where nothing of the case runs, the kernel is the cheaper proof that the driver will do.
        let canary = if may_run && task.is_none() {
            let product = if target.is_single() { Product::Cubin } else { Product::Fatbin };
            self.canary(cell, &toolkit, product).await?
        } else {
            canary
        };
        let canary = match canary {
            _ if case.runs_without_gpu() => None,
            None if task.is_none() => return Ok(()),
            None => {
                return Err(InfraError::new(format!(
                    "this toolkit's canary cannot target {target}"
                ))
                .into());
            }
            canary => canary,
        };

        let will_run = purpose == Purpose::Pack
            || canary
                .as_ref()
                .is_none_or(|it| self.runner.machine.devices_for(&target, it).is_ok());
        let subject = match task {
            Some(Ok(task)) => {
                let standard = match &case.kind {
                    Kind::Program(Program { expected: Some(file), .. }) => {
                        Standard::File(case.dir.join(file))
                    }
                    Kind::Program(_) if case.reference.sources.is_empty() => Standard::Exit,
                    Kind::Kernel(kernel) if kernel.outputs().next().is_none() => Standard::Exit,
                    _ if will_run => {
                        Standard::References(Box::pin(self.references(cell, purpose)).await?)
                    }
                    _ => Standard::References(Ok(Vec::new())),
                };
                result.reference =
                    matches!(standard, Standard::References(_)).then(|| reference_name(case));
                Some(Ok(Subject { task, tolerance: case.tolerance, standard }))
            }
            Some(Err(infra_error)) => Some(Err(infra_error)),
            None => None,
        };
        prepared.run = Some(Box::new(Run { target, canary, subject }));
        Ok(())
    }

    /// The canary for this cell's toolkit, kind and target, unless the toolkit lacks that target.
    async fn canary(
        &self,
        cell: &Cell,
        toolkit: &Toolkit,
        product: Product,
    ) -> Result<Option<Task>, Error> {
        let flags = target_flags(cell);
        let is_kernel = matches!(product, Product::Cubin | Product::Fatbin);
        let build = async || {
            let recipe = if is_kernel {
                self.builder.own_recipe(
                    "canary_kernel.cu",
                    CANARY_KERNEL,
                    product,
                    flags.clone(),
                )?
            } else {
                self.builder.own_recipe(
                    "canary.cu",
                    CANARY_PROGRAM,
                    Product::Program,
                    flags.clone(),
                )?
            };
            let build = self
                .builder
                .build(toolkit, &recipe, BuildMode::Artefact)
                .await
                .map_err(Error::into_infra_error)?;
            if build.outcome.verdict == Verdict::Skip {
                return Ok(None);
            }
            let artefact =
                build.artefact.clone().ok_or_else(|| build.install_error("the canary"))?;
            let work = if is_kernel {
                Work::Kernel {
                    symbol: "canary".into(),
                    kernel: canary_kernel(),
                    uses_grid_group: false,
                }
            } else {
                Work::Program(ProgramWork::default())
            };
            let image = toolkit.image.clone().filter(|_| !is_kernel);
            Ok(Some(Task {
                file: artefact.file,
                work,
                inputs: BTreeMap::new(),
                env: BTreeMap::new(),
                time: Limits::default().run_time,
                image,
            }))
        };
        Ok(self
            .canaries
            .get((toolkit.fingerprint.clone(), is_kernel, flags.clone()), build)
            .await?)
    }
}

/// How to run a build of `case`, or why that cannot be done. `name` is that of its kernel.
pub(super) fn task(
    case: &Case,
    toolkit: &Toolkit,
    build: &Build,
    name: &str,
) -> Result<Result<Task, InfraError>, Error> {
    let Some(artefact) = &build.artefact else {
        return Ok(Err(InfraError::new("the build left nothing to run")));
    };
    let input = |name: &Path| (name.to_owned(), case.dir.join(name));
    let (work, inputs, image) = match &case.kind {
        Kind::Kernel(kernel) => {
            let file = |(_, buffer): (_, &crate::model::Buffer)| {
                if let Fill::File(name) = &buffer.fill { Some(input(name)) } else { None }
            };
            let entry = find_kernel(&build.entries, name, kernel)?;
            let work = Work::Kernel {
                symbol: entry.symbol.clone(),
                kernel: kernel.clone(),
                uses_grid_group: entry.uses_grid_group,
            };
            (work, kernel.buffers().into_iter().filter_map(file).collect(), None)
        }
        Kind::Program(program) if artefact.probed => {
            let leads_up = |path: &&PathBuf| path.components().any(|it| it == Component::ParentDir);
            if let Some(path) = program.data.iter().find(leads_up) {
                let error = InfraError::new(format!(
                    "the program names `{}`, and runs with copies of its own folder's files alone",
                    path.display()
                ));
                return Ok(Err(error.hint("move or link that file into the case's folder")));
            }
            let libraries = artefact
                .libraries
                .iter()
                .filter_map(|path| Some((path.file_name()?.into(), path.clone())))
                .collect();
            (
                Work::Program(ProgramWork {
                    args: program.args.clone(),
                    libraries,
                    folders: program.folders.clone(),
                    rules: program.rules.clone(),
                    expected: None,
                }),
                program.data.iter().map(|it| input(it)).collect(),
                toolkit.image.clone(),
            )
        }
        _ => {
            let error = InfraError::new(
                "the program links only without the probe, so its CUDA errors would go unseen",
            );
            return Ok(Err(error.hint("remove the case's own `--wrap` or other linker flags")));
        }
    };
    Ok(Ok(Task {
        file: artefact.file.clone(),
        work,
        inputs,
        env: case.env.clone(),
        time: case.limits.run_time,
        image,
    }))
}

fn reference_name(case: &Case) -> String {
    let own_kernel =
        |name: &&String| matches!(&case.kind, Kind::Kernel(kernel) if kernel.name == **name);
    let source = case.reference.sources.first().filter(|_| case.reference.sources != case.sources);
    let named = case.reference.kernel.as_ref().filter(|name| !own_kernel(name)).cloned();
    named.or_else(|| Some(source?.display().to_string())).unwrap_or_else(|| "self".into())
}
