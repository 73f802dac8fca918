//! The answer to `reduce` for a terminal, and the `case.yaml` of its result.

use std::path::Path;

use serde_json::json;

use super::text::printable_lines;
use crate::{
    matrix::expect_line,
    model::{Expectation, Limits, Phase, counted, shell},
    triage::{Ending, Reduction},
};

/// A longer result is not printed.
const LONGEST_SHOWN: usize = 2000;

/// The `case.yaml` of the result. Values are written as JSON, which is YAML and quotes any text.
pub fn reduced_case_file(found: &Reduction) -> String {
    let (limits, outcome) = (found.limits, &found.outcome);
    let mut lines = vec![
        format!("about: {}", json!(format!("nvcc {}: {}", found.nvcc, outcome.summary()))),
        format!("kind: {}", found.kind),
        format!("sources: [{}]", found.file),
        format!("flags: {}", json!(found.flags)),
    ];
    if limits != Limits::default() {
        let time = humantime::format_duration(limits.build_time).to_string();
        let memory = format!("{}B", limits.build_memory.as_u64());
        lines.push(format!("limits: {}", json!({"build_time": time, "build_memory": memory})));
    }
    let known = Expectation {
        toolkits: found.nvcc.minor_release().to_string().parse().ok(),
        host_compiler: None,
        arch: None,
        variant: None,
        verdict: outcome.verdict,
        phase: Phase::Build,
        signature: outcome.signature.as_deref().map(String::from),
        reason: None,
    };
    format!("{}\nexpect:\n  - {}\n", lines.join("\n"), expect_line(&known))
}

/// The result lies in `folder`, and took `calls` of nvcc and `seconds`.
pub fn reduction(
    found: &Reduction,
    toolkit: &str,
    folder: &Path,
    calls: u64,
    seconds: f64,
) -> String {
    let mut lines = Vec::new();
    if found.bytes <= LONGEST_SHOWN {
        lines.extend(found.text.lines().chain([""]).map(String::from));
    }
    let (before, after) = (found.original_bytes, found.bytes);
    let (calls, file) = (counted(calls as usize, "compiler call"), folder.join(found.file));
    let cost = format!("{calls} and {seconds:.0} s");
    lines.push(format!("Reduced {before} bytes to {after} in {cost}: {}", file.display()));
    lines.push(format!("Flags: {}", shell::join(&found.flags)));
    lines.push(format!("{toolkit}: {}", found.outcome.summary()));
    lines.extend(caveats(found));
    printable_lines(lines)
}

/// What the result can and cannot be trusted for.
pub(super) fn caveats(found: &Reduction) -> Vec<String> {
    let mut lines = vec![match &found.good_toolkit {
        Some(good) => format!("{good} builds it."),
        None => "No other toolkit was seen to build it, so it may not be valid code. \
                 Name one that builds the original with --toolkits."
            .into(),
    }];
    let cut_short = match found.ending {
        Ending::Finished => None,
        Ending::TimeLimit => Some("The time limit ended the search"),
        Ending::Stopped => Some("The search was stopped"),
    };
    lines.extend(cut_short.map(|why| format!("{why}, so the file may shrink further.")));
    match found.not_anonymized.as_slice() {
        [] if found.anonymized => {
            lines.push("It is anonymized, though its structure and numbers stay.".into())
        }
        [] => {}
        kept => lines.push(format!("It is anonymized, but the failure needs: {}", kept.join(", "))),
    }
    lines
}
