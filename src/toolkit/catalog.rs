//! What the package providers offer, kept between runs, and the patch release that each minor
//! release stays on.

use std::{
    collections::BTreeMap,
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};

use serde::{Deserialize, Serialize};

use super::ToolkitManager;
use crate::{
    model::{Event, InfraError, Provider, Version},
    process::files,
};

const DAY: Duration = Duration::from_secs(24 * 3600);

/// One build of nvcc that a provider can supply.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Release {
    pub provider: Provider,
    pub nvcc: Version,
    /// Such as 12.4.1, where that is known.
    pub release: Option<Version>,
    /// On PyPI: the projects and versions that each extra of `cuda-toolkit` requires.
    pub(super) extras: BTreeMap<String, Vec<(String, String)>>,
}

impl Release {
    pub(super) fn new(provider: Provider, nvcc: Version) -> Self {
        Self { provider, nvcc, release: nvcc.release(), extras: BTreeMap::new() }
    }

    pub fn is_named_by(&self, version: Version) -> bool {
        version.names(self.nvcc) || self.release == Some(version)
    }
}

/// How old a saved list may be.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Freshness {
    /// For a run, which needs no network while it has what it needs.
    Any,
    /// For a question about all releases. Without a network, an older list serves.
    Today,
    Now,
}

impl ToolkitManager {
    /// What `conda` or `pypi` can supply, oldest first.
    pub async fn releases(
        &self,
        provider: Provider,
        freshness: Freshness,
    ) -> Result<Arc<Vec<Release>>, InfraError> {
        let path = self.store.index().join(format!("{provider}-releases"));
        let age = || SystemTime::now().duration_since(path.metadata().ok()?.modified().ok()?).ok();
        let saved = files::load::<Vec<Release>>(&path).map(Arc::new);
        match (&saved, freshness) {
            (Some(saved), Freshness::Any) => return Ok(saved.clone()),
            (Some(saved), Freshness::Today) if age().is_some_and(|age| age < DAY) => {
                return Ok(saved.clone());
            }
            _ => {}
        }
        let fetch = async || {
            let _task = self.events.task(format!("listing the toolkits of {provider}"));
            let releases = match provider {
                Provider::Conda => self.conda()?.releases().await?,
                _ => self.pypi()?.releases().await?,
            };
            let _ = files::save(&path, &releases);
            Ok::<_, InfraError>(Arc::new(releases))
        };
        match (self.catalogs.get(provider, fetch).await, saved) {
            (Err(error), Some(saved)) if freshness == Freshness::Today => {
                self.events.emit(Event::Note(&format!(
                    "Newer {provider} releases may be missing: {error}"
                )));
                Ok(saved)
            }
            (fetched, _) => fetched,
        }
    }

    /// The release that `version` means on `provider`, if that has one.
    pub(super) async fn release(
        &self,
        provider: Provider,
        version: Version,
        freshness: Freshness,
    ) -> Result<Option<Release>, InfraError> {
        if let Some(pinned) = self.pinned(provider, version) {
            return Ok(Some(pinned));
        }
        Ok(self
            .releases(provider, freshness)
            .await?
            .iter()
            .rfind(|it| it.is_named_by(version))
            .cloned())
    }

    /// The release that this version's minor release stays on, if `version` names it.
    pub fn pinned(&self, provider: Provider, version: Version) -> Option<Release> {
        files::load::<Release>(&self.pin_path(provider, version))
            .filter(|it| it.is_named_by(version))
    }

    /// From now on, the minor release of `release` means it.
    pub fn pin(&self, release: &Release) -> Result<(), InfraError> {
        files::save(&self.pin_path(release.provider, release.nvcc), release)
    }

    pub fn unpin(&self, provider: Provider, nvcc: Version) {
        if self.pinned(provider, nvcc).is_some() {
            let _ = std::fs::remove_file(self.pin_path(provider, nvcc));
        }
    }

    fn pin_path(&self, provider: Provider, version: Version) -> PathBuf {
        self.store.installs().join(".pins").join(format!("{provider}-{}", version.minor_release()))
    }
}
