//! The toolkits of one run. Each is fetched once, when a cell first needs it.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
};

use tokio::sync::{OnceCell, Semaphore};

use super::{
    DockerEngine, Installed, Release, Store, Toolkit,
    conda::{self, Conda},
    download::Downloader,
    facts::Tool,
    host_compiler::Host,
    locate::{Located, Source},
    pypi::{self, Pypi},
};
use crate::{
    model::{
        Error, Event, Events, InfraError, Provider, ToolkitInfo, ToolkitSpec, UserError, Version,
    },
    process::{GpuRequest, Memo, Site, Workspace, files},
};

/// With few installs at a time, the first toolkits build while the others download.
const INSTALLS_AT_ONCE: usize = 2;

const FIND_NVCC: &str = "command -v nvcc || command -v /usr/local/cuda/bin/nvcc || true";

type Key = (Option<Version>, Provider, Option<String>, Option<PathBuf>, Option<String>);

pub struct ToolkitManager {
    pub store: Store,
    pub(super) workspace: Arc<Workspace>,
    pub(super) events: Events,
    /// The oldest column: the host compiler has to fit it.
    pub(super) oldest: OnceLock<Version>,
    pub(super) catalogs: Memo<Provider, Result<Arc<Vec<Release>>, InfraError>>,
    pub(super) located: Memo<Key, Result<Located, Error>>,
    pub(super) hosts: Memo<PathBuf, Result<Host, InfraError>>,
    installs: Memo<String, Result<Installed, InfraError>>,
    installing: Semaphore,
    pub(super) ready: Memo<(String, Key), Result<Arc<Toolkit>, Error>>,
    engine: OnceCell<Result<Arc<DockerEngine>, InfraError>>,
    conda: OnceLock<Result<Conda, InfraError>>,
    pypi: OnceLock<Result<Pypi, InfraError>>,
}

impl ToolkitManager {
    pub fn new(cache: &Path, workspace: Arc<Workspace>, events: Events) -> Self {
        let store = Store::new(cache);
        store.sweep();
        Self {
            store,
            workspace,
            events,
            oldest: OnceLock::new(),
            catalogs: Memo::default(),
            located: Memo::default(),
            hosts: Memo::default(),
            installs: Memo::default(),
            installing: Semaphore::new(INSTALLS_AT_ONCE),
            ready: Memo::default(),
            engine: OnceCell::new(),
            conda: OnceLock::new(),
            pypi: OnceLock::new(),
        }
    }

    /// Has one host compiler serve all of these. Only the first call counts.
    pub fn share_host_compiler(&self, columns: &[Arc<ToolkitSpec>]) {
        let open = columns.iter().filter(|it| it.host_compiler.is_none() && it.image.is_none());
        if let Some(oldest) = open.filter_map(|it| it.version).min() {
            let _ = self.oldest.set(oldest);
        }
    }

    pub async fn get(&self, spec: &ToolkitSpec) -> Result<Arc<Toolkit>, Error> {
        let fetch = async || {
            let fetched = self.fetch(spec).await.map(Arc::new);
            self.events.emit(Event::Toolkit(
                &fetched.as_ref().map_or_else(|_| Self::absent(spec), |it| it.info.clone()),
            ));
            fetched.map_err(|error| match error {
                Error::User(user_error) if user_error.place.is_none() => {
                    user_error.at(spec.place.clone()).into()
                }
                other => other,
            })
        };
        self.ready.get((spec.name.clone(), Self::key(spec)), fetch).await
    }

    /// The toolkit, if it has been got already.
    pub fn ready(&self, spec: &ToolkitSpec) -> Option<Arc<Toolkit>> {
        self.ready.peek(&(spec.name.clone(), Self::key(spec)))?.ok()
    }

    /// The column of a toolkit that could not be had, or was never needed.
    pub fn absent(spec: &ToolkitSpec) -> ToolkitInfo {
        ToolkitInfo {
            name: spec.name.clone(),
            provider: spec.provider,
            image: spec.image.clone(),
            ..Default::default()
        }
    }

    pub async fn engine(&self) -> Result<Arc<DockerEngine>, InfraError> {
        self.engine
            .get_or_init(|| Box::pin(DockerEngine::connect(self.workspace.id())))
            .await
            .clone()
    }

    /// Removes this run's containers.
    pub async fn close(&self) {
        if let Some(Ok(engine)) = self.engine.get() {
            engine.remove_containers().await;
        }
    }

