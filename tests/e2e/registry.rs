use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::servers::{Server, program};
use crate::support::{Project, Run, guests};

/// The user `author`, whose password is `opensesame`.
const LOGIN: &str = "author:$2b$04$abcdefghijklmnopqrstuuFuhxWRTXIsURoluSTZ1N4tYaWGn9oOi";
const RIGHT: &str = "YXV0aG9yOm9wZW5zZXNhbWU=";
/// `author:guesswork`
const WRONG: &str = "YXV0aG9yOmd1ZXNzd29yaw==";

fn banner() -> Vec<u8> {
    guests::component("tests/kinds/banner")
}

/// With `banner.wasm`, and Docker's settings in `docker/`.
fn project() -> Project {
    let project = Project::new().with_variable("DOCKER_CONFIG", "docker");
    project.write("banner.wasm", banner());
    project
}

/// Pushes the banner, and gives its reference and what the command reported.
fn push(project: &Project, registry: &Server) -> (String, Value) {
    let reference = format!("oci://{}/kinds/banner:1", registry.address());
    let pushed =
        project.json(&format!("kind push banner.wasm {reference} --force")).exits(0).value();
    (reference, pushed)
}

fn skopeo(project: &Project, arguments: &str) -> Run {
    let mut skopeo = program("skopeo");
    skopeo.arg("--insecure-policy").args(arguments.replace("oci://", "docker://").split(' '));
    Run::of(skopeo.current_dir(&project.dir).env_clear().env("HOME", &project.root)).exits(0)
}

fn hex(digest: &Value) -> &str {
    digest.as_str().unwrap().strip_prefix("sha256:").unwrap()
}

#[test]
fn skopeo_reads_back_a_pushed_kind_in_the_layout_for_webassembly() {
    let (project, registry) = (project(), Server::registry(None));
    let (reference, pushed) = push(&project, &registry);
    skopeo(&project, &format!("copy --src-tls-verify=false {reference} dir:copy"));
    let read =
        |name: &str| serde_json::from_str::<Value>(&project.read(&format!("copy/{name}"))).unwrap();

    let manifest = read("manifest.json");
    assert_eq!(
        skopeo(&project, "manifest-digest copy/manifest.json").stdout.trim(),
        pushed["manifest"]
    );
    assert_eq!(manifest["mediaType"], "application/vnd.oci.image.manifest.v1+json");
    assert_eq!(manifest["config"]["mediaType"], "application/vnd.wasm.config.v0+json");
    assert_eq!(manifest["layers"][0]["mediaType"], "application/wasm");
    assert!(fs::read(project.path("copy").join(hex(&pushed["digest"]))).unwrap() == banner());

    let config = read(hex(&manifest["config"]["digest"]));
    assert_eq!([&config["architecture"], &config["os"]], ["wasm", "wasip2"]);
    assert_eq!(config["layerDigests"], json!([pushed["digest"]]));
    assert_eq!(
        config["component"]["imports"],
        json!([
            "delonix:kind/types@1.0.0",
            "delonix:kind/context@1.0.0",
            "delonix:kind/files@1.0.0"
        ])
    );
    assert!(
        config["component"]["exports"]
            .as_array()
            .unwrap()
            .contains(&json!("delonix:kind/about@1.0.0"))
    );
}

#[test]
fn a_pinned_kind_is_restored_after_its_tag_has_moved() {
    let (project, registry) = (project(), Server::registry(None));
    let (reference, pushed) = push(&project, &registry);
    let added = project.json(&format!("kind add {reference}")).exits(0).value();
    assert_eq!([&added["digest"], &added["manifest"]], [&pushed["digest"], &pushed["manifest"]]);

    project.write("banner.wasm", guests::stock("directory"));
    push(&project, &registry);
    assert_eq!(project.json(&format!("kind inspect {reference}")).value()["kind"], "Directory");
    fs::remove_dir_all(project.path("kinds")).unwrap();
    project.run("kind add").exits(0).says("Restored Banner");
    assert!(fs::read(project.path("kinds/banner.wasm")).unwrap() == banner());
}

