//! Packages from conda-forge, solved and installed in this process.

use std::path::{Path, PathBuf};

use futures::future::try_join_all;
use itertools::Itertools;
use rattler::{install::Installer, package_cache::PackageCache};
use rattler_conda_types::{Channel, GenericVirtualPackage, MatchSpec, RepoDataRecord, Subdir};
use rattler_repodata_gateway::{Gateway, RepoData};
use rattler_solve::{SolverImpl, SolverTask, resolvo::Solver};
use reqwest::{Request, Response, ResponseBuilderExt, StatusCode};
use reqwest_middleware::{ClientBuilder, Middleware, Next};
use url::Url;

use super::{
    Release,
    checksum::Checksum,
    download::{Downloader, NETWORK_HINT},
    mirror::Mirror,
};
use crate::{
    model::{Context, Events, InfraError, Provider, Version},
    process::{blocking, glibc_version},
};

/// The smallest package that compiles and links.
const NVCC: &str = "cuda-nvcc-impl";

pub(super) struct Conda {
    gateway: Gateway,
    downloader: Downloader,
}

pub(super) fn platform() -> Subdir {
    Subdir::current().unwrap_or(Subdir::Linux64)
}

/// The version of this machine's C library.
pub(super) fn glibc() -> Option<Version> {
    glibc_version()?.parse().ok()
}

/// The match specs that install one build of nvcc.
pub(super) fn toolkit_specs(nvcc: Version) -> Vec<String> {
    vec![format!("{NVCC} =={nvcc}"), minor_spec(nvcc)]
}

/// The match spec that pins every CUDA package to one minor release.
pub(super) fn minor_spec(nvcc: Version) -> String {
    format!("cuda-version {}.*", nvcc.minor_release())
}

impl Conda {
    pub(super) fn new(cache: PathBuf, events: Events) -> Result<Self, InfraError> {
        let channel = "https://conda.anaconda.org/conda-forge";
        let mirror = Mirror::named_by("CUREGRESS_CONDA_CHANNEL", channel)?;
        let downloader = Downloader::new(mirror, events)?;
        let client = ClientBuilder::new(downloader.client.clone()).with(downloader.clone()).build();
        let gateway = Gateway::builder().with_client(client).with_cache_dir(cache).finish();
        Ok(Self { gateway, downloader })
    }

    /// The builds of nvcc that can be installed: the channel lists some with missing dependencies.
    pub(super) async fn releases(&self) -> Result<Vec<Release>, InfraError> {
        let available = self.query(&[NVCC.into()]).await?;
        let records = available.iter().flat_map(RepoData::iter).map(|it| &it.package_record);
        let nvccs = records.filter(|it| it.name.as_normalized() == NVCC);
        let versions = nvccs.filter_map(|record| record.version.to_string().parse().ok());
        let versions: Vec<Version> = versions.sorted().dedup().collect();
        if versions.is_empty() {
            let mirror = &self.downloader.mirror;
            let cause = format!("{} does not list {NVCC}", mirror.shown(mirror.alias()));
            return Err(InfraError::new(cause).hint("check CUREGRESS_CONDA_CHANNEL"));
        }
        blocking(move || {
            let solves = |nvcc: &Version| solve(&available, &toolkit_specs(*nvcc)).is_ok();
            let solvable = versions.into_iter().filter(solves);
            Ok(solvable.map(|nvcc| Release::new(Provider::Conda, nvcc)).collect())
        })
        .await
    }

