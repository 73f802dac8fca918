//! A container that serves many jobs. It starts at the first of them, and again if it was lost.
//!
//! Its main process reads our connection, and the engine removes it when that process ends. So it
//! ends with this run even after `kill -9`, on a remote engine too.

use std::{
    collections::HashMap,
    sync::atomic::{AtomicU32, Ordering},
    time::{Duration, SystemTime},
};

use bollard::{
    Docker,
    container::AttachContainerResults,
    models::{ContainerCreateBody, DeviceRequest, HostConfig},
    query_parameters::{
        AttachContainerOptions, CreateContainerOptions, ListContainersOptions,
        RemoveContainerOptions,
    },
};
use tokio::sync::Mutex;

use super::shell::Shell;
use crate::model::{Context, InfraError};

/// Every container of ours has this label, with its run's id as the value.
const LABEL: &str = "curegress";

/// Jobs run as `nobody`, which has no privileges.
const USER: &str = "65534:65534";

/// Jobs keep their files here.
pub(super) const JOBS: &str = "/tmp";

/// A container that was created this long ago and never started belongs to a dead run.
const START_TIMEOUT: Duration = Duration::from_secs(300);

const ENGINE_HINT: &str = "check the engine with `docker info`, and run again";

/// The GPUs that a container gets.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum GpuRequest {
    /// For builds.
    None,
    /// For programs that need no GPU.
    NoneForPrograms,
    All,
    Uuids(Vec<String>),
}

pub struct Container {
    pub(super) docker: Docker,
    image: String,
    run_id: String,
    gpus: GpuRequest,
    has_network: bool,
    running: Mutex<Option<Running>>,
    /// Every name that was sent to the engine, recorded first in case the engine never answers.
    names: std::sync::Mutex<Vec<String>>,
}

struct Running {
    name: String,
    /// The container exits when this connection closes.
    _connection: AttachContainerResults,
    /// The shells that wait for a job.
    idle: Vec<Shell>,
}

impl Container {
    pub fn new(docker: Docker, image: &str, run_id: &str, gpus: GpuRequest) -> Self {
        let (running, names) = Default::default();
        Self {
            docker,
            image: image.into(),
            run_id: run_id.into(),
            gpus,
            has_network: false,
            running,
            names,
        }
    }

    pub fn with_network(self, has_network: bool) -> Self {
        Self { has_network, ..self }
    }

    /// The name of the running container.
    pub(super) async fn started(&self) -> Result<String, InfraError> {
        let mut running = self.running.lock().await;
        if let Some(running) = &*running {
            return Ok(running.name.clone());
        }
        let mut first_error = None;
        for request in self.device_requests().await {
            match self.start(request).await {
                Ok(started) => return Ok(running.insert(started).name.clone()),
                Err(error) => first_error = first_error.or(Some(error)),
            }
            self.remove().await;
        }
        let error = first_error.unwrap_or_else(|| InfraError::new("no container was asked for"));
        Err(match self.gpus {
            GpuRequest::None | GpuRequest::NoneForPrograms => error.hint(ENGINE_HINT),
            _ => error.during("the Docker Engine cannot give a container a GPU").hint(
                "install NVIDIA's container toolkit and restart the engine, or use --provider conda",
            ),
        })
    }

    /// A shell of the container `name` for one job: an idle one, or else a new one.
    pub(super) async fn shell(&self, name: &str) -> Result<Shell, InfraError> {
        if let Some(running) = self.running.lock().await.as_mut().filter(|it| it.name == name) {
            running.idle.retain_mut(Shell::is_waiting);
            if let Some(shell) = running.idle.pop() {
                return Ok(shell);
            }
        }
        Shell::open(&self.docker, name).await
    }

    /// Keeps a shell that has finished its job, for the next.
    pub(super) async fn keep(&self, name: &str, shell: Shell) {
        if let Some(running) = self.running.lock().await.as_mut().filter(|it| it.name == name) {
            running.idle.push(shell);
        }
    }

    /// After a job that went wrong: kills what is left, so that the next job starts afresh.
    pub(super) async fn discard(&self, name: &str, error: InfraError) -> InfraError {
        let mut running = self.running.lock().await;
        if running.as_ref().is_some_and(|running| running.name == name) {
            *running = None;
            remove(&self.docker, name).await;
        }
        error.hint(ENGINE_HINT)
    }

    pub async fn remove(&self) {
        let names = std::mem::take(&mut *self.names.lock().expect("not poisoned"));
        futures::future::join_all(names.iter().map(|name| remove(&self.docker, name))).await;
    }

