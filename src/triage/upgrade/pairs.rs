//! Each cell on the old toolkit, beside the same cell on a candidate.

use indexmap::IndexMap;

use crate::model::{CellId, CellResult, Outcome, Results, Verdict};

/// One cell on `from` and on a candidate.
pub(super) struct Pair {
    pub before: CellResult,
    pub after: CellResult,
}

/// A cell that the matrix excludes on one side counts as skipped there: nothing is known of it.
pub(super) fn pairs(results: &Results, from: &str, to: &str) -> Vec<Pair> {
    let mut rows: IndexMap<CellId, [Option<&CellResult>; 2]> = IndexMap::new();
    for cell in &results.cells {
        if let Some(side) = [from, to].iter().position(|it| *it == cell.id.toolkit) {
            let row = CellId { toolkit: String::new(), ..cell.id.clone() };
            rows.entry(row).or_default()[side] = Some(cell);
        }
    }
    let side = |row: &CellId, toolkit: &str, cell: Option<&CellResult>| {
        cell.cloned().unwrap_or_else(|| {
            let excluded = Outcome::new(Verdict::Skip, None).detail("the matrix excludes it");
            CellResult::new(CellId { toolkit: toolkit.into(), ..row.clone() }, excluded)
        })
    };
    let sides = rows.iter().map(|(row, &[old, new])| (side(row, from, old), side(row, to, new)));
    sides.map(|(before, after)| Pair { before, after }).collect()
}
