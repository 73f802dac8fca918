//! What `reduce`, `workaround` and `bug-report` say where the case was not seen to fail.

use super::{printable, trials::label};
use crate::{model::Verdict, triage::Sighting};

/// `task` is what there is now no need to do.
pub fn no_failure(sighting: &Sighting, task: &str) -> String {
    let Sighting { case, toolkit, tested, .. } = sighting;
    let has = |verdict| tested.iter().any(|it| it.outcome.verdict == verdict);
    let mut lines: Vec<_> = tested
        .iter()
        .map(|it| format!("{}: {}", label(it, tested), it.outcome.summary()))
        .collect();
    let cures = tested.iter().filter_map(|it| it.outcome.cure.as_ref());
    lines.extend(cures.take(1).map(|cure| format!("To mend `unknown`: {cure}.")));
    lines.push(if has(Verdict::Unknown) {
        format!("Whether {case} fails on {toolkit} is not known.")
    } else if has(Verdict::Built) {
        format!("{case} does not fail to build on {toolkit}, and was not run: nothing to {task}.")
    } else {
        format!("{case} does not fail on {toolkit}: nothing to {task}.")
    });
    lines.iter().map(|it| printable(it) + "\n").collect()
}
