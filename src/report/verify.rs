//! The answer to `verify` for a terminal: all that was tried, and one sentence.

use super::{
    Terminal, columns,
    trials::{evidence, label, page, row},
};
use crate::{
    model::{Checked, Results, Variant},
    triage::{Doubt, Status, Trial, Variation, Verification},
};

pub fn verification(found: &Verification, results: &Results, terminal: Terminal) -> String {
    let line = |step: &str, name: String, trial: &Trial| {
        vec![step.into(), name, trial.outcome.verdict.to_string(), evidence(trial)]
    };
    let plain = |step, trial| line(step, label(trial, &found.tested), trial);
    let is_other = |it: &&Trial| it.id.toolkit != found.toolkit;
    let mut rows: Vec<_> =
        found.searched.iter().filter(is_other).map(|it| plain("reproduce", it)).collect();
    rows.extend(found.baseline.iter().filter(is_other).map(|it| plain("reproduce", it)));
    rows.extend(found.tested.iter().map(|it| plain("test", it)));
    let kind = |it: &Variation| {
        let (word, _) =
            it.with.split_once(' ').filter(|(word, _)| ["seed", "repeat"].contains(word))?;
        Some((word.to_owned(), it.trial.outcome.summary()))
    };
    for group in found.tried.chunk_by(|a, b| kind(a).is_some() && kind(a) == kind(b)) {
        let (first, id) = (&group[0], &group[0].trial.id);
        let with = kind(first)
            .map_or(first.with.clone(), |(word, _)| crate::model::counted(group.len(), &word));
        let variant = id.variant.rsplit_once(" with ").map_or(Variant::DEFAULT, |(own, _)| own);
        let place = if found.tested.len() > 1 {
            row(variant, &id.arch, &found.tested)
        } else {
            String::new()
        };
        let mut line = line("vary", format!("{}{place} with {with}", id.toolkit), &first.trial);
        if first.trial.outcome.verdict.is_failure() && !first.shows_bug {
            line[3].insert_str(0, "not this bug: ");
        }
        rows.push(line);
    }
    page(
        &columns(terminal, &["step", "toolkit", "verdict", ""], rows),
        results,
        &[sentence(found, results.compile_only)],
    )
}

fn sentence(found: &Verification, compile_only: bool) -> String {
    let toolkit = &found.toolkit;
    let baseline = found.baseline.as_ref();
    let broken = baseline.map_or("", |trial| &trial.id.toolkit);
    let failure = baseline.map(|trial| trial.outcome.summary()).unwrap_or_default();
    let (bug, seen) = (format!("{failure} on {broken}"), format!("{failure} seen on {broken}"));
    let alone = if found.checked == Checked::Compile { ", judging by compiling alone" } else { "" };
    match (found.status, found.doubt) {
        (Status::Fixed, _) => format!("Fixed{alone}: {toolkit} does not have the {seen}."),
        (Status::StillBroken, _) if broken == toolkit => format!("Still broken: {bug}."),
        (Status::StillBroken, _) => format!("Still broken: {toolkit} has the same {bug}."),
        (Status::Changed, _) => {
            let hiding: Vec<_> =
                found.tried.iter().filter(|it| it.shows_bug).map(|it| &*it.with).collect();
            match found.tested.iter().find(|it| it.outcome.verdict.is_failure()) {
                Some(new) if hiding.is_empty() => format!(
                    "Changed, not fixed: the {bug} became {} on {}.",
                    new.outcome.summary(),
                    label(new, &found.tested)
                ),
                _ => {
                    format!("Changed, not fixed: {toolkit} still fails with {}.", hiding.join(", "))
                }
            }
        }
        (Status::NotReproduced, _) => {
            let names: indexmap::IndexSet<_> =
                found.searched.iter().map(|it| &*it.id.toolkit).collect();
            format!(
                "Not reproduced: it does not fail on {}{alone}.",
                Vec::from_iter(names).join(", ")
            )
        }
        (Status::Unverified, Some(Doubt::NotRun)) => {
            let advice = match compile_only {
                true => "",
                false => " For a bug of the build, --compile-only is enough.",
            };
            format!("Unverified: the case has to run on a GPU, and did not.{advice}")
        }
        (Status::Unverified, Some(Doubt::Skipped)) => {
            format!("Unverified: {toolkit} skips the cell that shows the {bug}.")
        }
        (Status::Unverified, Some(Doubt::OtherFailure)) => {
            format!("Unverified: the {bug} is not the failure that `expect` lists there.")
        }
        (Status::Unverified, Some(Doubt::HostCompiler)) => format!(
            "Unverified: {broken} and {toolkit} have different host compilers. Name one for both with --host-compiler."
        ),
        (Status::Unverified, Some(Doubt::Unknown) | None) => {
            "Unverified: a cell that the answer needs is unknown.".into()
        }
    }
}
