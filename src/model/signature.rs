//! A failure's signature: its stage and its message, the same in any folder and on any release.

use std::ops::Deref;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The program, or the part of a run, in which a cell failed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Stage {
    /// The compiler driver itself.
    Nvcc,
    #[strum(to_string = "cudafe++")]
    CudafePlusPlus,
    Cudafe,
    Cicc,
    Ptxas,
    Nvlink,
    Fatbinary,
    Nvopencc,
    Tileiras,
    Nvrtc,
    #[strum(to_string = "host compiler")]
    HostCompiler,
    Linker,
    /// A project's build command, where no compiler failed.
    Build,
    Device,
    /// A test of a project.
    Test,
    Program,
    /// The comparison of what it computed or printed.
    Output,
}

/// `stage: message`. It keeps its text as it was stored, since a later release may know more stages.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Signature(String);

impl Signature {
    pub fn new(stage: Stage, message: &str) -> Self {
        Self(format!("{stage}: {message}"))
    }

    pub fn stage(&self) -> Option<Stage> {
        self.0.split_once(": ")?.0.parse().ok()
    }

    pub fn message(&self) -> &str {
        self.0.split_once(": ").map_or(&self.0, |(_, message)| message)
    }

    /// The same stage, with a message that `edit` has changed.
    pub fn map_message(&self, edit: impl FnOnce(&str) -> String) -> Self {
        let stage = &self.0[..self.0.len() - self.message().len()];
        Self(format!("{stage}{}", edit(self.message())))
    }
}

#[cfg(test)]
impl From<&str> for Signature {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl Deref for Signature {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}
