//! Program cases: the real probe, linked by real nvcc against the fake runtime.

use crate::common::{NEWEST, OLD, Project};

/// It acts on its first argument, and checks no errors unless that says so.
const PROGRAM: &str = r#"
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <unistd.h>
__global__ void fine() {}
__global__ void fault_700() {}
__global__ void fault_710() {}
__global__ void fault_716() {}
__global__ void fault_719() {}
__global__ void fault_209() {}
__global__ void fault_35() {}
int main(int, char** arguments) {
#define ON(name) if (!strcmp(arguments[1], name))
  ON("fine") fine<<<1, 1>>>();
  ON("700") fault_700<<<1, 1>>>();
  ON("710") fault_710<<<1, 1>>>();
  ON("716") fault_716<<<1, 1>>>();
  ON("719") fault_719<<<1, 1>>>();
  ON("209") fault_209<<<1, 1>>>();
  ON("35") fault_35<<<1, 1>>>();
  ON("launch") fine<<<1, 4096>>>();
  ON("exit") { fault_700<<<1, 1>>>(); exit(0); }
  ON("_exit") { fault_700<<<1, 1>>>(); _exit(0); }
  ON("reset") { fault_700<<<1, 1>>>(); cudaDeviceReset(); }
  ON("dropped") { fine<<<1, 4096>>>(); cudaGetLastError(); }
  ON("recovered") { fine<<<1, 4096>>>(); if (cudaGetLastError()) fine<<<1, 1>>>(); }
  ON("refused") { void* p; if (cudaMalloc(&p, 1ul << 50)) cudaGetLastError(); }
  ON("fails") return 1;
  ON("segv") *(volatile int*)0 = 1;
  ON("loops") for (;;) sleep(1);
  ON("babbles") for (;;) puts("on and on and on and on and on and on and on");
  ON("forks") if (!fork()) { setsid(); fork(); sleep(600); }
  ON("prints") printf("x = %.7f\n", 1.0000001);
  ON("reads") return !fopen("data/in.txt", "r") || !getenv("WANTED") || getenv("CUDA_FORCE_PTX_JIT");
}
"#;

fn project(cases: &[(&str, &str)]) -> Project {
    let project = Project::new().fake_gpu();
    project.write(
        "matrix.yaml",
        format!("toolkits: {OLD}\ncases: .\nhost_compiler: {}\n", Project::fake_runtime()),
    );
    for (name, more) in cases {
        let mode = name.split('.').next().unwrap();
        project
            .write(&format!("{name}/case.cu"), PROGRAM)
            .write(&format!("{name}/case.yaml"), format!("args: ['{mode}']\n{more}\n"));
    }
    project
}

/// Has the one source built, so that its many copies find it cached.
fn warm(project: &Project, case: &str, flags: &str) {
    project.run(&format!("run {case} --compile-only {flags}")).exits(0);
}

#[test]
fn a_program_that_ignores_its_errors_does_not_pass() {
    let verdicts = [
        ("fine", "pass"),
        ("700", "crash"),
        ("710", "wrong"),
        ("716", "crash"),
        ("719", "crash"),
        ("209", "unknown"),
        ("35", "unknown"),
        ("launch", "crash"),
        ("exit", "crash"),
        ("_exit", "crash"),
        ("reset", "crash"),
        ("dropped", "crash"),
        ("recovered", "pass"),
        ("refused", "pass"),
        ("fails", "wrong"),
        ("segv", "crash"),
    ];
    let project = project(&verdicts.map(|(name, _)| (name, "")));
    for toolkit in [OLD, NEWEST] {
        warm(&project, "fine", &format!("--toolkits {toolkit}"));
        let run = project.json(&format!("run --toolkits {toolkit}")).exits(1);
        for (name, verdict) in verdicts {
            assert_eq!(run.cell(name)["verdict"], verdict, "{}", run.cell(name));
        }
        assert_eq!(run.cell("fine")["checked"], "exit");
    }
}

#[test]
fn a_program_that_runs_wild_leaves_nothing_behind() {
    let limit = "limits: {run_time: 1s}";
    let project = project(&[("babbles", limit), ("forks", ""), ("loops", limit)]);
    warm(&project, "forks", "");
    project.json("run --out out").exits(1).gives("timeout pass timeout");
    assert!(project.read(format!("out/logs/babbles/{OLD}_default_sm_90.log")).len() < 1 << 20);
    project.assert_nothing_is_left();
}

#[test]
fn output_is_held_against_a_file_or_a_reference() {
    let project = project(&[
        ("prints.1", "expected: want.txt"),
        ("prints.2", "expected: want.txt"),
        ("prints.3", "reference: {source: plain.cu}"),
    ]);
    project
        .write("prints.1/want.txt", "\u{feff}x = 1.0000002\r\n")
        .write("prints.2/want.txt", "x = 1.1\n");
    project.write("prints.3/plain.cu", "#include <cstdio>\nint main() { puts(\"x = 2\"); }\n");
    warm(&project, "prints.1", "");
    let run = project.json("run").exits(1).gives("pass wrong wrong");
    assert_eq!(run.cell("prints.3")["differences"][0]["first"][0]["want"], "2");
    assert_eq!(run.cell("prints.1")["checked"], "output");
}

#[test]
fn a_program_gets_its_files_and_its_own_environment() {
    let project = project(&[("reads", "env: {WANTED: 1}")]).env("CUDA_FORCE_PTX_JIT", "1");
    project.write("reads/data/in.txt", "");
    project.json("run").exits(0).gives("pass");
    project.write("up.txt", "").write("reads/case.yaml", "args: reads ../up.txt");
    project.json("run").exits(3).gives("unknown").says("link that file into");
}

#[test]
fn the_real_runtime_on_no_real_driver_is_no_verdict() {
    let project = Project::new().fake_gpu();
    project.write("a.cu", PROGRAM);
    project
        .json(&format!("run a.cu --toolkits {OLD}"))
        .exits(3)
        .gives("unknown")
        .says("canary does not run");
}

#[test]
fn a_shared_library_of_the_case_is_found_at_its_run_and_from_a_bundle() {
    let project = project(&[]);
    project
        .write("lib/one.cpp", "int one() { return 1; }")
        .write("a/case.cu", "int one();\nint main() { return one() - 1; }\n");
    project.write("a/case.yaml", "flags: -L../lib -lone\n");
    assert!(
        project
            .program("g++")
            .args(["-shared", "-fPIC", "lib/one.cpp", "-o", "lib/libone.so"])
            .status()
            .unwrap()
            .success()
    );
    project.json("run a").exits(0).gives("pass");
    project.run("pack a -o a.bundle").exits(0);
    std::fs::remove_dir_all(project.path("lib")).unwrap();
    project.json("run --bundle a.bundle").exits(0).gives("pass");
}
