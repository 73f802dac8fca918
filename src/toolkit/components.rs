//! The parts of a full toolkit that the smallest install lacks. A case that needs one gets it in a
//! folder of its own, so that an install never changes once it is there.

use std::{
    collections::{BTreeSet, HashMap},
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::{Regex, RegexSet};

use super::{Store, Toolkit, ToolkitManager, conda, pypi};
use crate::{
    model::{Context, InfraError, Provider},
    process::{Job, Site},
};

/// A library or tool, by PyPI's name for its extra.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Component(usize);

struct Row {
    name: &'static str,
    /// On conda-forge.
    package: &'static str,
    /// A pattern for the names that follow `-l`.
    libraries: &'static str,
}

const COMPONENTS: &[Row] = &[
    Row { name: DRIVER, package: "", libraries: "cuda" },
    Row { name: "cublas", package: "libcublas-dev", libraries: "cublas(Lt)?|nvblas" },
    Row { name: "curand", package: "libcurand-dev", libraries: "curand" },
    Row { name: "cufft", package: "libcufft-dev", libraries: "cufftw?" },
    Row { name: "cusolver", package: "libcusolver-dev", libraries: "cusolver(Mg)?" },
    Row { name: "cusparse", package: "libcusparse-dev", libraries: "cusparse" },
    Row { name: "cufile", package: "libcufile-dev", libraries: "cufile" },
    Row { name: "npp", package: "libnpp-dev", libraries: "npp(c|s|i[a-z]+)" },
    Row { name: "nvjpeg", package: "libnvjpeg-dev", libraries: "nvjpeg" },
    Row { name: "nvjitlink", package: "libnvjitlink-dev", libraries: "nvJitLink" },
    Row { name: "nvfatbin", package: "libnvfatbin-dev", libraries: "nvfatbin" },
    Row { name: "nvrtc", package: "cuda-nvrtc-dev", libraries: "nvrtc" },
    Row { name: "nvtx", package: "cuda-nvtx-dev", libraries: "nvToolsExt|nvtx3interop" },
    Row { name: "nvml", package: "cuda-nvml-dev", libraries: "nvidia-ml" },
    Row { name: "cupti", package: "cuda-cupti-dev", libraries: "cupti|nvperf_host" },
    Row { name: "profiler", package: "cuda-profiler-api", libraries: "" },
    Row { name: "opencl", package: "cuda-opencl-dev", libraries: "OpenCL" },
    Row { name: "nvptxcompiler", package: "libnvptxcompiler-dev", libraries: "nvptxcompiler" },
    Row { name: "culibos", package: "cuda-culibos-static", libraries: "culibos" },
    Row { name: TILE, package: "cuda-tileiras", libraries: "" },
];

/// Each line has a package, and a name in its `include`. `scripts/list-toolkit-headers` writes it.
const HEADERS: &str = include_str!("headers.txt");

/// A stand-in for `libcuda.so` to link against. No package of the compiler has one.
const DRIVER: &str = "driver";
const TILE: &str = "tileiras";

static PACKAGE_OF_HEADER: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    HEADERS
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(package, name)| (name, package))
        .collect()
});
static LIBRARIES: LazyLock<RegexSet> = LazyLock::new(|| {
    let pattern = |row: &Row| match row.libraries {
        "" => "^\0".into(),
        names => format!(r"^(?:{names})(_static\w*)?$"),
    };
    RegexSet::new(COMPONENTS.iter().map(pattern)).expect("valid")
});
static DRIVER_CALL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\bcu[A-Z]\w+").expect("valid"));

/// Whether some toolkit has a file or folder of this name at the top of its `include`.
pub fn is_toolkit_header(name: &str) -> bool {
    PACKAGE_OF_HEADER.contains_key(name)
}

impl Component {
    /// By the name in an `#include`.
    pub fn with_header(name: &str) -> Option<Self> {
        let package = PACKAGE_OF_HEADER.get(name.split('/').next()?)?;
        COMPONENTS.iter().position(|row| row.package == *package).map(Self)
    }

    /// The component that may have gained this header since the list was made.
    pub fn likely_with_header(name: &str) -> Option<Self> {
        COMPONENTS.iter().position(|row| name.to_lowercase().starts_with(row.name)).map(Self)
    }

    /// By the name that follows `-l`.
    pub fn with_library(name: &str) -> Option<Self> {
        LIBRARIES.matches(name).iter().next().map(Self)
    }

    pub fn with_flag(flag: &str) -> Option<Self> {
        let is_tile =
            ["-enable-tile", "-tilecubin", "-tilefatbin"].iter().any(|it| flag.ends_with(it));
        COMPONENTS.iter().position(|row| is_tile && row.name == TILE).map(Self)
    }

    pub fn name(self) -> &'static str {
        COMPONENTS[self.0].name
    }
}

/// The folders that a component adds to a build.
#[derive(Debug, Clone, Default)]
pub struct Addon {
    pub includes: Vec<PathBuf>,
    pub libraries: Vec<PathBuf>,
    pub programs: Vec<PathBuf>,
}

