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
    build::{Product, Recipe},
    engine::Engine,
    matrix::is_cuda,
    model::{Error, InfraError, KindName, flags},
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
    let bad = engine.toolkits.get(&failing.cell.toolkit).await?;
    let recipe = Recipe::of(&failing.cell);
    let folder = IncludeInliner::new(&recipe, &bad.root)?;
    let mut found = None;
    for start in starts(&recipe) {
        let mut text = folder.text(start.sources)?;
        if start.product == Product::Program && recipe.product != Product::Program {
            text += "int main() {}\n";
        }
        let mut own = folder.flags(start.is_faithful);
        own.extend(flags::parse(&Vec::from_iter(start.phase.map(String::from))));
        let draft = Draft::new(&text, own, !start.is_faithful);
        let file = if start.sources.iter().any(|it| is_cuda(it)) { "case.cu" } else { "case.cpp" };
        let compilers =
            Compilers::new(engine, bad.clone(), failing, Form { file, product: start.product });
        if compilers.has_the_bug(&draft.candidate()).await? {
            found = Some((text.len(), draft, compilers));
            break;
        }
    }
    let (original_bytes, draft, mut compilers) = found.ok_or_else(|| {
        InfraError::new("the case does not fail in the same way as one file in another folder")
            .hint("see that it fails each time: `curegress run --no-cache`")
    })?;

    let describe = |compilers: &Compilers, draft: &Draft| {
        let candidate = draft.candidate();
        let is_program = compilers.form.product == Product::Program;
        Reduction {
            ending: Ending::Stopped,
            good_toolkit: compilers.good.as_ref().map(|it| it.info.name.clone()),
            original_bytes,
            bytes: candidate.text.len(),
            file: compilers.form.file,
            outcome: compilers.failure(&candidate).expect("it was confirmed"),
            anonymized: false,
            not_anonymized: Vec::new(),
            flags: candidate.flags,
            text: candidate.text,
            kind: if is_program { KindName::Program } else { KindName::Compile },
            limits: failing.cell.case.limits,
            nvcc: bad.version,
        }
    };
    keep(&describe(&compilers, &draft))?;
    compilers.prepare(&draft.candidate(), &around.by_distance()).await?;
    let best = RefCell::new(describe(&compilers, &draft));
    let confirmed = |draft: &Draft| {
        let reduction = describe(&compilers, draft);
        task.progress(
            original_bytes.saturating_sub(reduction.bytes) as u64,
            Some(original_bytes as u64),
        );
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

/// The likeliest first: each source alone, and then all as one program, for a failure of the link.
fn starts(recipe: &Recipe) -> Vec<Start<'_>> {
    let kernel_phase = match recipe.product {
        Product::Cubin | Product::Fatbin if recipe.sources.len() > 1 => Some("-dc"),
        Product::Cubin => Some("-cubin"),
        Product::Fatbin => Some("-fatbin"),
        _ => None,
    };
    let mut all = Vec::new();
    for is_faithful in [false, true] {
        for phase in [None].into_iter().chain(kernel_phase.map(Some)) {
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
