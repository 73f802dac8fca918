//! Package sources that fail, played by a PyPI index on this machine with one tiny toolkit.

use crate::common::{Listing, OLD, PLAIN, Project, Server, pypi_file, response};

type Spoiler = fn(usize, Vec<u8>) -> Vec<u8>;

const INSTALL: &str = "toolkits --provider pypi --install 13.9";

/// An index with these patch releases of 13.9. `spoil` gets the number of each request for the
/// compiler's wheel, and the right response.
fn index(patches: &'static [u32], spoil: Spoiler) -> Server {
    let releases: Vec<_> = patches.iter().map(|&patch| (9, patch)).collect();
    let (listing, mut downloads) = (Listing::of(&releases), 0);
    Server::start(move |path, _| {
        let whole = response(200, "", &pypi_file(&listing, path).unwrap());
        if !path.starts_with("/nvidia-cuda-nvcc/x-") {
            return whole;
        }
        downloads += 1;
        spoil(downloads, whole)
    })
}

fn served_by(project: Project, server: &Server) -> Project {
    let cache = project.outside("cache");
    project
        .env("CUREGRESS_CACHE_DIR", cache)
        .env("CUREGRESS_PYPI_INDEX", format!("http://user:secret@{}", server.address))
}

fn installed(project: &Project) -> String {
    let folder = project.run(INSTALL).exits(0).stdout;
    project.read(format!("{}/bin/nvcc", folder.trim()))
}

#[test]
fn a_download_that_fails_once_is_tried_again() {
    let spoilers: [Spoiler; 4] = [
        |count, whole| if count == 1 { whole[..whole.len() - 20].to_vec() } else { whole },
        |count, whole| if count == 1 { response(200, "", b"corrupt") } else { whole },
        |count, whole| if count == 1 { response(429, "Retry-After: 1\r\n", b"") } else { whole },
        |count, whole| if count == 1 { response(503, "", b"") } else { whole },
    ];
    for spoil in spoilers {
        let server = index(&[1], spoil);
        assert_eq!(installed(&served_by(Project::new(), &server)), "patch 1");
        assert_eq!(server.count("GET /nvidia-cuda-nvcc/x-"), 2);
    }
}

#[test]
fn a_download_that_keeps_failing_is_unknown_and_installs_nothing() {
    let spoilers: [(Spoiler, &str); 2] = [
        (|_, _| response(200, "", b"corrupt"), "SHA-256"),
        (|_, _| response(404, "", b""), "does not have it"),
    ];
    for (spoil, cause) in spoilers {
        let project = served_by(Project::new(), &index(&[1], spoil));
        project.write("a.cu", PLAIN);
        let run = project
            .json("run a.cu --provider pypi --toolkits 13.9")
            .exits(3)
            .gives("unknown")
            .says(cause);
        assert!(!run.to_string().contains("secret"), "{run}");
        assert_eq!(project.json("cache").value()["toolkits"], serde_json::json!([]));
        project.assert_nothing_is_left();
        assert_eq!(installed(&served_by(project, &index(&[1], |_, whole| whole))), "patch 1");
    }
}

#[test]
fn two_processes_install_once() {
    let server = index(&[1], |_, whole| whole);
    let project = served_by(Project::new(), &server);
    for running in [INSTALL; 3].map(|line| project.start(line)) {
        running.wait().exits(0);
    }
    assert_eq!(server.count("GET /nvidia-cuda-nvcc/x-"), 1);
}

#[test]
fn a_version_stays_on_its_patch_until_it_is_updated_or_removed() {
    let project = served_by(Project::new(), &index(&[1], |_, whole| whole));
    assert_eq!(installed(&project), "patch 1");
    let project = served_by(project, &index(&[1, 2], |_, whole| whole));
    std::fs::remove_dir_all(project.outside("cache/index")).unwrap();
    assert_eq!(installed(&project), "patch 1");
    project
        .run("toolkits --provider pypi --update")
        .exits(0)
        .says("13.9 now means 13.9.20")
        .says("13.9.10, 13.9.20  13.9.10");
    assert_eq!(installed(&project), "patch 2");
    project
        .run("cache remove 13.9")
        .exits(0)
        .says("Removed pypi-13.9.10")
        .says("Removed pypi-13.9.20");
    project.run("cache remove 13.9").exits(2);
}

#[test]
fn a_provider_that_is_down_gives_no_verdict_and_installed_toolkits_still_work() {
    let down = Server::start(|_, _| Vec::new());
    let offline = |project: Project| {
        project
            .env("CUREGRESS_CONDA_CHANNEL", format!("http://{}", down.address))
            .env("CUREGRESS_PYPI_INDEX", format!("http://{}", down.address))
    };
    let line = format!("run a.cu --toolkits {OLD}");
    let project = Project::new();
    project.write("a.cu", PLAIN).run(&format!("toolkits --install {OLD}")).exits(0);
    let project = offline(project);
    project.json(&format!("{line} --no-cache")).exits(0).gives("pass");
    project
        .json(&format!("{line} --provider docker"))
        .exits(3)
        .gives("unknown")
        .says("start the engine");
    let empty = project.outside("cache");
    project
        .env("CUREGRESS_CACHE_DIR", empty)
        .json(&format!("{line} --provider conda"))
        .exits(3)
        .gives("unknown");
}