impl ToolkitManager {
    /// Installs `component` beside a toolkit from packages. Any other toolkit is taken as it is.
    pub async fn addon(
        &self,
        toolkit: &Toolkit,
        component: Component,
    ) -> Result<Addon, InfraError> {
        let Some(release) = &toolkit.release else { return Ok(Addon::default()) };
        let (Row { name, package, .. }, beside) =
            (&COMPONENTS[component.0], &toolkit.info.packages);
        let (name, package) = (*name, *package);
        let fill = async |prefix: &Path, downloads: &Path, home: &Path| match release.provider {
            _ if name == DRIVER => {
                self.write_driver_stub(toolkit, prefix).await.map(|()| Vec::new())
            }
            Provider::Conda => {
                self.conda()?
                    .install(
                        &[package.into(), conda::minor_spec(release.nvcc)],
                        beside,
                        [prefix, downloads, home],
                    )
                    .await
            }
            _ => self.pypi()?.install(release, &[name], beside, [prefix, downloads]).await,
        };
        let installed = self
            .install(&format!("{}+{name}", Store::name(release.provider, release.nvcc)), fill)
            .await;
        let prefix = self.workspace.alias(
            &installed
                .map_err(|it| it.during(format!("cannot get {name} for {}", toolkit.info.name)))?
                .path,
        )?;
        let targets = std::fs::read_dir(prefix.join("targets"))
            .into_iter()
            .flatten()
            .flatten()
            .map(|it| it.path());
        let roots: Vec<_> =
            targets.chain([pypi::root(&prefix, release.nvcc), prefix.clone()]).collect();
        let existing = |names: &[&str]| {
            roots
                .iter()
                .flat_map(|root| names.iter().map(|it| root.join(it)))
                .filter(|it| it.is_dir())
                .collect()
        };
        Ok(Addon {
            includes: existing(&["include"]),
            libraries: existing(&["lib", "lib/stubs"]),
            programs: existing(&["bin"]),
        })
    }

    async fn write_driver_stub(&self, toolkit: &Toolkit, prefix: &Path) -> Result<(), InfraError> {
        let mut files = walkdir::WalkDir::new(&toolkit.root).max_depth(4).into_iter().flatten();
        let header = files
            .find(|it| it.path().ends_with("include/cuda.h"))
            .ok_or_else(|| InfraError::new("the toolkit has no cuda.h"))?;
        let mut names = BTreeSet::new();
        for name in ["cuda.h", "cudaGL.h", "cudaEGL.h", "cudaVDPAU.h"] {
            let text = std::fs::read(header.path().with_file_name(name)).unwrap_or_default();
            names.extend(
                DRIVER_CALL
                    .find_iter(&String::from_utf8_lossy(&text))
                    .map(|it| it.as_str().to_owned()),
            );
        }
        names.extend(["cuProfilerStart".into(), "cuProfilerStop".into()]);
        let all: BTreeSet<_> = names
            .iter()
            .flat_map(|name| ["", "_ptds", "_ptsz"].map(|it| format!("{name}{it}")))
            .collect();
        let scratch = self.workspace.scratch()?;
        scratch.write(
            "stub.s",
            all.iter()
                .map(|name| format!(".globl {name}\n.type {name}, %function\n{name}: ret\n"))
                .collect::<String>(),
        )?;
        let host = toolkit.host_compiler.to_string_lossy();
        let mut job = Job::new(
            [
                &*host,
                "-shared",
                "-nostdlib",
                "-Wa,--noexecstack",
                "-Wl,-soname,libcuda.so.1",
                "stub.s",
                "-o",
                "libcuda.so",
            ],
            &scratch,
        );
        job.env = toolkit.environment(&scratch, &[]);
        let finished = Site::Host.run(&job).await?;
        if !finished.succeeded() {
            return Err(InfraError::new(finished.stderr_text().trim()));
        }
        let stub =
            std::fs::read(scratch.path().join("libcuda.so")).context("cannot read the stub")?;
        crate::process::files::write(&prefix.join("lib/stubs/libcuda.so"), stub)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_toolkits_own_files_name_a_component() {
        let header = |name| Component::with_header(name).map(Component::name);
        let library = |name| Component::with_library(name).map(Component::name);
        assert_eq!(
            [header("cublas_v2.h"), header("nvtx3/nvToolsExt.h")],
            [Some("cublas"), Some("nvtx")]
        );
        assert_eq!(header("curand_discrete.h"), Some("curand"));
        assert!(is_toolkit_header("cuda_runtime.h") && header("cuda_runtime.h").is_none());
        assert_eq!([header("cublas_utils.h"), header("cudnn.h"), header("")], [None; 3]);
        assert_eq!(
            [library("cuda"), library("curand_static"), library("cudart")],
            [Some("driver"), Some("curand"), None]
        );
    }
}
