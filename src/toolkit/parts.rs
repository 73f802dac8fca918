//! ptxas and NVRTC by themselves. PyPI has a wheel of each for nearly every release from 11.7 on,
//! also for those whose nvcc no provider has.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use itertools::{Itertools, chain};

use super::{Freshness, Installed, Release, Store, packages::Packages, pypi, wheels::Wheel};
use crate::{
    model::{Compiler, Context, InfraError, Provider, Version},
    process::files,
};

/// From this release on, the names of wheels have no `-cu12`.
const FIRST_UNSUFFIXED: u32 = 13;

/// The wheels of NVRTC that are not numbered as their release's nvcc is: minor release, NVRTC, nvcc.
const RENUMBERED: &[(Version, u32, u32)] =
    &[(Version::new(12, 1), 55, 66), (Version::new(12, 4), 127, 131)];

/// The headers that a source for NVRTC may include: as wheels, and as extras of `cuda-toolkit`.
const HEADER_PROJECTS: &[&str] = &["runtime", "nvcc", "cccl"];
const HEADER_EXTRAS: &[&str] = &["cudart", "crt", "cccl"];

fn project(stem: &str, major: u32) -> String {
    let suffix = if major < FIRST_UNSUFFIXED { format!("-cu{major}") } else { String::new() };
    format!("nvidia-cuda-{stem}{suffix}")
}

fn stem(part: Compiler) -> &'static str {
    if part == Compiler::Nvrtc { "nvrtc" } else { "nvcc" }
}

/// nvcc's number for the release that has this build of NVRTC.
fn as_nvcc(version: Version) -> Version {
    let is_it = |row: &&(Version, u32, u32)| row.0.with_patch(row.1) == version;
    RENUMBERED.iter().find(is_it).map_or(version, |row| row.0.with_patch(row.2))
}

fn install_name(part: Compiler, nvcc: Version) -> String {
    format!("{}+only-{part}", Store::name(Provider::Pypi, nvcc))
}

/// The folders that the wheels of an install have, such as `nvidia/cuda_nvcc`.
pub(super) fn wheel_roots(installed: &Installed) -> Vec<PathBuf> {
    let entries = installed.path.join("nvidia").read_dir().into_iter().flatten().flatten();
    entries.map(|entry| entry.path()).filter(|path| path.is_dir()).sorted().collect()
}

impl Packages {
    /// The releases that have `part`, oldest first.
    async fn part_releases(
        &self,
        part: Compiler,
        freshness: Freshness,
    ) -> Result<Vec<Release>, InfraError> {
        let fetch = async || {
            let mut releases = Vec::new();
            for major in 11..=FIRST_UNSUFFIXED {
                let wheels = self.pypi()?.index.list(&project(stem(part), major)).await?;
                // A project's first upload may only reserve its name.
                let real = wheels.iter().filter(|it| it.version.release()[0] >= major.into());
                for (version, same) in real.into_group_map_by(|it| pypi::version(it)) {
                    let yanked = Wheel::best(same.into_iter()).and_then(Wheel::yanked);
                    let new = |it| Release { yanked, ..Release::new(Provider::Pypi, as_nvcc(it)) };
                    releases.extend(version.map(new));
                }
            }
            releases.sort_by_key(|release| release.nvcc);
            Ok(releases)
        };
        Ok(self.listed(&part.to_string(), freshness, fetch).await?.to_vec())
    }

    /// The releases that have all of `parts`. One that was yanked counts only if it is installed.
    pub(super) async fn with_parts(
        &self,
        parts: &[Compiler],
        freshness: Freshness,
    ) -> Result<Vec<Version>, InfraError> {
        let mut found = Vec::new();
        for &part in parts {
            let releases = self.part_releases(part, freshness).await?.into_iter();
            let offered = releases.filter(|it| it.yanked.is_none() || self.has_part(part, it.nvcc));
            found.extend(offered.map(|release| release.nvcc));
        }
        let counts = found.into_iter().counts().into_iter();
        Ok(counts.filter(|(_, count)| *count == parts.len()).map(|it| it.0).sorted().collect())
    }

    /// Whether this build of `part` is here, by itself or in a whole toolkit.
    pub(super) fn has_part(&self, part: Compiler, nvcc: Version) -> bool {
        self.store.find(&install_name(part, nvcc)).is_some()
            || (part == Compiler::Ptxas && self.whole_install(nvcc).is_some())
    }

    /// Whether `version` is of a past major release, and its ptxas is installed by itself.
    pub(super) fn has_old_ptxas(&self, version: Version) -> bool {
        let is_ptxas = |name: &String| name.ends_with(&format!("+only-{}", Compiler::Ptxas));
        version.major < FIRST_UNSUFFIXED
            && self.store.named_by(&version.to_string()).iter().any(is_ptxas)
    }

    /// The provider of the installed toolkit that has this nvcc.
    fn whole_install(&self, nvcc: Version) -> Option<Provider> {
        let is_there = |it: &Provider| self.store.find(&Store::name(*it, nvcc)).is_some();
        [Provider::Conda, Provider::Pypi].into_iter().find(is_there)
    }

