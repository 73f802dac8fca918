//! The answer to `reduce`.

use serde::Serialize;

use crate::model::{Kind, Limits, Outcome, Version};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// No step is left to try.
    Finished,
    TimeLimit,
    /// By a signal, or by an infrastructure error.
    Stopped,
}

/// A case of one source. The failing toolkit was seen to fail it, and the good one to build it.
#[derive(Debug, Clone, Serialize)]
pub struct Reduction {
    pub ending: Ending,
    /// The nearest toolkit that builds the original.
    pub good_toolkit: Option<String>,
    /// The size of the failing source, with the user's headers inlined.
    pub original_bytes: usize,
    pub bytes: usize,
    /// The name of the source.
    pub file: &'static str,
    pub flags: Vec<String>,
    /// Its signature holds the new names where it is anonymized.
    #[serde(flatten)]
    pub outcome: Outcome,
    pub anonymized: bool,
    /// The names, strings and paths that the failure needs as they are. Only where anonymized.
    pub not_anonymized: Vec<String>,
    #[serde(skip)]
    pub text: String,
    /// A program only where it is the link that fails.
    #[serde(skip)]
    pub kind: Kind,
    #[serde(skip)]
    pub limits: Limits,
    /// The version of the failing toolkit.
    #[serde(skip)]
    pub nvcc: Version,
}
