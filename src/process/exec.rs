//! One job in a container: the other half of `exec.sh`.

use std::{
    collections::HashMap,
    io::{self, Read},
    path::{Component, Path, PathBuf},
    time::{Duration, Instant},
};

use bollard::{
    container::LogOutput,
    exec::{StartExecOptions, StartExecResults},
    models::ExecConfig,
};
use futures::TryStreamExt;
use tokio::io::AsyncWriteExt;

use super::{
    Container, Scratch, blocking,
    job::{Finished, Job, LEAST_FREE_DISK, LONGEST_STDERR, LONGEST_STDOUT, STACK, disk_full},
};
use crate::model::{Context, Exit, Fault};

pub(super) const WORK: &str = "work";
pub(super) const INPUTS: &str = "fs";

const PAGE: u64 = 4096;

/// The time limit is kept inside the container. After this much more, we give up on it.
const OVERTIME: Duration = Duration::from_secs(60);

pub(super) fn job_folder(scratch: &Scratch) -> PathBuf {
    Path::new("/tmp")
        .join(format!("job-{}", scratch.path().file_name().unwrap_or_default().display()))
}

pub(super) async fn run(container: &Container, job: &Job<'_>) -> Result<Finished, Fault> {
    let (scratch, inputs) = (job.scratch.path().to_owned(), job.inputs.clone());
    let archive =
        blocking(move || pack(&scratch, &inputs)).await.context("cannot read a job's files")?;
    let name = container.started().await?;
    let started = Instant::now();
    let call = tokio::time::timeout(job.time + OVERTIME, call(container, &name, job, &archive));
    let (reply, complaint) = match call.await {
        Ok(Ok(streams)) => streams,
        Ok(Err(fault)) => return Err(container.lose(&name, fault).await),
        Err(_) => {
            return Err(container.lose(&name, Fault::new("the container stopped answering")).await);
        }
    };
    let elapsed = started.elapsed();
    if reply.is_empty() || reply.len() % 512 != 0 {
        let said = String::from_utf8_lossy(if complaint.is_empty() {
            &reply[..reply.len().min(400)]
        } else {
            &complaint
        });
        let fault = Fault::new(match said.trim() {
            "" => "the container was killed, or the engine died".into(),
            said => format!("the container could not run the job: {said}"),
        });
        return Err(container.lose(&name, fault).await);
    }
    let mut files = unpack(&reply, job.scratch).context("cannot keep a job's results")?;
    let mut take = |name: &str| files.remove(name).unwrap_or_default();
    let numbers = |bytes: Vec<u8>| -> Vec<u64> {
        String::from_utf8_lossy(&bytes)
            .split_whitespace()
            .filter_map(|it| it.parse().ok())
            .collect()
    };
    let (status, free) = (numbers(take("status")), numbers(take("free")));
    let (&[status], &[blocks, size]) = (status.as_slice(), free.as_slice()) else {
        return Err(Fault::new("the job left no status: the container's disk may be full"));
    };
    if blocks.saturating_mul(size) < LEAST_FREE_DISK {
        return Err(disk_full("the Docker Engine"));
    }
    let killed = status == 128 + libc::SIGKILL as u64;
    Ok(Finished {
        exit: if killed && elapsed >= job.time {
            Exit::TimedOut
        } else {
            Exit::Code(status as i32)
        },
        stdout: take("stdout"),
        stderr: take("stderr"),
        elapsed,
        peak_memory: numbers(take("faults")).first().map(|pages| pages * PAGE),
        short_of_memory: files.contains_key("short"),
    })
}

