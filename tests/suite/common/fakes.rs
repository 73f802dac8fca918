//! Builds the stand-ins for a GPU, and cases that ask them for faults.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    sync::LazyLock,
};

use super::{Project, repository};

const BUILD: &str = r#"
g++ -O1 -shared -fPIC -o libcuda.so.1 "$1/driver.cpp" &&
g++ -O1 -c -fPIC -o runtime.o "$1/runtime.cpp" && ar rcs libcudart_static.a runtime.o &&
printf '#!/bin/sh\nexec g++ -L"%s" "$@"\n' "$2" > g++ && chmod +x g++"#;

/// It holds `libcuda.so.1`, `libcudart_static.a`, and a `g++` that prefers them.
pub(super) fn folder() -> &'static Path {
    static FOLDER: LazyLock<PathBuf> = LazyLock::new(|| {
        let (sources, parent) =
            (repository().join("tests/fakes"), Path::new(env!("CARGO_TARGET_TMPDIR")));
        let text = ["driver.cpp", "runtime.cpp"]
            .map(|name| fs::read(sources.join(name)).unwrap())
            .concat();
        let folder = parent.join(format!(
            "fakes-{}",
            &blake3::hash(&[&text, BUILD.as_bytes()].concat()).to_hex()[..12]
        ));
        if !folder.exists() {
            let building = tempfile::tempdir_in(parent).unwrap();
            let built = Command::new("sh")
                .args(["-c", BUILD, "sh"])
                .args([&sources, &folder])
                .current_dir(&building)
                .status();
            assert!(built.unwrap().success());
            // Another test process may have been quicker.
            let _ = fs::rename(&building, &folder);
        }
        folder
    });
    &FOLDER
}

/// Writes the kernel case `name`. Builds for which the preprocessor condition `when` holds have
/// `fault` on the fake GPU. References are the builds with `defined(__CUDACC_DEBUG__)`.
pub fn fake_kernel(project: &Project, name: &str, fault: &str, when: &str) {
    let source = format!(
        "#if {when}\n__device__ char fake[] = \"FAKE:{fault}\";\n#endif\n\
         __global__ void twice(const int* in, int* out, int n) {{ out[threadIdx.x] = 2 * in[threadIdx.x]; }}\n"
    );
    let case = "\
kernel:
  name: twice
  grid: 1
  block: 64
  args:
    - {name: in, in: i32, len: 64, fill: iota}
    - {name: out, out: i32, len: 64}
    - {name: n, type: i32, value: 64}
";
    project.write(&format!("{name}/case.cu"), source).write(&format!("{name}/case.yaml"), case);
}
