//! Toolkits from NVIDIA's wheels, without Python.
//!
//! The wheels do not pin one another, and mixed versions fail in ways that `nvcc --version` does
//! not show. So each is taken at the version that a release of `cuda-toolkit` requires.

use std::{
    collections::{BTreeMap, HashMap},
    fs,
    io::{self, Cursor},
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
    sync::{Arc, LazyLock},
};

use futures::future::try_join_all;
use itertools::Itertools;
use pep440_rs::VersionSpecifiers;
use regex::Regex;
use serde::Deserialize;
use url::Url;

use super::{
    Release,
    download::{Downloader, shown, source},
};
use crate::{
    model::{Context, InfraError, Provider, Version},
    process::{Memo, blocking},
};

/// The extras of `cuda-toolkit` that make a compiler.
pub(super) const COMPILER: &[&str] = &["nvcc", "crt", "nvvm", "cudart", "cccl"];

/// These wheels hold cicc where nvcc does not look, and lack the `link.stub` of every program.
const INCOMPLETE: Version = Version::new(13, 0).with_patch(48);

/// Earlier wheels of nvcc hold only ptxas.
const FIRST_MAJOR: u32 = 13;

const JSON_INDEX: &str = "application/vnd.pypi.simple.v1+json";

static REQUIREMENT: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m)^Requires-Dist: ([\w.-]+)\s*\(?([^;)]*)\)?\s*;.*extra == ['"]([\w-]+)['"]"#)
        .expect("valid")
});

#[derive(Deserialize)]
struct Page {
    files: Vec<PageFile>,
}

#[derive(Deserialize)]
struct PageFile {
    filename: String,
    url: String,
    hashes: HashMap<String, String>,
}

#[derive(Clone)]
struct Wheel {
    project: String,
    version: pep440_rs::Version,
    filename: String,
    url: Url,
    sha256: String,
}

pub(super) struct Pypi {
    index: Url,
    downloader: Downloader,
    pages: Memo<String, Result<Arc<Vec<Wheel>>, InfraError>>,
}

impl Pypi {
    pub(super) fn new(downloader: Downloader) -> Result<Self, InfraError> {
        let index = source("CUREGRESS_PYPI_INDEX", "https://pypi.org/simple")?;
        Ok(Self { index, downloader, pages: Memo::default() })
    }

    /// The releases of `cuda-toolkit` whose compiler's wheels all exist.
    pub(super) async fn releases(&self) -> Result<Vec<Release>, InfraError> {
        let _task = self.downloader.events.step("reading PyPI's index");
        let wheels = self.wheels("cuda-toolkit").await?;
        if wheels.is_empty() {
            let index = shown(&self.index);
            return Err(InfraError::new(format!("{index} does not list cuda-toolkit")));
        }
        let usable = wheels.iter().filter(|it| it.version.release()[0] >= FIRST_MAJOR.into());
        let releases = try_join_all(usable.map(|wheel| self.release(wheel))).await?;
        Ok(releases.into_iter().flatten().collect())
    }

    async fn release(&self, wheel: &Wheel) -> Result<Option<Release>, InfraError> {
        let Some(bytes) = self.downloader.document(&wheel.url, "*/*").await? else {
            return Ok(None);
        };
        let metadata = metadata(&bytes).context(format!("cannot read {}", wheel.filename))?;
        let mut extras: BTreeMap<String, Vec<(String, String)>> = BTreeMap::new();
        for requirement in REQUIREMENT.captures_iter(&metadata) {
            let (_, [project, versions, extra]) = requirement.extract();
            extras.entry(extra.into()).or_default().push((project.into(), versions.trim().into()));
        }
        extras.remove("all");
        let Ok(parts) = self.choose(&extras, COMPILER).await? else { return Ok(None) };
        let numbers = |version: &pep440_rs::Version| match *version.release() {
            [major, minor, patch, ..] => {
                Some(Version::new(major as u32, minor as u32).with_patch(patch as u32))
            }
            _ => None,
        };
        let nvcc = parts.iter().find(|part| part.project == "nvidia-cuda-nvcc");
        let nvcc = nvcc.and_then(|wheel| numbers(&wheel.version));
        let Some(nvcc) = nvcc.filter(|&nvcc| nvcc != INCOMPLETE) else { return Ok(None) };
        let release = numbers(&wheel.version);
        Ok(Some(Release { provider: Provider::Pypi, nvcc, release, extras }))
    }

