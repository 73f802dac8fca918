//! Finishes prepared cells on the GPU: the canary, the run, the references, repeats and the verdict.

use std::{fs, path::PathBuf, sync::Arc};

use super::{
    Prepared,
    machine::{Machine, NoGpu},
    plan::{Reference, Run, Standard, Subject},
};
use crate::{
    gpu::{Context, Device, Ran, Task, check_canary},
    model::{CellResult, Checked, Context as _, Fault, GpuInfo, Outcome, Verdict},
    process::{Memo, Workspace, blocking, files},
    verdict::{compare_outputs, judge, settle},
};

const INDEPENDENT: &str = "give the case an independent reference (`reference.kernel` or `reference.source`), or name a toolkit that gets it right (`reference.toolkit`)";

pub struct Runner {
    pub machine: Machine,
    workspace: Arc<Workspace>,
    /// How many fresh processes run each cell. With 1, kernels share a context.
    repeat: usize,
    canaries: Memo<String, Result<(), Fault>>,
    /// The outputs that references agree on, as files: together they may outgrow memory.
    agreed: Memo<String, Result<Vec<PathBuf>, Fault>>,
}

impl Runner {
    pub fn new(workspace: Arc<Workspace>, repeat: usize) -> Self {
        Self {
            machine: Machine::default(),
            workspace,
            repeat,
            canaries: Memo::default(),
            agreed: Memo::default(),
        }
    }

    pub async fn survey(&self) {
        self.machine.survey(None, &self.workspace).await;
    }

    pub async fn finish(&self, prepared: Prepared) -> CellResult {
        let Prepared { mut result, log, expect, run, .. } = prepared;
        result.output = log;
        if let Some(run) = run
            && let Err(fault) = Box::pin(self.run(&run, &mut result)).await
        {
            (result.outcome, result.checked) = (fault.into(), None);
        }
        judge(&mut result, &expect);
        result
    }

    /// Runs the subjects in turn on one GPU, `rounds` times over, and gives each one's runs.
    pub async fn interleave(
        &self,
        cells: &[Prepared],
        rounds: usize,
        mut seen: impl FnMut(usize, Ran),
    ) -> Result<(), Fault> {
        let mut devices = None::<Vec<&Device>>;
        let mut tasks = Vec::new();
        for cell in cells {
            let not_run = || {
                Fault::new(format!(
                    "{} was not run: {}",
                    cell.result.id.case,
                    cell.result.outcome.summary()
                ))
            };
            let (run, subject) = cell.run.as_ref().zip(cell.subject()).ok_or_else(not_run)?;
            let own =
                self.machine.devices_for(&run.target, &subject.task).map_err(|_| not_run())?;
            devices
                .get_or_insert_with(|| own.clone())
                .retain(|device| own.iter().any(|it| std::ptr::eq(*it, *device)));
            tasks.push(&subject.task);
        }
        let devices = devices
            .filter(|it| !it.is_empty())
            .ok_or_else(|| Fault::new("no one GPU runs all of them"))?;
        let mut lease = Device::lease(&devices).await;
        for (index, task) in (0..rounds).flat_map(|_| tasks.iter().enumerate()) {
            let ran = lease.run(task, Context::Shared, &self.workspace).await;
            if ran.outcome.verdict != Verdict::Pass {
                return Err(ran
                    .outcome
                    .fault()
                    .unwrap_or_else(|| Fault::new(ran.outcome.summary())));
            }
            seen(index, ran);
        }
        Ok(())
    }

    /// What a cell's outputs are held against, if they are compared and that can be had.
    pub async fn right_outputs(&self, cell: &Prepared) -> Option<Vec<Vec<u8>>> {
        let (run, subject) = cell.run.as_ref().zip(cell.subject())?;
        let gpu = &self.devices(run, &subject.task).ok()?[0].info;
        let files = self.wanted(run, subject, gpu, &mut cell.result.clone()).await?.ok()?;
        files.iter().map(|it| fs::read(it).ok()).collect()
    }

    async fn run(&self, run: &Run, result: &mut CellResult) -> Result<(), Fault> {
        self.machine.survey(run.canary.image.as_ref(), &self.workspace).await;
        let devices = match (self.machine.devices_for(&run.target, &run.canary), &run.subject) {
            (Ok(devices), _) => devices,
            (Err(_), None) => return Ok(()),
            (Err(NoGpu::Unusable(fault)), _) => return Err(fault),
            (Err(NoGpu::Absent(why)), _) => {
                result.outcome.detail = Some(why);
                return Ok(());
            }
        };
        let sing =
            async || check_canary(&self.once(&devices, &run.canary, Context::Shared).await.0);
        self.canaries
            .get(files::key(&(&run.canary, &result.id.toolkit, devices[0].info.arch)), sing)
            .await?;
        let Some(subject) = &run.subject else { return Ok(()) };
        let subject = subject.as_ref().map_err(Fault::clone)?;

        // A failure is confirmed in a fresh process. One in the shared context alone is dropped.
        let is_shared = subject.task.kernel().is_some() && self.repeat == 1;
        let first = self
            .attempt(run, subject, if is_shared { Context::Shared } else { Context::Fresh }, result)
            .await?;
        let mut attempts = vec![first];
        while attempts.len()
            < self.repeat.max(if attempts.iter().any(|it| it.verdict.is_failure()) { 2 } else { 1 })
        {
            attempts.push(self.attempt(run, subject, Context::Fresh, result).await?);
        }
        if is_shared && attempts.len() == 2 && attempts[0].verdict != attempts[1].verdict {
            attempts[0] = self.attempt(run, subject, Context::Fresh, result).await?;
        }
        result.outcome = settle(&attempts);
        result.checked = Some(match (&subject.standard, subject.task.kernel()) {
            (Standard::Exit, _) => Checked::Exit,
            (_, None) => Checked::Output,
            (_, Some(_)) => Checked::Reference,
        });
        Ok(())
    }

