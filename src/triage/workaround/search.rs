//! Asks the engine for the cells of `workaround`, and times those that pass.

use std::sync::Arc;

use futures::future::join_all;

use super::{
    Cost, FlagTrial, Workarounds, answer::least_costly_first, blame::blame,
    flag_changes::flag_changes,
};
use crate::{
    build::{Recipe, plain_flags},
    engine::{Engine, Purpose, with_only_flags},
    model::{Cell, CellResult, Error, Kind, ToolkitSpec, Verdict, Version},
    triage::{Failing, OtherToolkits, Trial, basis, passes, verify::REPEATS_IF_FLAKY},
};

const KERNEL_ROUNDS: usize = 10;
const PROGRAM_ROUNDS: usize = 3;

/// One side of the failing toolkit.
#[derive(Default)]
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
    let pull = async |change: super::FlagChange| {
        let cell = with_only_flags(&failing.cell, change.applied_to(&own));
        (run_confirmed(engine, failing, &cell).await, change, cell)
    };
    let pulls = join_all(flag_changes(&own, built_registers).into_iter().map(pull));
    let sides = join_all(around.sides().map(|side| Side::search(engine, failing, side)));
    let (pulls, mut sides) = futures::join!(pulls, sides);

    let mut found = Workarounds {
        checked: Some(basis(pulls.iter().map(|it| &it.0).chain([&failing.result]))),
        ..Workarounds::default()
    };
    let mut ran = Vec::new();
    for (result, change, cell) in pulls {
        let list = match &result.outcome {
            outcome if passes(outcome, engine.settings.compile_only) => &mut found.workarounds,
            _ if gets_past(failing, &result) => &mut found.unconfirmed,
            _ => &mut found.useless,
        };
        ran.extend(
            (result.verdict() == Verdict::Pass && result.run_seconds.is_some()).then_some(cell),
        );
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
    [found.older, found.newer] =
        [0, 1].map(|it| sides[it].nearest.as_ref().map(|(_, it)| it.into()));
    found.passed_over = sides.drain(..).flat_map(|it| it.passed_over).collect();
    Ok(Workarounds { usual_cost, ..found })
}

/// Whether it passes, or where the failure is of the build at least builds.
fn gets_past(failing: &Failing, result: &CellResult) -> bool {
    passes(&result.outcome, failing.is_of_the_build())
}

/// The result of a relative of the failing cell, which gets past the failure only if it does so
/// again: a compiler may crash by chance, and a flaky cell passes by chance.
pub(super) async fn run_confirmed(engine: &Engine, failing: &Failing, cell: &Cell) -> CellResult {
    let cell =
        &if failing.result.outcome.is_compiler_crash() { cell.in_doubt() } else { cell.clone() };
    let mut result = engine.cell(cell).await;
    if !gets_past(failing, &result) {
        return result;
    }
    if failing.result.verdict() == Verdict::Flaky {
        let repeats = engine.cells(&vec![cell.clone(); REPEATS_IF_FLAKY]).await;
        if let Some(failed) = repeats.into_iter().find(|it| it.verdict() != Verdict::Pass) {
            let verdict =
                if failed.verdict().is_failure() { Verdict::Flaky } else { failed.verdict() };
            result.outcome = crate::model::Outcome { verdict, ..failed.outcome };
        }
    }
    result
}

impl<'a> Side<'a> {
    /// `toolkits` are nearest first, and only those up to the first good one are installed.
    async fn search(
        engine: &Engine,
        failing: &Failing,
        toolkits: Vec<&'a (Version, Arc<ToolkitSpec>)>,
    ) -> Self {
        let mut side = Self::default();
        for (_, spec) in toolkits {
            let result = run_confirmed(engine, failing, &failing.cell.on(spec)).await;
            if gets_past(failing, &result) {
                side.nearest = Some((spec, result));
                break;
            }
            side.passed_over.push(Trial::from(&result));
        }
        side
    }
}

/// Nothing for a cell that does not run to its end.
async fn quickest(engine: &Engine, cell: &Cell) -> Option<f64> {
    let rounds = if let Kind::Kernel(_) = cell.case.kind { KERNEL_ROUNDS } else { PROGRAM_ROUNDS };
    let (prepared, mut times) = ([engine.prepare(cell, Purpose::Run).await], Vec::new());
    engine.runner.interleave(&prepared, rounds, |_, ran| times.extend(ran.seconds)).await.ok()?;
    times.into_iter().reduce(f64::min)
}
