//! Runs a program case in a folder of its own, and again where an error has to be hidden from it.

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::Path,
};

use super::{RunOutput, Task, environment::inherited, task::ProgramWork};
use crate::{
    model::{Context, InfraError, Outcome, Verdict},
    process::{GpuRequest, Job, Scratch, Site, Workspace},
    verdict::{ProbeLog, ProgramRun, compare_outputs},
};

const LONGEST_LOG: usize = 64 << 10;

/// Each error that is hidden from a program takes one more run.
const MOST_HIDDEN: usize = 16;

pub(super) struct Program<'a> {
    pub task: &'a Task,
    pub work: &'a ProgramWork,
    pub site: Site,
    pub env: BTreeMap<String, String>,
    pub workspace: &'a Workspace,
}

/// Runs a `gpu: false` program.
pub async fn run_without_gpu(task: &Task, workspace: &Workspace) -> RunOutput {
    let Some(work) = task.program() else { return InfraError::new("a kernel needs a GPU").into() };
    let (site, mut env) = match &task.image {
        Some(image) => (image.site(GpuRequest::NoneForPrograms), BTreeMap::new()),
        None => (Site::Host, inherited()),
    };
    env.extend(task.env.clone());
    env.insert("CUREGRESS_PROBE_NO_GPU".into(), "1".into());
    Program { task, work, site, env, workspace }.run().await.unwrap_or_else(RunOutput::from)
}

impl Program<'_> {
    pub async fn run(&self) -> Result<RunOutput, InfraError> {
        let (run, mut ran) = self.once(None).await?;
        if ran.outcome.verdict == Verdict::Pass
            && let Some(outcome) = self.first_ignored_error(&run).await?
        {
            ran.outcome = outcome;
        }
        Ok(ran)
    }

    /// The outcome of the first error that the program neither recovered from nor wanted.
    async fn first_ignored_error(&self, run: &ProgramRun) -> Result<Option<Outcome>, InfraError> {
        let rules = &self.work.rules;
        for (index, call) in run.unexplained(rules).into_iter().enumerate() {
            if index == MOST_HIDDEN {
                let cause = format!("over {MOST_HIDDEN} different CUDA calls fail in the program");
                let hint = "list the errors that it wants in `provokes`";
                return Err(InfraError::new(cause).hint(hint));
            }
            let (hidden, ran) = self.once(call.id.map(|(_, number)| number)).await?;
            if !run.explains(call, &hidden, self.differs_from_expected(&ran)?, rules) {
                return Ok(Some(call.outcome()));
            }
        }
        Ok(None)
    }

    fn differs_from_expected(&self, ran: &RunOutput) -> Result<bool, InfraError> {
        let Some((file, tolerance)) = &self.work.expected else { return Ok(false) };
        let want = fs::read(file).context(format!("cannot read {}", file.display()))?;
        Ok(compare_outputs(None, *tolerance, &ran.outputs, &[want])?.verdict.is_failure())
    }

    async fn once(
        &self,
        hidden_failure: Option<u32>,
    ) -> Result<(ProgramRun, RunOutput), InfraError> {
        let scratch = self.workspace.scratch()?;
        self.copy_files(&scratch)?;
        let there = |name: &str| self.site.scratch(&scratch).join(name).display().to_string();
        let mut env = self.env.clone();
        env.insert("CUREGRESS_PROBE".into(), there("probe"));
        if let Some(number) = hidden_failure {
            // The second is for the probe in older bundles.
            for name in ["CUREGRESS_PROBE_HIDE", "CUREGRESS_PROBE_MASK"] {
                env.insert(name.into(), number.to_string());
            }
        }
        let mut argv = vec![there("program")];
        if !self.work.libraries.is_empty() {
            // A shell adds to the path that the image or the caller has set.
            let script = r#"LD_LIBRARY_PATH="$0${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" exec "$@""#;
            argv.splice(0..0, ["/bin/sh".into(), "-c".into(), script.into(), there("lib")]);
        }
        let job = Job {
            cwd: Some(there("folder").into()),
            env: env.into_iter().collect(),
            time: self.task.time,
            kill_orphans: true,
            outputs: &["probe"],
            ..Job::new(argv.into_iter().chain(self.work.args.iter().cloned()), &scratch)
        };
        let finished = self.site.run(&job).await?;
        let end = |bytes: &[u8]| {
            String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(LONGEST_LOG)..]).into_owned()
        };
        let (stdout_is_cut, stderr_is_cut) = (finished.stdout_is_cut(), finished.stderr_is_cut());
        let run = ProgramRun {
            exit: finished.exit,
            probe: ProbeLog::parse(&scratch.text("probe")),
            stdout: finished.stdout,
            stderr: finished.stderr,
            is_cut: stdout_is_cut || stderr_is_cut,
        };
        let ran = RunOutput {
            outcome: run.outcome(&self.work.rules),
            log: end(&run.stdout) + &end(&run.stderr),
            // An output that was cut cannot be compared.
            outputs: if stdout_is_cut { Vec::new() } else { vec![run.stdout.clone()] },
            seconds: Some(finished.elapsed.as_secs_f64()),
            driver: run.probe.driver,
        };
        Ok((run, ran))
    }

    fn copy_files(&self, scratch: &Scratch) -> Result<(), InfraError> {
        let (program, folder) = (scratch.copy("program", &self.task.file)?, Path::new("folder"));
        fs::set_permissions(program, Permissions::from_mode(0o755))
            .context("cannot prepare the program")?;
        scratch.folder(folder)?;
        for name in &self.work.folders {
            scratch.folder(folder.join(name))?;
        }
        for (name, file) in &self.task.inputs {
            scratch.copy(folder.join(name), file)?;
        }
        for (name, file) in &self.work.libraries {
            let name = Path::new("lib").join(name);
            match self.site.is_host() {
                true => scratch.link(name, file)?,
                false => scratch.copy(name, file)?,
            };
        }
        Ok(())
    }
}
