//! A toolkit: as it is asked for, and as it turned out.

use std::{fmt, path::PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Place, Version, VersionRange};

#[derive(
    Debug,
    Clone,
    Copy,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    #[default]
    Auto,
    Docker,
    Conda,
    Pypi,
    Local,
}

super::words!(Provider, "a provider", {
    Auto => "auto", Docker => "docker", Conda => "conda", Pypi => "pypi", Local => "local",
});

/// One toolkit: a column of the table.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct ToolkitSpec {
    pub name: String,
    /// As written. A `path` or an `image` needs none.
    pub version: Option<Version>,
    pub provider: Provider,
    pub image: Option<String>,
    pub path: Option<PathBuf>,
    /// A program, or a bare number for that g++ from conda-forge.
    pub host_compiler: Option<String>,
    pub place: Option<Place>,
}

impl ToolkitSpec {
    /// A toolkit of `version`, got in the same way as this one where that way has other versions.
    pub fn sibling(&self, version: Version) -> Self {
        let is_local = self.path.is_some();
        Self {
            name: version.to_string(),
            version: Some(version),
            provider: if is_local { Provider::Auto } else { self.provider },
            host_compiler: self.host_compiler.clone(),
            ..Self::default()
        }
    }
}

/// An entry of `toolkits:` or `--toolkits`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ToolkitRequest {
    One(ToolkitSpec),
    /// Every minor release in the range, each got like the spec.
    Range(VersionRange, ToolkitSpec),
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct HostCompiler {
    /// `g++` or `clang++`.
    pub name: String,
    pub version: Version,
}

impl fmt::Display for HostCompiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)
    }
}

/// What a column really was.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct ToolkitInfo {
    pub name: String,
    /// What `nvcc --version` said. Null if the toolkit could not be had.
    pub nvcc: Option<Version>,
    pub provider: Provider,
    /// Why `auto` took this provider.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub chosen_because: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host_compiler: Option<HostCompiler>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<String>,
    /// The image's registry digest, or its id if it came from no registry.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub packages: Vec<String>,
    /// The folder of a `local` toolkit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub path: Option<PathBuf>,
    /// The architectures that it can target.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub archs: Vec<super::Arch>,
}
