//! Data to standard output, and all else to standard error.

use std::{
    io::{self, Write},
    path::Path,
};

use console::Term;
use serde::Serialize;

use super::options::Format;
use crate::{
    engine::{RESULTS_FILE, read_logs},
    model::{Answer, Context, Error, InfraError, Results},
    report::{self, Outline, Terminal, printable},
    triage::Upgrade,
};

const WIDTH_OF_A_FILE: u16 = 120;

pub(super) fn terminal() -> Terminal {
    let width = Term::stdout().size_checked().map(|(_, width)| width);
    Terminal { width: width.unwrap_or(WIDTH_OF_A_FILE), colour: console::colors_enabled() }
}

/// A reader that has gone away changes no answer. Any other failure to write is a fault.
pub(super) fn print(text: &str) -> Result<(), Error> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written.context("cannot write to standard output")?),
    }
}

/// An answer in one of the five formats: `value` is its JSON.
pub(super) fn render<'a>(
    format: Format,
    value: &impl Serialize,
    table: impl FnOnce() -> String,
    outline: impl FnOnce() -> Outline<'a>,
) -> String {
    match format {
        Format::Table => table(),
        Format::Json => report::json(value),
        Format::Markdown => report::markdown(&outline()),
        Format::Junit => report::junit(&outline()),
        Format::Html => report::html(&outline()),
    }
}

/// `folder` holds their logs, which are already read if the format shows them.
pub(super) fn results(results: &Results, folder: &Path, format: Format) -> Result<(), Error> {
    let table = || report::table(results, folder, terminal());
    print(&render(format, results, table, || Outline::of_run(results)))
}

/// Ends a command that has written `results` to `folder`, unless it met the fault `unsaved`.
pub(super) fn saved_results(
    mut saved: Results,
    folder: &Path,
    format: Format,
    unsaved: Option<InfraError>,
) -> Result<Answer, Error> {
    if format.shows_logs() {
        read_logs(&mut saved, folder, 1);
    }
    let printed = results(&saved, folder, format);
    let file = folder.join(RESULTS_FILE);
    settle(saved.answer(), unsaved.map(Error::from).or(printed.err()), Some(&file))
}

/// `results` are those that the answer came from, and `folder` holds their logs.
pub(super) fn upgrade(
    upgrade: &Upgrade,
    mut results: Results,
    folder: &Path,
    format: Format,
) -> Result<(), Error> {
    if format.shows_logs() {
        read_logs(&mut results, folder, 1);
    }
    let table = || report::upgrade_table(upgrade, &results, folder, terminal());
    print(&render(format, upgrade, table, || Outline::of_upgrade(upgrade, &results)))
}

/// How a command ends that was to print its answer and save it in `file`. A proven no outranks
/// a `failure` to do either.
pub(super) fn settle(
    answer: Answer,
    failure: Option<Error>,
    file: Option<&Path>,
) -> Result<Answer, Error> {
    match (failure, answer) {
        (None, _) => file.iter().for_each(|it| say(&format!("Results: {}", it.display()))),
        (Some(failure), Answer::Yes | Answer::Unknown) => return Err(failure),
        (Some(failure), _) => error(&failure),
    }
    Ok(answer)
}

/// One line on standard error.
pub(super) fn say(line: &str) {
    let _ = writeln!(io::stderr(), "{}", printable(line));
}

pub(super) fn error(error: &Error) {
    format!("error: {error}").lines().for_each(say);
    if let Some(advice) = error.advice() {
        say(&format!("  hint: {advice}"));
    }
}
