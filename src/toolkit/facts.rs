//! What a compiler says of itself. The answers are kept under the identity of its files, so a run
//! with nothing to build asks nothing.

use std::{
    fs::File,
    io::Read,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use super::{Store, instance::environment};
use crate::{
    model::{Arch, CompilerFamily, Context, HostCompiler, InfraError, Version},
    nvcc::arguments,
    process::{Job, Site, Workspace, blocking, files},
};

/// A program of this machine or of an image.
pub(super) struct Tool<'a> {
    pub(super) site: &'a Site,
    pub(super) program: &'a Path,
    /// Changes whenever the program does.
    pub(super) identity: &'a str,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct NvccFacts {
    pub(super) version: Version,
    pub(super) archs: Vec<Arch>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct HostFacts {
    pub(super) compiler: HostCompiler,
    pub(super) has_static_libstdcxx: bool,
    /// The programs that it calls.
    pub(super) parts: Vec<PathBuf>,
}

/// Changes with any write to these files, one that keeps the size and the modification time too.
pub(super) fn stamp(paths: &[PathBuf]) -> String {
    let stamp = |path: &PathBuf| {
        path.metadata().ok().map(|it| (it.ino(), it.len(), it.mtime(), it.ctime(), it.ctime_nsec()))
    };
    files::key(&paths.iter().map(|path| (path, stamp(path))).collect::<Vec<_>>())
}

/// The programs and libraries of the toolkit at `root` that go into a build. Headers are
/// followed one by one, by the build cache.
fn toolkit_parts(root: &Path, nvcc: &Path) -> Vec<PathBuf> {
    let programs = ["nvcc.profile", "cudafe++", "ptxas", "nvlink", "fatbinary", "tileiras"]
        .map(|it| nvcc.with_file_name(it));
    let others = ["nvvm/bin/cicc", "nvvm/libdevice/libdevice.10.bc", "nvvm/lib64/libnvvm.so"]
        .map(|it| root.join(it));
    let libraries = ["lib64", "lib"]
        .into_iter()
        .flat_map(|dir| ["libcudart_static.a", "libcudadevrt.a"].map(|it| root.join(dir).join(it)));
    [nvcc.to_owned()]
        .into_iter()
        .chain(programs)
        .chain(others)
        .chain(libraries)
        .filter(|it| it.is_file())
        .collect()
}

/// Asks compilers about themselves.
pub(super) struct Inspector {
    pub store: Store,
    pub workspace: Arc<Workspace>,
}

impl Inspector {
    /// What `program` prints with the `arguments` of a dry run, if it is a script. A script can come
    /// to call another compiler, or to add a flag, with no change to its text, so every run asks it.
    pub(super) async fn dry_run(
        &self,
        program: &Path,
        arguments: &str,
    ) -> Result<Option<String>, InfraError> {
        let mut start = [0; 2];
        let _ = File::open(program).and_then(|mut file| file.read_exact(&mut start));
        if start != *b"#!" {
            return Ok(None);
        }
        let shell = Tool { site: &Site::Host, program: Path::new("sh"), identity: "" };
        let line = format!(r#""$0" {arguments} 2>&1 || true"#);
        self.ask(&shell, &["-c", &line, &program.to_string_lossy()]).await.map(Some)
    }

    /// Changes with the toolkit whose nvcc this is, or for whose nvcc this stands.
    pub(super) async fn identity(&self, root: &Path, nvcc: &Path) -> Result<String, InfraError> {
        let mut parts = toolkit_parts(root, nvcc);
        let plan = self.dry_run(nvcc, arguments::DRY_RUN).await?;
        let mut lines = plan.iter().flat_map(|it| it.lines());
        if let Some(bin) = lines.find_map(|it| it.strip_prefix("#$ _HERE_=")).map(Path::new) {
            parts.extend(toolkit_parts(&bin.join(".."), &bin.join("nvcc")));
        }
        Ok(files::key(&(self.contents(parts).await?, plan)))
    }

    /// A hash of these files' contents, so that a copied or restored cache still serves.
    pub(super) async fn contents(&self, paths: Vec<PathBuf>) -> Result<String, InfraError> {
        let key = ("contents", stamp(&paths));
        let hash = move || {
            paths
                .iter()
                .map(|path| files::hash(path).context(format!("cannot read {}", path.display())))
                .collect::<Result<Vec<_>, _>>()
        };
        self.store.remember(&key, async || Ok(files::key(&blocking(hash).await?))).await
    }

    pub(super) async fn nvcc_facts(&self, nvcc: &Tool<'_>) -> Result<NvccFacts, InfraError> {
        let ask = async || {
            let said = self.ask(nvcc, &[arguments::VERSION]).await?;
            let version =
                said.split_whitespace().find_map(|word| word.strip_prefix('V')?.parse().ok());
            let version = version.ok_or_else(|| {
                InfraError::new(format!(
                    "{} is not nvcc: it said {:?}",
                    nvcc.program.display(),
                    said.trim()
                ))
            })?;
            // The option came with 11.1. Without a list, nvcc itself refuses what it cannot target.
            let listed = if version < Version::new(11, 1) {
                String::new()
            } else {
                self.ask(nvcc, &[arguments::LIST_TARGETS]).await?
            };
            let mut archs: Vec<Arch> =
                listed.split_whitespace().filter_map(|it| it.parse().ok()).collect();
            archs.sort();
            Ok(NvccFacts { version, archs })
        };
        self.store.remember(&("nvcc", nvcc.identity), ask).await
    }

    pub(super) async fn host_facts(&self, host: &Tool<'_>) -> Result<HostFacts, InfraError> {
        let ask = async || {
            let macros = self.ask(host, &["-x", "c++", "-dM", "-E", "/dev/null"]).await?;
            let number = |name: &str| {
                let start = format!("#define {name} ");
                macros.lines().find_map(|line| line.strip_prefix(&start)?.trim().parse().ok())
            };
            let version = |[major, minor, patch]: [&str; 3]| {
                Some(Version::new(number(major)?, number(minor)?).with_patch(number(patch)?))
            };
            let clang = version(["__clang_major__", "__clang_minor__", "__clang_patchlevel__"])
                .map(|it| (CompilerFamily::Clang, it));
            let gcc = version(["__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__"])
                .map(|it| (CompilerFamily::Gcc, it));
            let (name, version) = clang.or(gcc).ok_or_else(|| {
                InfraError::new(format!("{} is neither g++ nor clang++", host.program.display()))
            })?;
            let library = self.ask(host, &["-print-file-name=libstdc++.a"]).await?;
            let mut parts = Vec::new();
            for part in ["cc1plus", "as", "ld"].into_iter().filter(|_| host.site.is_host()) {
                parts.extend(which::which(
                    self.ask(host, &[&format!("-print-prog-name={part}")]).await?.trim(),
                ));
            }
            Ok(HostFacts {
                compiler: HostCompiler { name, version },
                has_static_libstdcxx: library.starts_with('/'),
                parts,
            })
        };
        self.store
            .remember(&("host compiler", host.identity, host.program.to_string_lossy()), ask)
            .await
    }

    /// The standard output of a call that must succeed.
    pub(super) async fn ask(
        &self,
        tool: &Tool<'_>,
        arguments: &[&str],
    ) -> Result<String, InfraError> {
        let (scratch, program) = (self.workspace.scratch()?, tool.program.to_string_lossy());
        let mut job = Job::new([&*program].into_iter().chain(arguments.iter().copied()), &scratch);
        job.env = environment(tool.site, &scratch, &[]);
        let finished = tool.site.run(&job).await?;
        if !finished.succeeded() {
            return Err(InfraError::quoting(format!(
                "{program} does not run: {}",
                finished.stderr_text().trim()
            )));
        }
        Ok(finished.stdout_text().into_owned())
    }
}
