//! One whole `CUDA_HOME` for other people's builds, laid out as NVIDIA's installer does it.
//!
//! Packages spread a toolkit over several folders, which CMake and PyTorch do not expect. So a
//! folder of links to the toolkit and its components is installed beside them.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs::{self, Permissions},
    io,
    os::unix::fs::{PermissionsExt, symlink},
    path::{Path, PathBuf},
};

use itertools::chain;
use walkdir::WalkDir;

use super::{Component, Store, Toolkit, ToolkitManager};
use crate::{
    model::{Context, Error, InfraError, ToolkitSpec, UserError, shell},
    process::files,
};

/// nvcc calls `gcc` and `g++` unless it is told otherwise, and finds ours in `host` first.
const PROFILE: &str = r#"TOP = $(_HERE_)/..
CICC_PATH = $(TOP)/nvvm/bin
NVVMIR_LIBRARY_DIR = $(TOP)/nvvm/libdevice
LD_LIBRARY_PATH += $(TOP)/lib64:
PATH += $(TOP)/host:$(CICC_PATH):$(_HERE_):
INCLUDES += "-I$(TOP)/include" $(_SPACE_)
LIBRARIES =+ $(_SPACE_) "-L$(TOP)/lib64/stubs" "-L$(TOP)/lib64"
"#;

