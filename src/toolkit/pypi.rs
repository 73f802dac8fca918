//! Toolkits from NVIDIA's wheels.
//!
//! The wheels do not pin one another, and mixed versions fail in ways that `nvcc --version` does
//! not show. So each is taken at the version that a release of `cuda-toolkit` requires.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use futures::future::try_join_all;
use itertools::chain;
use pep440_rs::VersionSpecifiers;
use regex::Regex;

use super::{
    Release,
    wheels::{Wheel, WheelIndex},
};
use crate::model::{Context, Event, Events, InfraError, Provider, Version};

/// The extras of `cuda-toolkit` that make a compiler.
pub(super) const COMPILER: &[&str] = &["nvcc", "crt", "nvvm", "cudart", "cccl"];

/// These wheels hold cicc where nvcc does not look, and lack the `link.stub` of every program.
const INCOMPLETE: Version = Version::new(13, 0).with_patch(48);

/// Earlier wheels of nvcc hold only ptxas.
const FIRST_MAJOR: u32 = 13;

static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^Requires-Dist: ([\w.-]+)\s*\(?([^;)]*)\)?\s*;.*extra == ['"]([\w-]+)['"]"#)
        .expect("valid")
});

pub(super) struct Pypi {
    pub(super) index: WheelIndex,
    events: Events,
}

impl Pypi {
    pub(super) fn new(events: Events) -> Result<Self, InfraError> {
        Ok(Self { index: WheelIndex::new(events.clone())?, events })
    }

    /// The releases of `cuda-toolkit` whose compiler's wheels all exist.
    pub(super) async fn releases(&self) -> Result<Vec<Release>, InfraError> {
        let _task = self.events.step("reading PyPI's index");
        let wheels = self.index.list("cuda-toolkit").await?;
        if wheels.is_empty() {
            let cause = format!("{} does not list cuda-toolkit", self.index.shown());
            let hint = "check CUREGRESS_PYPI_INDEX, which usually ends in /simple";
            return Err(InfraError::new(cause).hint(hint));
        }
        let usable = wheels.iter().filter(|it| it.version.release()[0] >= FIRST_MAJOR.into());
        let releases = try_join_all(usable.map(|wheel| self.release(wheel))).await?;
        Ok(releases.into_iter().flatten().collect())
    }

    async fn release(&self, wheel: &Wheel) -> Result<Option<Release>, InfraError> {
        let Some(metadata) = self.index.metadata(wheel).await? else { return Ok(None) };
        let mut extras: BTreeMap<String, Vec<(String, String)>> = BTreeMap::new();
        for requirement in REQUIREMENT.captures_iter(&metadata) {
            let (_, [project, versions, extra]) = requirement.extract();
            extras.entry(extra.into()).or_default().push((project.into(), versions.trim().into()));
        }
        extras.remove("all");
        let Ok(parts) = self.choose(&extras, COMPILER).await? else { return Ok(None) };
        let nvcc = parts.iter().find(|part| part.project == "nvidia-cuda-nvcc").and_then(version);
        let Some(nvcc) = nvcc.filter(|&nvcc| nvcc != INCOMPLETE) else { return Ok(None) };
        let yanked = chain([wheel], &parts).find_map(Wheel::yanked);
        Ok(Some(Release {
            provider: Provider::Pypi,
            nvcc,
            release: version(wheel),
            extras,
            yanked,
        }))
    }

    /// Fills `prefix` with the wheels of these extras of `release`, except those in `installed`.
    pub(super) async fn install(
        &self,
        release: &Release,
        extras: &[&str],
        installed: &[String],
        folders: [&Path; 2],
    ) -> Result<Vec<String>, InfraError> {
        let lacking =
            |what| InfraError::new(format!("PyPI has no {what}")).hint("try another provider");
        let mut wheels = self.choose(&release.extras, extras).await?.map_err(lacking)?;
        wheels.retain(|wheel| !installed.contains(&wheel.package()));
        for yanked in wheels.iter().filter_map(Wheel::yanked).filter(|_| release.yanked.is_none()) {
            self.events.emit(Event::Note(&format!("{yanked}, and no other wheel fits.")));
        }
        self.index.install(&wheels, folders).await
    }

    /// The best wheel for each requirement of the `wanted` extras, or an unmet requirement.
    async fn choose(
        &self,
        extras: &BTreeMap<String, Vec<(String, String)>>,
        wanted: &[&str],
    ) -> Result<Result<Vec<Wheel>, String>, InfraError> {
        let mut chosen = BTreeMap::new();
        for extra in wanted {
            let Some(requirements) = extras.get(*extra) else {
                return Ok(Err(format!("{extra} for this release")));
            };
            for (project, versions) in requirements {
                // Where an extra allows a range, the project's own extra has this release's pin.
                let mut all = extras.values().flatten();
                let pin = all.find(|(name, range)| name == project && range.starts_with("=="));
                let versions = pin.map_or(versions, |(_, exact)| exact);
                let allowed: VersionSpecifiers =
                    versions.parse().context(format!("cannot read {project}{versions}"))?;
                let wheels = self.index.list(project).await?;
                let fitting = wheels.iter().filter(|it| allowed.contains(&it.version));
                let Some(wheel) = Wheel::best(fitting) else {
                    return Ok(Err(format!("{project}{versions}")));
                };
                chosen.insert(project, wheel.clone());
            }
        }
        Ok(Ok(chosen.into_values().collect()))
    }
}

/// The first three numbers of a wheel's version.
pub(super) fn version(wheel: &Wheel) -> Option<Version> {
    let &[major, minor, patch, ..] = wheel.version.release() else { return None };
    Some(Version::new(major as u32, minor as u32).with_patch(patch as u32))
}

/// Where wheels put a toolkit.
pub(super) fn root(prefix: &Path, nvcc: Version) -> PathBuf {
    prefix.join(format!("nvidia/cu{}", nvcc.major))
}
