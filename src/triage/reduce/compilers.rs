//! Asks the failing toolkit and the good one about candidates.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    fs,
    sync::{Arc, LazyLock},
    time::Duration,
};

use futures::future::join_all;
use regex::{Captures, Regex};

use super::{
    draft::{Key, TestSource},
    search::{Oracle, Reply},
};
use crate::{
    build::Build,
    engine::Engine,
    model::{Error, InfraError, Limits, Outcome, Phase, Signature, Stage, ToolkitSpec, Verdict},
    nvcc::{Product, Recipe, Role, flags, preprocessing, stopping_after},
    toolkit::Toolkit,
    triage::Failing,
    verdict::builds_needed,
};

/// One odd candidate may give `unknown`. This many in a row mean that the machine is at fault.
const MOST_UNKNOWN: usize = 4;

/// A candidate that takes this much longer than the original has made the compiler loop.
const TIMEOUT_FACTOR: u32 = 10;
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(60);

static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\w+").expect("valid"));

/// How a candidate is built, apart from its text and flags.
#[derive(Debug, Clone, Copy)]
pub struct Form {
    pub file: &'static str,
    pub product: Product,
}

pub struct Compilers<'a> {
    engine: &'a Engine,
    pub bad: Arc<Toolkit>,
    pub good: Option<Arc<Toolkit>>,
    bug: &'a Outcome,
    pub form: Form,
    limits: Limits,
    /// How the quick test differs from a full build, once it is known to show the failure too.
    shortcut: Option<Shortcut>,
    /// How each candidate failed that had the bug in a whole build.
    seen: RefCell<HashMap<Key, Outcome>>,
    unknown: Cell<usize>,
}

#[derive(Clone, Copy)]
enum Shortcut {
    /// nvcc stops after the stage that fails, and leaves out the host's stages.
    Phase(&'static str),
    /// Without this margin, the result would only just time out, and pass on an idle machine.
    MoreTime,
}

impl<'a> Compilers<'a> {
    pub fn new(engine: &'a Engine, bad: Arc<Toolkit>, failing: &'a Failing, form: Form) -> Self {
        let (bug, mut limits) = (&failing.result.outcome, failing.cell.case.limits);
        if bug.verdict != Verdict::Timeout {
            let usual = Duration::from_secs_f64(failing.result.build_seconds.unwrap_or_default());
            limits.build_time = limits.build_time.min(SHORTEST_TIMEOUT.max(TIMEOUT_FACTOR * usual));
        }
        let (seen, unknown) = Default::default();
        Self { engine, bad, good: None, bug, form, limits, shortcut: None, seen, unknown }
    }

    /// How a whole build of `candidate` failed, if it was seen to have the bug.
    pub fn failure(&self, candidate: &TestSource) -> Option<Outcome> {
        self.seen.borrow().get(&Key::of(candidate)).cloned()
    }

    pub async fn has_the_bug(&self, candidate: &TestSource) -> Result<bool, InfraError> {
        Ok(self.failure(candidate).is_some()
            || self.retry_until_reproduced(candidate, None).await?)
    }

