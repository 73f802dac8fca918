//! A case: sources, how to build them, how to check the result, and what is known of it.

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use bytesize::ByteSize;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{ArchRange, Kernel, Phase, Place, Verdict, Version, VersionRange};

#[derive(Debug, Clone, PartialEq)]
pub struct Case {
    pub name: String,
    /// The folder or the bare `.cu` file, as a command line would name it.
    pub path: PathBuf,
    /// The absolute folder in which nvcc runs. Relative paths of the case start here.
    pub dir: PathBuf,
    /// Its `case.yaml`, if it has one.
    pub file: Option<PathBuf>,
    pub about: Option<String>,
    pub links: Vec<String>,
    pub kind: Kind,
    /// Whether its kind was guessed from whether its text has a `main`.
    pub is_kind_guessed: bool,
    pub sources: Vec<PathBuf>,
    pub flags: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub reference: Reference,
    pub tolerance: Tolerance,
    pub requires: Requires,
    pub limits: Limits,
    pub expect: Vec<Expectation>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Kind {
    Kernel(Kernel),
    Program(Program),
    Compile,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KindName {
    Kernel,
    Program,
    Compile,
}

super::words!(KindName, "a kind", { Kernel => "kernel", Program => "program", Compile => "compile" });

impl Kind {
    pub fn name(&self) -> KindName {
        match self {
            Self::Kernel(_) => KindName::Kernel,
            Self::Program(_) => KindName::Program,
            Self::Compile => KindName::Compile,
        }
    }
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Program {
    pub args: Vec<String>,
    /// The file that its standard output must match.
    pub expected: Option<PathBuf>,
    /// Files of the case that are copied into its working folder.
    pub data: Vec<PathBuf>,
    /// Folders of the case that are made in its working folder, for it to write into.
    pub folders: Vec<PathBuf>,
    pub rules: ProgramRules,
}

/// What a case says about how its program's run is judged.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct ProgramRules {
    /// `gpu: false`.
    pub without_gpu: bool,
    /// Regular expressions that its output must match.
    pub must_match: Vec<String>,
    pub must_not_match: Vec<String>,
    /// The CUDA errors that it causes on purpose.
    pub provokes: Vec<u32>,
}

/// Where the right answer comes from. By default a kernel is its own reference, and a program
/// has none.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Reference {
    pub kernel: Option<String>,
    pub sources: Vec<PathBuf>,
    pub toolkit: Option<String>,
    /// In place of `-G`.
    pub flags: Option<Vec<String>>,
    pub place: Option<Place>,
}

/// Unset parts take the default of the type that is compared.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Tolerance {
    pub abs: Option<f64>,
    pub rel: Option<f64>,
    pub ulp: Option<u64>,
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Requires {
    pub toolkits: Option<VersionRange>,
    pub arch: Option<ArchRange>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limits {
    pub build_time: Duration,
    /// The address space of each compiler process.
    pub build_memory: ByteSize,
    pub run_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            build_time: Duration::from_secs(300),
            build_memory: ByteSize::gib(8),
            run_time: Duration::from_secs(60),
        }
    }
}

/// A known failure, and the cells that it holds for.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    pub toolkits: Option<VersionRange>,
    pub host_compiler: Option<VersionRange>,
    pub arch: Option<ArchRange>,
    pub variant: Option<String>,
    pub verdict: Verdict,
    pub phase: Phase,
    /// A part of the signature.
    pub signature: Option<String>,
    pub reason: Option<String>,
}

impl Expectation {
    pub fn covers_toolkit(&self, toolkit: Version) -> bool {
        self.toolkits.as_ref().is_none_or(|range| range.contains(toolkit))
    }
}

impl Case {
    /// Where a mistake in it is reported.
    pub fn place(&self) -> Place {
        Place::file(self.file.as_ref().unwrap_or(&self.path))
    }

    /// Whether it passes only by running.
    pub fn must_run(&self) -> bool {
        self.kind != Kind::Compile
    }

    /// Whether it is a program that runs with no GPU.
    pub fn runs_without_gpu(&self) -> bool {
        matches!(&self.kind, Kind::Program(program) if program.rules.without_gpu)
    }
}
