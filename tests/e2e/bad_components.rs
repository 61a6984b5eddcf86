use crate::support::servers::Server;
use crate::support::{Project, document, guests};

fn banner() -> Vec<u8> {
    guests::component("tests/kinds/banner")
}

/// The banner, with some text changed for another of the same length.
fn patched(from: &str, to: &str) -> Vec<u8> {
    let mut bytes = banner();
    for at in 0..bytes.len() {
        if bytes[at..].starts_with(from.as_bytes()) {
            bytes[at..at + from.len()].copy_from_slice(to.as_bytes());
        }
    }
    assert!(bytes != banner());
    bytes
}

/// A project in which a Banner that ran would leave `out/`.
fn granting() -> Project {
    let project = Project::with(&[document("Banner", "motd", "path: out/motd, text: hello")]);
    project.configure("grants: { Banner: { files: { write: [./out] } } }");
    project
}

#[test]
fn what_is_not_a_kind_is_refused_everywhere_with_its_name_and_the_cause() {
    let registry = Server::registry(None);
    let push = format!("kind push bad.wasm oci://{}/bad:1", registry.address());
    for (bytes, cause) in [
        (banner()[..banner().len() / 2].to_vec(), "is cut short"),
        (b"\0asm\x01\0\0\0".to_vec(), "is a core WebAssembly module"),
        (patched("delonix:kind", "example:game"), "is not a Kind"),
        (patched("@1.0.0", "@2.0.0"), "contract 2.0.0, which is newer"),
        (
            patched("kind/reconcile", "kind/reconsile"),
            "its form is primary, and it does not export `reconcile`",
        ),
        (patched("example.org/v1", "example.org.v1"), "is not GROUP/VERSION"),
    ] {
        let project = granting();
        project.write("bad.wasm", &bytes);
        for command in ["kind inspect bad.wasm", "kind add bad.wasm", &push] {
            project.run(command).exits(1).says("cannot load bad.wasm").says(cause);
        }
        assert!(!project.has("kinds") && !project.has("delonix.lock"));

        project.write("kinds/bad.wasm", &bytes);
        project.run("apply").exits(1).says("cannot load kinds/bad.wasm").says(cause);
        assert!(!project.has("out"));
    }
    assert!(!registry.log().contains("/v2/"));
}

#[test]
fn a_kind_whose_name_is_taken_is_not_added() {
    let project = granting().with_kind("banner");
    project.write("rival.wasm", patched("Banner", "Bonner"));
    let refusal = project.run("kind add rival.wasm").exits(1);
    refusal
        .says("kinds/banner.wasm (Banner) and rival.wasm (Bonner) both claim the name `banners`");

    project.write("file.wasm", guests::stock("file"));
    project
        .run("kind add file.wasm")
        .exits(1)
        .says("the stock Kind File and file.wasm")
        .says("override: true");
    assert_eq!(project.tree("kinds"), ["banner.wasm"]);
    assert!(!project.has("delonix.lock"));

    project.configure("grants: { File: { override: true } }");
    project.run("kind add file.wasm").exits(0);
}

#[test]
fn a_file_that_differs_from_the_lock_is_refused_before_it_is_compiled() {
    let project = granting().with_kind("banner");
    project.run("kind add kinds/banner.wasm").exits(0);
    let working = patched("text is kept", "TEXT IS KEPT");
    for bytes in [&working[..100], &working] {
        project.write("kinds/banner.wasm", bytes);
        let refusal = project.run("apply").exits(1);
        refusal.says("kinds/banner.wasm differs from delonix.lock").never_says("cut short");
        assert!(!project.has("out"));
    }
    project.run("kind add kinds/banner.wasm").exits(0);
    project.converge("").changes(&["create motd done"]);
}
