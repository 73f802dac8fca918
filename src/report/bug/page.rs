//! `report.md`: what NVIDIA's form or a forum asks for.

use itertools::Itertools;

use crate::{
    model::{Difference, Outcome, Phase, ToolkitInfo, Verdict},
    report::{
        markdown::{code, fenced, plain, shortened, table},
        printable,
        summary::{host_compiler, position},
        workaround::{cost_table, stage},
    },
    triage::{BugReport, Launch, Redactor},
};

const MOST_LOG_LINES: usize = 40;
const LONGEST_LINE: usize = 300;

/// A longer source is only attached.
const LONGEST_SOURCE: usize = 32 << 10;

pub fn bug_title(bug_report: &BugReport, redactor: &Redactor) -> String {
    let result = &bug_report.reproducer.failing.result;
    let what = match (result.verdict(), result.outcome.phase) {
        (Verdict::Crash, Some(Phase::Build)) => "crashes",
        (Verdict::Timeout, Some(Phase::Build)) => "does not finish",
        (Verdict::Error, _) => "refuses this code",
        (Verdict::Wrong, _) => "gives wrong results",
        (Verdict::Flaky, _) => "gives code that fails on some runs",
        (Verdict::Timeout, _) => "gives code that does not finish",
        _ => "gives code that crashes",
    };
    let signature = redactor.redact_log(result.outcome.signature.as_deref().unwrap_or_default());
    let (version, arch) = (version(&bug_report.toolkit), &result.id.arch);
    printable(&format!("nvcc {version} {what} for {arch} ({signature})"))
}

/// `commands` are those of the script.
pub(super) fn page(bug_report: &BugReport, commands: &[String], redactor: &Redactor) -> String {
    let sentence = |text: &str| plain(&redactor.redact_log(text));
    let (reproducer, found) = (&bug_report.reproducer, &bug_report.workarounds);
    let mut blocks = vec![format!("# {}", plain(&bug_title(bug_report, redactor)))];
    let mut section = |heading: &str, more: Vec<String>| {
        blocks.extend([format!("## {heading}")].into_iter().chain(more));
    };

    section("Environment", vec![environment(bug_report, redactor)]);
    section("Command", vec![
        fenced("sh", &commands.join("\n")),
        "`sh repro.sh` writes the files into a temporary folder and runs this, with `$NVCC` or else \
         the nvcc on `PATH`. Its arguments go to nvcc. It exits 0 if it does not see the bug."
            .into(),
    ]);
    section("Expected", vec![expected(bug_report)]);
    section("Actual", actual(bug_report, redactor));
    section("Affected versions", vec![versions(bug_report, redactor)]);

    let lines = stage(found);
    let swaps = lines[1..].iter().map(|line| format!("- {}", sentence(line))).join("\n");
    let swaps = (!swaps.is_empty()).then_some(swaps);
    section("Stage", [sentence(&lines[0])].into_iter().chain(swaps).collect());

    let list = [&found.workarounds[..], &found.unconfirmed].concat();
    let (headings, rows) = cost_table(found, &list, "Flags", |it| code(&redactor.redact(it)));
    let rows = rows.iter().map(|row| row.iter().map(|it| redactor.redact(it)).collect());
    let costs = table(headings.into_iter().map(String::from).collect(), rows);
    section("Workarounds", match (list.is_empty(), &reproducer.launch) {
        (true, _) => vec!["None was found among optimisation levels, `-fmad=false`, register caps, other standards and `-G`.".into()],
        (_, None) => vec!["The source below builds with each of these. Nothing was run.".into(), costs],
        (_, Some(_)) => vec!["With each of these it ran and passed.".into(), costs],
    });

    let reduced = bug_report.reduction.iter().map(|reduction| {
        let (before, after) = (reduction.original_bytes, reproducer.sources[0].1.len());
        format!("Reduced from {before} bytes to {after}. It is not meant to be run.")
    });
    let sources = reproducer.sources.iter().map(|(name, text)| match text.len() {
        ..=LONGEST_SOURCE => format!("{}:\n\n{}", code(name), fenced("cuda", text.trim_end())),
        bytes => format!("{} is attached ({bytes} bytes).", code(name)),
    });
    section("Source", reduced.chain(sources).collect());
    blocks.join("\n\n") + "\n"
}

fn version(toolkit: &ToolkitInfo) -> String {
    toolkit.nvcc.map_or_else(|| toolkit.name.clone(), |it| it.to_string())
}

