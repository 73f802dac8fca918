//! Where a toolkit will come from, and which toolkits a range stands for. Nothing is installed.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::Arc,
};

use itertools::Itertools;
use tokio::sync::OnceCell;

use super::{
    DockerEngine, Freshness, Release, images,
    packages::{Packages, package_providers},
};
use crate::{
    model::{Error, InfraError, Provider, ToolkitRequest, ToolkitSpec, UserError, Version},
    process::Memo,
};

#[derive(Debug, Clone)]
pub(super) enum Source {
    Packages(Release),
    Image(String),
    /// The path of nvcc.
    Local(PathBuf),
}

#[derive(Debug, Clone)]
pub(super) struct Located {
    pub(super) source: Source,
    /// Why `auto` chose it.
    pub(super) because: Option<String>,
}

pub struct Locator {
    pub(super) packages: Arc<Packages>,
    /// The name of this run, which its containers carry.
    run: String,
    engine: OnceCell<Result<Arc<DockerEngine>, InfraError>>,
    located: Memo<ToolkitSpec, Result<Located, Error>>,
}

impl Locator {
    pub(super) fn new(packages: Arc<Packages>, run: String) -> Self {
        Self { packages, run, engine: OnceCell::new(), located: Memo::default() }
    }

    pub async fn engine(&self) -> Result<Arc<DockerEngine>, InfraError> {
        self.engine.get_or_init(|| Box::pin(DockerEngine::connect(self.run.clone()))).await.clone()
    }

    /// Removes this run's containers.
    pub async fn close(&self) {
        if let Some(Ok(engine)) = self.engine.get() {
            engine.remove_containers().await;
        }
    }

    /// The columns that `requests` ask for. One that does not exist is a mistake. One whose
    /// provider is down is kept, and its cells will be `unknown`.
    pub async fn resolve(
        &self,
        requests: &[ToolkitRequest],
        freshness: Freshness,
    ) -> Result<Vec<Arc<ToolkitSpec>>, Error> {
        let mut specs: Vec<Arc<ToolkitSpec>> = Vec::new();
        for request in requests {
            let more = match request {
                ToolkitRequest::One(spec) => vec![spec.clone()],
                ToolkitRequest::Range(range, like) => {
                    let available = self.available(like.provider, freshness).await?;
                    // The minor release stands for its newest patch, unless the range stops short of that.
                    let column = |patches: &[Version]| {
                        let newest = patches.iter().rfind(|&&it| range.contains(it))?;
                        let version = if Some(newest) == patches.last() {
                            newest.minor_release()
                        } else {
                            *newest
                        };
                        Some(ToolkitSpec {
                            name: newest.minor_release().to_string(),
                            place: like.place.clone(),
                            ..like.sibling(version)
                        })
                    };
                    let minors = available.chunk_by(|a, b| a.minor_release() == b.minor_release());
                    let found: Vec<_> = minors.filter_map(column).collect();
                    if found.is_empty() {
                        return Err(self
                            .no_such(format!("no toolkit is in the range `{range}`"), like)
                            .await);
                    }
                    found
                }
            };
            for spec in more {
                if let Err(error @ Error::User(_)) = self.locate(&spec).await {
                    return Err(error);
                }
                match specs.iter().find(|it| it.name == spec.name) {
                    None => specs.push(Arc::new(spec)),
                    Some(twin) if twin.identity() == spec.identity() => {}
                    Some(_) => {
                        let error =
                            UserError::new(format!("two toolkits are named `{}`", spec.name))
                                .at(spec.place);
                        return Err(error.hint("give one of them a `name`").into());
                    }
                }
            }
        }
        Ok(specs)
    }

    /// Every minor release that can be got like `like`, oldest first.
    pub async fn minors(
        &self,
        like: &ToolkitSpec,
        freshness: Freshness,
    ) -> Result<Vec<Arc<ToolkitSpec>>, InfraError> {
        let available =
            self.available(like.sibling(Version::new(0, 0)).provider, freshness).await?;
        let minors = available.into_iter().map(Version::minor_release).sorted().dedup();
        Ok(minors.map(|minor| Arc::new(like.sibling(minor))).collect())
    }

    /// Every patch release that `provider` has, oldest first, by nvcc's number where that is known.
    pub async fn available(
        &self,
        provider: Provider,
        freshness: Freshness,
    ) -> Result<Vec<Version>, InfraError> {
        let mut versions = BTreeSet::new();
        for &provider in package_providers(provider) {
            versions.extend(
                self.packages.releases(provider, freshness).await?.iter().map(|it| it.nvcc),
            );
        }
        let engine = match provider {
            Provider::Docker => Some(self.engine().await?),
            Provider::Auto => self.engine().await.ok(),
            _ => None,
        };
        if let Some(engine) = engine {
            let listed =
                images::releases().filter(|_| provider == Provider::Docker || engine.gives_gpus);
            let held = engine.held.iter().filter_map(|image| images::release_of(image));
            versions.extend(listed.chain(held).map(|release| release.nvcc().unwrap_or(release)));
        }
        if provider == Provider::Local {
            let entries = std::fs::read_dir("/usr/local").into_iter().flatten().flatten();
            versions.extend(entries.filter_map(|it| {
                it.file_name().to_str()?.strip_prefix("cuda-")?.parse::<Version>().ok()
            }));
        }
        Ok(versions.into_iter().collect())
    }

