//! What a command did. Each failed assertion shows all of it.

use std::{fmt, process::Output};

use serde_json::Value;

pub struct Outcome {
    line: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn new(line: &str, output: Output) -> Self {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        Self {
            line: line.into(),
            code: output.status.code(),
            stdout: text(&output.stdout),
            stderr: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{self}");
        self
    }

    /// Asserts that one of its streams holds `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text) || self.stderr.contains(text), "no `{text}` in {self}");
        self
    }

    #[track_caller]
    pub fn value(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error} in {self}"))
    }

    #[track_caller]
    pub fn cells(&self) -> Vec<Value> {
        self.value()["cells"].as_array().unwrap_or_else(|| panic!("no cells in {self}")).clone()
    }

    /// The first cell of `case`.
    #[track_caller]
    pub fn cell(&self, case: &str) -> Value {
        self.cells()
            .into_iter()
            .find(|cell| cell["case"] == case)
            .unwrap_or_else(|| panic!("no `{case}` in {self}"))
    }

    /// Asserts the verdicts of all cells, in order and with spaces between.
    #[track_caller]
    pub fn gives(self, verdicts: &str) -> Self {
        let cells = self.cells();
        let got: Vec<_> = cells.iter().map(|cell| cell["verdict"].as_str().unwrap()).collect();
        assert_eq!(got.join(" "), verdicts, "{self}");
        self
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "`{}` (exit {:?})\n--- stdout\n{}\n--- stderr\n{}",
            self.line, self.code, self.stdout, self.stderr
        )
    }
}
