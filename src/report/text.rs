//! What all plain-text reports share.

use comfy_table::{ContentArrangement, Table, presets};
use serde::Serialize;

/// Where the text will be read.
#[derive(Debug, Clone, Copy)]
pub struct Terminal {
    pub width: u16,
    pub colour: bool,
}

/// A user's text on one line, with nothing in it that a terminal would act on.
pub fn printable(text: &str) -> String {
    let escaped =
        |it: char| if it.is_control() { it.escape_default().collect() } else { String::from(it) };
    text.chars().map(escaped).collect()
}

pub fn json(value: &impl Serialize) -> String {
    serde_json::to_string_pretty(value).expect("reports have text for keys") + "\n"
}

impl Terminal {
    /// An empty table, without borders.
    pub fn table(self) -> Table {
        let mut table = Table::new();
        table
            .load_style(presets::NOTHING)
            .set_content_arrangement(ContentArrangement::Dynamic)
            .set_width(self.width);
        if self.colour {
            table.enforce_styling()
        } else {
            table.force_no_tty()
        };
        table
    }
}

/// Rows of text under their headings.
pub fn columns(
    terminal: Terminal,
    headings: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = terminal.table();
    table.set_header(headings).add_rows(
        rows.into_iter().map(|row| row.iter().map(|it| printable(it)).collect::<Vec<_>>()),
    );
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt() + "\n"
}
