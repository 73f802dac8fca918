//! The package providers, conda-forge and PyPI: what they offer, installing it, and the patch
//! release that each minor release is pinned to.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use tokio::sync::Semaphore;

use super::{
    Installed, Release, Store,
    conda::{self, Conda},
    pypi::{self, Pypi},
};
use crate::{
    model::{Error, Event, Events, InfraError, Provider, ToolkitSpec, UserError, Version},
    process::{Memo, files},
};

/// With few installs at a time, the first toolkits build while the others download.
const INSTALLS_AT_ONCE: usize = 2;

const DAY: Duration = Duration::from_secs(24 * 3600);

/// How old a saved list may be.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Freshness {
    /// Any age, so that a run needs no network while its toolkits are installed.
    Any,
    /// Up to a day, for a question about all releases. Without a network, an older list is used.
    Today,
    Now,
}

pub(super) fn package_providers(provider: Provider) -> &'static [Provider] {
    match provider {
        Provider::Auto => &[Provider::Conda, Provider::Pypi],
        Provider::Conda => &[Provider::Conda],
        Provider::Pypi => &[Provider::Pypi],
        Provider::Docker | Provider::Local => &[],
    }
}

pub struct Packages {
    pub store: Store,
    events: Events,
    catalogs: Memo<String, Result<Arc<Vec<Release>>, InfraError>>,
    installs: Memo<String, Result<Installed, InfraError>>,
    installing: Semaphore,
    conda: OnceLock<Result<Conda, InfraError>>,
    pypi: OnceLock<Result<Pypi, InfraError>>,
}

impl Packages {
    pub(super) fn new(store: Store, events: Events) -> Self {
        let (catalogs, installs, conda, pypi) = Default::default();
        let installing = Semaphore::new(INSTALLS_AT_ONCE);
        Self { store, events, catalogs, installs, installing, conda, pypi }
    }

    /// What `conda` or `pypi` can supply, oldest first.
    pub async fn releases(
        &self,
        provider: Provider,
        freshness: Freshness,
    ) -> Result<Arc<Vec<Release>>, InfraError> {
        let fetch = async || match provider {
            Provider::Conda => self.conda()?.releases().await,
            _ => self.pypi()?.releases().await,
        };
        self.listed(&provider.to_string(), freshness, fetch).await
    }

    /// The list of releases that is saved under `name`, or else what `list` gives.
    pub(super) async fn listed(
        &self,
        name: &str,
        freshness: Freshness,
        list: impl AsyncFnOnce() -> Result<Vec<Release>, InfraError>,
    ) -> Result<Arc<Vec<Release>>, InfraError> {
        let path = self.store.index().join(format!("{name}-releases"));
        let age = || SystemTime::now().duration_since(path.metadata().ok()?.modified().ok()?).ok();
        let saved = files::load::<Vec<Release>>(&path).map(Arc::new);
        let is_recent = || freshness == Freshness::Today && age().is_some_and(|age| age < DAY);
        if let Some(saved) = &saved
            && (freshness == Freshness::Any || is_recent())
        {
            return Ok(saved.clone());
        }
        let fetch = async || {
            let _task = self.events.task(format!("listing the releases of {name}"));
            let releases = list().await?;
            let _ = files::save(&path, &releases);
            Ok::<_, InfraError>(Arc::new(releases))
        };
        match (self.catalogs.get(name.into(), fetch).await, saved) {
            (Err(error), Some(saved)) if freshness == Freshness::Today => {
                let note = format!("Newer {name} releases may be missing: {error}");
                self.note(&note);
                Ok(saved)
            }
            (fetched, _) => fetched,
        }
    }

    /// The release that `version` means on `provider`, if that has one.
    async fn release(
        &self,
        provider: Provider,
        version: Version,
        freshness: Freshness,
    ) -> Result<Option<Release>, InfraError> {
        if let Some(pinned) = self.pinned(provider, version) {
            return Ok(Some(pinned));
        }
        let releases = self.releases(provider, freshness).await?;
        let named = releases.iter().filter(|release| release.is_named_by(version));
        let allowed = named.filter(|release| release.yanked.is_none() || version.patch.is_some());
        Ok(allowed.max_by_key(|release| release.yanked.is_none()).cloned())
    }

    /// The releases that a range or a search may take: none that was yanked, unless it is installed.
    pub(super) async fn offered(
        &self,
        provider: Provider,
        freshness: Freshness,
    ) -> Result<Vec<Version>, InfraError> {
        let is_offered = |release: &&Release| {
            release.yanked.is_none()
                || self.store.find(&Store::name(provider, release.nvcc)).is_some()
        };
        let releases = self.releases(provider, freshness).await?;
        Ok(releases.iter().filter(is_offered).map(|release| release.nvcc).collect())
    }

