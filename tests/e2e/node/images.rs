//! The Kind Image, against a real registry.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::process::Stdio;

use serde_json::json;
use tar::{Builder, Header};

use crate::support::image::Image;
use crate::support::node::Node;
use crate::support::servers::Server;
use crate::support::{Project, document, eventually, file};

/// The user `author`, whose password is `opensesame`.
const LOGIN: &str = "author:$2b$04$abcdefghijklmnopqrstuuFuhxWRTXIsURoluSTZ1N4tYaWGn9oOi";

fn image(reference: &str) -> String {
    document("Image", "app", &format!("pull: '{reference}'"))
}

fn cached(node: &Node, part: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(node.data.join(".node/images").join(part));
    entries.into_iter().flatten().map(|entry| entry.unwrap().path()).collect()
}

fn root_of(node: &Node, digest: &str) -> PathBuf {
    node.data.join(".node/images/contents").join(&digest[7..]).join("root")
}

fn push(node: &Node, name: &str, image: &Image) -> String {
    let registry = node.registry().address();
    node.net().within(|| image.push(&registry, name, None))
}

fn blob(node: &Node, digest: &str) -> PathBuf {
    let blobs = node.registry().path("data/docker/registry/v2/blobs/sha256");
    blobs.join(&digest[7..9]).join(&digest[7..]).join("data")
}

/// A layer of one file, whose name goes in unchecked.
fn layer_of(name: &str, extensions: &[(&str, &[u8])]) -> Vec<u8> {
    let (mut tar, mut header) = (Builder::new(Vec::new()), Header::new_ustar());
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_mode(0o6755);
    header.set_uid(12);
    header.set_gid(34);
    header.set_size(0);
    header.set_cksum();
    tar.append_pax_extensions(extensions.iter().copied()).unwrap();
    tar.append(&header, &b""[..]).unwrap();
    tar.into_inner().unwrap()
}

fn layer_with_no_owner() -> Vec<u8> {
    let (mut tar, mut header) = (Builder::new(Vec::new()), Header::new_ustar());
    header.set_mode(0o644);
    header.set_size(0);
    header.as_old_mut().mtime.fill(0);
    tar.append_data(&mut header, "blank", &b""[..]).unwrap();
    tar.into_inner().unwrap()
}

