//! A reduction from start to end: one text that fails as the case does, the search, the result.

use std::{cell::RefCell, path::PathBuf, time::Duration};

use tokio::time::{Instant, timeout_at};

use super::{
    Ending, Reduction,
    anonymize::remaining_names,
    compilers::{Compilers, Form},
    draft::Draft,
    inline::IncludeInliner,
    items::Outline,
    search::Search,
    syntax::Syntax,
};
use crate::{
    engine::Engine,
    matrix::is_cuda,
    model::{Error, InfraError, Kind},
    nvcc::{Product, Recipe, flags},
    triage::{Failing, OtherToolkits},
};

#[derive(Debug, Clone, Copy)]
pub struct ReduceOptions {
    pub anonymize: bool,
    /// For the search. Anonymizing comes after it.
    pub time_limit: Option<Duration>,
}

/// One way to make a single source of a case.
struct Start<'a> {
    sources: &'a [PathBuf],
    product: Product,
    phase: Option<&'static str>,
    /// Whether it keeps its comments, its layout and the user's include folders.
    is_faithful: bool,
}

/// `failing` fails its build. `keep` gets each result on the way, the first before any search.
pub async fn reduce(
    engine: &Engine,
    failing: &Failing,
    around: &OtherToolkits,
    reduce_options: ReduceOptions,
    keep: impl Fn(&Reduction) -> Result<(), InfraError>,
) -> Result<Reduction, Error> {
    let deadline = reduce_options.time_limit.and_then(|limit| Instant::now().checked_add(limit));
    let task = engine.events.task("Reducing");
    let (original_bytes, draft, mut compilers) = single_source(engine, failing).await?;
    let describe =
        |compilers: &Compilers, draft: &Draft| describe(failing, original_bytes, compilers, draft);
    keep(&describe(&compilers, &draft))?;
    compilers.prepare(&draft.candidate(), &around.by_distance()).await?;
    let best = RefCell::new(describe(&compilers, &draft));
    let confirmed = |draft: &Draft| {
        let reduction = describe(&compilers, draft);
        let saved = original_bytes.saturating_sub(reduction.bytes);
        task.progress(saved as u64, Some(original_bytes as u64));
        // With its macros expanded, a draft may be larger than the last.
        if reduction.bytes <= best.borrow().bytes {
            keep(&reduction)?;
            best.replace(reduction);
        }
        Ok(())
    };
    let mut search = Search::new(&compilers, engine.settings.jobs, draft, &confirmed);
    let ending = match deadline {
        Some(deadline) => timeout_at(deadline, search.reduce()).await.ok().transpose()?,
        None => Some(search.reduce().await?),
    };
    let mut not_anonymized = Vec::new();
    if reduce_options.anonymize {
        search.anonymize().await?;
        let draft = search.best();
        best.replace(describe(&compilers, draft));
        keep(&best.borrow())?;
        not_anonymized = remaining_names(&Outline::new(draft, &Syntax::parse(&draft.text)));
    }
    Ok(Reduction {
        ending: ending.map_or(Ending::TimeLimit, |()| Ending::Finished),
        anonymized: reduce_options.anonymize,
        not_anonymized,
        ..best.borrow().clone()
    })
}

/// The case as one text that still fails: its size, its draft, and how to build it.
async fn single_source<'a>(
    engine: &'a Engine,
    failing: &'a Failing,
) -> Result<(usize, Draft, Compilers<'a>), Error> {
    let bad = engine.toolkits.get(&failing.cell.toolkit).await?;
    let recipe = Recipe::of(&failing.cell);
    let inliner = IncludeInliner::new(&recipe, &bad.root)?;
    for start in starts(&recipe) {
        let mut text = inliner.text(start.sources)?;
        if start.product == Product::Program && recipe.product != Product::Program {
            text += "int main() {}\n";
        }
        let mut own = inliner.flags(start.is_faithful);
        own.extend(flags::parse(&Vec::from_iter(start.phase.map(String::from))));
        let draft = Draft::new(&text, own, !start.is_faithful);
        let file = if start.sources.iter().any(|it| is_cuda(it)) { "case.cu" } else { "case.cpp" };
        let compilers =
            Compilers::new(engine, bad.clone(), failing, Form { file, product: start.product });
        if compilers.has_the_bug(&draft.candidate()).await? {
            return Ok((text.len(), draft, compilers));
        }
    }
    let cause = "cannot reduce: the failure disappears when the case is merged into one file";
    let hint = "check that it fails each time: `curegress run --no-cache`";
    Err(InfraError::new(cause).hint(hint).into())
}

/// The result, if the search were to stop at `draft`.
fn describe(
    failing: &Failing,
    original_bytes: usize,
    compilers: &Compilers,
    draft: &Draft,
) -> Reduction {
    let candidate = draft.candidate();
    let is_program = compilers.form.product == Product::Program;
    Reduction {
        ending: Ending::Stopped,
        good_toolkit: compilers.good.as_ref().map(|good| good.info.name.clone()),
        original_bytes,
        bytes: candidate.text.len(),
        file: compilers.form.file,
        outcome: compilers.failure(&candidate).expect("the draft was confirmed"),
        anonymized: false,
        not_anonymized: Vec::new(),
        flags: candidate.flags,
        text: candidate.text,
        kind: if is_program { Kind::Program } else { Kind::Compile },
        limits: failing.cell.case.limits,
        nvcc: compilers.bad.version,
    }
}

/// The likeliest first: each source alone, and then all as one program, for a failure of the link.
fn starts(recipe: &Recipe) -> Vec<Start<'_>> {
    let mut all = Vec::new();
    for is_faithful in [false, true] {
        for phase in [None].into_iter().chain(recipe.kernel_phase().map(Some)) {
            let alone = |sources| Start { sources, product: Product::Check, phase, is_faithful };
            all.extend(recipe.sources.chunks(1).map(alone));
        }
        if recipe.product != Product::Check {
            let (sources, product) = (&recipe.sources[..], Product::Program);
            all.push(Start { sources, product, phase: None, is_faithful });
        }
    }
    all
}
