//! The init container's script, in the real busybox.

use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{pod, suite};
use crate::http::tls::certificate;
use crate::support::servers::{Server, program};
use crate::support::{Project, Run};

/// As the kubelet would start it, with the project's `cache` for the volume.
fn unpacker(project: &Project, url: &str, digest: &str, ca: Option<&str>) -> Command {
    let mut artifact = json!({ "url": url, "digest": format!("sha256:{digest}") });
    if let Some(file) = ca {
        artifact["ca"] = project.read(file).into();
    }
    project.declare(&[suite("shop", json!({ "artifact": artifact }))]);
    let rendered = project.json("render").exits(0).value();
    let daemons =
        rendered["items"].as_array().unwrap().iter().find(|it| it["spec"]["kind"] == "DaemonSet");
    let container = &pod(&daemons.unwrap()["spec"])["initContainers"][0];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let variables = container["env"].as_array().unwrap().iter();
    let mut busybox = program("busybox");
    busybox
        .args(container["command"].as_array().unwrap().iter().map(text))
        .current_dir(&project.dir);
    busybox.env_clear().envs(variables.map(|it| (text(&it["name"]), text(&it["value"]))));
    busybox.env("ARTIFACT_CACHE", project.path("cache")).env("PATH", project.path("applets"));
    busybox
}

/// With busybox's programs in `applets`, and an application to pack in `app`.
fn project() -> Project {
    let project = Project::new();
    project.write("app/bin/main.js", "serve()");
    for dir in ["cache", "applets", "www"] {
        fs::create_dir(project.path(dir)).unwrap();
    }
    Run::of(program("busybox").args(["--install", "-s"]).arg(project.path("applets"))).exits(0);
    project
}

#[test]
fn an_https_server_is_asked_only_once_its_certificate_is_checked() {
    let project = project();
    let pack = ["tar", "-cf", "www/shop.tar", "-C", "app", "."];
    Run::of(program("busybox").args(pack).current_dir(&project.dir)).exits(0);
    let digest = hex::encode(Sha256::digest(fs::read(project.path("www/shop.tar")).unwrap()));
    let serve = |name: &str, host: &str| {
        let subject = format!("-subj /CN={name} -addext subjectAltName=DNS:{host}");
        certificate(&project.dir, name, &subject);
        Server::start(|dir, port| {
            fs::copy(project.path("www/shop.tar"), dir.join("shop.tar")).unwrap();
            let mut server = program("openssl");
            server.args(["s_server", "-WWW", "-accept", &format!("127.0.0.1:{port}")]);
            server.arg("-cert").arg(project.path(&format!("{name}.pem")));
            server.arg("-key").arg(project.path(&format!("{name}.key")));
            server
        })
    };
    let (own, misnamed) = (serve("own", "localhost"), serve("misnamed", "other"));
    let unpack = |server: &Server, ca| {
        let url = format!("https://localhost:{}/shop.tar", server.port);
        Run::of(&mut unpacker(&project, &url, &digest, ca))
    };

    unpack(&own, Some("own.pem")).exits(1).says("cannot check the server's certificate");
    // It stands in for Alpine's ssl_client, which is OpenSSL too.
    symlink(program("openssl").get_program(), project.path("applets/openssl")).unwrap();
    unpack(&own, None).exits(1).says("wget:");
    unpack(&own, Some("misnamed.pem")).exits(1).says("wget:");
    unpack(&misnamed, Some("misnamed.pem")).exits(1).says("wget:");
    assert!(!own.log().contains("shop.tar") && !misnamed.log().contains("shop.tar"));
    unpack(&own, Some("own.pem")).exits(0);
    assert!(own.log().contains("shop.tar"));
    assert_eq!(project.read(&format!("cache/{digest}/bin/main.js")), "serve()");
}

#[test]
fn an_archive_is_unpacked_whole_and_only_if_it_has_its_digest() {
    let project = project();
    // A shell would run a part of this name, were it pasted into the script.
    let name = "shop';mkdir`pwd`&.tgz";
    let pack = ["tar", "-czf", &format!("www/{name}"), "-C", "app", "."];
    Run::of(program("busybox").args(pack).current_dir(&project.dir)).exits(0);
    project.write("www/torn", "no archive");
    let digest_of = |name: &str| {
        hex::encode(Sha256::digest(fs::read(project.path(&format!("www/{name}"))).unwrap()))
    };
    let server = Server::start(|_, port| {
        let mut httpd = program("busybox");
        httpd
            .args(["httpd", "-f", "-p", &format!("127.0.0.1:{port}"), "-h"])
            .arg(project.path("www"));
        httpd
    });
    let (site, digest) = (format!("http://{}", server.address()), digest_of(name));
    let unpack =
        |name: &str, digest: &str| unpacker(&project, &format!("{site}/{name}"), digest, None);

    Run::of(&mut unpack(name, &"0".repeat(64))).exits(1).says("does not have the digest");
    Run::of(&mut unpack("missing", &digest)).exits(1).says("404");
    Run::of(&mut unpack("torn", &digest_of("torn"))).exits(1).says("tar:");
    assert_eq!(project.tree("cache"), [""; 0]);

    // On a shared volume, several pods start at once.
    let mut right = unpack(name, &digest);
    for mut racer in Vec::from_iter((0..4).map(|_| right.spawn().unwrap())) {
        assert!(racer.wait().unwrap().success());
    }
    assert_eq!(
        project.tree("cache"),
        ["", "/bin", "/bin/main.js"].map(|it| format!("{digest}{it}"))
    );
    assert_eq!(project.read(&format!("cache/{digest}/bin/main.js")), "serve()");
    assert_eq!(project.mode(&format!("cache/{digest}")), 0o755);

    drop(server);
    Run::of(&mut right).exits(0);
}
