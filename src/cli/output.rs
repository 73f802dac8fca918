//! Data to standard output, and all else to standard error.

use std::{
    io::{self, Write},
    path::Path,
};

use console::Term;

use super::options::Format;
use crate::{
    model::{Answer, Context, Error, Results},
    report::{self, Outline, Terminal, printable},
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

/// `folder` holds their logs. A format that shows them needs them read: see [`Format::shows_logs`].
pub(super) fn results(results: &Results, folder: &Path, format: Format) -> Result<(), Error> {
    print(&match format {
        Format::Json => report::json(results),
        Format::Table => report::table(results, folder, terminal()),
        Format::Markdown => report::markdown(&Outline::of_run(results)),
        Format::Junit => report::junit(&Outline::of_run(results)),
        Format::Html => report::html(&Outline::of_run(results)),
    })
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
