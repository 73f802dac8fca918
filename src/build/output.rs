//! What a build comes to.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::kernel_signature::KernelSignature;
use crate::model::{InfraError, KernelResources, Outcome, Verdict};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Build {
    /// `built`, or why not.
    pub outcome: Outcome,
    pub log: String,
    pub seconds: f64,
    pub resources: Vec<KernelResources>,
    /// The kernels of a cubin or a fatbin.
    pub entries: Vec<KernelSignature>,
    pub artefact: Option<Artefact>,
    /// How many times it has been built.
    pub times: u32,
    /// Whether its sources define `main`, as far as the build has shown.
    pub has_main: bool,
    #[serde(skip)]
    pub cached: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Artefact {
    pub hash: String,
    #[serde(skip)]
    pub file: PathBuf,
    /// The toolkit's and the user's shared libraries that a program needs.
    pub libraries: Vec<PathBuf>,
    /// False for a program that links only without the probe.
    pub probed: bool,
}

impl Build {
    pub fn succeeded(&self) -> bool {
        self.outcome.verdict == Verdict::Built
    }

    /// What it means that a source of our own, `what`, did not build.
    pub fn install_error(&self, what: &str) -> InfraError {
        let error =
            self.outcome.infra_error().unwrap_or_else(|| InfraError::new(self.outcome.summary()));
        let hint = "name a host compiler that it supports with `host_compiler`, or install the toolkit again";
        error.during(format!("this toolkit does not build {what}")).hint(hint)
    }
}
