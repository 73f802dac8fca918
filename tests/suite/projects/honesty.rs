//! The toolkit under test must be what built the project.

use super::{KERNEL, rows, shell, tiny};
use crate::common::{NEW, OLD, Outcome, Project};

const REFUSED_BY_NEW: &str = "#if __CUDACC_VER_MINOR__ == 9\n#error too new\n#endif\n";

fn old_home(project: &Project) -> String {
    project
        .run(&format!("exec --toolkit {OLD} -- printenv CUDA_HOME"))
        .exits(0)
        .stdout
        .trim()
        .into()
}

fn on_new(project: &Project, build: &str) -> Outcome {
    project.write("app/build.sh", build);
    project.json(&format!("run --project app --build 'sh -e build.sh' --toolkits {NEW}"))
}

#[test]
fn any_part_of_another_toolkit_makes_the_cell_unknown() {
    let project = tiny("");
    let old = old_home(&project);
    project
        .write("app/old.cu", REFUSED_BY_NEW)
        .write("app/host.cpp", "#include <cuda.h>\nint main() {}\n");
    let builds = [
        (format!("nvcc -ptx k.cu\n{old}/bin/nvcc -ptx old.cu"), "bin/nvcc -ptx old.cu"),
        (format!("nvcc -ptx k.cu\nenv -i PATH=/usr/bin:/bin {old}/bin/nvcc -ptx old.cu"), "old.cu"),
        (format!("nvcc -ptx -I{old}/include k.cu"), "of another toolkit"),
        (format!("g++ -I{old}/include -c host.cpp"), "include/cuda.h"),
        (format!("g++ -I$CUDA_HOME/include host.cpp -L{old}/lib64 -lcudart"), "libcudart.so"),
        (format!("nvcc --version && {old}/bin/nvcc --version"), "nothing was compiled"),
        ("nvcc -ptx k.cu\nnvcc -ptx old.cu || true".into(), "the build went on after"),
    ];
    for (build, cause) in builds {
        on_new(&project, &build).exits(3).gives("unknown").says(cause);
    }
    on_new(&project, &format!("{old}/bin/nvcc --version\ng++ -I$CUDA_HOME/include -c host.cpp"))
        .gives("pass");
}

#[test]
fn leftovers_of_its_own_sources_are_unknown_and_prebuilt_dependencies_are_not() {
    let project = tiny("");
    project.write("app/old.cu", format!("{REFUSED_BY_NEW}int main() {{}}\n"));
    project.write("dep.cpp", "int dependency() { return 0; }\n");
    project
        .run(&format!(
            "exec --toolkit {OLD} -- sh -c 'cd app && nvcc -c old.cu && nvcc old.o -o program'"
        ))
        .exits(0);
    shell(&project, "g++ -c dep.cpp && ar rcs app/libdep.a dep.o");
    on_new(&project, "nvcc -ptx k.cu\nnvcc old.o")
        .exits(3)
        .says("did not compile old.cu, and used old.o");
    on_new(&project, "nvcc -ptx k.cu\n./program")
        .exits(3)
        .says("did not compile old.cu, and used program");
    let link = "nvcc -ptx k.cu\ng++ -shared -Wl,--whole-archive libdep.a -Wl,--no-whole-archive";
    on_new(&project, link).exits(0).gives("pass");
}

#[test]
#[ignore = "needs make and ccache"]
fn neither_an_up_to_date_binary_nor_a_full_ccache_hides_an_error() {
    let project = Project::new();
    let cache = project.outside("ccache");
    let makefile = format!(
        "unexport CCACHE_DISABLE\nexport CCACHE_DIR={}\nexport CCACHE_COMPILERCHECK=none\n\
         k.o: k.cu\n\tccache nvcc -c k.cu -o k.o\n",
        cache.display()
    );
    project.write("app/Makefile", makefile).write("app/k.cu", format!("{REFUSED_BY_NEW}{KERNEL}"));
    project.run(&format!("exec --toolkit {OLD} -- make -C app")).exits(0);
    assert!(shell(&project, &format!("find {} -name '*R'", cache.display())).contains('/'));
    let ran = project.json(&format!("run --project app --toolkits {OLD},{NEW}")).exits(1);
    assert_eq!(rows(&ran), "app pass, app error");
    ran.says("The build command of app is: make").says("too new");
}
