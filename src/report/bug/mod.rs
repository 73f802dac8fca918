//! The files of a bug report: `report.md`, `repro.sh`, and the sources that the script also holds.

mod host;
mod page;
mod script;

use std::path::Path;

pub use page::bug_title;

use super::{printable, reduce::caveats};
use crate::triage::{BugReport, Redactor};

pub const REPRO_SCRIPT: &str = "repro.sh";

/// Each name with its text.
pub fn bug_files(bug_report: &BugReport, redactor: &Redactor) -> Vec<(String, String)> {
    let script = script::Script::new(bug_report, &bug_title(bug_report, redactor));
    let mut files = vec![
        ("report.md".into(), page::page(bug_report, &script.commands, redactor)),
        (REPRO_SCRIPT.into(), script.text),
    ];
    files.extend(script.sources);
    files
}

/// For a terminal. `telling` are those of `files` that hold a private word.
pub fn bug_summary(
    bug_report: &BugReport,
    title: &str,
    folder: &Path,
    files: &[&str],
    telling: &[&str],
) -> String {
    let mut lines = vec![title.to_owned(), String::new()];
    lines.extend(files.iter().map(|it| format!("Wrote {}", folder.join(it).display())));
    lines.extend(bug_report.reduction.iter().flat_map(caveats));
    if !telling.is_empty() {
        lines.push(format!(
            "Your home folder, user name or host name could not be taken out of {}.",
            telling.join(", ")
        ));
    }
    lines
        .push("Nothing was sent. The report holds source code: read it before you post it.".into());
    lines.iter().map(|it| printable(it) + "\n").collect()
}
