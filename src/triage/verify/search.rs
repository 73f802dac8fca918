//! Asks the engine for the cells of `verify`, and for no more than the answer needs.

use std::sync::Arc;

use super::{
    Status, Variation, Verification,
    answer::SCHEMA,
    status::{after_variations, against_baseline, gap, without_baseline},
    variations::{shows_bug, variations},
};
use crate::{
    engine::Engine,
    model::{Cell, CellResult, ToolkitSpec},
    triage::{Trial, basis, same_failure},
};

/// `rows` are one case's cells on the toolkit under test, at least one. The first of `baselines`
/// on which one fails is taken to have the bug. The answer comes with every cell that it took.
pub async fn verify(
    engine: &Engine,
    rows: &[Cell],
    baselines: &[Arc<ToolkitSpec>],
) -> (Verification, Vec<CellResult>) {
    let (toolkit, compile_only) = (&rows[0].toolkit, engine.settings.compile_only);
    let fails = |cell: &CellResult| cell.verdict().is_failure();
    let in_doubt: Vec<_> = rows.iter().map(Cell::in_doubt).collect();
    let tested = engine.cells(&in_doubt).await;
    // With no verdict on the toolkit under test, no baseline could give an answer.
    let is_hopeless = tested.iter().all(|it| gap(&it.outcome, compile_only).is_some());

    let (mut searched, mut found) = (Vec::new(), None);
    for spec in baselines.iter().take(if is_hopeless { 1 } else { usize::MAX }) {
        // The first is the likeliest to have the bug.
        let rows = if searched.is_empty() { &in_doubt } else { rows };
        let cells = match spec.name == toolkit.name {
            true => tested.clone(),
            false => engine.cells(&rows.iter().map(|it| it.on(spec)).collect::<Vec<_>>()).await,
        };
        if cells.iter().any(fails) {
            found = Some((spec, cells));
            break;
        }
        searched.extend(cells);
    }

    let host = |spec| engine.toolkits.ready(spec).and_then(|it| it.info.host_compiler.clone());
    let mut judgement = match &found {
        Some((spec, broken)) => {
            against_baseline(broken, &tested, host(spec) == host(toolkit), compile_only)
        }
        None => without_baseline(&[&searched[..], &tested].concat(), compile_only),
    };
    let broken = found.map(|(_, cells)| cells).unwrap_or_default();
    let (mut tried, mut varied) = (Vec::new(), Vec::new());
    if judgement == Ok(Status::Fixed) {
        for ((row, old), new) in rows.iter().zip(&broken).zip(&tested).filter(|it| fails(it.0.1)) {
            for (with, cell) in look_further(engine, row, old, new).await {
                let shows_bug = shows_bug(&old.outcome, &cell.outcome);
                tried.push(Variation { with, shows_bug, trial: Trial::from(&cell) });
                varied.push(cell);
            }
        }
        judgement = after_variations(&tried);
    }

    let stays = broken
        .iter()
        .zip(&tested)
        .find(|(old, new)| fails(old) && same_failure(&old.outcome, &new.outcome));
    let baseline = stays.map(|(old, _)| old).or(broken.iter().find(|it| fails(it)));
    let trials = |cells: &[CellResult]| cells.iter().map(Trial::from).collect();
    let verification = Verification {
        schema: SCHEMA,
        case: rows[0].case.name.clone(),
        toolkit: toolkit.name.clone(),
        status: judgement.unwrap_or(Status::Unverified),
        doubt: judgement.err(),
        checked: basis(&tested),
        baseline: baseline.map(Trial::from),
        searched: trials(&searched),
        tested: trials(&tested),
        tried,
    };
    (verification, [searched, broken, tested, varied].concat())
}

async fn look_further(
    engine: &Engine,
    row: &Cell,
    broken: &CellResult,
    tested: &CellResult,
) -> Vec<(String, CellResult)> {
    let toolkit = engine.toolkits.ready(&row.toolkit);
    let mut archs = toolkit.map(|it| it.info.archs.clone()).unwrap_or_default();
    archs.sort();
    let (names, cells): (Vec<_>, Vec<_>) =
        variations(row, &broken.outcome, &archs, tested.run_seconds.is_some()).into_iter().unzip();
    let told_apart = |(with, mut cell): (String, CellResult)| {
        cell.id.variant += &format!(" with {with}");
        // No variant of the matrix has these flags.
        cell.reproduce = None;
        (with, cell)
    };
    names.into_iter().zip(engine.cells(&cells).await).map(told_apart).collect()
}