#[test]
fn an_image_is_pulled_once_follows_its_manifest_and_outlives_its_stack() {
    let Some(node) = Node::new() else { return };
    let net_raw = [1, 0, 0, 2, 0, 0x20, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
    let extensions = [
        ("SCHILY.xattr.security.capability", &net_raw[..]),
        ("SCHILY.xattr.trusted.overlay.redirect", b"/"),
    ];
    let image_one = Image::busybox().with_layer(&layer_of("bin/tool", &extensions));
    let first = push(&node, "app:1", &image_one.with_layer(&layer_with_no_owner()));
    let second = push(&node, "app:2", &Image::busybox().with_files(&[("etc/.wh.passwd", "")]));
    let declare =
        |reference: &str| [image(reference), file("pin", "pin", "${ref.Image/app.reference}")];
    let project = node.project(&declare("127.0.0.1:5000/app:1"));
    project.run("plan").exits(0);
    assert!(!node.data.join(".node").exists());
    let bare = node.project(&[image("127.0.0.1:5000/app:1")]);
    let bare = bare.with_variable("SSL_CERT_FILE", "/dev/null");
    let bare = bare.with_variable("SSL_CERT_DIR", "/nonexistent");
    bare.converge("");
    project.converge("");
    assert_eq!(project.read("pin"), format!("127.0.0.1:5000/app@{first}"));
    assert_eq!(root_of(&node, &first).join("blank").metadata().unwrap().uid(), 0);
    let tool = root_of(&node, &first).join("bin/tool");
    let found = tool.metadata().unwrap();
    assert_eq!((found.uid(), found.gid(), found.mode()), (12, 34, 0o106755));
    let has = |name| rustix::fs::getxattr(&tool, name, &mut [0_u8; 64][..]).is_ok();
    assert!(has("security.capability") && !has("trusted.overlay.redirect"));

    project.declare(&declare("127.0.0.1:5000/app:2"));
    project.converge("").changes(&["update app done", "update pin done"]);
    assert!(project.read("pin").ends_with(&second));
    assert!(!root_of(&node, &second).join("etc/passwd").exists());

    fs::remove_dir_all(root_of(&node, &second).parent().unwrap()).unwrap();
    project.run("plan --detailed-exitcode").exits(2);
    project.converge("");
    project.run("destroy --yes").exits(0);
    assert_eq!(cached(&node, "contents").len(), 2);

    // A digest that the cache has needs no registry.
    fs::remove_dir_all(node.registry().path("data")).unwrap();
    node.project(&[image(&format!("127.0.0.1:5000/app@{first}"))]).converge("");
}

#[test]
fn an_index_gives_this_machines_build() {
    let Some(node) = Node::new() else { return };
    let entry = |system: &str| {
        let digest = push(
            &node,
            &format!("app:{system}"),
            &Image::busybox().with_files(&[("system", system)]),
        );
        json!({
            "mediaType": "application/vnd.oci.image.manifest.v1+json",
            "size": blob(&node, &digest).metadata().unwrap().len(),
            "digest": digest,
            "platform": { "os": system, "architecture": if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" } },
        })
    };
    let (media_type, entries) =
        ("application/vnd.oci.image.index.v1+json", ["freebsd", "linux"].map(entry));
    let push_index = |tag: &str, manifests: &[serde_json::Value]| {
        let index = json!({ "schemaVersion": 2, "mediaType": media_type, "manifests": manifests });
        let url = format!("http://127.0.0.1:5000/v2/app/manifests/{tag}");
        let curl = "curl -sSf --noproxy '*' -X PUT -w '%header{docker-content-digest}'";
        let sent = node.sh(&format!("{curl} -H 'Content-Type: {media_type}' -d '{index}' {url}"));
        let digest = sent.exits(0).stdout;
        json!({ "mediaType": media_type, "size": index.to_string().len(), "digest": digest })
    };
    push_index("other", &entries[..1]);
    push_index("nested", &[push_index("both", &entries)]);
    let project = node.project(&[image("127.0.0.1:5000/app:other")]);
    project.run("apply").exits(1).says("it has no build for linux/");
    project.converge_to(&[image("127.0.0.1:5000/app:nested")]);
    assert_eq!(
        fs::read_to_string(cached(&node, "contents")[0].join("root/system")).unwrap(),
        "linux"
    );
}

#[test]
fn a_registry_with_a_password_takes_the_secrets_login() {
    let Some(node) = Node::new() else { return };
    let registry = node.net().within(|| Server::registry(Some(LOGIN)));
    let host = registry.address();
    node.net().within(|| Image::busybox().push(&host, "app:1", Some("author:opensesame")));
    let with = |data: serde_json::Value| {
        let image = document("Image", "app", &format!("pull: '{host}/app:1', pullSecret: login"));
        node.project(&[image, document("Secret", "login", &format!("stringData: {data}"))])
    };
    let docker = json!({ "auths": { &host: { "auth": "YXV0aG9yOm9wZW5zZXNhbWU=" } } }).to_string();
    with(json!({ ".dockerconfigjson": docker })).converge("");
    with(json!({ "username": "author", "password": "opensesame" }))
        .converge("")
        .never_says("opensesame");
    // That the cache has it does not stand in for a login.
    let refused = with(json!({ "username": "author", "password": "guesswork" })).run("apply");
    refused.exits(1).says("refused the login").never_says("guesswork");
    with(json!({ "token": "opensesame" })).run("apply").exits(1).says("holds no login");
    node.project(&[image(&format!("{host}/app:1"))])
        .run("apply")
        .exits(1)
        .says("wants a login")
        .says("pullSecret");
}

#[test]
fn a_damaged_or_escaping_image_leaves_nothing() {
    let Some(node) = Node::new() else { return };
    let refused = |reference: &str, why: &str| {
        node.project(&[image(&format!("127.0.0.1:5000/{reference}"))])
            .run("apply")
            .exits(1)
            .says(why);
        assert_eq!(["contents", "work", "names"].map(|part| cached(&node, part).len()), [0; 3]);
    };
    push(&node, "out:1", &Image::busybox().with_layer(&layer_of("../../../escaped", &[])));
    refused("out:1", "may not hold `..`");
    refused("out:2", "the registry has no such image");

    let digest = push(&node, "app:1", &Image::busybox().with_files(&[("a", "1")]));
    let text = fs::read_to_string(blob(&node, &digest)).unwrap();
    let manifest: serde_json::Value = serde_json::from_str(&text).unwrap();
    for part in [&manifest["layers"][1], &manifest["config"]] {
        let part = part["digest"].as_str().unwrap();
        let mut bytes = fs::read(blob(&node, part)).unwrap();
        bytes[4] ^= 1;
        fs::write(blob(&node, part), bytes).unwrap();
        refused("app:1", &format!("the blob {part} does not match its digest"));
    }
    fs::write(blob(&node, &digest), text + " ").unwrap();
    refused(&format!("app@{digest}"), "its manifest does not match its digest");

    let project = Project::with(&[image("127.0.0.1:5000/app:1")]).without_root();
    project.run("validate").exits(0);
    project.run("plan").exits(1).says("needs root");
}

#[test]
fn a_killed_pull_leaves_no_half_image_and_two_stacks_finish_it_once() {
    let Some(node) = Node::new() else { return };
    let names = Vec::from_iter((0..3000).map(|number| format!("many/{number}")));
    let files = Vec::from_iter(names.iter().map(|name| (name.as_str(), "")));
    let digest = push(&node, "app:1", &Image::busybox().with_files(&files));
    let projects = [(); 2].map(|()| node.project(&[image("127.0.0.1:5000/app:1")]));

    let mut run =
        projects[0].command("apply").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the unpacking", || {
        cached(&node, "work").iter().any(|it| it.join("root/bin").exists())
    });
    run.kill().unwrap();
    run.wait().unwrap();
    eventually("its end", || node.processes().iter().all(|it| !it.command.contains("apply")));
    assert_eq!(["contents", "names", "work"].map(|part| cached(&node, part).len()), [0, 0, 1]);

    std::thread::scope(|scope| {
        projects.iter().for_each(|it| drop(scope.spawn(|| it.converge(""))))
    });
    assert_eq!(["contents", "work"].map(|part| cached(&node, part).len()), [1, 0]);
    assert_eq!(fs::read_dir(root_of(&node, &digest).join("many")).unwrap().count(), names.len());
}