/// Runs the script, and gives its standard output and error.
async fn call(
    container: &Container,
    name: &str,
    job: &Job<'_>,
    archive: &[u8],
) -> Result<(Vec<u8>, Vec<u8>), Fault> {
    let folder = job_folder(job.scratch);
    let outputs: Vec<_> = job.outputs.iter().map(|pattern| format!("{WORK}/{pattern}")).collect();
    let script = [
        "sh".into(),
        "-c".into(),
        include_str!("exec.sh").into(),
        "curegress".into(),
        folder.display().to_string(),
        archive.len().to_string(),
        job.cwd.clone().unwrap_or_else(|| folder.join(WORK)).display().to_string(),
        job.time.as_secs_f64().to_string(),
        job.memory.map(|bytes| (bytes / 1024).to_string()).unwrap_or_default(),
        (STACK / 1024).to_string(),
        job.one_stream.to_string(),
        job.may_stray.to_string(),
        job.scratch.mark().to_owned(),
        LONGEST_STDOUT.to_string(),
        LONGEST_STDERR.to_string(),
        outputs.join(" "),
    ];
    let config = ExecConfig {
        cmd: Some(script.into_iter().chain(job.argv.iter().cloned()).collect()),
        env: Some(job.env.iter().map(|(name, value)| format!("{name}={value}")).collect()),
        attach_stdin: Some(true),
        attach_stdout: Some(true),
        attach_stderr: Some(true),
        ..Default::default()
    };
    let lost = "lost the container";
    let exec = container.docker.create_exec(name, config).await.context(lost)?;
    let options = StartExecOptions { output_capacity: Some(1 << 16), ..Default::default() };
    let started = container.docker.start_exec(&exec.id, Some(options)).await.context(lost)?;
    let StartExecResults::Attached { mut output, mut input } = started else {
        return Err(Fault::new(lost));
    };
    // If the write fails, the script has said why.
    let _ = input.write_all(archive).await.and(input.flush().await);
    let (mut stdout, mut stderr) = (Vec::new(), Vec::new());
    while let Some(chunk) = output.try_next().await.context(lost)? {
        match chunk {
            LogOutput::StdErr { message } => stderr.extend(message),
            other => stdout.extend(other.into_bytes()),
        }
    }
    Ok((stdout, stderr))
}

fn pack(scratch: &Path, inputs: &[PathBuf]) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    archive.follow_symlinks(false);
    archive.sparse(false);
    archive.append_dir_all(WORK, scratch)?;
    let mut packed = std::collections::HashSet::new();
    let mut add = |path: &Path, file: Option<&Path>| {
        if !packed.insert(path.to_owned()) {
            return Ok(());
        }
        let mut header = tar::Header::new_gnu();
        let Some(file) = file else {
            header.set_entry_type(tar::EntryType::Directory);
            header.set_mode(0o755);
            header.set_size(0);
            return archive.append_data(&mut header, path, io::empty());
        };
        let (bytes, facts) = (std::fs::read(file)?, file.metadata()?);
        header.set_metadata(&facts);
        header.set_size(bytes.len() as u64);
        header.set_mode(0o444);
        archive.append_data(&mut header, path, bytes.as_slice())
    };
    for input in inputs {
        // The copy has no links, so `..` is taken by name, and the folder before it must exist.
        let mut path = PathBuf::from(INPUTS);
        for part in input.components() {
            match part {
                Component::Normal(name) => path.push(name),
                Component::ParentDir if path != Path::new(INPUTS) => {
                    add(&path, None)?;
                    path.pop();
                }
                _ => {}
            }
        }
        add(&path, Some(input.as_path()).filter(|input| !input.is_dir()))?;
    }
    archive.into_inner()
}

/// Writes the job's outputs into its scratch folder, and gives the script's own files.
fn unpack(reply: &[u8], scratch: &Scratch) -> io::Result<HashMap<String, Vec<u8>>> {
    let mut own = HashMap::new();
    for entry in tar::Archive::new(reply).entries()? {
        let mut entry = entry?;
        if !entry.header().entry_type().is_file() {
            continue;
        }
        let (path, mut bytes) = (entry.path()?.into_owned(), Vec::new());
        entry.read_to_end(&mut bytes)?;
        match path.strip_prefix(WORK) {
            Ok(output) => {
                drop(scratch.write(output, bytes).map_err(|fault| io::Error::other(fault.cause))?)
            }
            Err(_) => drop(own.insert(path.display().to_string(), bytes)),
        }
    }
    // A whole archive ends in two empty blocks.
    if !reply.ends_with(&[0; 1024]) {
        return Err(io::Error::other("the container was killed while it sent them"));
    }
    Ok(own)
}