    /// Fills `prefix` with the wheels of these extras of `release`, except those in `installed`.
    pub(super) async fn install(
        &self,
        release: &Release,
        extras: &[&str],
        installed: &[String],
        [prefix, downloads]: [&Path; 2],
    ) -> Result<Vec<String>, InfraError> {
        let lacking =
            |what| InfraError::new(format!("PyPI has no {what}")).hint("try another provider");
        let mut wheels = self.choose(&release.extras, extras).await?.map_err(lacking)?;
        let package = |wheel: &Wheel| format!("{}={}", wheel.project, wheel.version);
        wheels.retain(|wheel| !installed.contains(&package(wheel)));
        let path = |it: &Wheel| downloads.join(format!("{}-{}.whl", it.project, it.version));
        let paths = wheels.iter().map(path).collect_vec();
        let pairs = wheels.iter().zip(&paths);
        try_join_all(pairs.map(|(it, path)| self.downloader.file(&it.url, &it.sha256, path)))
            .await?;
        let _task =
            self.downloader.events.step(format!("unpacking {} {}", extras[0], release.nvcc));
        let prefix = prefix.to_owned();
        let unpack = move || {
            for path in paths {
                zip::ZipArchive::new(fs::File::open(path)?)?.extract(&prefix)?;
            }
            add_links_and_modes(&prefix)
        };
        blocking(unpack).await.context("cannot unpack a wheel")?;
        Ok(wheels.iter().map(package).collect())
    }

    /// The newest wheel for each requirement of the `wanted` extras, or an unmet requirement.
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
                let wheels = self.wheels(project).await?;
                let Some(wheel) = wheels.iter().rfind(|it| allowed.contains(&it.version)) else {
                    return Ok(Err(format!("{project}{versions}")));
                };
                chosen.insert(project, wheel.clone());
            }
        }
        Ok(Ok(chosen.into_values().collect()))
    }

    /// The project's final releases for this machine, oldest first.
    async fn wheels(&self, project: &str) -> Result<Arc<Vec<Wheel>>, InfraError> {
        let read = async || {
            let url = self.index.join(&format!("{project}/")).context(project)?;
            let page = self.downloader.document(&url, JSON_INDEX).await?;
            let page = page.map(|json| serde_json::from_slice::<Page>(&json)).transpose();
            let page =
                page.context(format!("{} is not an index in JSON (PEP 691)", shown(&url)))?;
            let wheel = |mut file: PageFile| {
                let tags = file.filename.strip_suffix(".whl")?;
                let fits = tags.ends_with("-any")
                    || (tags.contains("-manylinux") && tags.ends_with(std::env::consts::ARCH));
                let version: pep440_rs::Version =
                    tags.split('-').nth(1).filter(|_| fits)?.parse().ok()?;
                let (url, sha256) = (url.join(&file.url).ok()?, file.hashes.remove("sha256")?);
                let (project, filename) = (project.into(), file.filename);
                version.is_stable().then_some(Wheel { project, version, filename, url, sha256 })
            };
            let wheels = page.into_iter().flat_map(|page| page.files).filter_map(wheel);
            Ok(Arc::new(wheels.sorted_by(|a, b| a.version.cmp(&b.version)).collect()))
        };
        self.pages.get(project.to_owned(), read).await
    }
}

/// Where wheels put a toolkit.
pub(super) fn root(prefix: &Path, nvcc: Version) -> PathBuf {
    prefix.join(format!("nvidia/cu{}", nvcc.major))
}

fn metadata(wheel: &[u8]) -> io::Result<String> {
    let mut archive = zip::ZipArchive::new(Cursor::new(wheel))?;
    for index in 0..archive.len() {
        let file = archive.by_index(index)?;
        if file.enclosed_name().is_some_and(|name| name.ends_with("METADATA")) {
            return io::read_to_string(file);
        }
    }
    Err(io::Error::other("the wheel has no METADATA"))
}

/// Adds what a wheel cannot hold: `libfoo.so` for `libfoo.so.13`, the folder in which `-dlto` looks
/// for libnvvm, and execute permissions.
fn add_links_and_modes(prefix: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(prefix).into_iter().collect::<Result<Vec<_>, _>>()? {
        let (path, name) = (entry.path(), entry.file_name().to_string_lossy());
        if path.parent().is_some_and(|it| it.ends_with("bin")) {
            fs::set_permissions(path, fs::Permissions::from_mode(0o755))?;
        }
        if path.ends_with("nvvm/bin") && !path.with_file_name("lib64").exists() {
            symlink("../lib", path.with_file_name("lib64"))?;
        }
        let plain = name.split_once(".so.").map(|(stem, _)| format!("{stem}.so"));
        if let Some(plain) = plain.map(|name| path.with_file_name(name)).filter(|it| !it.exists()) {
            symlink(entry.file_name(), plain)?;
        }
    }
    Ok(())
}
