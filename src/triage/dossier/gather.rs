//! Asks the engine for all that a bug report states.

use super::{Exhibit, Private};
use crate::{
    engine::Engine,
    model::{Error, Fault, Mistake, Outcome, ToolkitInfo},
    toolkit::Toolkits,
    triage::{Failing, Reduction, Surroundings, Wishes, Workarounds, reduce, workarounds},
};

pub struct Dossier {
    pub toolkit: ToolkitInfo,
    /// The operating system and the processor's architecture.
    pub system: String,
    pub exhibit: Exhibit,
    /// Of a failure of the build. The versions and workarounds are then those of its result.
    pub reduction: Option<Reduction>,
    /// Oldest first, the failing toolkit among them.
    pub versions: Vec<(ToolkitInfo, Outcome)>,
    pub workarounds: Workarounds,
}

/// `reduced` gets each result on the way of the reduction.
pub async fn dossier(
    engine: &Engine,
    failing: &Failing,
    around: &Surroundings,
    (wishes, private): (Wishes, &Private),
    reduced: impl Fn(&Reduction) -> Result<(), Fault>,
) -> Result<Dossier, Error> {
    let (exhibit, reduction, found);
    if failing.is_of_the_build() {
        let small = reduce(engine, failing, around, wishes, reduced).await?;
        exhibit = Exhibit::of_build(engine, failing, &small, private).await?;
        (reduction, found) = (Some(small), workarounds(engine, &exhibit.failing, around).await?);
    } else if wishes.anonymize {
        let mistake =
            Mistake::new("only a failure of the build can be anonymized, and this case builds");
        return Err(mistake
            .hint("leave --anonymize out, and read the report before you post it")
            .into());
    } else {
        (reduction, found) = (None, workarounds(engine, failing, around).await?);
        let passing = found.older.as_ref().or(found.newer.as_ref());
        let good =
            passing.and_then(|good| around.others.iter().find(|it| it.1.name == good.id.toolkit));
        exhibit = Exhibit::of_run(engine, failing, good.map(|it| &it.1), private).await?;
    }

    let subject = if reduction.is_some() { &exhibit.failing } else { failing };
    let cells: Vec<_> = around.others.iter().map(|(_, spec)| subject.cell.on(spec)).collect();
    let info = |spec| {
        engine.toolkits.ready(spec).map_or_else(|| Toolkits::absent(spec), |it| it.info.clone())
    };
    let results = engine.cells(&cells).await;
    let mut versions: Vec<_> =
        cells.iter().zip(results).map(|(cell, it)| (info(&cell.toolkit), it.outcome)).collect();
    let toolkit = info(&failing.cell.toolkit);
    versions.insert(around.sides()[0].len(), (toolkit.clone(), subject.result.outcome.clone()));
    let name = sysinfo::System::long_os_version().unwrap_or_else(|_| std::env::consts::OS.into());
    let system = format!("{name}, {}", std::env::consts::ARCH);
    Ok(Dossier { toolkit, system, exhibit, reduction, versions, workarounds: found })
}
