//! Results arranged as a table: cases down, toolkits across.

use std::collections::HashMap;

use indexmap::IndexMap;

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
        let mut columns: IndexMap<&str, ()> =
            results.toolkits.iter().map(|it| (it.name.as_str(), ())).collect();
        columns.extend(results.cells.iter().map(|cell| (cell.id.toolkit.as_str(), ())));
        let mut rows: IndexMap<_, Vec<Option<&CellResult>>> = IndexMap::new();
        for cell in &results.cells {
            let row = rows
                .entry((&cell.id.case, &cell.id.variant, &cell.id.arch))
                .or_insert_with(|| vec![None; columns.len()]);
            row[columns.get_index_of(cell.id.toolkit.as_str()).unwrap_or_default()] = Some(cell);
        }
        let has_variants =
            rows.keys().any(|(_, variant, _)| **variant != results.cells[0].id.variant);
        let mut archs: HashMap<_, usize> = HashMap::new();
        rows.keys().for_each(|&(case, variant, _)| *archs.entry((case, variant)).or_default() += 1);
        let row = |((case, variant, arch), cells): ((&'a String, &'a String, &'a String), _)| {
            let parts = [
                Some(case),
                has_variants.then_some(variant),
                (archs[&(case, variant)] > 1).then_some(arch),
            ];
            Row {
                label: parts
                    .into_iter()
                    .flatten()
                    .map(String::as_str)
                    .collect::<Vec<_>>()
                    .join(" "),
                cells,
            }
        };
        Self { toolkits: columns.into_keys().collect(), rows: rows.into_iter().map(row).collect() }
    }
}
