//! What can be had and what is installed, and changes to that which the user asks for.

use std::{collections::BTreeSet, path::PathBuf};

use serde::Serialize;

use super::{Freshness, Release, Store, ToolkitManager, images, locate::package_providers, pypi};
use crate::model::{Error, InfraError, Provider, ToolkitSpec, UserError, Version};

/// One release from one provider.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Offer {
    /// The minor release.
    pub version: Version,
    pub provider: Provider,
    /// nvcc's own number, or an image's release.
    pub patch: Version,
    pub installed: bool,
}

impl ToolkitManager {
    /// All offers, oldest first, and why any provider's are missing.
    pub async fn offers(
        &self,
        provider: Provider,
        freshness: Freshness,
    ) -> (Vec<Offer>, Vec<InfraError>) {
        let (mut found, mut errors) = (Vec::new(), Vec::new());
        let sources = package_providers(provider);
        let mut installed: Vec<_> = self
            .store
            .names()
            .iter()
            .filter_map(|name| Store::release_of(name))
            .filter(|(it, _)| sources.contains(it))
            .collect();
        for &provider in sources {
            match self.releases(provider, freshness).await {
                Ok(releases) => found.extend(releases.iter().map(|it| (provider, it.nvcc))),
                Err(error) => errors.push(error),
            }
        }
        if matches!(provider, Provider::Auto | Provider::Docker) {
            match self.engine().await {
                Ok(engine) => {
                    let pulled = images::releases()
                        .filter(|_| provider == Provider::Docker || engine.gives_gpus);
                    found.extend(pulled.map(|release| (Provider::Docker, release)));
                    installed.extend(
                        engine.held.iter().filter_map(|image| {
                            Some((Provider::Docker, images::release_of(image)?))
                        }),
                    );
                }
                Err(error) => errors.extend((provider == Provider::Docker).then_some(error)),
            }
        }
        let offer = |&(provider, patch): &(Provider, Version)| Offer {
            version: patch.minor_release(),
            provider,
            patch,
            installed: installed.contains(&(provider, patch)),
        };
        (
            found
                .iter()
                .chain(&installed)
                .map(offer)
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
            errors,
        )
    }

    /// Moves each minor release to its newest patch. Gives nvcc's numbers before and after.
    pub async fn update(&self, provider: Provider) -> Result<Vec<(Version, Version)>, InfraError> {
        let mut moved = Vec::new();
        for &provider in package_providers(provider) {
            let releases = self.releases(provider, Freshness::Now).await?;
            for newest in releases
                .chunk_by(|a, b| a.nvcc.minor_release() == b.nvcc.minor_release())
                .filter_map(<[_]>::last)
            {
                if let Some(pinned) = self
                    .pinned(provider, newest.nvcc.minor_release())
                    .filter(|it| it.nvcc < newest.nvcc)
                {
                    self.pin(newest)?;
                    moved.push((pinned.nvcc, newest.nvcc));
                }
            }
        }
        Ok(moved)
    }

    /// Installs a toolkit though an image may hold it, and gives the folder with its `bin/nvcc`.
    pub async fn install_from_packages(&self, spec: &ToolkitSpec) -> Result<PathBuf, Error> {
        let absent = || {
            UserError::new(format!("there are no packages of toolkit {}", spec.name))
                .hint("`curegress toolkits` lists those that there are")
        };
        let release = self
            .in_packages(spec.provider, spec.version.ok_or_else(absent)?)
            .await?
            .ok_or_else(absent)?;
        Ok(self.install_for(spec, &release).await?.0)
    }

    /// Installs the release that `spec` came to, and keeps `spec` on it. Gives its folder and packages.
    pub(super) async fn install_for(
        &self,
        spec: &ToolkitSpec,
        release: &Release,
    ) -> Result<(PathBuf, Vec<String>), InfraError> {
        let installed = self.install_release(release).await?;
        let minor = release.nvcc.minor_release();
        if spec.version == Some(minor) && self.pinned(release.provider, minor).is_none() {
            let _ = self.pin(release);
        }
        let root = if release.provider == Provider::Pypi {
            pypi::root(&installed.path, release.nvcc)
        } else {
            installed.path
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
}