    /// Fills `prefix`, which will be moved to `home`, with the packages that `specs` need, except
    /// those in `installed`.
    pub(super) async fn install(
        &self,
        specs: &[String],
        installed: &[String],
        [prefix, downloads, home]: [&Path; 3],
    ) -> Result<Vec<String>, InfraError> {
        let (available, wanted) = (self.query(specs).await?, specs.to_vec());
        let mut records = blocking(move || solve(&available, &wanted)).await?;
        let name =
            |record: &RepoDataRecord| format!("{}=", record.package_record.name.as_normalized());
        records.retain(|record| !installed.iter().any(|entry| entry.starts_with(&name(record))));
        let package = |it: &RepoDataRecord| format!("{}{}", name(it), it.package_record.version);
        let packages = records.iter().map(package).sorted().collect();

        let fetch = async |mut record: RepoDataRecord| {
            let path = downloads.join(record.identifier.to_string());
            let listed = &record.package_record;
            let (sha256, md5) = (listed.sha256.map(hex::encode), listed.md5.map(hex::encode));
            let hashes = [Some("sha256").zip(sha256.as_deref()), Some("md5").zip(md5.as_deref())];
            let checksum = Checksum::best(hashes.into_iter().flatten());
            self.downloader.file(&record.url, checksum.as_ref(), &path).await?;
            record.url = Url::from_file_path(&path)
                .map_err(|()| InfraError::new("the cache's path is not absolute"))?;
            Ok::<_, InfraError>(record)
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

    async fn query(&self, specs: &[String]) -> Result<Vec<RepoData>, InfraError> {
        let _task = self.downloader.events.step("reading conda-forge's index");
        let mirror = &self.downloader.mirror;
        let channels = [Channel::from_url(mirror.alias().clone())];
        let query = self.gateway.query(channels, [platform(), Subdir::NoArch], parse(specs)?);
        let what = format!("cannot read the index of {}", mirror.shown(mirror.alias()));
        let answer = query.recursive(true).await.context(what);
        Ok(answer.map_err(|error| mirror.scrub(error).hint(NETWORK_HINT))?.repodata)
    }
}

/// Sends the gateway's requests. The gateway stores addresses and quotes them, so it sees only
/// those that it asked for.
#[async_trait::async_trait]
impl Middleware for Downloader {
    async fn handle(
        &self,
        request: Request,
        _: &mut http::Extensions,
        _: Next<'_>,
    ) -> reqwest_middleware::Result<Response> {
        let (method, url) = (request.method().clone(), request.url());
        let response = self.send(method, url, request.headers().clone()).await?;
        let (parts, body) = http::Response::from(response).into_parts();
        // Only after a 404 does the gateway turn to repodata.json. For a kind of file that it does
        // not know, a mirror may also answer 400 or 403.
        let lacks_shards = parts.status.is_client_error() && url.path().contains("repodata_shards");
        let status = if lacks_shards { StatusCode::NOT_FOUND } else { parts.status };
        let answer = http::Response::builder().status(status).url(url.clone()).body(body);
        let mut answer = answer.map_err(reqwest_middleware::Error::middleware)?;
        *answer.headers_mut() = parts.headers;
        Ok(answer.into())
    }
}

fn parse(specs: &[String]) -> Result<Vec<MatchSpec>, InfraError> {
    specs.iter().map(|spec| spec.parse::<MatchSpec>().context(spec)).collect()
}

fn solve(available: &[RepoData], specs: &[String]) -> Result<Vec<RepoDataRecord>, InfraError> {
    // No `__cuda` virtual package: the solution must not depend on this machine's GPU.
    let kernel = sysinfo::System::kernel_version().unwrap_or_default();
    let kernel = kernel.split(|symbol: char| !symbol.is_ascii_digit()).take(2).join(".");
    let glibc = glibc_version().unwrap_or_default();
    let system = [("__unix", "0".into()), ("__linux", kernel), ("__glibc", glibc)];
    let describe = |(name, version): (&str, String)| {
        let (name, version) = (name.parse().ok()?, version.parse().ok()?);
        Some(GenericVirtualPackage { name, version, build_string: "0".parse().ok()? })
    };
    let virtual_packages = system.into_iter().filter_map(describe).collect();
    let base = SolverTask::from_iter(available.iter().map(RepoData::iter));
    let task = SolverTask { specs: parse(specs)?, virtual_packages, ..base };
    let unsolved = |_| {
        InfraError::new(format!("conda-forge cannot supply {}", specs.join(" with ")))
            .hint("try another provider")
    };
    Ok(Solver.solve(task).map_err(unsolved)?.records)
}
