//! Asks the engine for the cells of `workaround`, and times those that pass.

use std::sync::Arc;

use futures::future::join_all;

use super::{
    Cost, FlagTrial, Workarounds,
    answer::least_costly_first,
    blame::blame,
    confirm::{gets_past, run_confirmed},
};
use crate::{
    build::plain_flags,
    engine::Engine,
    model::{CellResult, Error, ToolkitSpec, Verdict},
    nvcc::{FlagChange, Recipe, flag_changes, replace_flags},
    triage::{Failing, OtherToolkits, Trial, VersionedSpec, basis, passes, timing::quickest},
};

/// One side of the failing toolkit.
struct Side<'a> {
    nearest: Option<(&'a Arc<ToolkitSpec>, CellResult)>,
    passed_over: Vec<Trial>,
}

pub async fn workarounds(
    engine: &Engine,
    failing: &Failing,
    around: &OtherToolkits,
) -> Result<Workarounds, Error> {
    let own = plain_flags(&Recipe::of(&failing.cell))?;
    let mut usual_cost = Cost::from(&failing.result);
    let built_registers = usual_cost.registers.filter(|_| !failing.is_of_the_build());
    let try_change = async |change: FlagChange| {
        let cell = replace_flags(&failing.cell, change.applied_to(&own));
        (run_confirmed(engine, failing, &cell).await, change, cell)
    };
    let trials = join_all(flag_changes(&own, built_registers).into_iter().map(try_change));
    let sides = join_all(around.sides().map(|side| Side::search(engine, failing, side)));
    let (trials, mut sides) = futures::join!(trials, sides);

    let checked = Some(basis(trials.iter().map(|it| &it.0).chain([&failing.result])));
    let mut found = Workarounds { checked, ..Workarounds::default() };
    let mut ran = Vec::new();
    for (result, change, cell) in trials {
        let list = match &result.outcome {
            outcome if passes(outcome, engine.settings.compile_only) => &mut found.workarounds,
            _ if gets_past(failing, &result) => &mut found.unconfirmed,
            _ => &mut found.useless,
        };
        let has_run = result.verdict() == Verdict::Pass && result.run_seconds.is_some();
        ran.extend(has_run.then_some(cell));
        let cost = Cost::from(&result);
        list.push(FlagTrial { change, cost, outcome: result.outcome, command: result.command });
    }

    let order = around.by_distance();
    let mut good: Vec<_> = sides.iter().filter_map(|it| it.nearest.as_ref()).collect();
    good.sort_by_key(|(spec, _)| order.iter().position(|it| it == spec));
    let mut usual = Some(failing.cell.clone());
    if failing.is_of_the_build() {
        usual_cost = good.first().map(|(_, result)| result.into()).unwrap_or_default();
        usual = good.first().map(|(spec, _)| failing.cell.on(spec));
    }
    found.usual_toolkit = usual.as_ref().unwrap_or(&failing.cell).toolkit.name.clone();
    found.blame = blame(engine, failing, &Vec::from_iter(good.iter().map(|it| it.0))).await;
    if !ran.is_empty() && ran.len() == found.workarounds.len() {
        let _task = engine.events.task("Timing the workarounds");
        for (workaround, cell) in found.workarounds.iter_mut().zip(&ran) {
            workaround.cost.seconds = quickest(engine, cell).await;
        }
        if let Some(cell) = usual {
            usual_cost.seconds = quickest(engine, &cell).await;
        }
    }
    least_costly_first(&mut found.workarounds);
    least_costly_first(&mut found.unconfirmed);
    let nearest = |side: &Side| side.nearest.as_ref().map(|(_, result)| result.into());
    (found.older, found.newer) = (nearest(&sides[0]), nearest(&sides[1]));
    found.passed_over = sides.drain(..).flat_map(|it| it.passed_over).collect();
    Ok(Workarounds { usual_cost, ..found })
}

impl<'a> Side<'a> {
    /// `toolkits` are nearest first, and only those up to the first good one are installed.
    async fn search(engine: &Engine, failing: &Failing, toolkits: Vec<&'a VersionedSpec>) -> Self {
        let mut passed_over = Vec::new();
        for (_, spec) in toolkits {
            let result = run_confirmed(engine, failing, &failing.cell.on(spec)).await;
            if gets_past(failing, &result) {
                return Self { nearest: Some((spec, result)), passed_over };
            }
            passed_over.push(Trial::from(&result));
        }
        Self { nearest: None, passed_over }
    }
}
