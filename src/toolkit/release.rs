//! A release of the toolkit, as a package provider lists it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::model::{Provider, Version};

/// One build of nvcc that a provider can supply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub provider: Provider,
    pub nvcc: Version,
    /// Such as 12.4.1, where that is known.
    pub release: Option<Version>,
    /// On PyPI: the projects and versions that each extra of `cuda-toolkit` requires.
    pub(super) extras: BTreeMap<String, Vec<(String, String)>>,
    /// Says which of its packages was withdrawn, if one was. Only its exact version then names it.
    pub(super) yanked: Option<String>,
}

impl Release {
    pub(super) fn new(provider: Provider, nvcc: Version) -> Self {
        Self { provider, nvcc, release: nvcc.release(), extras: BTreeMap::new(), yanked: None }
    }

    pub fn is_named_by(&self, version: Version) -> bool {
        version.names(self.nvcc) || self.release == Some(version)
    }
}