    /// Installs a release, if it is not there yet.
    pub async fn install_release(&self, release: &Release) -> Result<Installed, InfraError> {
        let fill = async |prefix: &Path, downloads: &Path, home: &Path| match release.provider {
            Provider::Conda => {
                self.conda()?
                    .install(&conda::toolkit_specs(release.nvcc), &[], [prefix, downloads, home])
                    .await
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

    pub(super) fn key(spec: &ToolkitSpec) -> Key {
        (
            spec.version,
            spec.provider,
            spec.image.clone(),
            spec.path.clone(),
            spec.host_compiler.clone(),
        )
    }

    pub(super) fn conda(&self) -> Result<&Conda, InfraError> {
        let new =
            || Conda::new(self.store.index().join("conda"), Downloader::new(self.events.clone())?);
        self.conda.get_or_init(new).as_ref().map_err(InfraError::clone)
    }

    pub(super) fn pypi(&self) -> Result<&Pypi, InfraError> {
        self.pypi
            .get_or_init(|| Pypi::new(Downloader::new(self.events.clone())?))
            .as_ref()
            .map_err(InfraError::clone)
    }

    async fn fetch(&self, spec: &ToolkitSpec) -> Result<Toolkit, Error> {
        let Located { source, because } = self.locate(spec).await?;
        let info = ToolkitInfo { chosen_because: because, ..Self::absent(spec) };
        let toolkit = match source {
            Source::Image(image) => {
                self.in_image(spec, ToolkitInfo { provider: Provider::Docker, ..info }, image)
                    .await?
            }
            Source::Local(nvcc) => {
                let path = nvcc.ancestors().nth(2).map(PathBuf::from);
                self.on_host(spec, ToolkitInfo { provider: Provider::Local, path, ..info }, &nvcc)
                    .await?
            }
            Source::Packages(release) => {
                let (root, packages) = self.install_for(spec, &release).await?;
                let info = ToolkitInfo { provider: release.provider, packages, ..info };
                let damaged = |error| match error {
                    Error::Infra(infra_error) => infra_error
                        .hint(format!(
                            "if the install is damaged, remove it: curegress cache remove {}",
                            release.nvcc
                        ))
                        .into(),
                    user_error => user_error,
                };
                let toolkit =
                    self.on_host(spec, info, &root.join("bin/nvcc")).await.map_err(damaged)?;
                Toolkit { release: Some(release), ..toolkit }
            }
        };
        if spec
            .version
            .is_some_and(|asked| asked.minor_release() != toolkit.version.minor_release())
        {
            let user_error = UserError::new(format!(
                "toolkit `{}` turns out to be nvcc {}",
                spec.name, toolkit.version
            ));
            return Err(user_error.hint("correct its `version`, `image` or `path`").into());
        }
        Ok(toolkit)
    }

    async fn on_host(
        &self,
        spec: &ToolkitSpec,
        info: ToolkitInfo,
        nvcc: &Path,
    ) -> Result<Toolkit, Error> {
        let real_root = nvcc.ancestors().nth(2).unwrap_or(nvcc);
        let identity = self.identity(real_root, nvcc).await?;
        let root = self.workspace.alias(real_root)?;
        let nvcc = root.join(nvcc.strip_prefix(real_root).unwrap_or(nvcc));
        let facts = self
            .nvcc_facts(&Tool { site: &Site::Host, program: &nvcc, identity: &identity })
            .await?;
        let host = self.host_compiler(spec, facts.version).await?;
        let host_folder = self.workspace.alias(host.program.parent().unwrap_or(&host.program))?;
        Ok(Toolkit {
            fingerprint: files::key(&(identity, host.identity, &info.packages, real_root)),
            info: ToolkitInfo {
                nvcc: Some(facts.version),
                archs: facts.archs,
                host_compiler: Some(host.facts.compiler),
                ..info
            },
            version: facts.version,
            nvcc,
            root,
            host_compiler: host_folder.join(host.program.file_name().unwrap_or_default()),
            host_choice: host.choice,
            has_static_libstdcxx: host.facts.has_static_libstdcxx,
            image: None,
            release: None,
        })
    }

    async fn in_image(
        &self,
        spec: &ToolkitSpec,
        info: ToolkitInfo,
        name: String,
    ) -> Result<Toolkit, Error> {
        let image = self.engine().await?.image(&name, &self.events).await?;
        let (site, identity) = (image.site(GpuRequest::None), image.id.as_str());
        let asked = |program| Tool { site: &site, program, identity };
        let hint = |error: InfraError| {
            error
                .during(&name)
                .hint("use a `devel` image: it needs nvcc, g++, sh, tar and coreutils")
        };
        let find =
            async || match self.ask(&asked(Path::new("sh")), &["-c", FIND_NVCC]).await?.trim() {
                "" => Err(InfraError::new("the image has no nvcc")),
                path => Ok(PathBuf::from(path)),
            };
        let nvcc: PathBuf =
            self.store.remember(&("nvcc's path", identity), find).await.map_err(hint)?;
        let facts = self.nvcc_facts(&asked(&nvcc)).await.map_err(hint)?;
        let host_compiler = PathBuf::from(match &spec.host_compiler {
            Some(major) if major.parse::<u32>().is_ok() => format!("g++-{major}"),
            named => named.clone().unwrap_or_else(|| "g++".into()),
        });
        let host = self.host_facts(&asked(&host_compiler)).await.map_err(hint)?;
        Ok(Toolkit {
            fingerprint: files::key(&(identity, &host_compiler)),
            info: ToolkitInfo {
                nvcc: Some(facts.version),
                archs: facts.archs,
                host_compiler: Some(host.compiler),
                image: Some(name.clone()),
                digest: Some(image.digest.clone()),
                ..info
            },
            version: facts.version,
            root: nvcc.ancestors().nth(2).unwrap_or(&nvcc).to_owned(),
            nvcc,
            host_compiler,
            host_choice: spec.host_compiler.clone(),
            has_static_libstdcxx: host.has_static_libstdcxx,
            image: Some(image),
            release: None,
        })
    }
}
