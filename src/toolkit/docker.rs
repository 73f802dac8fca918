//! The Docker Engine: finding it, its images, and the containers of this run.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use backon::{ExponentialBuilder, Retryable};
use bollard::{
    Docker,
    auth::DockerCredentials,
    errors::Error as EngineError,
    query_parameters::{CreateImageOptions, ListImagesOptions},
};
use docker_credential::DockerCredential;
use futures::TryStreamExt;
use itertools::chain;
use tokio::time::timeout;

use crate::{
    model::{Context, Error, Events, InfraError, UserError},
    process::{Container, GpuRequest, Memo, Site, blocking, remove_stopped},
};

const HINT: &str = "start the engine or set DOCKER_HOST, or use --provider conda";
const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);
/// A pull that reports nothing for this long is stuck.
const PULL_TIMEOUT: Duration = Duration::from_secs(600);
/// Words in the engine's error that make a pull worth retrying.
const TRANSIENT: &[&str] = &[
    "EOF",
    "connection reset",
    "timeout",
    "verification failed",
    "Bad Gateway",
    "Service Unavailable",
    "toomanyrequests",
];

pub struct DockerEngine {
    docker: Docker,
    run_id: String,
    pub version: String,
    pub is_remote: bool,
    /// Whether the engine can give NVIDIA GPUs to containers.
    pub gives_gpus: bool,
    /// The names of the images that the engine had when this run began.
    pub(super) local_images: Vec<String>,
    containers: Memo<(String, GpuRequest), Arc<Container>>,
}

/// An image by its id, so that moving its tag in mid-run changes nothing.
#[derive(Clone)]
pub struct Image {
    pub engine: Arc<DockerEngine>,
    pub(super) id: String,
    pub(super) digest: String,
}

impl std::fmt::Debug for Image {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.id)
    }
}

impl Image {
    /// The one container of this image with these GPUs.
    pub fn site(&self, gpus: GpuRequest) -> Site {
        let DockerEngine { docker, run_id, containers, .. } = &*self.engine;
        let new = || Arc::new(Container::new(docker.clone(), &self.id, run_id, gpus.clone()));
        Site::Container(containers.get_now((self.id.clone(), gpus.clone()), new))
    }

    /// A container that no other job shares. `owner` tells it from others of its kind.
    pub fn own_container(&self, owner: &Path, gpus: GpuRequest, network: bool) -> Arc<Container> {
        let DockerEngine { docker, run_id, containers, .. } = &*self.engine;
        let container = Container::new(docker.clone(), &self.id, run_id, gpus.clone());
        let key = (owner.display().to_string(), gpus);
        containers.get_now(key, || Arc::new(container.with_network(network)))
    }
}

fn client(host: Option<&str>) -> Result<Docker, EngineError> {
    let per_user = |dir: PathBuf| [dir.join("docker.sock"), dir.join("podman/podman.sock")];
    let user_sockets = dirs::runtime_dir().into_iter().flat_map(per_user);
    let mut sockets = chain([PathBuf::from("/var/run/docker.sock")], user_sockets);
    match sockets.find(|it| it.exists()).filter(|_| host.is_none()) {
        Some(socket) => {
            Docker::connect_with_unix(&socket.to_string_lossy(), 120, bollard::API_DEFAULT_VERSION)
        }
        None => Docker::connect_with_defaults(),
    }
}

impl DockerEngine {
    pub(super) async fn connect(run_id: String) -> Result<Arc<Self>, InfraError> {
        let host = std::env::var("DOCKER_HOST").ok().filter(|it| !it.is_empty());
        let is_remote = host.as_ref().is_some_and(|host| !host.starts_with("unix:"));
        let connect = async {
            let docker = client(host.as_deref())?.negotiate_version().await?;
            let (info, images) =
                futures::try_join!(docker.info(), docker.list_images(None::<ListImagesOptions>))?;
            let by_runtime =
                info.runtimes.iter().flatten().any(|(name, _)| name.contains("nvidia"));
            let mut device_ids = info.discovered_devices.iter().flatten().flat_map(|it| &it.id);
            let by_cdi = device_ids.any(|id| id.starts_with("nvidia.com/gpu"));
            let by_hook = !is_remote && which::which("nvidia-container-runtime-hook").is_ok();
            remove_stopped(&docker).await;
            Ok::<_, EngineError>(Arc::new(Self {
                docker,
                run_id,
                version: info.server_version.unwrap_or_default(),
                is_remote,
                gives_gpus: by_runtime || by_cdi || by_hook,
                local_images: images.into_iter().flat_map(|image| image.repo_tags).collect(),
                containers: Memo::default(),
            }))
        };
        let what = "the Docker Engine does not answer";
        let answer = timeout(CONNECT_TIMEOUT, connect).await.context(what);
        answer.and_then(|engine| engine.context(what)).map_err(|error| error.hint(HINT))
    }