    /// Whether this toolkit comes as a Docker image.
    pub async fn is_image(&self, spec: &ToolkitSpec) -> bool {
        matches!(self.locate(spec).await, Ok(Located { source: Source::Image(_), .. }))
    }

    pub(super) async fn locate(&self, spec: &ToolkitSpec) -> Result<Located, Error> {
        self.located.get(spec.identity(), || self.locate_anew(spec)).await
    }

    async fn locate_anew(&self, spec: &ToolkitSpec) -> Result<Located, Error> {
        let named = |source| Ok(Located { source, because: None });
        let version = match (&spec.image, &spec.path, spec.version) {
            (Some(image), ..) => return named(Source::Image(image.clone())),
            (_, None, Some(version)) if spec.provider != Provider::Local => version,
            _ => return named(Source::Local(local_nvcc(spec)?)),
        };
        let no_image = || self.no_such(format!("no nvidia/cuda image of {version} is known"), spec);
        let without_docker = match (spec.provider, self.engine_for(spec.provider).await) {
            (Provider::Docker, Some(engine)) => {
                return match images::best_held(&engine?.held, version)
                    .cloned()
                    .or_else(|| images::tag(version))
                {
                    Some(image) => named(Source::Image(image)),
                    None => Err(no_image().await),
                };
            }
            (_, Some(Ok(engine))) => {
                let held = images::best_held(&engine.held, version)
                    .map(|it| (it.clone(), "holds the image"));
                let pulled = images::tag(version)
                    .filter(|_| engine.gives_gpus)
                    .map(|it| (it, "can give containers a GPU"));
                if let Some((image, because)) = held.or(pulled) {
                    return Ok(Located {
                        source: Source::Image(image),
                        because: Some(format!("the Docker Engine {because}")),
                    });
                }
                Some(if engine.gives_gpus {
                    "no image of it is known"
                } else {
                    "the Docker Engine has no image of it and no GPU"
                })
            }
            (_, Some(Err(_))) => Some("no Docker Engine answers"),
            (_, None) => None,
        };
        let Some(release) = self.packages.in_packages(spec.provider, version).await? else {
            let from = if spec.provider == Provider::Auto {
                "conda-forge or PyPI".into()
            } else {
                spec.provider.to_string()
            };
            return Err(self
                .no_such(format!("there is no toolkit {version} from {from}"), spec)
                .await);
        };
        let also = if release.provider == Provider::Pypi {
            ", and conda-forge could not supply it"
        } else {
            ""
        };
        Ok(Located {
            source: Source::Packages(release),
            because: without_docker.map(|why| format!("{why}{also}")),
        })
    }

    async fn engine_for(
        &self,
        provider: Provider,
    ) -> Option<Result<Arc<DockerEngine>, InfraError>> {
        match provider {
            Provider::Auto | Provider::Docker => Some(self.engine().await),
            _ => None,
        }
    }

    async fn no_such(&self, message: String, spec: &ToolkitSpec) -> Error {
        let versions = self.available(spec.provider, Freshness::Any).await.unwrap_or_default();
        let of_minor = |it: &&Version| {
            spec.version.is_some_and(|own| own.minor_release() == it.minor_release())
        };
        let mut names = versions.iter().filter(of_minor).join(", ");
        if names.is_empty() {
            names = versions.iter().map(|version| version.minor_release()).dedup().join(", ");
        }
        let hint = format!("use one of {names}, or name an `image` or a `path` in the matrix");
        UserError::new(message).at(spec.place.clone()).hint(hint).into()
    }
}

/// The nvcc at the spec's path, else that of the usual folder for its version, else the user's own.
fn local_nvcc(spec: &ToolkitSpec) -> Result<PathBuf, UserError> {
    let inside = |dir: &Path| {
        [dir.join("bin/nvcc"), dir.join("nvcc"), dir.to_owned()].into_iter().find(|it| it.is_file())
    };
    let found = match (&spec.path, spec.version) {
        (Some(path), _) => inside(path),
        (None, version) => {
            let usual =
                version.map(|it| PathBuf::from(format!("/usr/local/cuda-{}", it.minor_release())));
            let named = ["CUDA_HOME", "CUDA_PATH"]
                .into_iter()
                .filter_map(std::env::var_os)
                .map(PathBuf::from);
            usual.into_iter().chain(named).chain(which::which("nvcc")).find_map(|it| inside(&it))
        }
    };
    found.and_then(|nvcc| nvcc.canonicalize().ok()).ok_or_else(|| {
        let place = spec.path.as_ref().map_or_else(
            || format!("for toolkit {}", spec.name),
            |it| format!("in {}", it.display()),
        );
        UserError::new(format!("there is no nvcc {place}"))
            .at(spec.place.clone())
            .hint("set `path` to the folder that holds bin/nvcc")
    })
}
