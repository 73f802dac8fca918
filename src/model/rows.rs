//! Puts finished cells back in the order in which they were planned.

use std::collections::HashMap;

use super::{CellId, CellResult};

/// The results of planned cells, each with the rows of its tests, which no plan can know of.
#[derive(Default)]
pub struct Rows {
    cells: HashMap<CellId, Box<CellResult>>,
    tests: HashMap<CellId, Vec<CellResult>>,
}

impl Rows {
    /// A cell comes before its tests, and replaces an earlier result with all of its tests.
    pub fn add(&mut self, cell: Box<CellResult>) {
        if cell.project.is_some() {
            self.tests.entry(cell.planned_id()).or_default().push(*cell);
        } else {
            self.tests.remove(&cell.id);
            self.cells.insert(cell.id.clone(), cell);
        }
    }

    pub fn has(&self, id: &CellId) -> bool {
        self.cells.contains_key(id)
    }

    /// `missing` gives the result of a cell that has none, from its place in the plan.
    pub fn in_order(
        mut self,
        planned: Vec<CellId>,
        missing: impl Fn(usize, CellId) -> CellResult,
    ) -> Vec<CellResult> {
        let mut rows = Vec::with_capacity(planned.len());
        for (index, id) in planned.into_iter().enumerate() {
            let tests = self.tests.remove(&id);
            rows.push(self.cells.remove(&id).map_or_else(|| missing(index, id), |cell| *cell));
            rows.extend(tests.into_iter().flatten());
        }
        rows
    }
}
