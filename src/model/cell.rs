//! A cell: one case, built by one toolkit, with one variant, for one architecture.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Arch, Case, Target, ToolkitSpec, flags};

/// A named set of flags.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Variant {
    pub name: String,
    pub flags: Vec<String>,
}

impl Variant {
    pub const DEFAULT: &str = "default";
}

impl Default for Variant {
    fn default() -> Self {
        Self { name: Self::DEFAULT.into(), flags: Vec::new() }
    }
}

#[derive(Debug, Clone)]
pub struct Cell {
    pub case: Arc<Case>,
    pub toolkit: Arc<ToolkitSpec>,
    pub variant: Arc<Variant>,
    /// The matrix's architecture. The case's own flags outrank it: see [`Cell::target`].
    pub arch: Arch,
    /// How many builds must succeed for it to count as built.
    pub builds: u32,
}

/// The four names that tell a cell from the others of its run.
#[derive(
    Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
pub struct CellId {
    pub case: String,
    pub toolkit: String,
    pub variant: String,
    pub arch: String,
}

impl Cell {
    /// A compiler's crash may depend on where its memory lies, and so spare one build in twenty.
    pub const BUILDS_IN_DOUBT: u32 = 3;

    /// The same cell, where there is reason to think that the compiler crashes on it.
    pub fn in_doubt(&self) -> Self {
        Self { builds: Self::BUILDS_IN_DOUBT, ..self.clone() }
    }

    pub fn id(&self) -> CellId {
        CellId {
            case: self.case.name.clone(),
            toolkit: self.toolkit.name.clone(),
            variant: self.variant.name.clone(),
            arch: self.target().to_string(),
        }
    }

    /// The same cell on another toolkit.
    pub fn on(&self, toolkit: &Arc<ToolkitSpec>) -> Self {
        Self { toolkit: toolkit.clone(), ..self.clone() }
    }

    /// The same cell with more flags. They go to the variant, which references do not get.
    pub fn with_flags(&self, flags: &[impl AsRef<str>]) -> Self {
        let mut variant = Variant::clone(&self.variant);
        variant.flags.extend(flags.iter().map(|flag| flag.as_ref().to_owned()));
        Self { variant: Arc::new(variant), ..self.clone() }
    }

    /// The target that the case's or the variant's flags name, if they do.
    pub fn own_target(&self) -> Option<Target> {
        // Flags were checked when their file was read.
        Target::from_flags(&self.written_flags()).ok().flatten()
    }

    pub fn target(&self) -> Target {
        self.own_target().unwrap_or_else(|| Target::of(self.arch))
    }

    /// All of its flags, a real architecture included: with no GPU, nvcc would take
    /// `-arch=native` for its own default.
    pub fn flags(&self) -> Vec<String> {
        let mut written = self.written_flags();
        written.retain(|flag| !(flag.is(&["-arch"]) && flag.value.as_deref() == Some("native")));
        let mut words = flags::words(written);
        if self.own_target().is_none() {
            words.push(format!("-arch={}", self.arch));
        }
        words
    }

    fn written_flags(&self) -> Vec<flags::Flag> {
        let mut written = flags::parse(&self.case.flags);
        written.extend(flags::parse(&self.variant.flags));
        written
    }
}
