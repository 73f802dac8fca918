//! The answer to `bisect` for a terminal: each toolkit's verdict, the changes, and `expect`.

use super::{
    Terminal, columns,
    trials::{evidence, label, page, row},
};
use crate::{
    model::{Results, Verdict},
    triage::{Bisection, Edge, PatchEdge, Trial},
};

pub fn bisection(found: &Bisection, results: &Results, terminal: Terminal) -> String {
    let line =
        |it: &Trial| vec![label(it, &found.searched), it.outcome.verdict.to_string(), evidence(it)];
    let table = columns(terminal, &["toolkit", "verdict", ""], found.searched.iter().map(line));
    let mut lines = Vec::new();
    for edges in found.changes.chunk_by(|a, b| (&a.variant, &a.arch) == (&b.variant, &b.arch)) {
        for (index, edge) in edges.iter().enumerate() {
            lines.push(format!(
                "{} {}{}: {} on {} became {}.",
                event(edge, &edges[..index]),
                edge.to,
                row(&edge.variant, &edge.arch, &found.searched),
                edge.before,
                edge.from,
                edge.after
            ));
            lines.extend(edge.patches.iter().map(patches));
            if edge.host_compiler_differs {
                lines.push("  The host compiler changes here too, and may be the cause.".into());
            }
        }
    }
    if found.changes.is_empty() {
        lines.push("The verdict does not change between these toolkits.".into());
    }
    let has = |verdict| found.searched.iter().any(|it| it.outcome.verdict == verdict);
    if has(Verdict::Unknown) {
        lines.push("Changes may be missing: some verdicts are unknown.".into());
    }
    if has(Verdict::Built) {
        lines.push("Runs were not checked: `built` says only that it compiles.".into());
    }
    if !found.expect.is_empty() {
        lines.extend([String::new(), "expect:".into()]);
        lines.extend(found.expect.iter().map(|entry| format!("  - {entry}")));
    }
    page(&table, results, &lines)
}

fn event(edge: &Edge, earlier: &[Edge]) -> &'static str {
    let works = |verdict| matches!(verdict, Verdict::Pass | Verdict::Built);
    if works(edge.before) && edge.after.is_failure() {
        if earlier.iter().any(|it| it.before.is_failure()) { "Broke again in" } else { "Broke in" }
    } else {
        match edge.after {
            Verdict::Pass if edge.before.is_failure() => "Fixed in",
            Verdict::Built if edge.before.is_failure() => "Builds in",
            _ => "Changed in",
        }
    }
}

fn patches(edge: &PatchEdge) -> String {
    let tried: Vec<_> =
        edge.tried.iter().map(|it| format!("{} {}", it.id.toolkit, it.outcome.verdict)).collect();
    let tried =
        if tried.is_empty() { String::new() } else { format!(" (tried: {})", tried.join(", ")) };
    format!("  By patch release: between {} and {}{tried}.", edge.from, edge.to)
}
