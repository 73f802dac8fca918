//! Installs a component beside a toolkit.

use std::{collections::BTreeSet, fs, path::Path, sync::LazyLock};

use itertools::{Itertools, iproduct};
use regex::Regex;
use walkdir::WalkDir;

use super::{Addon, Component, Store, Toolkit, conda, packages::Packages, pypi};
use crate::{
    model::{Context, InfraError, Provider},
    process::{Job, Site, Workspace, files},
};

const LINK_STUB: &str =
    "-shared -nostdlib -Wa,--noexecstack -Wl,-soname,libcuda.so.1 stub.s -o libcuda.so";

static DRIVER_CALL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\bcu[A-Z]\w+").expect("valid"));

pub(super) async fn install(
    packages: &Packages,
    workspace: &Workspace,
    toolkit: &Toolkit,
    component: Component,
) -> Result<Addon, InfraError> {
    let Some(release) = &toolkit.release else { return Ok(Addon::default()) };
    let (name, beside) = (component.name(), &toolkit.info.packages);
    let fill = async |prefix: &Path, downloads: &Path, home: &Path| match release.provider {
        _ if component == Component::DRIVER => {
            write_driver_stub(workspace, toolkit, prefix).await.map(|()| vec![])
        }
        Provider::Conda => {
            let specs = [component.package().into(), conda::minor_spec(release.nvcc)];
            packages.conda()?.install(&specs, beside, [prefix, downloads, home]).await
        }
        _ => packages.pypi()?.install(release, &[name], beside, [prefix, downloads]).await,
    };
    let folder = format!("{}+{name}", Store::name(release.provider, release.nvcc));
    let failed =
        |error: InfraError| error.during(format!("cannot get {name} for {}", toolkit.info.name));
    let prefix = workspace.alias(&packages.install(&folder, fill).await.map_err(failed)?.path)?;
    let targets = fs::read_dir(prefix.join("targets")).into_iter().flatten().flatten();
    let mut roots: Vec<_> = targets.map(|target| target.path()).collect();
    roots.extend([pypi::root(&prefix, release.nvcc), prefix]);
    let existing = |names: &[&str]| {
        let folders = iproduct!(&roots, names).map(|(root, name)| root.join(name));
        folders.filter(|folder| folder.is_dir()).collect()
    };
    let (includes, programs) = (existing(&["include"]), existing(&["bin"]));
    Ok(Addon { includes, libraries: existing(&["lib", "lib/stubs"]), programs })
}

async fn write_driver_stub(
    workspace: &Workspace,
    toolkit: &Toolkit,
    prefix: &Path,
) -> Result<(), InfraError> {
    let mut entries = WalkDir::new(&toolkit.root).max_depth(4).into_iter().flatten();
    let header = entries.find(|entry| entry.path().ends_with("include/cuda.h"));
    let header = header.ok_or_else(|| InfraError::new("the toolkit has no cuda.h"))?;
    let mut names = BTreeSet::from(["cuProfilerStart".to_owned(), "cuProfilerStop".to_owned()]);
    for name in ["cuda.h", "cudaGL.h", "cudaEGL.h", "cudaVDPAU.h"] {
        let bytes = fs::read(header.path().with_file_name(name)).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        names.extend(DRIVER_CALL.find_iter(&text).map(|found| found.as_str().to_owned()));
    }
    let all = iproduct!(names, ["", "_ptds", "_ptsz"]).map(|(name, suffix)| name + suffix).unique();
    let function = |name| format!(".globl {name}\n.type {name}, %function\n{name}: ret\n");
    let scratch = workspace.scratch()?;
    scratch.write("stub.s", all.map(function).join(""))?;
    let host = toolkit.host_compiler.to_string_lossy();
    let mut job = Job::new([&*host].into_iter().chain(LINK_STUB.split(' ')), &scratch);
    job.env = toolkit.environment(&scratch, &[]);
    let finished = Site::Host.run(&job).await?;
    if !finished.succeeded() {
        return Err(InfraError::quoting(finished.stderr_text().trim()));
    }
    let stub = fs::read(scratch.path().join("libcuda.so")).context("cannot read libcuda.so")?;
    files::write(&prefix.join("lib/stubs/libcuda.so"), stub)
}
