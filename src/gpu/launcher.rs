//! Our side of the worker: starts it, hands it tasks, and keeps their time limits.

use std::{collections::BTreeMap, io, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::unix::pipe::{Receiver, Sender},
};

use super::{RunOutput, Task, WORKER_COMMAND, protocol::Message};
use crate::{
    model::{InfraError, Stage},
    process::{Child, Job, Pipes, Scratch, THIS_PROGRAM, within},
    verdict::timed_out,
};

/// The time limit for all but the kernel: the context, huge buffers, the driver's JIT compiler.
const SETUP_TIMEOUT: Duration = Duration::from_secs(600);
const LONGEST_LOG: usize = 64 << 10;

pub(super) struct Launcher {
    child: Child,
    _scratch: Scratch,
    requests: Sender,
    replies: BufReader<Receiver>,
    printed: Receiver,
}

impl Launcher {
    pub fn start(env: BTreeMap<String, String>, scratch: Scratch) -> Result<Self, InfraError> {
        let env = env.into_iter().collect();
        let job = Job { env, ..Job::new([THIS_PROGRAM, WORKER_COMMAND], &scratch) };
        let (child, Pipes { stdin, stdout, stderr }) = Child::spawn(&job)?;
        let replies = BufReader::new(stdout);
        Ok(Self { child, _scratch: scratch, requests: stdin, replies, printed: stderr })
    }

    /// After anything but `pass`, the worker must not be reused.
    pub async fn launch(&mut self, task: &Task) -> RunOutput {
        let mut log = Vec::new();
        let mut keep =
            |bytes: &[u8]| log.extend(&bytes[..bytes.len().min(LONGEST_LOG - log.len())]);
        let mut chunk = [0; 4096];
        let mut exchange = std::pin::pin!(exchange(&mut self.requests, &mut self.replies, task));
        let answer = loop {
            tokio::select! {
                biased;
                answer = &mut exchange => break answer,
                Ok(count @ 1..) = self.printed.read(&mut chunk) => keep(&chunk[..count]),
            }
        };
        while let Ok(count @ 1..) = nix::unistd::read(&self.printed, &mut chunk) {
            keep(&chunk[..count]);
        }
        let log = String::from_utf8_lossy(&log).into_owned();
        let ran = answer.unwrap_or_else(|error| {
            let last_line =
                log.lines().rfind(|line| !line.is_empty() && !line.starts_with("note:"));
            let cause = last_line.map_or_else(|| error.to_string(), str::to_owned);
            InfraError::new(format!(
                "the process that launches kernels was killed, or the driver failed in it: {cause}"
            ))
            .hint("check the driver with nvidia-smi and `curegress doctor`")
            .into()
        });
        RunOutput { log, ..ran }
    }

    /// Returns once the worker has let go of the GPU.
    pub async fn stop(self) {
        self.child.finish(Duration::ZERO).await;
    }
}

async fn exchange(
    requests: &mut Sender,
    replies: &mut BufReader<Receiver>,
    task: &Task,
) -> io::Result<RunOutput> {
    requests.write_all((serde_json::to_string(task)? + "\n").as_bytes()).await?;
    let mut is_running = false;
    loop {
        let mut line = String::new();
        let limit = if is_running { task.time } else { SETUP_TIMEOUT };
        match within(limit, replies.read_line(&mut line)).await.0 {
            None if is_running => return Ok(timed_out(Stage::Device).into()),
            read => read.ok_or(io::ErrorKind::TimedOut)??,
        };
        match serde_json::from_str(&line).map_err(|_| io::Error::other("it gave no answer"))? {
            Message::Launching => is_running = true,
            Message::Returned => is_running = false,
            Message::Done { outcome, seconds, outputs: lengths } => {
                let mut outputs: Vec<_> =
                    lengths.into_iter().map(|length| vec![0; length]).collect();
                for output in &mut outputs {
                    let read = within(SETUP_TIMEOUT, replies.read_exact(output)).await.0;
                    read.ok_or(io::ErrorKind::TimedOut)??;
                }
                return Ok(RunOutput { outputs, seconds, ..outcome.into() });
            }
        }
    }
}
