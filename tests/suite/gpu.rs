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