#[test]
fn a_registry_with_a_password_takes_dockers_login_and_no_other() {
    let (project, registry) = (project(), Server::registry(Some(LOGIN)));
    let log_in = |auth: &str| {
        project.write(
            "docker/config.json",
            json!({ "auths": { registry.address(): { "auth": auth } } }).to_string(),
        );
    };
    let reference = format!("oci://{}/kinds/banner:1", registry.address());
    let commands =
        ["push banner.wasm", "inspect", "add"].map(|verb| format!("kind {verb} {reference}"));
    for command in &commands {
        project.run(command).exits(1).says("wants a login").says("docker login");
    }
    log_in(WRONG);
    for command in &commands {
        project.run(command).exits(1).says("refused the login of author").never_says("guesswork");
    }
    log_in(RIGHT);
    for command in &commands {
        project.run(command).exits(0).says("Banner").never_says("opensesame");
    }
    skopeo(
        &project,
        &format!("inspect --raw --tls-verify=false --creds author:opensesame {reference}"),
    )
    .says("application/wasm");
}

#[test]
fn a_credential_helper_gives_the_login_and_its_failure_is_reported() {
    let (project, registry) = (project(), Server::registry(Some(LOGIN)));
    let bin = project.path("bin");
    let project = project.with_variable("PATH", bin.to_str().unwrap());
    let helper = |ending: &str| {
        let answer = r#"{"Username": "author", "Secret": "opensesame"}"#;
        project.write(
            "bin/docker-credential-test",
            format!("#!/bin/sh\nread -r host\necho '{answer}'\n{ending}\n"),
        );
        fs::set_permissions(bin.join("docker-credential-test"), PermissionsExt::from_mode(0o755))
            .unwrap();
    };
    project.write("docker/config.json", r#"{"credsStore": "test"}"#);
    helper("exit 0");
    let (reference, _) = push(&project, &registry);
    helper("exit 1");
    project
        .run(&format!("kind add {reference}"))
        .exits(1)
        .says("docker-credential-test failed")
        .never_says("opensesame");
}

#[test]
fn a_kind_is_added_and_restored_from_a_url_and_no_download_passes_the_limit() {
    let (project, registry) = (project(), Server::registry(None));
    let (reference, pushed) = push(&project, &registry);
    let url = format!(
        "http://{}/v2/kinds/banner/blobs/sha256:{}",
        registry.address(),
        hex(&pushed["digest"])
    );
    project.run(&format!("kind inspect {url}")).exits(0).says("Banner");
    project.run(&format!("kind add {url}")).exits(0);
    fs::remove_dir_all(project.path("kinds")).unwrap();
    project.run("kind add").exits(0).says("Restored Banner");

    project.run(&format!("kind add {}", url.replace("/banner/", "/other/"))).exits(1).says("404");
    project
        .run(&format!("kind add {}", url.replace("//", "//me:hush@")))
        .exits(1)
        .says("credential")
        .never_says("hush");
    project.configure("limits: { component: 10KiB }");
    for source in [url, reference] {
        project
            .run(&format!("kind inspect {source}"))
            .exits(1)
            .says(&format!("{source} is larger than the limit"));
    }
}

#[test]
fn a_missing_tag_and_a_damaged_blob_are_refused() {
    let (project, registry) = (project(), Server::registry(None));
    let (reference, pushed) = push(&project, &registry);
    project
        .run(&format!("kind add {reference}0"))
        .exits(1)
        .says("banner:10")
        .says("manifest unknown");

    let hex = hex(&pushed["digest"]);
    let blob =
        registry.path(&format!("data/docker/registry/v2/blobs/sha256/{}/{hex}/data", &hex[..2]));
    fs::write(blob, guests::stock("directory")).unwrap();
    project.run(&format!("kind add {reference}")).exits(1).says("cannot fetch").says("digest");
    assert!(!project.has("kinds"));
}