    /// The ways to ask for the GPUs, in the order to try them.
    pub(super) async fn device_requests(&self) -> Vec<Option<DeviceRequest>> {
        let ids = match &self.gpus {
            GpuRequest::None | GpuRequest::NoneForPrograms => return vec![None],
            GpuRequest::All => None,
            GpuRequest::Uuids(uuids) => Some(uuids.clone()),
        };
        let names = ids.clone().unwrap_or_else(|| vec!["all".into()]);
        let cdi = DeviceRequest {
            driver: Some("cdi".into()),
            device_ids: Some(names.iter().map(|name| format!("nvidia.com/gpu={name}")).collect()),
            ..Default::default()
        };
        let classic = DeviceRequest {
            count: ids.is_none().then_some(-1),
            device_ids: ids,
            capabilities: Some(vec![vec!["gpu".into()]]),
            ..Default::default()
        };
        // Podman would accept the classic request and give no GPU.
        let parts =
            self.docker.version().await.ok().and_then(|it| it.components).unwrap_or_default();
        if parts.iter().any(|part| part.name.contains("Podman")) {
            return vec![Some(cdi)];
        }
        vec![Some(classic), Some(cdi)]
    }

    pub(super) fn new_name(&self) -> String {
        static STARTED: AtomicU32 = AtomicU32::new(0);
        let name = format!("{}-{}", self.run_id, STARTED.fetch_add(1, Ordering::Relaxed));
        self.names.lock().expect("not poisoned").push(name.clone());
        name
    }

    /// The settings of a container that waits for jobs.
    pub(super) fn settings(&self, gpus: Option<DeviceRequest>) -> ContainerCreateBody {
        // The images demand a driver as new as their toolkit, where an older one of the same
        // major version would do. The canary decides that.
        let env =
            if gpus.is_some() { "NVIDIA_DISABLE_REQUIRE=1" } else { "NVIDIA_VISIBLE_DEVICES=void" };
        ContainerCreateBody {
            image: Some(self.image.clone()),
            entrypoint: Some(vec!["cat".into()]),
            cmd: Some(Vec::new()),
            user: Some(USER.into()),
            env: Some(vec![env.into()]),
            labels: Some(HashMap::from([(LABEL.into(), self.run_id.clone())])),
            attach_stdin: Some(true),
            open_stdin: Some(true),
            stdin_once: Some(true),
            network_disabled: Some(!self.has_network),
            // Compilers write a lot, and a volume is faster than the image's layers. It is removed
            // with the container. Programs get none: the engine's disk may be `noexec`.
            volumes: (self.gpus == GpuRequest::None).then(|| vec![JOBS.into()]),
            host_config: Some(HostConfig {
                auto_remove: Some(true),
                init: Some(true),
                network_mode: (!self.has_network).then(|| "none".into()),
                cap_drop: Some(vec!["ALL".into()]),
                security_opt: Some(vec!["no-new-privileges".into()]),
                device_requests: gpus.map(|request| vec![request]),
                ..Default::default()
            }),
            ..Default::default()
        }
    }

    async fn start(&self, gpus: Option<DeviceRequest>) -> Result<Running, InfraError> {
        let (name, body) = (self.new_name(), self.settings(gpus));
        let options = CreateContainerOptions { name: Some(name.clone()), ..Default::default() };
        let created = self.docker.create_container(Some(options), body).await;
        created.context("cannot create a container")?;
        let attach = AttachContainerOptions {
            stdin: true,
            stdout: true,
            stream: true,
            ..Default::default()
        };
        let attached = self.docker.attach_container(&name, Some(attach)).await;
        let connection = attached.context("cannot attach to a container")?;
        self.docker.start_container(&name, None).await.context("cannot start a container")?;
        Ok(Running { name, _connection: connection, idle: Vec::new() })
    }
}

/// Removes a container, and waits until it is gone: the engine may have begun that by itself.
async fn remove(docker: &Docker, name: &str) {
    let options = RemoveContainerOptions { force: true, v: true, ..Default::default() };
    for _ in 0..100 {
        match docker.remove_container(name, Some(options.clone())).await {
            Err(bollard::errors::Error::DockerResponseServerError { status_code: 409, .. }) => {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
            _ => return,
        }
    }
}

/// Removes the containers that dead runs left: those that ended without being removed, as when
/// the engine died, and those that were never started. A running one has a live run.
pub async fn remove_stopped(docker: &Docker) {
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let created_before = now.saturating_sub(START_TIMEOUT).as_secs() as i64;
    for (states, before) in [(vec!["exited", "dead"], i64::MAX), (vec!["created"], created_before)]
    {
        let states = states.into_iter().map(String::from).collect();
        let filters =
            HashMap::from([("label".into(), vec![LABEL.into()]), ("status".into(), states)]);
        let options =
            ListContainersOptions { all: true, filters: Some(filters), ..Default::default() };
        for container in docker.list_containers(Some(options)).await.unwrap_or_default() {
            if let Some(id) = container.id.filter(|_| container.created < Some(before)) {
                remove(docker, &id).await;
            }
        }
    }
}
