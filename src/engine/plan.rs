//! A cell between its build and its run. Bundles store these types: their fields are a format.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::{
    gpu::{Task, Work},
    model::{CellResult, Expectation, InfraError, Target, Tolerance, Version},
};

#[derive(Clone, Serialize, Deserialize)]
pub struct Prepared {
    /// As it stands after the build.
    pub result: CellResult,
    pub log: String,
    /// The entries of the case's `expect` that hold for it.
    pub expect: Vec<Expectation>,
    /// Nothing if no GPU can change the result.
    pub run: Option<Box<Run>>,
    /// In a bundle: the same cell without fused multiply-add, for when its floats differ.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[serde(rename = "unfused")]
    pub without_fma: Option<Box<Prepared>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Run {
    pub target: Target,
    /// It must run before the result counts, even where that is a failure of the build.
    /// A program that needs no GPU has none.
    pub canary: Option<Task>,
    /// Nothing for a compile case, and for one that did not build.
    pub subject: Option<Result<Subject, InfraError>>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Subject {
    pub task: Task,
    pub tolerance: Tolerance,
    pub standard: Standard,
}

/// What the subject's outputs are held against.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Standard {
    Exit,
    File(PathBuf),
    /// Oldest first. The first and the last that the driver can run are used.
    References(Result<Vec<Reference>, InfraError>),
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Reference {
    pub toolkit: String,
    pub nvcc: Version,
    pub task: Task,
}

impl Subject {
    /// Its task, knowing the file that a program's output must match.
    pub fn task(&self) -> Task {
        let mut task = self.task.clone();
        if let (Work::Program(program), Standard::File(file)) = (&mut task.work, &self.standard) {
            program.expected = Some((file.clone(), self.tolerance));
        }
        task
    }
}

impl Prepared {
    pub fn subject(&self) -> Option<&Subject> {
        self.run.as_ref()?.subject.as_ref()?.as_ref().ok()
    }

    /// Every path of this machine that its run reads.
    pub(super) fn files_mut(&mut self) -> Vec<&mut PathBuf> {
        let mut files = self.without_fma.as_mut().map(|it| it.files_mut()).unwrap_or_default();
        let Some(run) = &mut self.run else { return files };
        files.extend(run.canary.iter_mut().flat_map(Task::files_mut));
        if let Some(Ok(subject)) = &mut run.subject {
            files.extend(subject.task.files_mut());
            match &mut subject.standard {
                Standard::Exit => {}
                Standard::File(file) => files.push(file),
                Standard::References(references) => {
                    files.extend(references.iter_mut().flatten().flat_map(|it| it.task.files_mut()))
                }
            }
        }
        files
    }
}
