//! What the reports of `verify` and `bisect` share.

use super::{printable, summary};
use crate::{
    model::{Results, Variant},
    triage::Trial,
};

/// `12.9`, with its variant and its architecture where those tell it from others of `all`.
pub(super) fn label(trial: &Trial, all: &[Trial]) -> String {
    format!("{}{}", trial.id.toolkit, row(&trial.id.variant, &trial.id.arch, all))
}

/// ` (release, sm_80)`, or nothing.
pub(super) fn row(variant: &str, arch: &str, all: &[Trial]) -> String {
    let variants = all.iter().any(|it| it.id.variant != Variant::DEFAULT);
    let archs = all.iter().any(|it| it.id.arch != arch);
    let parts: Vec<_> =
        [variants.then_some(variant), archs.then_some(arch)].into_iter().flatten().collect();
    if parts.is_empty() { String::new() } else { format!(" ({})", parts.join(", ")) }
}

/// The `answer`, the `table` that it comes from, and what the verdicts rest on.
pub(super) fn page(table: &str, results: &Results, answer: &[String]) -> String {
    let hints = results.cells.iter().filter_map(|cell| cell.outcome.hint.as_ref());
    let hints: indexmap::IndexSet<_> = hints.collect();
    let mut notes: Vec<_> = hints.iter().map(|hint| format!("To fix `unknown`: {hint}.")).collect();
    notes.extend(summary::caveats(results).into_iter().chain(summary::provenance(results)));
    let text =
        |lines: &[String]| lines.iter().map(|line| printable(line) + "\n").collect::<String>();
    format!("{}\n{table}\n{}", text(answer), text(&notes))
}

/// The signature of a failure, or the reason for another verdict. Why cells are `built` is said once.
pub(super) fn evidence(trial: &Trial) -> String {
    let outcome = &trial.outcome;
    let detail =
        outcome.detail.as_deref().filter(|_| outcome.verdict != crate::model::Verdict::Built);
    outcome.signature.as_deref().or(detail).unwrap_or_default().into()
}
