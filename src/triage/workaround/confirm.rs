//! Whether a changed cell really gets past the failure.

use crate::{
    engine::Engine,
    model::{Cell, CellResult, Outcome, Verdict},
    triage::{Failing, passes, verify::REPEATS_IF_FLAKY},
};

/// Whether `result` passes. For a build failure, it is enough that it builds.
pub(super) fn gets_past(failing: &Failing, result: &CellResult) -> bool {
    passes(&result.outcome, failing.is_of_the_build())
}

/// Runs a variation of the failing cell. A success is repeated before it counts, because compiler
/// crashes can be intermittent and a flaky cell may pass by chance.
pub(super) async fn run_confirmed(engine: &Engine, failing: &Failing, cell: &Cell) -> CellResult {
    let cell = &cell.suspecting_crash(failing.result.outcome.is_compiler_crash());
    let mut result = engine.cell(cell).await;
    if !gets_past(failing, &result) {
        return result;
    }
    if failing.result.verdict() == Verdict::Flaky {
        let repeats = engine.cells(&vec![cell.clone(); REPEATS_IF_FLAKY]).await;
        if let Some(failed) = repeats.into_iter().find(|it| it.verdict() != Verdict::Pass) {
            let verdict =
                if failed.verdict().is_failure() { Verdict::Flaky } else { failed.verdict() };
            result.outcome = Outcome { verdict, ..failed.outcome };
        }
    }
    result
}
