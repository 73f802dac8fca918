//! Runs a program case, in a folder of its own, and reads its probe.

use std::{
    collections::BTreeMap,
    fs::{self, Permissions},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use super::{Ran, Task};
use crate::{
    model::{Context, Fault, Verdict},
    process::{Finished, Job, Site, Workspace},
    verdict::{ProbeReport, device_failure, program_outcome},
};

const LONGEST_LOG: usize = 64 << 10;

pub(super) struct Program<'a> {
    pub task: &'a Task,
    pub args: &'a [String],
    pub libraries: &'a BTreeMap<PathBuf, PathBuf>,
    pub site: Site,
    pub env: BTreeMap<String, String>,
    pub workspace: &'a Workspace,
}

impl Program<'_> {
    pub async fn run(&self) -> Result<Ran, Fault> {
        let (finished, probe) = self.once(false).await?;
        let mut outcome = program_outcome(finished.exit, &probe, &finished.stderr_text());
        if let Some(&code) =
            probe.taken_from_launch.first().filter(|_| outcome.verdict == Verdict::Pass)
        {
            let (masked, masked_probe) = self.once(true).await?;
            // Times and addresses differ between any two runs, so numbers are left aside.
            let words = |it: &Finished| {
                [&it.stdout, &it.stderr].map(|text| {
                    text.iter().filter(|it| !it.is_ascii_digit()).copied().collect::<Vec<_>>()
                })
            };
            if (masked.exit, words(&masked), masked_probe.launches)
                == (finished.exit, words(&finished), probe.launches)
            {
                outcome = device_failure(code)
                    .detail("a launch failed, and the program dropped the error");
            }
        }
        let end = |bytes: &[u8]| {
            String::from_utf8_lossy(&bytes[bytes.len().saturating_sub(LONGEST_LOG)..]).into_owned()
        };
        Ok(Ran {
            outcome,
            log: end(&finished.stdout) + &end(&finished.stderr),
            // Of an output that was cut, nothing can be said.
            outputs: if finished.stdout_is_cut() { Vec::new() } else { vec![finished.stdout] },
            seconds: Some(finished.elapsed.as_secs_f64()),
            driver: probe.driver,
        })
    }

    async fn once(&self, mask_launch_errors: bool) -> Result<(Finished, ProbeReport), Fault> {
        let scratch = self.workspace.scratch()?;
        let program = scratch.copy("program", &self.task.file)?;
        let folder = scratch.path().join("folder");
        fs::set_permissions(program, Permissions::from_mode(0o755))
            .and_then(|()| fs::create_dir(folder))
            .context("cannot prepare the program")?;
        for (name, file) in &self.task.inputs {
            scratch.copy(Path::new("folder").join(name), file)?;
        }
        for (name, file) in self.libraries {
            let name = Path::new("lib").join(name);
            if self.site.is_host() {
                scratch.link(name, file)?
            } else {
                scratch.copy(name, file)?
            };
        }

        let there = |name: &str| self.site.scratch(&scratch).join(name).display().to_string();
        let mut env = self.env.clone();
        env.insert("CUREGRESS_PROBE".into(), there("probe"));
        env.extend(mask_launch_errors.then(|| ("CUREGRESS_PROBE_MASK".into(), "1".into())));
        let mut argv = vec![there("program")];
        if !self.libraries.is_empty() {
            // A shell adds to the path that the image or the caller has set.
            let script = r#"LD_LIBRARY_PATH="$0${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}" exec "$@""#;
            argv.splice(0..0, ["/bin/sh".into(), "-c".into(), script.into(), there("lib")]);
        }
        let job = Job {
            cwd: Some(there("folder").into()),
            env: env.into_iter().collect(),
            time: self.task.time,
            may_stray: true,
            outputs: &["probe"],
            ..Job::new(argv.into_iter().chain(self.args.iter().cloned()), &scratch)
        };
        let finished = self.site.run(&job).await?;
        Ok((finished, ProbeReport::parse(&scratch.text("probe"))))
    }
}
