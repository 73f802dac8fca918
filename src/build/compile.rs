//! One attempt at a build: the nvcc calls of a recipe, in a scratch folder.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::atomic::{AtomicU64, Ordering},
    time::Duration,
};

use super::{
    Artefact, Build, IncludeSet, Product, Recipe,
    cache::Cost,
    dependencies::{Read, parse_rules},
    elf, kernel_signature,
    paths::{Located, Paths, in_toolkit},
    probe::Probe,
    recipe::NvccCall,
};
use crate::{
    model::{Context, Error, Exit, InfraError, Outcome, Phase, Verdict, flags::Flag},
    process::{Finished, Job, Scratch, Site, files},
    toolkit::{Addon, Toolkit},
    verdict::{CompilerLog, Missing, at_memory_limit},
};

/// Of a longer log, both ends are kept.
const LONGEST_LOG: usize = 256 << 10;

pub(super) struct Attempt<'a> {
    pub toolkit: &'a Toolkit,
    pub recipe: &'a Recipe,
    pub flags: &'a [Flag],
    pub includes: &'a IncludeSet,
    pub addons: &'a [Addon],
    pub probe: Option<&'a Probe>,
    pub scratch: &'a Scratch,
    /// Counts the calls of nvcc.
    pub calls: &'a AtomicU64,
}

pub(super) struct Compiled {
    /// Its artefact lies in the scratch folder.
    pub build: Build,
    pub missing: Option<Missing>,
    /// Nothing if the compiler stopped before it said.
    pub read: Option<Read>,
    pub cost: Cost,
}