    /// The build that `version` means, if that has all of `parts`. A minor release stays with the
    /// build that was first used. For ptxas, that may be the one of its nvcc.
    pub(super) async fn build_of(
        &self,
        parts: &[Compiler],
        version: Version,
    ) -> Result<Option<Version>, InfraError> {
        let asked = if parts.contains(&Compiler::Nvrtc) { as_nvcc(version) } else { version };
        let of_nvcc = [Provider::Conda, Provider::Pypi].map(|it| self.pinned(it, asked));
        let known = chain!(
            files::load::<Version>(&self.part_pin(parts, asked)),
            of_nvcc.into_iter().flatten().map(|release| release.nvcc),
            asked.nvcc(),
        );
        let mut known = known.filter(|&it| asked.names(it));
        if let Some(build) = known.find(|&it| parts.iter().all(|&part| self.has_part(part, it))) {
            return Ok(Some(build));
        }
        for freshness in [Freshness::Today, Freshness::Now] {
            let mut builds = self.with_parts(parts, freshness).await?;
            // Its exact version names a release that was yanked too.
            if let ([part], Some(_)) = (parts, asked.patch) {
                builds.extend(self.part_releases(*part, freshness).await?.iter().map(|it| it.nvcc));
            }
            if let Some(build) = builds.into_iter().rfind(|&it| asked.names(it)) {
                return Ok(Some(build));
            }
        }
        Ok(None)
    }

    /// Has the minor release of `build` mean that build from now on.
    pub(super) fn pin_parts(&self, parts: &[Compiler], build: Version) {
        let path = self.part_pin(parts, build);
        if files::load(&path) != Some(build) {
            // Without the pin, a later run only takes a newer patch.
            let _ = files::save(&path, &build);
        }
    }

    /// Lets each minor release mean its newest ptxas and NVRTC again.
    pub fn unpin_parts(&self) {
        let _ = fs::remove_dir_all(self.store.installs().join(".pins/parts"));
    }

    fn part_pin(&self, parts: &[Compiler], version: Version) -> PathBuf {
        let name = format!("{}-{}", parts.iter().join("-"), version.minor_release());
        self.store.installs().join(".pins/parts").join(name)
    }

    /// Installs one build of `part`. A ptxas comes from a whole toolkit, if that is installed.
    pub(super) async fn install_part(
        &self,
        part: Compiler,
        nvcc: Version,
    ) -> Result<(Provider, Installed), InfraError> {
        let whole = self.whole_install(nvcc).filter(|_| part == Compiler::Ptxas);
        if let Some(found) =
            whole.and_then(|it| Some((it, self.store.find(&Store::name(it, nvcc))?)))
        {
            return Ok(found);
        }
        let fill = async |prefix: &Path, downloads: &Path, _: &Path| {
            let (index, name) = (&self.pypi()?.index, project(stem(part), nvcc.major));
            let wheels = index.list(&name).await?;
            let own = wheels.iter().filter(|it| pypi::version(it).map(as_nvcc) == Some(nvcc));
            let absent = || InfraError::new(format!("PyPI has no {name} of {nvcc}"));
            let wheel = Wheel::best(own).ok_or_else(absent)?;
            wheel.yanked().iter().for_each(|yanked| self.note(&format!("{yanked}.")));
            let mut packages =
                index.install(std::slice::from_ref(wheel), [prefix, downloads]).await?;
            if part == Compiler::Nvrtc {
                packages.extend(self.install_headers(nvcc, [prefix, downloads]).await?);
            }
            remove_others(part, prefix).context("cannot unpack a wheel")?;
            Ok(packages)
        };
        Ok((Provider::Pypi, self.install(&install_name(part, nvcc), fill).await?))
    }

    /// Adds the headers of the newest patch of a minor release.
    async fn install_headers(
        &self,
        nvcc: Version,
        folders: [&Path; 2],
    ) -> Result<Vec<String>, InfraError> {
        let (pypi, minor) = (self.pypi()?, nvcc.minor_release());
        if nvcc.major >= FIRST_UNSUFFIXED {
            let releases = self.releases(Provider::Pypi, Freshness::Today).await?;
            let of_minor = releases.iter().filter(|it| minor.names(it.nvcc));
            let absent = || InfraError::new(format!("PyPI has no headers of {minor}"));
            let release = of_minor.max_by_key(|it| it.yanked.is_none()).ok_or_else(absent)?;
            return pypi.install(release, HEADER_EXTRAS, &[], folders).await;
        }
        let mut chosen = Vec::new();
        for stem in HEADER_PROJECTS {
            let wheels = pypi.index.list(&project(stem, nvcc.major)).await?;
            let fits = |wheel: &&Wheel| pypi::version(wheel).is_some_and(|it| minor.names(it));
            chosen.extend(Wheel::best(wheels.iter().filter(fits)).cloned());
        }
        pypi.index.install(&chosen, folders).await
    }
}

/// Removes what is large and of no use to `part`, and an nvcc that could not work.
fn remove_others(part: Compiler, prefix: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(prefix).into_iter().collect::<Result<Vec<_>, _>>()? {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        let is_program = path.parent().is_some_and(|folder| folder.ends_with("bin"));
        let is_unused = (is_program && name != part.to_string())
            || name.starts_with("libnvvm.")
            || name.contains(".alt.so");
        if is_unused && !entry.file_type().is_dir() {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}
