//! The answer to `bisect` for a terminal: each toolkit's verdict, the changes, and `expect`.

use itertools::Itertools;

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
            let Edge { from, to, before, after, variant, arch, .. } = edge;
            let (event, row) = (event(edge, &edges[..index]), row(variant, arch, &found.searched));
            lines.push(format!("{event} {to}{row}: {before} on {from} became {after}."));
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
    page(&table, results, lines)
}

fn event(edge: &Edge, earlier: &[Edge]) -> &'static str {
    let works = |verdict| matches!(verdict, Verdict::Pass | Verdict::Built);
    let broke = works(edge.before) && edge.after.is_failure();
    match edge.after {
        _ if broke && earlier.iter().any(|edge| edge.before.is_failure()) => "Broke again in",
        _ if broke => "Broke in",
        Verdict::Pass if edge.before.is_failure() => "Fixed in",
        Verdict::Built if edge.before.is_failure() => "Builds in",
        _ => "Changed in",
    }
}

fn patches(edge: &PatchEdge) -> String {
    let verdict = |trial: &Trial| format!("{} {}", trial.id.toolkit, trial.outcome.verdict);
    let tried = edge.tried.iter().map(verdict).join(", ");
    let tried = if tried.is_empty() { tried } else { format!(" (tried: {tried})") };
    format!("  By patch release: between {} and {}{tried}.", edge.from, edge.to)
}