fn environment(bug_report: &BugReport, redactor: &Redactor) -> String {
    let (toolkit, result) = (&bug_report.toolkit, &bug_report.reproducer.failing.result);
    // An image's registry may be a company's own.
    let image = toolkit.image.as_ref().and_then(|it| it.rsplit('/').next());
    let origin =
        image.map_or_else(|| format!("{} install", toolkit.provider), |it| format!("image {it}"));
    let gpu = result.gpu.as_ref().map_or_else(
        || "none is needed".into(),
        |it| format!("{} ({}), with a driver for CUDA {}", it.name, it.arch, it.driver),
    );
    let facts = [
        ("nvcc", format!("{} ({origin})", version(toolkit))),
        ("Host compiler", host_compiler(toolkit)),
        ("System", bug_report.system.clone()),
        ("Target", result.id.arch.clone()),
        ("GPU", gpu),
    ];
    facts.map(|(name, value)| format!("- {name}: {}", plain(&redactor.redact(&value)))).join("\n")
}

fn expected(bug_report: &BugReport) -> String {
    let result = &bug_report.reproducer.failing.result;
    let reference = match plain(&result.reference_toolkits.join(" and ")) {
        _ if bug_report.reproducer.failing.cell.case.cpu_reference().is_some() => {
            " They were worked out on the CPU, with no CUDA toolkit.".into()
        }
        names if names.is_empty() => names,
        names => format!(" They come from a reference that was built by {names}."),
    };
    let mut verdicts = bug_report.versions.iter().map(|(_, outcome)| outcome.verdict);
    let builds = verdicts.any(|verdict| matches!(verdict, Verdict::Pass | Verdict::Built));
    match &bug_report.reproducer.launch {
        None if builds => "It builds, as it does with other versions (see below).".into(),
        None => "It builds, or nvcc says what is wrong with it. No version that was tried builds it, so it may not be valid code.".into(),
        Some(Launch::Kernel { expected, .. }) if !expected.is_empty() => {
            format!("The kernel ends without a fault, and writes the values that `repro.sh` holds.{reference}")
        }
        Some(Launch::Program { expected: Some(_), .. }) => {
            format!("The program ends without a fault, and prints the values that `repro.sh` holds.{reference}")
        }
        Some(_) => "It runs to its end, with exit status 0 and no CUDA error.".into(),
    }
}

fn actual(bug_report: &BugReport, redactor: &Redactor) -> Vec<String> {
    let result = &bug_report.reproducer.failing.result;
    let mut blocks = vec![code(&redactor.redact_log(&result.outcome.summary()))];
    let detail =
        result.outcome.detail.iter().map(|it| format!("{}.", plain(&redactor.redact_log(it))));
    blocks.extend(detail);
    blocks.extend(result.outcome.differences.iter().flat_map(|it| difference(it, redactor)));
    // The log of the last run, or else of the build. Commands are dropped: they name local folders.
    let log = match result.output.rsplit_once("\n--- run on ") {
        Some((_, run)) => run.split_once('\n').map_or("", |it| it.1),
        None => &result.output,
    };
    let lines = log.lines().filter(|it| !it.starts_with("$ nvcc ") && !it.starts_with("#$ "));
    let lines = lines.map(|line| shortened(&redactor.redact_log(line), LONGEST_LINE)).collect_vec();
    let text = lines[lines.len().saturating_sub(MOST_LOG_LINES)..].join("\n");
    blocks.extend((!text.trim().is_empty()).then(|| fenced("text", text.trim_matches('\n'))));
    blocks
}

fn difference(difference: &Difference, redactor: &Redactor) -> [String; 2] {
    let Difference { buffer, len, differing, first, .. } = difference;
    let value = |text: &str| code(&redactor.redact(text));
    let rows = first.iter().map(|it| vec![position(it), value(&it.want), value(&it.got)]);
    [
        format!("{differing} of the {len} values of {} are wrong. The first:", value(buffer)),
        table(["Index", "Expected", "Actual"].map(String::from).into(), rows),
    ]
}

fn versions(bug_report: &BugReport, redactor: &Redactor) -> String {
    let result = |outcome: &Outcome| match outcome.verdict {
        Verdict::Pass if bug_report.reproducer.launch.is_none() => "builds".into(),
        Verdict::Pass => "right".into(),
        Verdict::Built => "builds; not run".into(),
        // The cause lies in this machine, so it is left out.
        Verdict::Unknown => "not tested".into(),
        _ => code(&redactor.redact_log(&outcome.summary())),
    };
    let row = |(toolkit, outcome): &(ToolkitInfo, Outcome)| {
        vec![plain(&redactor.redact(&version(toolkit))), host_compiler(toolkit), result(outcome)]
    };
    let headings = ["nvcc", "Host compiler", "Result"].map(String::from);
    table(headings.into(), bug_report.versions.iter().map(row))
}
