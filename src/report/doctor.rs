//! What `toolkits` and `doctor` found, for a terminal.

use super::{Terminal, columns};
use crate::{
    toolkit::Offer,
    triage::{Ability, Diagnosis, Health, HealthCheck},
};

pub fn offers(offers: &[Offer], terminal: Terminal) -> String {
    let patches = |offers: &[Offer], only_installed: bool| {
        let shown = offers.iter().filter(|it| it.installed || !only_installed);
        shown.map(|it| it.patch.to_string()).collect::<Vec<_>>().join(", ")
    };
    let groups = offers.chunk_by(|a, b| (a.version, a.provider) == (b.version, b.provider));
    let rows = groups.map(|it| {
        vec![
            it[0].version.to_string(),
            it[0].provider.to_string(),
            patches(it, false),
            patches(it, true),
        ]
    });
    columns(terminal, &["toolkit", "provider", "patch releases", "installed"], rows)
}

pub fn diagnosis(diagnosis: &Diagnosis, terminal: Terminal) -> String {
    let check = |check: &HealthCheck| {
        let health = match check.health {
            Health::Ok => "ok",
            Health::Limited => "limited",
            Health::Failed => "FAILED",
        };
        let hint = check.hint.as_ref().map(|it| format!(". To fix it: {it}")).unwrap_or_default();
        vec![check.subject.into(), health.into(), format!("{}{hint}", check.finding)]
    };
    let ability = |it: &Ability| {
        let providers: Vec<_> = it.builds_from.iter().map(ToString::to_string).collect();
        let compiler = if it.needs_host_compiler { ", with a g++ from conda-forge" } else { "" };
        let builds = if providers.is_empty() {
            "no: its provider is down".into()
        } else {
            format!("yes, from {}{compiler}", providers.join(" or "))
        };
        vec![
            it.toolkit.to_string(),
            builds,
            it.cannot_run.as_ref().map_or_else(|| "yes".into(), |why| format!("no: {why}")),
        ]
    };
    let checks =
        columns(terminal, &["check", "state", "finding"], diagnosis.checks.iter().map(check));
    match diagnosis.toolkits.as_slice() {
        [] => checks + "\nNo toolkit can be had.\n",
        toolkits => {
            checks
                + "\n"
                + &columns(terminal, &["toolkit", "builds", "runs"], toolkits.iter().map(ability))
                + "\nTo prove on a GPU that wrong results and faults are seen, run `curegress selftest`.\n"
        }
    }
}
