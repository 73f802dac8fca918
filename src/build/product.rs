//! What a build comes to.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::entries::Entry;
use crate::model::{KernelResources, Outcome, Verdict};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Build {
    /// `built`, or why not.
    pub outcome: Outcome,
    pub log: String,
    pub seconds: f64,
    pub resources: Vec<KernelResources>,
    /// The kernels of a cubin or a fatbin.
    pub entries: Vec<Entry>,
    pub artefact: Option<Artefact>,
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
}