    async fn once(&self, devices: &[&Device], task: &Task, context: Context) -> (Ran, GpuInfo) {
        let mut lease = Device::lease(devices).await;
        let ran = lease.run(task, context, &self.workspace).await;
        let gpu =
            GpuInfo { driver: ran.driver.unwrap_or(lease.info().driver), ..lease.info().clone() };
        (ran, gpu)
    }

    /// One run of the subject, with its outputs compared. Its evidence goes into `result`.
    async fn attempt(
        &self,
        run: &Run,
        subject: &Subject,
        context: Context,
        result: &mut CellResult,
    ) -> Result<Outcome, Fault> {
        let devices = self.devices(run, &subject.task)?;
        // The references come first, so that no cell holds its outputs while it waits for them.
        let wanted = self.wanted(run, subject, &devices[0].info, result).await;
        let (ran, gpu) = self.once(&devices, &subject.task, context).await;
        result.output += &format!("\n--- run on {} ---\n{}", gpu.name, ran.log);
        (result.gpu, result.run_seconds) = (Some(gpu), ran.seconds);
        match (ran.outcome.fault(), wanted) {
            (Some(fault), _) => Err(fault),
            (None, Some(wanted)) if ran.outcome.verdict == Verdict::Pass => {
                compare(subject, ran.outputs, wanted?).await
            }
            _ => Ok(ran.outcome),
        }
    }

    /// The files that hold the right outputs, unless only the exit is checked.
    async fn wanted(
        &self,
        run: &Run,
        subject: &Subject,
        gpu: &GpuInfo,
        result: &mut CellResult,
    ) -> Option<Result<Vec<PathBuf>, Fault>> {
        match &subject.standard {
            Standard::Exit => None,
            Standard::File(file) => Some(Ok(vec![file.clone()])),
            Standard::References(Err(fault)) => Some(Err(fault.clone())),
            Standard::References(Ok(references)) => {
                Some(self.agreed(run, subject, references, gpu, result).await)
            }
        }
    }

    fn devices(&self, run: &Run, task: &Task) -> Result<Vec<&Device>, Fault> {
        self.machine.devices_for(&run.target, task).map_err(|why| match why {
            NoGpu::Absent(why) => Fault::new(why),
            NoGpu::Unusable(fault) => fault,
        })
    }

    async fn agreed(
        &self,
        run: &Run,
        subject: &Subject,
        references: &[Reference],
        gpu: &GpuInfo,
        result: &mut CellResult,
    ) -> Result<Vec<PathBuf>, Fault> {
        let mut usable: Vec<_> =
            references.iter().filter(|it| it.nvcc.major <= gpu.driver.major).collect();
        if usable.len() > 2 {
            usable.drain(1..usable.len() - 1);
        }
        result.reference_toolkits = usable.iter().map(|it| it.toolkit.clone()).collect();
        let key = files::key(&(&usable, subject.tolerance, gpu.arch));
        let agree = async || {
            let mut kept = Vec::new();
            for (index, reference) in usable.iter().enumerate() {
                let devices = self.devices(run, &reference.task)?;
                let mut ran = self.once(&devices, &reference.task, Context::Shared).await.0;
                if ran.outcome.verdict.is_failure() {
                    ran = self.once(&devices, &reference.task, Context::Fresh).await.0;
                }
                if ran.outcome.verdict != Verdict::Pass {
                    let fault = ran
                        .outcome
                        .fault()
                        .unwrap_or_else(|| Fault::new(ran.outcome.summary()).cure(INDEPENDENT));
                    return Err(
                        fault.during(format!("the reference from {} failed", reference.toolkit))
                    );
                }
                if index == 0 {
                    kept = self.keep(&key, ran.outputs).await?;
                } else if let Some(it) =
                    compare(subject, ran.outputs, kept.clone()).await?.differences.first()
                {
                    let (older, newer) = (&usable[0].toolkit, &reference.toolkit);
                    let cause = format!(
                        "the references from {older} and {newer} disagree on {} of the {} elements of `{}`",
                        it.differing, it.len, it.buffer
                    );
                    return Err(Fault::new(cause).cure(INDEPENDENT));
                }
            }
            let none = || {
                Fault::new("the driver is too old for every toolkit that builds the reference")
                    .cure("add an older toolkit to the matrix")
            };
            usable.first().map(|_| kept).ok_or_else(none)
        };
        self.agreed.get(key.clone(), agree).await
    }

    async fn keep(&self, key: &str, outputs: Vec<Vec<u8>>) -> Result<Vec<PathBuf>, Fault> {
        let stem = self.workspace.path().join(format!("reference-{key}"));
        let write = move |(index, bytes): (usize, Vec<u8>)| {
            let path = stem.with_extension(index.to_string());
            fs::write(&path, bytes)
                .context(format!("cannot write {}", path.display()))
                .map(|()| path)
        };
        blocking(move || outputs.into_iter().enumerate().map(write).collect()).await
    }
}

async fn compare(
    subject: &Subject,
    got: Vec<Vec<u8>>,
    wanted: Vec<PathBuf>,
) -> Result<Outcome, Fault> {
    let (kernel, tolerance) = (subject.task.kernel().cloned(), subject.tolerance);
    blocking(move || {
        let want = wanted
            .iter()
            .map(|path| fs::read(path).context(format!("cannot read {}", path.display())));
        compare_outputs(kernel.as_ref(), tolerance, &got, &want.collect::<Result<Vec<_>, _>>()?)
    })
    .await
}
