//! Finds a toolkit that is already on this machine.

use std::path::{Path, PathBuf};

use itertools::chain;

use crate::model::{Compiler, ToolkitSpec, UserError};

/// The nvcc at the spec's path. With no path, the first found in `/usr/local/cuda-X.Y`,
/// `CUDA_HOME`, `CUDA_PATH` or the `PATH`. A ptxas will do where that is all that is needed.
pub(super) fn local_nvcc(spec: &ToolkitSpec) -> Result<PathBuf, UserError> {
    let inside = |dir: &Path| {
        let programs = chain(["nvcc"], (spec.only == [Compiler::Ptxas]).then_some("ptxas"));
        let places = programs.flat_map(|name| [dir.join("bin").join(name), dir.join(name)]);
        places.chain([dir.to_owned()]).find(|it| it.is_file())
    };
    let found = match (&spec.path, spec.version) {
        (Some(path), _) => inside(path),
        (None, version) => {
            let usual = version.map(|it| format!("/usr/local/cuda-{}", it.minor_release()));
            let named = ["CUDA_HOME", "CUDA_PATH"].into_iter().filter_map(std::env::var_os);
            let folders = chain(usual.map(PathBuf::from), named.map(PathBuf::from));
            folders.chain(which::which("nvcc")).find_map(|path| inside(&path))
        }
    };
    found.and_then(|nvcc| nvcc.canonicalize().ok()).ok_or_else(|| {
        let place = match &spec.path {
            Some(path) => format!("in {}", path.display()),
            None => format!("for toolkit {}", spec.name),
        };
        UserError::new(format!("there is no nvcc {place}"))
            .at(spec.place.clone())
            .hint("set `path` to the folder that holds bin/nvcc")
    })
}