    /// The image of this name, pulled if the engine does not hold it.
    pub(super) async fn image(
        self: &Arc<Self>,
        name: &str,
        events: &Events,
    ) -> Result<Image, Error> {
        let mut found = self.docker.inspect_image(name).await;
        if let Err(EngineError::DockerResponseServerError { status_code: 404, .. }) = found {
            self.pull(name, events).await?;
            found = self.docker.inspect_image(name).await;
        }
        let found = found.context(format!("cannot inspect {name}")).map_err(|it| it.hint(HINT))?;
        let id = found.id.unwrap_or_else(|| name.into());
        let mut digests = found.repo_digests.iter().flatten();
        let digest = digests.find_map(|name| Some(name.split_once('@')?.1.to_owned()));
        Ok(Image { engine: self.clone(), digest: digest.unwrap_or_else(|| id.clone()), id })
    }

    async fn pull(&self, name: &str, events: &Events) -> Result<(), Error> {
        let is_transient = |error: &InfraError| TRANSIENT.iter().any(|it| error.cause.contains(it));
        let pull =
            (|| self.pull_once(name, events)).retry(ExponentialBuilder::new().with_max_times(2));
        let Err(error) = pull.when(is_transient).await else { return Ok(()) };
        let says = |words: &[&str]| words.iter().any(|it| error.cause.contains(it));
        if says(&["manifest unknown", "invalid reference format"]) {
            return Err(UserError::new(format!("there is no image {name}"))
                .hint("check its tag, or name another `image`")
                .into());
        }
        let hint = if says(&["toomanyrequests"]) {
            "wait for the registry's rate limit to pass, or raise it with `docker login`"
        } else if says(&["denied", "unauthorized", "no basic auth"]) {
            "check the image's name, and log in with `docker login`"
        } else {
            "check that the engine can reach the registry, or use --provider conda"
        };
        Err(error.hint(hint).into())
    }

    async fn pull_once(&self, name: &str, events: &Events) -> Result<(), InfraError> {
        // With no tag, the engine would pull every tag.
        let has_tag = name.rsplit('/').next().is_some_and(|last| last.contains([':', '@']));
        let from_image = Some(if has_tag { name.to_owned() } else { format!("{name}:latest") });
        let (task, registry) = (events.task(format!("pulling {name}")), registry_of(name));
        let login = blocking(move || login(registry)).await;
        let options = CreateImageOptions { from_image, ..Default::default() };
        let mut stream = self.docker.create_image(Some(options), None, login);
        let (mut layers, what) = (HashMap::new(), format!("cannot pull {name}"));
        while let Some(item) =
            timeout(PULL_TIMEOUT, stream.try_next()).await.context(&what)?.context(&what)?
        {
            if let (Some(layer), Some(detail), Some("Downloading")) =
                (item.id, item.progress_detail, item.status.as_deref())
            {
                let bytes = |count: Option<i64>| count.unwrap_or(0) as u64;
                layers.insert(layer, (bytes(detail.current), bytes(detail.total)));
                let done = layers.values().map(|(done, _)| done).sum();
                task.progress(done, Some(layers.values().map(|(_, total)| total).sum()));
            }
        }
        Ok(())
    }

    pub(super) async fn remove_containers(&self) {
        futures::future::join_all(self.containers.finished().iter().map(|it| it.remove())).await;
    }
}

fn registry_of(image: &str) -> String {
    let is_host = |part: &str| part.contains(['.', ':']) || part == "localhost";
    match image.split_once('/') {
        Some((host, _)) if host != "docker.io" && is_host(host) => host.into(),
        _ => "https://index.docker.io/v1/".into(),
    }
}

fn login(registry: String) -> Option<DockerCredentials> {
    let found = docker_credential::get_credential(&registry)
        .or_else(|_| docker_credential::get_podman_credential(&registry));
    let base = DockerCredentials { serveraddress: Some(registry), ..Default::default() };
    Some(match found.ok()? {
        DockerCredential::IdentityToken(token) => {
            DockerCredentials { identitytoken: Some(token), ..base }
        }
        DockerCredential::UsernamePassword(name, password) => {
            DockerCredentials { username: Some(name), password: Some(password), ..base }
        }
    })
}
