//! Results arranged as a table: cases down, toolkits across.

use indexmap::{IndexMap, IndexSet};
use itertools::Itertools;

use crate::model::{CellResult, Results};

pub(super) struct Grid<'a> {
    pub toolkits: Vec<&'a str>,
    pub rows: Vec<Row<'a>>,
}

pub(super) struct Row<'a> {
    /// The case, with its variant and its architecture where those tell rows apart.
    pub label: String,
    /// One for each toolkit. An excluded cell is absent.
    pub cells: Vec<Option<&'a CellResult>>,
}

impl<'a> Grid<'a> {
    pub fn new(results: &'a Results) -> Self {
        let mut columns: IndexSet<_> = results.toolkits.iter().map(|it| it.name.as_str()).collect();
        columns.extend(results.cells.iter().map(|cell| cell.id.toolkit.as_str()));
        let mut rows: IndexMap<_, Vec<Option<&CellResult>>> = IndexMap::new();
        for cell in &results.cells {
            let key = (&cell.id.case, &cell.id.variant, &cell.id.arch);
            let row = rows.entry(key).or_insert_with(|| vec![None; columns.len()]);
            row[columns.get_index_of(cell.id.toolkit.as_str()).unwrap_or_default()] = Some(cell);
        }
        let has_variants =
            rows.keys().any(|(_, variant, _)| **variant != results.cells[0].id.variant);
        let archs = rows.keys().map(|&(case, variant, _)| (case, variant)).counts();
        let row = |((case, variant, arch), cells): ((&'a String, &'a String, &'a String), _)| {
            let arch = (archs[&(case, variant)] > 1).then_some(arch);
            let parts = [Some(case), has_variants.then_some(variant), arch];
            Row { label: parts.into_iter().flatten().join(" "), cells }
        };
        Self { toolkits: columns.into_iter().collect(), rows: rows.into_iter().map(row).collect() }
    }
}
