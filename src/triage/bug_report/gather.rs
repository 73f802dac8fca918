//! Asks the engine for all that a bug report states.

use super::{Redactor, Reproducer};
use crate::{
    engine::Engine,
    model::{Error, InfraError, Outcome, ToolkitInfo, UserError},
    triage::{Failing, OtherToolkits, ReduceOptions, Reduction, Workarounds, reduce, workarounds},
};

pub struct BugReport {
    pub toolkit: ToolkitInfo,
    /// The operating system and the processor's architecture.
    pub system: String,
    pub reproducer: Reproducer,
    /// Only for a build failure. The versions and workarounds are then those of the reduced case.
    pub reduction: Option<Reduction>,
    /// Oldest first, the failing toolkit among them.
    pub versions: Vec<(ToolkitInfo, Outcome)>,
    pub workarounds: Workarounds,
}

/// `reduced` is called with each intermediate result of the reduction.
pub async fn gather_bug_report(
    engine: &Engine,
    failing: &Failing,
    around: &OtherToolkits,
    (reduce_options, redactor): (ReduceOptions, &Redactor),
    reduced: impl Fn(&Reduction) -> Result<(), InfraError>,
) -> Result<BugReport, Error> {
    let (reproducer, reduction, found);
    if failing.is_of_the_build() {
        let small = reduce(engine, failing, around, reduce_options, reduced).await?;
        reproducer = Reproducer::of_build(engine, failing, &small, redactor).await?;
        (reduction, found) = (Some(small), workarounds(engine, &reproducer.failing, around).await?);
    } else if reduce_options.anonymize {
        let message = "only a failure of the build can be anonymized, and this case builds";
        let hint = "leave --anonymize out, and read the report before you post it";
        return Err(UserError::new(message).hint(hint).into());
    } else {
        (reduction, found) = (None, workarounds(engine, failing, around).await?);
        let passing = found.older.as_ref().or(found.newer.as_ref());
        let good =
            passing.and_then(|good| around.others.iter().find(|it| it.1.name == good.id.toolkit));
        reproducer = Reproducer::of_run(engine, failing, good.map(|it| &it.1), redactor).await?;
    }

    let subject = if reduction.is_some() { &reproducer.failing } else { failing };
    let cells: Vec<_> = around.others.iter().map(|(_, spec)| subject.cell.on(spec)).collect();
    let info = |spec| engine.toolkits.ready(spec).map_or_else(|| spec.info(), |it| it.info.clone());
    let results = engine.cells(&cells).await;
    let mut versions: Vec<_> =
        cells.iter().zip(results).map(|(cell, it)| (info(&cell.toolkit), it.outcome)).collect();
    let toolkit = info(&failing.cell.toolkit);
    versions.insert(around.sides()[0].len(), (toolkit.clone(), subject.result.outcome.clone()));
    let name = sysinfo::System::long_os_version().unwrap_or_else(|_| std::env::consts::OS.into());
    let system = format!("{name}, {}", std::env::consts::ARCH);
    Ok(BugReport { toolkit, system, reproducer, reduction, versions, workarounds: found })
}