impl Attempt<'_> {
    pub async fn run(&self) -> Result<Compiled, Error> {
        let site = self.toolkit.site();
        let mut paths = Paths::new(&site, self.scratch, &self.recipe.dir);
        let mut flags = Vec::new();
        for flag in self.flags.iter().flat_map(|flag| in_toolkit(flag, self.toolkit, self.addons)) {
            flags.push(match flag {
                Located::Users(flag) => paths.flag(&flag)?,
                Located::ToolkitManager(flag) => flag,
            });
        }
        let sources: Vec<_> =
            self.recipe.sources.iter().map(|it| paths.file(it)).collect::<Result<_, _>>()?;
        let there = site.scratch(self.scratch);
        let steps =
            self.recipe.steps(&flags, &sources, |name| there.join(name).display().to_string());

        let outcome = Outcome::new(Verdict::Built, Phase::Build);
        let build = Build {
            outcome,
            log: String::new(),
            seconds: 0.0,
            resources: Vec::new(),
            entries: Vec::new(),
            artefact: None,
            times: 1,
            has_main: self.recipe.product == Product::Program,
            cached: false,
        };
        let mut compiled =
            Compiled { build, missing: None, read: Some(Read::default()), cost: Cost::default() };
        let mut probed = false;
        for (index, step) in steps.iter().enumerate() {
            let probe = match self.probe.filter(|_| step.links) {
                Some(probe) => {
                    let objects =
                        steps[..index].iter().map(|it| self.scratch.path().join(&it.output));
                    let files = self.includes.files.keys().map(|path| self.recipe.dir.join(path));
                    let is_linked =
                        |path: &PathBuf| path.extension().is_some_and(|it| it == "o" || it == "a");
                    let inputs: Vec<_> = objects.chain(files).filter(is_linked).collect();
                    Some(probe.link_arguments(self.toolkit, self.scratch, &inputs).await?)
                }
                None => None,
            };
            let probe = probe.as_deref();
            let mut finished = self.call(&site, index, step, probe, &mut compiled.cost).await?;
            // With threads, the log does not tell which stage failed, or how.
            if matches!(finished.exit, Exit::Code(1..))
                && let Some(serial) = step.without_threads()
            {
                let again = self.call(&site, index, &serial, probe, &mut compiled.cost).await?;
                finished = if again.succeeded() { finished } else { again };
            }
            probed = probe.is_some() && finished.succeeded();
            if probe.is_some()
                && !probed
                && CompilerLog::new(&finished.stderr_text()).failed_to_link()
            {
                finished = self.call(&site, index, step, None, &mut compiled.cost).await?;
            }
            compiled.read = compiled.read.and_then(|read| match step.links {
                true => Some(self.add_linked(read, &finished, &paths, &there)),
                false => self.add_read(read, index, &paths, &there),
            });
            if !self.judge(step, &finished, &mut compiled) {
                break;
            }
        }
        compiled.build.seconds = compiled.cost.time.as_millis() as f64 / 1000.0;
        compiled.build.log = shortened(compiled.build.log);
        compiled.build.has_main |= self.recipe.product == Product::Check
            && steps.iter().any(|step| elf::defines_main(&self.scratch.path().join(&step.output)));
        if let Some(last) = steps
            .last()
            .filter(|_| compiled.build.succeeded() && self.recipe.product != Product::Check)
        {
            compiled.build.artefact = Some(self.artefact(last, probed)?);
            compiled.build.entries = self.entries(steps.len());
        }
        Ok(compiled)
    }

    fn keeps_ptx(&self) -> bool {
        matches!(self.recipe.product, Product::Cubin | Product::Fatbin)
    }

    async fn call(
        &self,
        site: &Site,
        index: usize,
        step: &NvccCall,
        probe: Option<&[String]>,
        cost: &mut Cost,
    ) -> Result<Finished, InfraError> {
        let (toolkit, there) = (self.toolkit, site.scratch(self.scratch));
        let text = |path: &Path| path.display().to_string();
        let programs: Vec<_> = self.addons.iter().flat_map(|it| it.programs.clone()).collect();
        let mut env = toolkit.environment(self.scratch, &programs);
        let mut argv =
            vec![text(&toolkit.nvcc), "-v".into(), "-ccbin".into(), text(&toolkit.host_compiler)];
        if !self.flags.iter().any(|flag| flag.is(&["--resource-usage", "-res-usage"])) {
            argv.push("--resource-usage".into());
        }
        argv.extend(step.words.iter().cloned());
        if self.keeps_ptx()
            || self
                .flags
                .iter()
                .any(|flag| flag.is(&["-keep", "--keep", "-save-temps", "--save-temps"]))
        {
            self.scratch.write(format!("kept{index}/.keep"), "")?;
            argv.extend([
                "--keep".into(),
                "--keep-dir".into(),
                text(&there.join(format!("kept{index}"))),
            ]);
        }
        argv.extend(
            self.addons.iter().flat_map(|it| &it.includes).map(|it| format!("-I{}", it.display())),
        );
        let rules = text(&there.join(format!("rules{index}")));
        if step.links {
            argv.extend(self.library_folders().iter().map(|it| format!("-L{}", it.display())));
            argv.extend(["-Xlinker".into(), "--trace".into()]);
        } else if toolkit.info.host_compiler.as_ref().is_some_and(|it| it.name == "g++") {
            // Unlike `-MD`, this costs no time, and is written when the preprocessor fails too.
            env.push(("SUNPRO_DEPENDENCIES".into(), format!("{rules} out")));
        } else {
            argv.extend(["-MD".into(), "-MF".into(), rules]);
        }
        if step.links && self.recipe.product == Product::Program && toolkit.has_static_libstdcxx {
            argv.extend(["-Xcompiler".into(), "-static-libstdc++,-static-libgcc".into()]);
        }
        argv.extend(probe.into_iter().flatten().cloned());

        let (dir, includes) = (&self.recipe.dir, self.includes);
        let inputs =
            includes.files.keys().chain(&includes.include_folders).chain(&includes.library_folders);
        let job = Job {
            cwd: Some(site.path(self.scratch, dir)),
            env,
            time: self
                .recipe
                .limits
                .build_time
                .saturating_sub(cost.time)
                .max(Duration::from_millis(1)),
            memory: Some(self.recipe.limits.build_memory.as_u64()),
            one_stream: true,
            inputs: inputs
                .map(|it| dir.join(it))
                .chain([dir.clone()])
                .filter(|it| !site.is_host() && it.exists())
                .collect(),
            outputs: &["out*", "rules*", "kept*/*.ptx"],
            ..Job::new(argv, self.scratch)
        };
        self.calls.fetch_add(1, Ordering::Relaxed);
        let finished = site.run(&job).await?;
        *cost = Cost {
            time: cost.time + finished.elapsed,
            memory: cost.memory.max(finished.peak_memory),
        };
        Ok(finished)
    }

    /// Adds a call's evidence to `compiled`, and says whether the build goes on.
    fn judge(&self, step: &NvccCall, finished: &Finished, compiled: &mut Compiled) -> bool {
        let text = finished.stderr_text();
        let text = console::strip_ansi_codes(&text);
        let log = CompilerLog::new(&text);
        let succeeded = finished.succeeded() && self.scratch.path().join(&step.output).is_file();
        compiled.build.log += &log.readable(!succeeded);
        compiled.build.resources.extend(log.resources());
        if succeeded {
            return true;
        }
        let limit = self.recipe.limits.build_memory.as_u64();
        let is_at_limit = finished.peak_memory.is_some_and(|peak| peak > limit / 4 * 3);
        let outcome = log.failure(finished.exit);
        let outcome = if is_at_limit { at_memory_limit(outcome) } else { outcome };
        compiled.build.has_main &= !log.lacks_main();
        compiled.missing = log.missing();
        compiled.build.outcome = if outcome.verdict == Verdict::Crash && finished.short_of_memory {
            let error = InfraError::new(format!(
                "the compiler died with less memory than `build_memory` allows it: {}",
                outcome.summary()
            ));
            error.hint("raise this machine's limits (`ulimit -v`, `-d` and `-s`), or lower `build_memory`").into()
        } else {
            outcome
        };
        false
    }

    fn add_read(
        &self,
        mut read: Read,
        index: usize,
        paths: &Paths,
        scratch: &Path,
    ) -> Option<Read> {
        let reported = parse_rules(&self.scratch.text(format!("rules{index}")));
        for path in &reported {
            match paths.original(path) {
                // The toolkit may be reached through a link that lasts for one run.
                Some(own)
                    if own.starts_with(&self.toolkit.root) && self.toolkit.image.is_none() =>
                {
                    read.here.insert(own.canonicalize().ok()?)
                }
                Some(own) => !own.starts_with(scratch) && read.here.insert(own),
                None => !path.starts_with(scratch) && read.in_image.insert(path.clone()),
            };
        }
        (!reported.is_empty()).then_some(read)
    }

    /// The toolkit's own libraries are left out: they are large, and its fingerprint covers them.
    fn add_linked(
        &self,
        mut read: Read,
        finished: &Finished,
        paths: &Paths,
        scratch: &Path,
    ) -> Read {
        let text = finished.stderr_text();
        let is_ours = |path: &Path| {
            let mut added = self.addons.iter().flat_map(|addon| &addon.libraries);
            let is_toolkits =
                self.toolkit.is_from_packages() && path.starts_with(&self.toolkit.root);
            is_toolkits || path.starts_with(scratch) || added.any(|folder| path.starts_with(folder))
        };
        let traced = CompilerLog::new(&text).linked_files().collect::<Vec<_>>();
        for path in traced.into_iter().map(Path::new).filter(|path| !is_ours(path)) {
            let Some(path) = paths.original(path) else { continue };
            let members = elf::thin_members(&self.recipe.dir.join(&path));
            read.linked.extend(members.into_iter().map(|member| path.with_file_name(member)));
            read.linked.insert(path);
        }
        read.linked.retain(|path| self.recipe.dir.join(path).is_file());
        read
    }

    fn library_folders(&self) -> Vec<PathBuf> {
        self.addons
            .iter()
            .flat_map(|it| it.libraries.clone())
            .chain(self.toolkit.library_folders())
            .collect()
    }

    fn artefact(&self, last: &NvccCall, probed: bool) -> Result<Artefact, InfraError> {
        let file = self.scratch.path().join(&last.output);
        let hash = files::hash(&file).context(format!("cannot read {}", file.display()))?;
        let ours = self.library_folders().into_iter().filter_map(|it| it.canonicalize().ok());
        let folders: Vec<_> = self.includes.library_folders.iter().cloned().chain(ours).collect();
        let libraries = elf::libraries_needed_by(&file, &self.recipe.dir, &folders);
        Ok(Artefact { hash, file, libraries, probed })
    }

    fn entries(&self, steps: usize) -> Vec<kernel_signature::KernelSignature> {
        let folders = (0..steps)
            .flat_map(|index| fs::read_dir(self.scratch.path().join(format!("kept{index}"))));
        let mut kept: Vec<_> = folders
            .flatten()
            .flatten()
            .map(|it| it.path())
            .filter(|it| it.extension().is_some_and(|it| it == "ptx"))
            .collect();
        kept.sort();
        let mut found = Vec::new();
        let sources =
            || self.includes.files.keys().map(|path| self.scratch.text(self.recipe.dir.join(path)));
        for mut entry in
            kept.iter().flat_map(|path| kernel_signature::parse(&self.scratch.text(path)))
        {
            if !entry.symbol.starts_with("_Z") {
                entry.read_declaration(&sources().collect::<String>());
            }
            if !found.contains(&entry) {
                found.push(entry);
            }
        }
        found
    }
}

fn shortened(log: String) -> String {
    if log.len() <= LONGEST_LOG {
        return log;
    }
    let (head, tail) = (
        log.floor_char_boundary(LONGEST_LOG / 2),
        log.floor_char_boundary(log.len() - LONGEST_LOG / 2),
    );
    format!("{}\n[{} bytes left out]\n{}", &log[..head], tail - head, &log[tail..])
}
