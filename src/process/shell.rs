//! A connection to `container_job.sh` in a container. It serves job after job, since starting a process
//! through the engine costs a tenth of a small build.

use std::{path::Path, pin::Pin, time::SystemTime};

use bollard::{
    Docker,
    container::LogOutput,
    exec::{StartExecOptions, StartExecResults},
    models::ExecConfig,
};
use futures::{FutureExt, StreamExt, TryStreamExt, stream::BoxStream};
use tokio::io::{AsyncWrite, AsyncWriteExt};

use crate::model::{Context, InfraError};

const LOST: &str = "lost the container";

/// A whole tar ends in two empty blocks.
const END_OF_TAR: [u8; 1024] = [0; 1024];

pub(super) struct Shell {
    input: Pin<Box<dyn AsyncWrite + Send>>,
    output: BoxStream<'static, Result<LogOutput, bollard::errors::Error>>,
}

impl Shell {
    pub async fn open(docker: &Docker, container: &str) -> Result<Self, InfraError> {
        let config = ExecConfig {
            cmd: Some(
                ["sh", "-c", include_str!("container_job.sh"), "curegress"]
                    .map(String::from)
                    .into(),
            ),
            attach_stdin: Some(true),
            attach_stdout: Some(true),
            attach_stderr: Some(true),
            ..Default::default()
        };
        let exec = docker.create_exec(container, config).await.context(LOST)?;
        let options = StartExecOptions { output_capacity: Some(1 << 16), ..Default::default() };
        match docker.start_exec(&exec.id, Some(options)).await.context(LOST)? {
            StartExecResults::Attached { input, output } => Ok(Self { input, output }),
            StartExecResults::Detached => Err(InfraError::new(LOST)),
        }
    }

    /// Whether it has neither ended nor said anything since its last job.
    pub fn is_waiting(&mut self) -> bool {
        self.output.next().now_or_never().is_none()
    }

    /// Sends the tar of a job that is to lie in `folder`, and gives the whole tar of its results.
    pub async fn ask(&mut self, folder: &Path, archive: &[u8]) -> Result<Vec<u8>, InfraError> {
        // No output of the job holds these words by chance.
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let closing = format!("the end of job {}\n", now.as_nanos());
        let line = format!("{} {} {closing}", folder.display(), archive.len());
        let send = async {
            self.input.write_all(line.as_bytes()).await?;
            self.input.write_all(archive).await?;
            self.input.flush().await
        };
        // If the write fails, the script has said why.
        let _ = send.await;
        let (mut reply, mut complaint) = (Vec::new(), Vec::new());
        while let Some(chunk) = self.output.try_next().await.context(LOST)? {
            match chunk {
                LogOutput::StdErr { message } => complaint.extend_from_slice(&message),
                other => reply.extend_from_slice(&other.into_bytes()),
            }
            if reply.ends_with(closing.as_bytes()) {
                reply.truncate(reply.len() - closing.len());
                if reply.ends_with(&END_OF_TAR) {
                    return Ok(reply);
                }
                break;
            }
        }
        // The engine says on standard output why it could not start the script.
        let said = if complaint.is_empty() && !reply.contains(&0) { reply } else { complaint };
        Err(InfraError::quoting(match String::from_utf8_lossy(&said).trim() {
            "" => "the container was killed, or the engine died".into(),
            said => format!("the container could not run the job: {said}"),
        }))
    }
}