/// The chosen compiler may be a script that calls `g++`, and must not find this one again.
const HOST_SCRIPT: &str = r#"#!/bin/sh
own=${0%/*}:
case $PATH in *"$own"*) PATH=${PATH%%"$own"*}${PATH#*"$own"} ;; esac
"#;

/// From CUDA 13 on, Thrust and CUB have a folder of their own.
const CCCL_PROFILE: &str = "SYSTEM_INCLUDES += \"-isystem\" \"$(TOP)/include/cccl\" $(_SPACE_)\n";

/// Build tools differ in the variable that they read.
const HOME_VARIABLES: &[&str] =
    &["CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "CUDA_BIN_PATH", "CUDAToolkit_ROOT"];

pub struct CudaHome {
    root: PathBuf,
    host_compiler: PathBuf,
    /// Whether the host compiler is another than the system's g++.
    replaces_system_compiler: bool,
}

impl CudaHome {
    /// The toolkit of `spec`, with these `components`. A local toolkit is taken as it is.
    pub async fn of(
        manager: &ToolkitManager,
        spec: &ToolkitSpec,
        components: &[Component],
    ) -> Result<Self, Error> {
        if manager.locator.is_image(spec).await {
            let cause = format!(
                "toolkit `{}` is a Docker image, and the command runs on this machine",
                spec.name
            );
            return Err(UserError::new(cause).hint("use `--provider auto`, and no `image`").into());
        }
        let toolkit = &*manager.get(spec).await?;
        // The toolkit's own paths may lead through links that last for one run.
        let host = &toolkit.host_compiler;
        let host_compiler =
            real(host.parent().unwrap_or(host))?.join(host.file_name().unwrap_or_default());
        let replaces_system_compiler = toolkit.host_choice.is_some();
        let home = Self { root: real(&toolkit.root)?, host_compiler, replaces_system_compiler };
        let Some(release) = &toolkit.release else { return Ok(home) };

        let store = manager.packages.store.installs();
        if store.to_string_lossy().contains(|c: char| c.is_whitespace() || "$`\"'\\:".contains(c)) {
            let error = InfraError::new(format!("nvcc cannot run from {}", store.display()));
            return Err(error
                .hint("set CUREGRESS_CACHE_DIR to a path with no space or punctuation")
                .into());
        }
        let parts = parts(manager, toolkit, &home.root, components).await?;
        let key = files::key(&(&parts, &home.host_compiler, PROFILE, HOST_SCRIPT));
        let name = format!("{}+home-{}", Store::name(release.provider, release.nvcc), &key[..12]);
        let fill = async |prefix: &Path, _: &Path, _: &Path| {
            home.lay_out(&parts, prefix).context("cannot make CUDA_HOME").map(|()| Vec::new())
        };
        let root = real(&manager.packages.store.install(&name, fill).await?.path)?;
        Ok(Self { root, ..home })
    }

    fn lay_out(&self, parts: &[(PathBuf, &str)], home: &Path) -> io::Result<()> {
        fs::create_dir(home.join("bin"))?;
        // Tools follow links from nvcc to find its toolkit, so this is a copy.
        fs::copy(self.root.join("bin/nvcc"), home.join("bin/nvcc"))?;
        let has_cccl =
            parts.iter().any(|(from, to)| *to == "include" && from.join("cccl").is_dir());
        fs::write(
            home.join("bin/nvcc.profile"),
            [PROFILE, if has_cccl { CCCL_PROFILE } else { "" }].concat(),
        )?;
        for (from, to) in parts {
            link_files(from, &home.join(to))?;
        }
        symlink("lib64", home.join("lib"))?;
        fs::create_dir(home.join("host"))?;
        let script = format!(
            "{HOST_SCRIPT}exec {} \"$@\"\n",
            shell::quote(&self.host_compiler.to_string_lossy())
        );
        for name in ["host/gcc", "host/g++"] {
            fs::write(home.join(name), &script)?;
            fs::set_permissions(home.join(name), Permissions::from_mode(0o755))?;
        }
        Ok(())
    }

    /// The variables by which build tools find the toolkit. Lists keep what `inherited` gives.
    pub fn variables(
        &self,
        inherited: impl Fn(&str) -> Option<OsString>,
    ) -> Vec<(&'static str, OsString)> {
        let inside = |name: &str| self.root.join(name).into_os_string();
        let list = |name, mut first: OsString, separator: &str| {
            if let Some(rest) = inherited(name).filter(|rest| !rest.is_empty()) {
                first.extend([separator.into(), rest]);
            }
            (name, first)
        };
        let mut all: Vec<_> =
            HOME_VARIABLES.iter().map(|&name| (name, self.root.clone().into())).collect();
        all.extend(["CUDACXX", "NVCC", "PYTORCH_NVCC"].map(|name| (name, inside("bin/nvcc"))));
        all.extend(
            ["TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"]
                .map(|name| (name, inside("bin/ptxas"))),
        );
        all.push(("CUDA_INC_PATH", inside("include")));
        let host_variables =
            chain!(["CUDAHOSTCXX", "NVCC_CCBIN"], self.replaces_system_compiler.then_some("CXX"));
        all.extend(host_variables.map(|name| (name, self.host_compiler.clone().into())));
        all.extend([
            list("PATH", inside("bin"), ":"),
            list("LD_LIBRARY_PATH", inside("lib64"), ":"),
        ]);
        // Of a flag that stands twice, XLA takes the last.
        let mut xla = inherited("XLA_FLAGS").unwrap_or_default();
        xla.extend([
            if xla.is_empty() { "" } else { " " }.into(),
            "--xla_gpu_cuda_data_dir=".into(),
            OsString::from(&self.root),
        ]);
        all.push(("XLA_FLAGS", xla));
        all
    }
}

/// Each folder of the toolkit at `root` and of its components, with its place in a `CUDA_HOME`.
async fn parts(
    manager: &ToolkitManager,
    toolkit: &Toolkit,
    root: &Path,
    components: &[Component],
) -> Result<Vec<(PathBuf, &'static str)>, InfraError> {
    // conda's top `lib` also holds its own libstdc++, which must not shadow the system's.
    let own = |inner: &str| toolkit.include_folders(Path::new(inner), &[]).into_iter().next();
    let mut parts = vec![(root.join("bin"), "bin"), (root.join("nvvm"), "nvvm")];
    parts.extend(
        [("include", "include"), ("lib", "lib64")]
            .into_iter()
            .filter_map(|(from, to)| Some((own(from)?, to))),
    );
    for component in BTreeSet::from_iter(chain!([Component::DRIVER], components.iter().copied())) {
        let addon = manager.addon(toolkit, component).await?;
        parts.extend(addon.includes.into_iter().map(|folder| (folder, "include")));
        parts.extend(addon.programs.into_iter().map(|folder| (folder, "bin")));
        let libraries = addon.libraries.into_iter().find(|folder| folder.ends_with("lib"));
        parts.extend(libraries.map(|folder| (folder, "lib64")));
    }
    parts.into_iter().map(|(from, to)| Ok((real(&from)?, to))).collect()
}

fn real(path: &Path) -> Result<PathBuf, InfraError> {
    path.canonicalize().context(format!("cannot read {}", path.display()))
}

/// Gives `to` a link to each file under `from` that it lacks.
fn link_files(from: &Path, to: &Path) -> io::Result<()> {
    for entry in WalkDir::new(from) {
        let entry = entry?;
        let place = to.join(entry.path().strip_prefix(from).map_err(io::Error::other)?);
        if entry.file_type().is_dir() {
            fs::create_dir_all(place)?;
        } else if place.symlink_metadata().is_err() {
            symlink(entry.path(), place)?;
        }
    }
    Ok(())
}
