//! The shipped cases on a real GPU.

use crate::common::{Project, repository};

#[test]
#[ignore = "needs a GPU"]
fn the_shipped_matrix_is_as_expected_from_a_bundle() {
    let project = Project::new().real_gpu();
    project
        .run(&format!(
            "pack --matrix '{}' -o all.bundle",
            repository().join("matrix.yaml").display()
        ))
        .exits(0);
    let run = project.json("run --bundle all.bundle").exits(0);
    assert_eq!(run.cell("fma-polynomial")["verdict"], "pass");
    assert_eq!(run.cell("unset-float4-by-reference")["verdict"], "pass");
}

#[test]
#[ignore = "needs a GPU"]
fn real_faults_are_seen_in_programs_that_check_nothing() {
    let project = Project::new().real_gpu();
    for (name, kernel, threads) in [
        ("a-wild", "*(volatile int*)8 = 1;", 1),
        ("b-trap", "__trap();", 1),
        ("c-assert", "assert(threadIdx.x == 1);", 1),
        ("d-launch", "", 4096),
        ("e-fine", "", 1),
    ] {
        project.write(&format!("{name}.cu"), format!("#include <cassert>\n__global__ void k() {{ {kernel} }}\nint main() {{ k<<<1, {threads}>>>(); }}\n"));
    }
    project
        .json("run . --toolkits 12.9 --require-gpu")
        .exits(1)
        .gives("crash crash wrong crash pass");
}

#[test]
#[ignore = "needs a GPU"]
fn real_wrong_code_is_blamed_on_ptxas_and_its_report_shows_it() {
    let project = Project::new().real_gpu();
    project.copy_case("max3-negated").write("matrix.yaml", "toolkits: [12.4, 12.9]\n");
    let found = project.json("workaround max3-negated --toolkit 12.9").exits(0).value();
    assert_eq!(found["stage"], "ptxas", "{found}");
    let flags: Vec<_> =
        found["workarounds"].as_array().unwrap().iter().map(|it| &it["flags"]).collect();
    assert!(flags.contains(&&serde_json::json!(["-Xptxas", "-O0"])), "{found}");

    project.run("bug-report max3-negated --toolkit 12.9 -o report").exits(0);
    project.with_nvcc("12.9", "report/repro.sh").exits(1).says("values of out are wrong");
    project.with_nvcc("12.4", "report/repro.sh").exits(0);
}
