//! The stage that is to blame: the one that a failed build names, or the one that wrong code
//! follows when the front end and ptxas are swapped with those of a good toolkit.

use std::sync::Arc;

use serde::Serialize;

use crate::{
    engine::Engine,
    model::{Outcome, ToolkitSpec, Verdict},
    triage::{Failing, same_failure},
};

#[derive(Debug, Clone, Default, Serialize)]
pub struct Blame {
    /// Of a build, its stage. Of a run: `ptxas`, `front end`, `both together` or `each alone`.
    /// Null if it is not known.
    pub stage: Option<String>,
    /// What that rests on, or why the toolkits could not be mixed.
    pub mixes: Vec<StageSwap>,
}

/// The cell, built by one toolkit with the ptxas of another.
#[derive(Debug, Clone, Serialize)]
pub struct StageSwap {
    pub front_end: String,
    pub ptxas: String,
    #[serde(flatten)]
    pub outcome: Outcome,
}

/// The cell passes on each of `good`. They are tried until one gives an answer.
pub(super) async fn blame(engine: &Engine, failing: &Failing, good: &[&Arc<ToolkitSpec>]) -> Blame {
    let (bad, bug) = (&failing.cell.toolkit, &failing.result.outcome);
    let mut blame = Blame::default();
    if failing.is_of_the_build() {
        blame.stage = bug.stage().map(String::from);
        return blame;
    }
    let mix = async |front: &ToolkitSpec, back: &ToolkitSpec| {
        let outcome = match engine.toolkits.mix(front, back).await {
            Ok(mixed) => {
                super::search::run_confirmed(engine, failing, &failing.cell.on(&mixed))
                    .await
                    .outcome
            }
            Err(error) => error.into_infra_error().into(),
        };
        StageSwap { front_end: front.name.clone(), ptxas: back.name.clone(), outcome }
    };
    for good in good {
        let (bad_front, bad_ptxas) = futures::join!(mix(bad, good), mix(good, bad));
        blame.stage = guilty(bug, &bad_front.outcome, &bad_ptxas.outcome).map(String::from);
        blame.mixes.extend([bad_front, bad_ptxas]);
        if blame.stage.is_some() {
            break;
        }
    }
    blame
}

/// A mixture that fails in some other way, or does not run, says nothing.
fn guilty(bug: &Outcome, bad_front: &Outcome, bad_ptxas: &Outcome) -> Option<&'static str> {
    let has_bug = |it: &Outcome| match it.verdict {
        Verdict::Pass => Some(false),
        _ => same_failure(bug, it).then_some(true),
    };
    Some(match (has_bug(bad_front)?, has_bug(bad_ptxas)?) {
        (false, true) => "ptxas",
        (true, false) => "front end",
        (false, false) => "both together",
        (true, true) => "each alone",
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{model::Phase, triage::change::tests::outcomes};

    proptest! {
        #![proptest_config(crate::model::seeded())]

        #[test]
        fn one_stage_is_blamed_only_if_the_bug_goes_with_it_both_ways(other in outcomes()) {
            let bug = Outcome::failure(Verdict::Wrong, Phase::Run, "a");
            let passes = other.verdict == Verdict::Pass;
            prop_assert_eq!(guilty(&bug, &other, &bug) == Some("ptxas"), passes);
            prop_assert_eq!(guilty(&bug, &bug, &other) == Some("front end"), passes);
            prop_assert_eq!(guilty(&bug, &bug, &other).is_some(), passes || other == bug);
        }
    }
}
