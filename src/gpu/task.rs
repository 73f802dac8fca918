//! Something to run on a GPU, and what came of it.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use serde::{Deserialize, Serialize};

use super::fill::contents;
use crate::{
    model::{InfraError, Kernel, Outcome, ProgramRules, Tolerance, Version},
    toolkit::Image,
};

/// All that a run needs.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Task {
    /// A cubin, a fatbin or an executable.
    pub file: PathBuf,
    pub work: Work,
    /// The files that it reads, by the names that it knows them by.
    pub inputs: BTreeMap<PathBuf, PathBuf>,
    pub env: BTreeMap<String, String>,
    pub time: Duration,
    /// The toolkit's image, in whose container a program runs.
    #[serde(skip)]
    pub image: Option<Image>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Work {
    Kernel(KernelWork),
    Program(ProgramWork),
}

/// A kernel case, with the symbols that its names have in one build.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KernelWork {
    pub kernel: Kernel,
    /// One for each launch.
    pub functions: Vec<KernelFunction>,
    /// The symbol of each variable.
    pub variables: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct KernelFunction {
    pub symbol: String,
    /// Whether its code uses a grid group, and so may need a cooperative launch.
    pub uses_grid_group: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ProgramWork {
    pub args: Vec<String>,
    /// Shared libraries, by name.
    pub libraries: BTreeMap<PathBuf, PathBuf>,
    /// The folders that it finds in its working folder.
    pub folders: Vec<PathBuf>,
    pub rules: ProgramRules,
    /// The file that its output must match. A run with a hidden error is compared with it too.
    #[serde(skip)]
    pub expected: Option<(PathBuf, Tolerance)>,
}

impl Task {
    pub fn kernel(&self) -> Option<&Kernel> {
        match &self.work {
            Work::Kernel(work) => Some(&work.kernel),
            Work::Program(_) => None,
        }
    }

    pub fn program(&self) -> Option<&ProgramWork> {
        match &self.work {
            Work::Kernel(_) => None,
            Work::Program(program) => Some(program),
        }
    }

    pub fn needs_gpu(&self) -> bool {
        !self.program().is_some_and(|program| program.rules.without_gpu)
    }

    /// What each of a kernel's buffers holds before the launch.
    pub fn contents(&self) -> Result<Vec<Vec<u8>>, InfraError> {
        let Some(kernel) = self.kernel() else { return Ok(Vec::new()) };
        contents(kernel, |name| self.inputs.get(name).cloned())
    }
}

/// One run, before its outputs are compared with anything.
#[derive(Debug, Clone, Default)]
pub struct RunOutput {
    /// `pass` if it ended without a fault.
    pub outcome: Outcome,
    /// A kernel's output buffers, or a program's standard output.
    pub outputs: Vec<Vec<u8>>,
    pub seconds: Option<f64>,
    pub log: String,
    /// The driver that a program saw: an image may bring its own.
    pub driver: Option<Version>,
}

impl<T: Into<Outcome>> From<T> for RunOutput {
    fn from(outcome: T) -> Self {
        Self { outcome: outcome.into(), ..Self::default() }
    }
}
