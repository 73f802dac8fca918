//! The parts of a full toolkit that the smallest install lacks. A case that needs one gets it in a
//! folder of its own, so that an install never changes once it is there.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use regex::{Regex, RegexSet};

use super::{Store, Toolkit, Toolkits, conda, pypi};
use crate::{
    model::{Context, Fault, Provider},
    process::{Job, Site},
};

/// A library or tool, by PyPI's name for its extra.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Component(usize);

/// The name, the package on conda-forge, and patterns for its headers and its libraries.
const COMPONENTS: &[[&str; 4]] = &[
    [DRIVER, "", "", "cuda"],
    ["cublas", "libcublas-dev", r"cublas(_v2|_api|Lt|Xt)?\.h|nvblas\.h", "cublas(Lt)?|nvblas"],
    [
        "curand",
        "libcurand-dev",
        r"curand(_kernel|_mtgp32\w*|_philox4x32_x|_normal|_uniform|_globals)?\.h",
        "curand",
    ],
    ["cufft", "libcufft-dev", r"cufft(Xt|w)?\.h|cudalibxt\.h", "cufftw?"],
    ["cusolver", "libcusolver-dev", r"cusolver(Dn|Sp|Rf|Mg|_common)\w*\.h", "cusolver(Mg)?"],
    ["cusparse", "libcusparse-dev", r"cusparse(_v2)?\.h", "cusparse"],
    ["cufile", "libcufile-dev", r"cufile\.h", "cufile"],
    ["npp", "libnpp-dev", r"npp([is](_\w+)?|core|defs)?\.h", "npp(c|s|i[a-z]+)"],
    ["nvjpeg", "libnvjpeg-dev", r"nvjpeg\.h", "nvjpeg"],
    ["nvjitlink", "libnvjitlink-dev", r"nvJitLink\.h", "nvJitLink"],
    ["nvfatbin", "libnvfatbin-dev", r"nvFatbin\.h", "nvfatbin"],
    ["nvrtc", "cuda-nvrtc-dev", r"nvrtc\.h", "nvrtc"],
    ["nvtx", "cuda-nvtx-dev", r"nvtx3/.*|nvToolsExt\w*\.h", "nvToolsExt|nvtx3interop"],
    ["nvml", "cuda-nvml-dev", r"nvml\.h", "nvidia-ml"],
    ["cupti", "cuda-cupti-dev", r"cupti(_\w+)?\.h|nvperf_\w+\.h", "cupti|nvperf_host"],
    ["profiler", "cuda-profiler-api", r"cuda_profiler_api\.h|cudaProfiler\.h", ""],
    ["opencl", "cuda-opencl-dev", "", "OpenCL"],
    ["nvptxcompiler", "libnvptxcompiler-dev", r"nvPTXCompiler\.h", "nvptxcompiler"],
    ["culibos", "cuda-culibos-static", "", "culibos"],
    [TILE, "cuda-tileiras", "", ""],
];

/// A stand-in for `libcuda.so` to link against. No package of the compiler has one.
const DRIVER: &str = "driver";
const TILE: &str = "tileiras";

fn patterns(column: usize, ending: &str) -> RegexSet {
    let pattern = |row: &[&str; 4]| {
        if row[column].is_empty() { "^\0".into() } else { format!("^(?:{}){ending}$", row[column]) }
    };
    RegexSet::new(COMPONENTS.iter().map(pattern)).expect("valid")
}

static HEADERS: LazyLock<RegexSet> = LazyLock::new(|| patterns(2, ""));
static LIBRARIES: LazyLock<RegexSet> = LazyLock::new(|| patterns(3, r"(_static\w*)?"));
static DRIVER_CALL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)\bcu[A-Z]\w+").expect("valid"));

impl Component {
    pub fn with_header(name: &str) -> Option<Self> {
        HEADERS.matches(name).iter().next().map(Self)
    }

    /// By the name that follows `-l`.
    pub fn with_library(name: &str) -> Option<Self> {
        LIBRARIES.matches(name).iter().next().map(Self)
    }

    pub fn with_flag(flag: &str) -> Option<Self> {
        let is_tile =
            ["-enable-tile", "-tilecubin", "-tilefatbin"].iter().any(|it| flag.ends_with(it));
        COMPONENTS.iter().position(|row| is_tile && row[0] == TILE).map(Self)
    }

    pub fn name(self) -> &'static str {
        COMPONENTS[self.0][0]
    }
}

/// The folders that a component adds to a build.
#[derive(Debug, Clone, Default)]
pub struct Addon {
    pub includes: Vec<PathBuf>,
    pub libraries: Vec<PathBuf>,
    pub programs: Vec<PathBuf>,
}

impl Toolkits {
    /// Installs `component` beside a toolkit from packages. Any other toolkit is taken as it is.
    pub async fn addon(&self, toolkit: &Toolkit, component: Component) -> Result<Addon, Fault> {
        let Some(release) = &toolkit.release else { return Ok(Addon::default()) };
        let ([name, package, ..], beside) = (COMPONENTS[component.0], &toolkit.info.packages);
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

    async fn write_driver_stub(&self, toolkit: &Toolkit, prefix: &Path) -> Result<(), Fault> {
        let mut files = walkdir::WalkDir::new(&toolkit.root).max_depth(4).into_iter().flatten();
        let header = files
            .find(|it| it.path().ends_with("include/cuda.h"))
            .ok_or_else(|| Fault::new("the toolkit has no cuda.h"))?;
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
            return Err(Fault::new(finished.stderr_text().trim()));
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
        assert_eq!([header("cublas_utils.h"), header("cudnn.h"), header("")], [None; 3]);
        assert_eq!(
            [library("cuda"), library("curand_static"), library("cudart")],
            [Some("driver"), Some("curand"), None]
        );
    }
}