    /// The release that `version` means. `None` only if every provider's fresh list lacks it.
    pub(super) async fn in_packages(
        &self,
        provider: Provider,
        version: Version,
    ) -> Result<Option<Release>, InfraError> {
        let providers = package_providers(provider);
        if let Some(pinned) = providers.iter().find_map(|&it| self.pinned(it, version)) {
            return Ok(Some(pinned));
        }
        let mut error = None;
        // A minor release is about to be pinned, so its newest patch should be today's.
        let first = if version.patch.is_none() { Freshness::Today } else { Freshness::Any };
        for freshness in [first, Freshness::Now] {
            for &provider in providers {
                match self.release(provider, version, freshness).await {
                    Ok(Some(release)) => return Ok(Some(release)),
                    Ok(None) => {}
                    Err(new) => error = error.or(Some(new)),
                }
            }
        }
        error.map_or(Ok(None), Err)
    }

    /// Installs a release, if it is not there yet.
    pub async fn install_release(&self, release: &Release) -> Result<Installed, InfraError> {
        let fill = async |prefix: &Path, downloads: &Path, home: &Path| match release.provider {
            Provider::Conda => {
                let specs = conda::toolkit_specs(release.nvcc);
                self.conda()?.install(&specs, &[], [prefix, downloads, home]).await
            }
            _ => self.pypi()?.install(release, pypi::COMPILER, &[], [prefix, downloads]).await,
        };
        self.install(&Store::name(release.provider, release.nvcc), fill).await
    }

    pub(super) async fn install(
        &self,
        name: &str,
        fill: impl AsyncFnOnce(&Path, &Path, &Path) -> Result<Vec<String>, InfraError>,
    ) -> Result<Installed, InfraError> {
        let install = async || {
            if let Some(installed) = self.store.find(name) {
                return Ok(installed);
            }
            let _permit = self.installing.acquire().await;
            let _task = self.events.task(format!("installing {name}"));
            self.store.install(name, fill).await
        };
        self.installs.get(name.to_owned(), install).await
    }

    /// Moves each minor release to its newest patch that was not yanked. Returns nvcc's versions
    /// before and after.
    pub async fn update(&self, provider: Provider) -> Result<Vec<(Version, Version)>, InfraError> {
        let mut moved = Vec::new();
        for &provider in package_providers(provider) {
            let releases = self.releases(provider, Freshness::Now).await?;
            let minors = releases.chunk_by(|a, b| a.nvcc.minor_release() == b.nvcc.minor_release());
            for patches in minors {
                let Some(newest) = patches.iter().rfind(|it| it.yanked.is_none()) else { continue };
                let is_outdated = |pinned: &Release| {
                    let is_listed = patches.iter().any(|it| it.nvcc == pinned.nvcc);
                    pinned.nvcc < newest.nvcc || (pinned.nvcc > newest.nvcc && is_listed)
                };
                let pinned = self.pinned(provider, newest.nvcc.minor_release());
                if let Some(pinned) = pinned.filter(is_outdated) {
                    self.pin(newest)?;
                    moved.push((pinned.nvcc, newest.nvcc));
                }
            }
        }
        Ok(moved)
    }

    /// Installs a toolkit even if an image has it. Returns the folder with its `bin/nvcc`.
    pub async fn install_from_packages(&self, spec: &ToolkitSpec) -> Result<PathBuf, Error> {
        let absent = || {
            UserError::new(format!("there are no packages of toolkit {}", spec.name))
                .hint("`curegress toolkits` lists those that there are")
        };
        let version = spec.version.ok_or_else(absent)?;
        let release = self.in_packages(spec.provider, version).await?.ok_or_else(absent)?;
        Ok(self.install_for(spec, &release).await?.0)
    }

    /// Installs the release that `spec` resolved to, and pins it. Returns its folder and packages.
    pub(super) async fn install_for(
        &self,
        spec: &ToolkitSpec,
        release: &Release,
    ) -> Result<(PathBuf, Vec<String>), InfraError> {
        let installed = self.install_release(release).await?;
        if let Some(yanked) = &release.yanked {
            self.note(&format!("{yanked}."));
        }
        let minor = release.nvcc.minor_release();
        if spec.version == Some(minor) && self.pinned(release.provider, minor).is_none() {
            let _ = self.pin(release);
        }
        let root = match release.provider {
            Provider::Pypi => pypi::root(&installed.path, release.nvcc),
            _ => installed.path,
        };
        Ok((root, installed.packages))
    }

    pub async fn uninstall(&self, name: &str) -> Result<(), InfraError> {
        self.store.remove(name).await?;
        if let Some((provider, nvcc)) = Store::release_of(name) {
            self.unpin(provider, nvcc);
        }
        Ok(())
    }

    pub(super) fn note(&self, note: &str) {
        self.events.emit(Event::Note(note));
    }

    pub(super) fn conda(&self) -> Result<&Conda, InfraError> {
        let new = || Conda::new(self.store.index().join("conda"), self.events.clone());
        self.conda.get_or_init(new).as_ref().map_err(InfraError::clone)
    }

    pub(super) fn pypi(&self) -> Result<&Pypi, InfraError> {
        let new = || Pypi::new(self.events.clone());
        self.pypi.get_or_init(new).as_ref().map_err(InfraError::clone)
    }

    /// The release that this version's minor release is pinned to, if `version` names it.
    pub fn pinned(&self, provider: Provider, version: Version) -> Option<Release> {
        files::load::<Release>(&self.pin_path(provider, version))
            .filter(|it| it.is_named_by(version))
    }

    /// Pins the minor release of `release` to this patch.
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
