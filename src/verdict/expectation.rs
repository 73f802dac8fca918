//! Whether a cell is as its case expects.

use crate::model::{Cell, CellResult, Expectation, Outcome, Phase, ToolkitInfo, Verdict};

/// The entries of the case's `expect` that hold for this cell.
pub fn applicable(cell: &Cell, toolkit: &ToolkitInfo) -> Vec<Expectation> {
    let host = toolkit.host_compiler.as_ref().map(|host| host.version);
    let target = cell.target();
    let holds = |entry: &&Expectation| {
        let archs = entry.arch.as_ref();
        toolkit.nvcc.is_some_and(|nvcc| entry.covers_toolkit(nvcc))
            && entry.variant.as_ref().is_none_or(|name| *name == cell.variant.name)
            && archs.is_none_or(|range| target.archs().any(|arch| range.contains(arch)))
            && (entry.host_compiler.as_ref())
                .is_none_or(|range| host.is_some_and(|host| range.contains_compiler(host)))
    };
    cell.case.expect.iter().filter(holds).cloned().collect()
}

/// Sets `as_expected`, `expected` and `reason` from the entries that hold for the cell.
pub fn judge(result: &mut CellResult, entries: &[Expectation]) {
    let matching = entries.iter().find(|entry| matches(entry, &result.outcome));
    result.as_expected = match result.verdict() {
        Verdict::Unknown => false,
        Verdict::Skip => true,
        Verdict::Pass | Verdict::Built if entries.is_empty() => true,
        _ => matching.is_some(),
    };
    if let Some(entry) = matching.or(entries.first()) {
        result.expected = Some(entry.verdict);
        result.reason = entry.reason.clone();
    }
}

fn matches(entry: &Expectation, outcome: &Outcome) -> bool {
    match outcome.verdict {
        Verdict::Built => !(entry.verdict.is_failure() && entry.phase == Phase::Build),
        Verdict::Pass => entry.verdict == Verdict::Pass,
        verdict => {
            let signature = outcome.signature.as_deref().unwrap_or_default();
            // What is known to be flaky may well fail every time in one run.
            let same = verdict == entry.verdict || entry.verdict == Verdict::Flaky;
            same && outcome.phase == Some(entry.phase)
                && entry.signature.as_ref().is_none_or(|part| signature.contains(part))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Signature, Stage};

    fn as_expected(outcome: Outcome, entry: Option<(Verdict, Phase, Option<&str>)>) -> bool {
        let entries = entry.map(|(verdict, phase, signature)| Expectation {
            toolkits: None,
            host_compiler: None,
            arch: None,
            variant: None,
            verdict,
            phase,
            signature: signature.map(str::to_owned),
            reason: None,
        });
        let mut result = CellResult { outcome, ..CellResult::default() };
        judge(&mut result, entries.as_slice());
        result.as_expected
    }

    #[test]
    fn built_surprises_only_where_the_build_should_fail() {
        let built = || Outcome::new(Verdict::Built, Phase::Build);
        assert!(as_expected(built(), None));
        assert!(as_expected(built(), Some((Verdict::Wrong, Phase::Run, None))));
        assert!(as_expected(built(), Some((Verdict::Crash, Phase::Run, None))));
        assert!(!as_expected(built(), Some((Verdict::Crash, Phase::Build, None))));
    }

    #[test]
    fn a_failure_must_match_in_verdict_phase_and_signature() {
        let signature = Signature::new(Stage::Ptxas, "(C7907) Internal");
        let crash = || Outcome::failure(Verdict::Crash, Phase::Build, signature.clone());
        assert!(as_expected(crash(), Some((Verdict::Crash, Phase::Build, Some("C7907")))));
        assert!(!as_expected(crash(), Some((Verdict::Crash, Phase::Build, Some("SIGSEGV")))));
        assert!(!as_expected(crash(), Some((Verdict::Crash, Phase::Run, None))));
        assert!(!as_expected(crash(), Some((Verdict::Error, Phase::Build, None))));
        assert!(!as_expected(crash(), None));
    }

    #[test]
    fn a_known_failure_that_passes_is_a_surprise_and_a_skip_never_is() {
        let known = Some((Verdict::Wrong, Phase::Run, None));
        assert!(!as_expected(Outcome::new(Verdict::Pass, Phase::Run), known));
        assert!(as_expected(Outcome::new(Verdict::Skip, None), known));
    }
}
