//! Packages from conda-forge, solved and installed in this process.

use std::path::{Path, PathBuf};

use futures::future::try_join_all;
use rattler::{install::Installer, package_cache::PackageCache};
use rattler_conda_types::{Channel, GenericVirtualPackage, MatchSpec, RepoDataRecord, Subdir};
use rattler_repodata_gateway::{Gateway, RepoData};
use rattler_solve::{SolverImpl, SolverTask, resolvo::Solver};
use rattler_virtual_packages::{LibC, VirtualPackage};
use url::Url;

use super::{
    Release,
    download::{Downloader, NETWORK_CURE, shown, source},
};
use crate::{
    model::{Context, Fault, Provider, Version},
    process::blocking,
};

/// The smallest package that compiles and links.
const NVCC: &str = "cuda-nvcc-impl";

pub(super) struct Conda {
    gateway: Gateway,
    channel: Url,
    downloader: Downloader,
}

pub(super) fn platform() -> Subdir {
    Subdir::current().unwrap_or(Subdir::Linux64)
}

/// The version of this machine's C library.
pub(super) fn glibc() -> Option<Version> {
    LibC::current().ok()??.version.to_string().parse().ok()
}

/// What to ask for, to get one build of nvcc.
pub(super) fn toolkit_specs(nvcc: Version) -> Vec<String> {
    vec![format!("{NVCC} =={nvcc}"), minor_spec(nvcc)]
}

/// Holds every CUDA package to one minor release.
pub(super) fn minor_spec(nvcc: Version) -> String {
    format!("cuda-version {}.*", nvcc.minor_release())
}

impl Conda {
    pub(super) fn new(cache: PathBuf, downloader: Downloader) -> Result<Self, Fault> {
        let gateway = Gateway::builder()
            .with_client(downloader.client.clone())
            .with_cache_dir(cache)
            .finish();
        let channel = source("CUREGRESS_CONDA_CHANNEL", "https://conda.anaconda.org/conda-forge")?;
        Ok(Self { gateway, channel, downloader })
    }

    /// The builds of nvcc that solve: the channel also lists some whose parts it lacks.
    pub(super) async fn releases(&self) -> Result<Vec<Release>, Fault> {
        let available = self.query(&[NVCC.into()]).await?;
        let records = available.iter().flat_map(RepoData::iter).map(|it| &it.package_record);
        let nvccs = records.filter(|it| it.name.as_normalized() == NVCC);
        let mut versions: Vec<Version> =
            nvccs.filter_map(|it| it.version.to_string().parse().ok()).collect();
        versions.sort();
        versions.dedup();
        let solvable = move || {
            versions.retain(|&nvcc| solve(&available, &toolkit_specs(nvcc)).is_ok());
            versions
        };
        Ok(blocking(solvable)
            .await
            .into_iter()
            .map(|nvcc| Release::new(Provider::Conda, nvcc))
            .collect())
    }

    /// Fills `prefix`, which will be moved to `home`, with what `specs` need but the packages
    /// that `beside` lists.
    pub(super) async fn install(
        &self,
        specs: &[String],
        beside: &[String],
        [prefix, downloads, home]: [&Path; 3],
    ) -> Result<Vec<String>, Fault> {
        let (available, wanted) = (self.query(specs).await?, specs.to_vec());
        let mut records = blocking(move || solve(&available, &wanted)).await?;
        let name =
            |record: &RepoDataRecord| format!("{}=", record.package_record.name.as_normalized());
        records.retain(|record| !beside.iter().any(|it| it.starts_with(&name(record))));
        let mut packages: Vec<_> =
            records.iter().map(|it| format!("{}{}", name(it), it.package_record.version)).collect();
        packages.sort();

        let fetch = async |mut record: RepoDataRecord| {
            let path = downloads.join(record.identifier.to_string());
            let unhashed = || {
                Fault::new(format!("the channel lists no SHA-256 hash of {}", record.identifier))
            };
            let sha256 = hex::encode(record.package_record.sha256.ok_or_else(unhashed)?);
            self.downloader.file(&record.url, &sha256, &path).await?;
            record.url = Url::from_file_path(&path)
                .map_err(|()| Fault::new("the cache's path is not absolute"))?;
            Ok::<_, Fault>(record)
        };
        let records = try_join_all(records.into_iter().map(fetch)).await?;
        let _task = self.downloader.events.step(format!("unpacking {}", specs[0]));
        let installer = Installer::new()
            .with_package_cache(PackageCache::new(downloads.join("unpacked")))
            .with_target_platform(platform())
            .with_alternative_target_prefix(home);
        installer.install(prefix, records).await.context(format!("cannot install {}", specs[0]))?;
        Ok(packages)
    }

    async fn query(&self, specs: &[String]) -> Result<Vec<RepoData>, Fault> {
        let _task = self.downloader.events.step("reading conda-forge's index");
        let channels = [Channel::from_url(self.channel.clone())];
        let query = self
            .gateway
            .query(channels, [platform(), Subdir::NoArch], parse(specs)?)
            .recursive(true);
        let answer =
            query.await.context(format!("cannot read the index of {}", shown(&self.channel)));
        let hide_login = |fault: Fault| match self.channel.password() {
            Some(password) => Fault { cause: fault.cause.replace(password, "***"), ..fault },
            None => fault,
        };
        Ok(answer.map_err(|fault| hide_login(fault).cure(NETWORK_CURE))?.repodata)
    }
}

fn parse(specs: &[String]) -> Result<Vec<MatchSpec>, Fault> {
    specs.iter().map(|spec| spec.parse::<MatchSpec>().context(spec)).collect()
}

fn solve(available: &[RepoData], specs: &[String]) -> Result<Vec<RepoDataRecord>, Fault> {
    // Only the system is described: what builds must not depend on this machine's GPU.
    let linux =
        rattler_virtual_packages::Linux::current().context("cannot read the kernel's version")?;
    let libc = LibC::current().context("cannot read the C library's version")?;
    let system = [
        Some(VirtualPackage::Unix),
        linux.map(VirtualPackage::Linux),
        libc.map(VirtualPackage::LibC),
    ];
    let virtual_packages = system.into_iter().flatten().map(GenericVirtualPackage::from).collect();
    let task = SolverTask {
        specs: parse(specs)?,
        virtual_packages,
        ..SolverTask::from_iter(available.iter().map(RepoData::iter))
    };
    let unsolved = |_| {
        Fault::new(format!("conda-forge cannot supply {}", specs.join(" with ")))
            .cure("try another provider")
    };
    Ok(Solver.solve(task).map_err(unsolved)?.records)
}
