//! Pulls from Docker Hub, on an engine that is played by a server on this machine.

use serde_json::json;

use crate::common::{OLD, PLAIN, Project, Server, response};

/// What Docker 29 says of a tag that the registry lacks.
const NO_TAG: (u16, &str) = (404, r#"failed to resolve reference "docker.io/x": x: not found"#);
const NO_NETWORK: (u16, &str) = (500, "dial tcp: lookup registry-1.docker.io: no such host");

/// An engine that can give GPUs, holds no image, and fails each pull in this way.
fn project((status, message): (u16, &'static str)) -> (Project, Server) {
    let engine = Server::start(move |path, _| {
        let (status, body) = match path.split('?').next().unwrap() {
            "/version" => (200, json!({"ApiVersion": "1.52"})),
            "/info" => (200, json!({"ServerVersion": "29.0.0", "Runtimes": {"nvidia": {}}})),
            "/images/json" | "/containers/json" => (200, json!([])),
            "/images/create" => (status, json!({"message": message})),
            _ => (404, json!({"message": "no such object"})),
        };
        response(status, "Content-Type: application/json\r\n", body.to_string().as_bytes())
    });
    let project = Project::new().env("DOCKER_HOST", format!("tcp://{}", engine.address));
    project.write("a.cu", PLAIN);
    let (no_config, logins) = (project.path("none"), project.path("auth.json"));
    (project.env("DOCKER_CONFIG", no_config).env("REGISTRY_AUTH_FILE", logins), engine)
}

#[test]
fn auto_falls_back_to_packages_and_a_named_provider_or_image_does_not() {
    for (failure, code) in [(NO_NETWORK, 3), (NO_TAG, 2)] {
        let (project, _engine) = project(failure);
        let line = format!("run a.cu --toolkits {OLD}");
        let run = project.json(&line).exits(0).gives("pass").says("could not be pulled");
        assert_eq!(run.value()["toolkits"][0]["provider"], "conda");
        project.json(&format!("{line} --provider docker")).exits(code).gives("unknown");
        project.write("matrix.yaml", format!("toolkits: {{version: {OLD}, image: mine}}"));
        project.json("run a.cu").exits(code).gives("unknown");
    }
}

#[test]
fn a_release_newer_than_our_table_is_tried() {
    let (project, engine) = project(NO_TAG);
    let run = project.run("run a.cu --toolkits 19.1 --provider docker").exits(2);
    run.says("there is no image nvidia/cuda:19.1.0-devel");
    assert_eq!(engine.count("POST /images/create"), 1);
}

#[test]
fn podmans_login_for_docker_hub_is_sent_and_not_shown() {
    // The start of `{"username":"me","password":"hunter2"`, as the engine gets it.
    let sent = "eyJ1c2VybmFtZSI6Im1lIiwicGFzc3dvcmQiOiJodW50ZXIy";
    for (scope, count) in [("docker.io", 1), ("docker.io/nvidia", 1), ("docker.io/other", 0)] {
        let (project, engine) = project(NO_NETWORK);
        let logins = json!({"auths": {scope: {"auth": "bWU6aHVudGVyMg=="}}});
        project.write("auth.json", logins.to_string());
        let run = project.json(&format!("run a.cu --toolkits {OLD} --provider docker")).exits(3);
        assert_eq!(engine.count(sent), count, "{scope}");
        assert!(!run.to_string().contains("hunter2") && !run.to_string().contains("bWU6"), "{run}");
    }
}

#[test]
fn a_login_in_docker_host_is_not_shown() {
    let project = Project::new().env("DOCKER_HOST", "tpc://me:hunter2@127.0.0.1");
    let listed = project.run("toolkits --provider docker").exits(3).says("tpc://127.0.0.1");
    assert!(!listed.to_string().contains("hunter2"), "{listed}");
}