    /// For a candidate that should have the bug, since a crash may be intermittent.
    async fn retry_until_reproduced(
        &self,
        candidate: &TestSource,
        shortcut: Option<Shortcut>,
    ) -> Result<bool, InfraError> {
        for _ in 0..builds_needed(self.bug.is_compiler_crash(), &[]) {
            if self.ask(candidate, shortcut).await? == Reply::Same {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Finds the shortcut, and the first of `others` that builds `start`.
    pub async fn prepare(
        &mut self,
        start: &TestSource,
        others: &[&Arc<ToolkitSpec>],
    ) -> Result<(), InfraError> {
        let shortcut = match (self.bug.verdict, self.bug.stage()) {
            (Verdict::Timeout, _) => Some(Shortcut::MoreTime),
            _ if self.form.product != Product::Check => None,
            (_, stage) => stage.and_then(stopping_after).map(Shortcut::Phase),
        };
        if shortcut.is_some() && self.retry_until_reproduced(start, shortcut).await? {
            self.shortcut = shortcut;
        }
        for spec in others {
            let built = async || {
                let toolkit =
                    self.engine.toolkits.get(spec).await.map_err(Error::into_infra_error)?;
                let outcome = self.build(&toolkit, start, None).await;
                outcome.infra_error().map_or(Ok((outcome.verdict == Verdict::Built, toolkit)), Err)
            };
            match built().await {
                Ok((true, toolkit)) => {
                    self.good = Some(toolkit);
                    break;
                }
                Ok(_) => {}
                Err(error) => self.engine.note(&format!("{} was not tried: {error}", spec.name)),
            }
        }
        Ok(())
    }

    async fn ask(
        &self,
        candidate: &TestSource,
        shortcut: Option<Shortcut>,
    ) -> Result<Reply, InfraError> {
        let outcome = self.count_unknown(self.build(&self.bad, candidate, shortcut).await)?;
        let old_name = |word: &Captures| {
            candidate.renamed.get(&word[0]).cloned().unwrap_or_else(|| word[0].to_owned())
        };
        let with_old_names = |message: &str| WORD.replace_all(message, old_name).into_owned();
        let signature = outcome.signature.as_ref().map(|it| it.map_message(with_old_names));
        if !self.bug.is_same_failure(&Outcome { signature, ..outcome.clone() }) {
            let builds = outcome.verdict == Verdict::Built;
            return Ok(if builds { Reply::Builds } else { Reply::FailsOtherwise });
        }
        if shortcut.is_none() {
            self.seen.borrow_mut().insert(Key::of(candidate), outcome);
        }
        Ok(Reply::Same)
    }

    /// Returns `outcome`, or its error after `MOST_UNKNOWN` unknown outcomes in a row.
    fn count_unknown(&self, outcome: Outcome) -> Result<Outcome, InfraError> {
        let error = outcome.infra_error();
        self.unknown.set(if error.is_some() { self.unknown.get() + 1 } else { 0 });
        error.filter(|_| self.unknown.get() >= MOST_UNKNOWN).map_or(Ok(outcome), Err)
    }

    async fn build(
        &self,
        toolkit: &Toolkit,
        candidate: &TestSource,
        shortcut: Option<Shortcut>,
    ) -> Outcome {
        let (mut flags, mut limits) = (candidate.flags.clone(), self.limits);
        let has_phase = flags::parse(&flags).iter().any(|it| it.is(Role::Phase));
        match shortcut {
            Some(Shortcut::Phase(phase)) if !has_phase => flags.push(phase.into()),
            Some(Shortcut::MoreTime) => limits.build_time = limits.build_time.mul_f64(1.5),
            _ => {}
        }
        let candidate = TestSource { flags, ..candidate.clone() };
        match self.compile(toolkit, &candidate, self.form.product, limits).await {
            Ok(build) => build.outcome,
            // Such as a program that has lost its `main`.
            Err(Error::User(error)) => {
                let signature = Signature::new(Stage::Nvcc, &error.message);
                Outcome::failure(Verdict::Error, Phase::Build, signature)
            }
            Err(Error::Infra(error)) => error.into(),
        }
    }

    async fn compile(
        &self,
        toolkit: &Toolkit,
        candidate: &TestSource,
        product: Product,
        limits: Limits,
    ) -> Result<Build, Error> {
        let scratch = self.engine.workspace.scratch()?;
        scratch.write(self.form.file, &candidate.text)?;
        let (dir, sources) = (scratch.path().into(), vec![self.form.file.into()]);
        let recipe = Recipe {
            compiler: Default::default(),
            dir,
            sources,
            flags: candidate.flags.clone(),
            product,
            limits,
            ours: false,
        };
        self.engine.build_fresh(toolkit, &recipe).await
    }
}

impl Oracle for Compilers<'_> {
    async fn test(&self, candidate: &TestSource) -> Result<Reply, InfraError> {
        self.ask(candidate, self.shortcut).await
    }

    async fn confirm(&self, candidate: &TestSource) -> Result<bool, InfraError> {
        let is_valid = async {
            let Some(good) = &self.good else { return Ok(true) };
            let outcome = self.count_unknown(self.build(good, candidate, None).await)?;
            Ok(outcome.verdict == Verdict::Built)
        };
        Ok(is_valid.await? && self.has_the_bug(candidate).await?)
    }

    async fn preprocess(&self, candidate: &TestSource) -> Vec<String> {
        let flags = preprocessing(&candidate.flags);
        let pass = async |(toolkit, start): (&Arc<Toolkit>, &str)| {
            let text = format!("{start}{}", candidate.text);
            let candidate = TestSource { text, flags: flags.clone(), ..candidate.clone() };
            let build = self.compile(toolkit, &candidate, Product::File, self.limits).await.ok()?;
            let output = fs::read(&build.artefact(Product::File)?.file).ok()?;
            Some(String::from_utf8_lossy(&output).into_owned())
        };
        let passes = [(&self.bad, ""), (&self.bad, "#undef __CUDA_ARCH__\n")];
        let passes = passes.into_iter().chain(self.good.iter().map(|it| (it, "")));
        join_all(passes.map(pass)).await.into_iter().flatten().collect()
    }
}
