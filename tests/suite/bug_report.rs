//! `bug-report`: each script is run alone in an empty folder, with bare nvcc.

use std::fs;

use crate::common::{NEW, NEWEST, OLD, Outcome, PLAIN, Project, fake_kernel, with_toolkits};

const USER: &str = "jdoe";

/// Its home folder is the project's.
fn project(toolkits: &[&str]) -> Project {
    let project = with_toolkits(toolkits);
    let home = project.path("");
    project.env("USER", USER).env("HOME", home)
}

fn repro(project: &Project, toolkit: &str, flags: &str) -> Outcome {
    let line =
        format!("cd \"$(mktemp -d -p ..)\" && cp ../project/out/repro.sh . && ./repro.sh {flags}");
    project.with_nvcc(toolkit, &line)
}

#[track_caller]
fn assert_private(project: &Project) {
    let host = nix::unistd::gethostname().unwrap().into_string().unwrap();
    for entry in fs::read_dir(project.path("out")).unwrap().flatten() {
        let text = project.read(entry.path());
        for word in [USER, &host, "curegress-test-", "curegress-run-", "toolkits/v1"] {
            assert!(!text.contains(word), "`{word}` in {text}");
        }
    }
}

#[test]
fn the_report_of_a_crash_has_all_that_is_asked_for_and_nothing_of_the_user() {
    let project = project(&[OLD, NEW]);
    let header =
        "// By jdoe.\nstruct Empty {};\nstruct jdoe_policy { [[no_unique_address]] Empty e; };\n";
    project
        .write("inc/policy.h", header)
        .write(
            "bug/case.cu",
            "#include <policy.h>\n__global__ void k() { auto p = jdoe_policy{{}}; }\n",
        )
        .write(
            "bug/case.yaml",
            format!("flags: [-std=c++20, -cubin, '-I{}']\n", project.path("inc").display()),
        );
    let line = format!("bug-report bug --toolkit {NEW} -o out --time-limit 0s");
    project.run(&line).exits(0).says("Nothing was sent");
    assert_private(&project);
    let page = project.read("out/report.md");
    for text in [
        "# nvcc 12.9.",
        "- Host compiler: g++",
        "nvcc -std=c++20 -cubin -arch=sm_90 case.cu",
        "Segmentation fault",
        "| builds |",
        "Stage at fault: cicc",
        "## Workarounds",
        &project.read("out/case.cu"),
    ] {
        assert!(page.contains(text), "no `{text}` in {page}");
    }
    repro(&project, NEW, "").exits(139).says("Segmentation fault");
    repro(&project, OLD, "").exits(0);
    project.with_nvcc(NEW, "NVCC=none out/repro.sh").exits(77);

    project.run(&line).exits(2).says("not empty");
    project.write("plain.cu", PLAIN);
    project
        .run(&format!("bug-report plain.cu --toolkit {NEW} -o new"))
        .exits(1)
        .says("does not fail");
    assert!(!project.path("new").exists());
}

#[test]
fn a_kernel_gets_a_host_program_that_shows_the_wrong_values() {
    let project = project(&[NEW, NEWEST]).fake_gpu();
    fake_kernel(&project, "k", "ptxas-13", "!defined(__CUDACC_DEBUG__)");
    let source = project.read("k/case.cu").replace("__global__", "namespace { __global__");
    project.write(
        "k/case.cu",
        source.replace("twice", "jdoe_twice") + "}\nvoid* use = (void*)jdoe_twice;\n",
    );
    project.write("k/case.yaml", project.read("k/case.yaml").replace("twice", "jdoe_twice"));
    let line = format!("bug-report k --toolkit {NEWEST} -o out");
    project.run(&line).exits(0);
    assert_private(&project);
    let page = project.read("out/report.md");
    for text in
        ["| 3 | `6` | `4194310` |", "Stage at fault: ptxas", "| `-Xptxas -O0` |", "Fake GPU"]
    {
        assert!(page.contains(text), "no `{text}` in {page}");
    }
    repro(&project, NEWEST, "").exits(1).says("out[3]: got 4194310, expected 6");
    repro(&project, NEWEST, "-Xptxas -O0").exits(0).says("0 of the 64 values");
    project.run(&format!("{line}2 --anonymize")).exits(2).says("only a failure of the build");
}

#[test]
fn a_program_that_ignores_its_fault_is_made_to_show_it() {
    let project = project(&[OLD]).fake_gpu();
    let source = "#include <stdio.h>\n__global__ void fault_700() {}\n\
        int main(int, char** argv) { if (fopen(argv[1], \"r\")) fault_700<<<1, 1>>>(); }\n";
    project
        .write(
            "p/case.cu",
            format!("#if __cplusplus != 201703L || __CUDACC_DEBUG__\n#error no\n#endif\n{source}"),
        )
        .write("p/it's data", [0, 1, 2])
        .write("p/diary.txt", "Dear diary")
        .write("p/case.yaml", "args: [\"it's data\"]\n");
    let host = Project::fake_runtime();
    project.run(&format!("bug-report p --toolkit {OLD} -o out --host-compiler '{host}'")).exits(0);
    assert_private(&project);
    assert!(!project.read("out/repro.sh").contains("diary"));
    repro(&project, OLD, &format!("-ccbin '{host}'")).exits(1).says("CUDA error 700");
}
