//! Matrices and cases for the commands that answer questions.

use super::{Outcome, Project};

/// A project whose matrix has these toolkits, and every case of its folder.
pub fn with_toolkits(toolkits: &[&str]) -> Project {
    let project = Project::new();
    project.write("matrix.yaml", format!("toolkits: [{}]\ncases: .\n", toolkits.join(", ")));
    project
}

/// A compile case that is quick to build, and fails where `when` holds.
pub fn failing(project: &Project, name: &str, when: &str, message: &str) {
    project
        .write(&format!("{name}/case.cu"), format!("#if {when}\n#error {message}\n#endif\n"))
        .write(&format!("{name}/case.yaml"), "flags: -cubin\n");
}

impl Project {
    /// A shell command, with the bare nvcc of `toolkit` first on its `PATH`.
    pub fn with_nvcc(&self, toolkit: &str, line: &str) -> Outcome {
        let root = self.run(&format!("toolkits --install {toolkit}")).exits(0).stdout;
        let path = format!("{}/bin:{}", root.trim(), std::env::var("PATH").unwrap());
        let mut shell = self.program("sh");
        Outcome::new(
            line,
            shell.args(["-c", line]).env("PATH", path).env_remove("NVCC").output().unwrap(),
        )
    }
}
