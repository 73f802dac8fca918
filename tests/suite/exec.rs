//! `exec` and `env`, with real build tools.

use crate::common::{NEW, NEWEST, OLD, Outcome, Project};

/// It prints the releases of nvcc, of the runtime's headers and of the runtime that it is linked to.
fn write_sources(project: &Project) {
    let kernel = "#include <cub/version.cuh>\n__global__ void k() {}\n\
                  int compiler() { return __CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10; }\n";
    let main = "#include <cstdio>\n#include <cuda_runtime.h>\nint compiler();\n\
                int main() { printf(\"built by %d for %d\\n\", compiler(), CUDART_VERSION); }\n";
    project.write("kernel.cu", kernel).write("main.cpp", main);
}

fn built_by(toolkit: &str) -> String {
    let number = toolkit.replace('.', "0") + "0";
    format!("built by {number} for {number}")
}

#[test]
fn a_build_by_hand_finds_one_whole_toolkit() {
    let project = Project::new();
    write_sources(&project);
    let script = "nvcc -c kernel.cu && test -f $CUDA_HOME/include/curand.h && test -x $TRITON_PTXAS_PATH &&
        g++ main.cpp kernel.o -I$CUDA_HOME/include -L$CUDA_HOME/lib64 -L$CUDA_HOME/lib64/stubs \\
            -Wl,--as-needed -lcudart -lcurand -lcuda && ./a.out && ! ls $CUDA_HOME/lib64/libstdc++*";
    project.write("build.sh", script);
    for toolkit in [OLD, NEWEST] {
        let line = format!("exec --toolkit {toolkit} --with curand -- sh build.sh");
        project.run(&line).exits(0).says(&built_by(toolkit));
    }
}

#[test]
fn exec_exits_as_its_command_does_and_refuses_what_it_cannot_do() {
    let project = Project::new();
    let exec = |rest: &str| project.run(&format!("exec --toolkit {OLD} {rest}"));
    assert_eq!(exec("-- sh -c 'printf %s \"$1\"; exit 42' sh '--a $b'").exits(42).stdout, "--a $b");
    assert_eq!(exec("-- sh -c 'kill -TERM $$'").code, None);
    exec("-- no-such-tool").exits(2).says("cannot run `no-such-tool`");
    exec("--with cublass -- true").exits(2).says("is not one of cublas");
    project.write("matrix.yaml", "toolkits: {name: boxed, image: example}");
    project.run("env --toolkit boxed").exits(2).says("is a Docker image");
}

#[test]
fn env_replaces_another_toolkit_and_keeps_the_users_lists_as_text() {
    let odd = "/it's $(odd)";
    let project = Project::new().env("CUDA_HOME", "/elsewhere").env("LD_LIBRARY_PATH", odd);
    project.write("lines", project.run(&format!("env --toolkit {NEW}")).exits(0).stdout);
    let line = ". ./lines && $CUDA_HOME/bin/nvcc --version && echo \"$LD_LIBRARY_PATH\"";
    let shown = Outcome::new(line, project.program("sh").args(["-c", line]).output().unwrap());
    shown.exits(0).says(&format!("release {NEW}")).says(&format!("/lib64:{odd}"));
}

#[test]
fn nvcc_calls_the_chosen_host_compiler_and_a_local_toolkit_is_taken_as_it_is() {
    let project = Project::new();
    let compiler = project.write_script("my-c++", "exec g++ -DCHOSEN \"$@\"");
    project.write("a.cu", "#ifndef CHOSEN\n#error\n#endif\n");
    let line = format!(
        "exec --toolkit {OLD} --host-compiler {} -- timeout 60 nvcc -c a.cu",
        compiler.display()
    );
    project.run(&line).exits(0);
    project.run(&format!("{line} -ccbin {}", compiler.display())).exits(0);
    project.run(&format!("exec --toolkit {OLD} -- nvcc -c a.cu")).exits(1);

    let root = project.run(&format!("toolkits --install {NEW}")).exits(0).stdout;
    project.write("matrix.yaml", format!("toolkits: {{name: own, path: '{}'}}", root.trim()));
    let home = project.run("exec --toolkit own -- printenv CUDA_HOME").exits(0).stdout;
    assert_eq!(std::path::Path::new(home.trim()), std::fs::canonicalize(root.trim()).unwrap());
}

#[test]
#[ignore = "needs CMake"]
fn cmake_finds_the_toolkit_and_its_libraries() {
    for (toolkit, generator) in [(OLD, "Unix Makefiles"), (NEWEST, "Ninja")] {
        let project = Project::new();
        write_sources(&project);
        let lists = "cmake_minimum_required(VERSION 3.18)\nset(CMAKE_CUDA_ARCHITECTURES 90)\n\
                     project(app CXX CUDA)\nfind_package(CUDAToolkit REQUIRED)\n\
                     add_executable(app main.cpp kernel.cu)\ntarget_link_options(app PRIVATE -Wl,--as-needed)\n\
                     target_link_libraries(app CUDA::cudart CUDA::curand CUDA::cuda_driver)\n";
        let script = format!("cmake -B build -G '{generator}' && cmake --build build && build/app");
        project.write("CMakeLists.txt", lists).write("build.sh", script);
        let line = format!("exec --toolkit {toolkit} --with curand -- sh build.sh");
        project.run(&line).exits(0).says(&built_by(toolkit));
    }
}
