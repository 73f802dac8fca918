//! Images and engines for the tests that need Docker.

use std::{
    fs,
    path::Path,
    process::{Child, Stdio},
    sync::{Mutex, MutexGuard, PoisonError},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::{OLD, Project, repository, wait_for};

/// A program that passes if its GPU is chosen by UUID, and its image's own driver is gone.
pub const ON_A_GPU_IN_A_CONTAINER: &str = r#"#include <cstdlib>
    #include <cstring>
    #include <unistd.h>
    int main() {
        const char *gpu = getenv("CUDA_VISIBLE_DEVICES");
        return !gpu || strncmp(gpu, "GPU-", 4) || !access("/usr/local/cuda/compat/libcuda.so.9.9", F_OK);
    }"#;

/// Tests that use the machine's engine take turns, so that each knows the containers for its own.
pub fn engine_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Project {
    /// With the machine's Docker Engine.
    pub fn with_engine(self) -> Self {
        self.env("DOCKER_HOST", std::env::var_os("DOCKER_HOST").unwrap_or_default())
    }

    /// What the `docker` command printed, if it succeeded.
    pub fn try_docker(&self, line: &str) -> Option<String> {
        let output = self
            .program("docker")
            .args(shlex::split(line).unwrap())
            .env("DOCKER_BUILDKIT", "0")
            .output()
            .expect("this test needs Docker");
        eprint!("{}", String::from_utf8_lossy(&output.stderr));
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
    }

    #[track_caller]
    pub fn docker(&self, line: &str) -> String {
        self.try_docker(line).unwrap_or_else(|| panic!("docker {line} failed"))
    }

    /// The name of an image of this toolkit, which is made if the engine lacks it.
    pub fn image(&self, version: &str) -> String {
        let tag = format!("curegress-test/cuda:{version}");
        if self.docker(&format!("images -q {tag}")).is_empty() {
            let mut make = self.program(repository().join("containers/make-image"));
            let made = make
                .args([version, &tag])
                .env("CUREGRESS", env!("CARGO_BIN_EXE_curegress"))
                .output()
                .unwrap();
            assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        }
        tag
    }

    /// An image with the fake runtime in place of the real one, an nvidia-smi that lists one GPU,
    /// and a file where NVIDIA's images have a driver of their own.
    pub fn image_with_fake_gpu(&self) -> &'static str {
        let runtime = Path::new(&Self::fake_runtime()).with_file_name("libcudart_static.a");
        self.write("image/libcudart_static.a", fs::read(runtime).unwrap());
        self.write_script("image/c++", "exec g++ -L/fake \"$@\"");
        self.write_script("image/nvidia-smi", "if [ \"$1\" = -q ]; then echo 'CUDA Version   : 13.0'; else echo 'GPU-far, 8.0, Far GPU'; fi");
        let lines = [
            &format!("FROM {}", self.image(OLD)),
            "COPY libcudart_static.a /fake/",
            "COPY c++ nvidia-smi /usr/local/bin/",
            "COPY c++ /usr/local/cuda/compat/libcuda.so.9.9",
        ];
        self.write("image/Dockerfile", lines.join("\n")).docker("build -q -t with-gpu image");
        "with-gpu"
    }

    /// The ids of curegress's containers of this image, stopped ones included.
    pub fn containers(&self, image: &str) -> Vec<String> {
        self.docker(&format!("ps -aq --filter label=curegress --filter ancestor={image}"))
            .lines()
            .map(String::from)
            .collect()
    }
}

/// An engine that a test may kill. It listens on the project's socket, and on a TCP port.
pub struct OwnEngine {
    daemon: Child,
    pub socket: String,
    pub tcp: String,
}

impl OwnEngine {
    /// A stub of NVIDIA's hook lets requests for a GPU succeed.
    pub fn start(project: &Project) -> Self {
        let hook = project.write_script("hooks/nvidia-container-runtime-hook", "exit 0");
        let (home, port) = (
            project.outside("engine"),
            std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap(),
        );
        fs::create_dir_all(&home).unwrap();
        fs::write(home.join("daemon.json"), "{}").unwrap();
        // Until it is reaped, the containerd of an engine that was killed would count as alive.
        let _ = fs::remove_file(home.join("exec-root/containerd/containerd.pid"));
        let (socket, tcp) =
            (format!("unix://{}", home.join("sock").display()), format!("tcp://{port}"));
        let namespace = home.parent().unwrap().file_name().unwrap().display().to_string();
        let daemon = std::process::Command::new("dockerd")
            .args([
                "--bridge=none",
                "--iptables=false",
                "--tls=false",
                "-H",
                &socket,
                "-H",
                &tcp,
                "--containerd-namespace",
                &namespace,
            ])
            .args(
                ["data-root", "exec-root", "pidfile"]
                    .map(|name| format!("--{name}={}", home.join(name).display())),
            )
            .arg(format!("--config-file={}", home.join("daemon.json").display()))
            .env(
                "PATH",
                format!("{}:{}", hook.parent().unwrap().display(), std::env::var("PATH").unwrap()),
            )
            .stdout(Stdio::null())
            .stderr(fs::File::create(home.join("log")).unwrap())
            .spawn();
        let mut engine =
            Self { daemon: daemon.expect("this test needs dockerd, and root"), socket, tcp };
        wait_for("the engine", || {
            assert!(
                engine.daemon.try_wait().unwrap().is_none(),
                "{}",
                fs::read_to_string(home.join("log")).unwrap()
            );
            home.join("sock")
                .exists()
                .then(|| project.try_docker(&format!("-H {} version", engine.socket)))?
        });
        engine
    }

    pub fn kill(mut self) {
        self.daemon.kill().and_then(|()| self.daemon.wait()).unwrap();
    }
}

impl Drop for OwnEngine {
    fn drop(&mut self) {
        if self.daemon.try_wait().is_ok_and(|ended| ended.is_none()) {
            let _ = kill(Pid::from_raw(self.daemon.id() as i32), Signal::SIGTERM);
            let _ = self.daemon.wait();
        }
    }
}
