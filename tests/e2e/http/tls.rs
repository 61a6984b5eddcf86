//! Certificates as OpenSSL makes them, on real servers, for each client that the host has.

use std::path::Path;

use serde_json::json;

use super::{configure, plan_calls, project};
use crate::support::servers::{Server, program};
use crate::support::{Project, Run};

fn openssl(dir: &Path, arguments: &str) {
    Run::of(program("openssl").args(arguments.split_whitespace()).current_dir(dir)).exits(0);
}

/// `NAME.pem` and `NAME.key`, by `openssl req -x509`.
pub fn certificate(dir: &Path, name: &str, more: &str) {
    let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
    openssl(dir, &format!("req -x509 {key} -days 2 -keyout {name}.key -out {name}.pem {more}"));
}

fn serve(dir: &Path, name: &str, options: &str) -> Server {
    Server::start(|_, port| {
        let mut server = program("openssl");
        server.args(["s_server", "-www", "-accept", &format!("127.0.0.1:{port}")]);
        server.args(options.split_whitespace());
        server.arg("-cert").arg(dir.join(format!("{name}.pem")));
        server.arg("-key").arg(dir.join(format!("{name}.key")));
        server
    })
}

#[test]
fn a_certificate_that_is_named_as_trusted_is_held_to_its_name_dates_and_use() {
    let project = project("Caller", "https://127.0.0.1", "");
    let dir = &project.dir;
    certificate(dir, "ca", "-subj /CN=ca");
    certificate(dir, "impostor", "-subj /CN=ca");
    certificate(dir, "own", "-subj /CN=other -addext subjectAltName=IP:127.0.0.1");
    certificate(dir, "bare", "-subj /CN=127.0.0.1");
    certificate(dir, "misnamed", "-subj /CN=127.0.0.1 -addext subjectAltName=DNS:other");
    let signed = "-subj /CN=127.0.0.1 -CA ca.pem -CAkey ca.key";
    certificate(dir, "signed", signed);
    certificate(dir, "client", &format!("{signed} -addext extendedKeyUsage=clientAuth"));
    // With no extensions, these are of version 1.
    for (name, days) in [("first", 2), ("expired", -1)] {
        let key = format!("-newkey rsa:2048 -nodes -keyout {name}.key");
        openssl(dir, &format!("req -new {key} -subj /CN=127.0.0.1 -out request"));
        let ca = "-CA ca.pem -CAkey ca.key -set_serial 7";
        openssl(dir, &format!("x509 -req -in request {ca} -days {days} -out {name}.pem"));
    }
    for (name, options, trusted, problem) in [
        ("own", "", "own", None),
        ("bare", "", "bare", None),
        ("signed", "", "ca", None),
        ("first", "-tls1_3", "ca", None),
        ("first", "-tls1_2", "ca", None),
        ("own", "", "bare", Some("UnknownIssuer")),
        ("signed", "", "impostor", Some("UnknownIssuer")),
        ("first", "", "impostor", Some("UnknownIssuer")),
        ("misnamed", "", "misnamed", Some("not valid for name")),
        ("ca", "", "ca", Some("not valid for name")),
        ("client", "", "ca", Some("InvalidPurpose")),
        ("expired", "", "ca", Some("Expired")),
    ] {
        let server = serve(dir, name, options);
        let url = format!("https://{}", server.address());
        configure(&project, "Caller", &url, &format!("ca: {trusted}.pem"));
        let run = plan_calls(&project, &["GET /a"]);
        assert_eq!(run.code, Some(problem.map_or(0, |_| 1)), "{name}: {}", run.output());
        run.says(problem.unwrap_or("gave 200"));
    }

    let asking = format!("-Verify 1 -verify_return_error -CAfile {}/ca.pem", dir.display());
    let server = serve(dir, "own", &asking);
    let present = |cert: &str, key: &str| {
        let auth = format!("ca: own.pem, auth: {{ clientCert: {{ cert: {cert}, key: {key} }} }}");
        configure(&project, "Caller", &format!("https://{}", server.address()), &auth);
        plan_calls(&project, &["GET /a"])
    };
    present("first.pem", "first.key").exits(0).says("gave 200");
    present("client.pem", "own.key").exits(1).says("the key is not the certificate's");
}

#[test]
fn a_registry_and_a_download_trust_the_certificate_in_ssl_cert_file() {
    let project = Project::new().with_kind("banner");
    certificate(&project.dir, "own", "-subj /CN=127.0.0.1");
    let registry = Server::start(|dir, port| {
        let tls = json!({ "certificate": project.path("own.pem"), "key": project.path("own.key") });
        let config = json!({
            "version": "0.1",
            "storage": { "filesystem": { "rootdirectory": dir.join("data") } },
            "http": { "addr": format!("127.0.0.1:{port}"), "tls": tls },
        });
        std::fs::write(dir.join("config.yml"), config.to_string()).unwrap();
        let mut command = program("docker-registry");
        command.args(["serve", "config.yml"]).env_clear();
        command
    });
    let address = registry.address();
    let push = format!("kind push kinds/banner.wasm oci://{address}/banner:1");
    project.run(&push).exits(1).says("UnknownIssuer");

    let project = project.with_variable("SSL_CERT_FILE", "own.pem");
    project.run(&push).exits(0);
    project.run(&format!("kind inspect oci://{address}/banner:1")).exits(0).says("Banner");
    let digest =
        Run::of(std::process::Command::new("sha256sum").arg(project.path("kinds/banner.wasm")));
    let url = format!("https://{address}/v2/banner/blobs/sha256:{}", &digest.stdout[..64]);
    project.run(&format!("kind inspect {url}")).exits(0).says("Banner");
}
