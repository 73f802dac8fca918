//! Each cell on the old toolkit, beside the same cell on a candidate.

use std::collections::HashSet;

use indexmap::IndexMap;
use itertools::Itertools;

use crate::{
    model::{CellId, CellResult, Outcome, Phase, Results, Verdict, WHOLE_SUITE, test_row},
    triage::Change,
};

/// One cell on `from` and on a candidate.
pub(super) struct Pair {
    pub before: CellResult,
    pub after: CellResult,
}

/// Each row on the two toolkits. A row's key has no toolkit.
type Table<'a> = IndexMap<CellId, [Option<&'a CellResult>; 2]>;

/// A cell that the matrix excludes on one side counts as skipped there: nothing is known of it.
pub(super) fn pairs(results: &Results, from: &str, to: &str) -> Vec<Pair> {
    let mut rows = Table::new();
    for cell in &results.cells {
        if let Some(side) = [from, to].iter().position(|it| *it == cell.id.toolkit) {
            let row = CellId { toolkit: String::new(), ..cell.id.clone() };
            rows.entry(row).or_default()[side] = Some(cell);
        }
    }
    let pair = |(row, cells): (&CellId, &[Option<&CellResult>; 2])| {
        let project = cells.iter().flatten().find_map(|cell| cell.project.clone());
        let side = |side: usize, toolkit: &str| {
            if let Some(cell) = cells[side] {
                return Some(cell.clone());
            }
            let outcome = match &project {
                Some(project) => absent_test(&rows, row, project, side)?,
                None => Outcome::new(Verdict::Skip, None).detail("the matrix excludes it"),
            };
            let id = CellId { toolkit: toolkit.into(), ..row.clone() };
            Some(CellResult { project: project.clone(), ..CellResult::new(id, outcome) })
        };
        let (before, mut after) = (side(0, from)?, side(1, to)?);
        if let Some((old, new)) = before.tests_passed.zip(after.tests_passed)
            && new < old
            && [&before, &after].iter().all(|it| it.verdict() == Verdict::Pass)
        {
            let reason = format!("{old} tests passed before, and now only {new} run");
            after.outcome = Outcome::new(Verdict::Skip, Phase::Run).detail(reason);
        }
        Some(Pair { before, after })
    };
    rows.iter().filter_map(pair).collect()
}

/// What it means that one `side` has no row for a test. `None` if another row says why.
fn absent_test(rows: &Table, row: &CellId, project: &str, side: usize) -> Option<Outcome> {
    let other = |case: &str| rows.get(&CellId { case: case.into(), ..row.clone() })?[side];
    let suite = test_row(project, WHOLE_SUITE);
    other(project).filter(|build| build.verdict() == Verdict::Pass)?;
    if row.case == suite && rows[row][1 - side].is_none_or(|it| it.verdict() != Verdict::Pass) {
        // Beside a JUnit file's rows, the command has one only if something is wrong with it.
        return Some(Outcome::new(Verdict::Pass, Phase::Run));
    }
    match other(&suite).map(CellResult::verdict) {
        Some(Verdict::Unknown | Verdict::Built) => None,
        _ => Some(Outcome::new(Verdict::Skip, None).detail("there is no such test")),
    }
}

impl Pair {
    /// `None` if the pair has no bearing on the upgrade.
    pub fn change(&self, compile_only: bool) -> Option<Change> {
        let (before, after) = (&self.before, &self.after);
        match Change::between(&before.outcome, &after.outcome, compile_only) {
            // A test that only the candidate has, and fails, turns the suite red.
            Some(Change::Changed)
                if after.project.is_some() && before.verdict() == Verdict::Skip =>
            {
                Some(Change::Regressed)
            }
            Some(Change::Skipped) if after.project.is_some() && before.verdict().is_failure() => {
                Some(Change::Changed)
            }
            change => change,
        }
    }
}

/// The projects that have tests, of which none passed on both toolkits.
pub(super) fn untested_projects(pairs: &[Pair]) -> Vec<&str> {
    let passed = |pair: &&Pair| {
        [&pair.before, &pair.after]
            .iter()
            .all(|it| it.verdict() == Verdict::Pass && it.checked.is_some())
    };
    let tested: HashSet<_> = pairs.iter().filter(passed).map(|it| &it.after.project).collect();
    let projects = pairs.iter().map(|it| &it.after.project).filter(|it| !tested.contains(it));
    projects.flatten().map(String::as_str).unique().collect()
}
