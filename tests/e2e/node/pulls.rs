//! Pulling from a registry that is in trouble, or asks for a token. The real one does neither on
//! demand, so a script stands in for it.

use std::collections::{BTreeMap, HashSet};
use std::sync::Mutex;

use serde_json::json;
use sha2::{Digest, Sha256};

use crate::support::node::Node;
use crate::support::scripted::{Reply, Request, Scripted};
use crate::support::{Project, document};

/// An archive of one file, which ends with that file's data.
fn layer(name: &str) -> Vec<u8> {
    let (mut tar, mut header) = (tar::Builder::new(Vec::new()), tar::Header::new_gnu());
    header.set_size(3000);
    header.set_mode(0o644);
    tar.append_data(&mut header, name, &[b'x'; 3000][..]).unwrap();
    tar.into_inner().unwrap()[..3512].into()
}

fn digest(blob: &[u8]) -> String {
    format!("sha256:{}", hex::encode(Sha256::digest(blob)))
}

/// Serves `app:1`, of the layers `a` and `b`, and `app:2`, of `a` and `c`. `instead` may answer
/// first; it is told whether the path is asked for the first time.
fn registry(
    node: &Node,
    instead: impl Fn(&Request, bool) -> Option<Reply> + Send + Sync + 'static,
) -> Scripted {
    let blobs = [b"{}".into(), layer("a"), layer("b"), layer("c")];
    let about = |sort: &str, blob: &Vec<u8>| json!({ "mediaType": format!("application/vnd.oci.image.{sort}"), "digest": digest(blob), "size": blob.len() });
    let mut files = BTreeMap::from_iter(
        blobs.iter().map(|it| (format!("/v2/app/blobs/{}", digest(it)), it.clone())),
    );
    for (tag, top) in [(1, 2), (2, 3)] {
        let layers = [1, top].map(|at| about("layer.v1.tar", &blobs[at]));
        let manifest = json!({ "schemaVersion": 2, "config": about("config.v1+json", &blobs[0]), "layers": layers });
        files.insert(format!("/v2/app/manifests/{tag}"), manifest.to_string().into());
    }
    let seen = Mutex::new(HashSet::new());
    let script = move |request: &Request| {
        let is_first = seen.lock().unwrap().insert(request.target.clone());
        instead(request, is_first).unwrap_or_else(|| {
            let Some(file) = files.get(&request.target) else { return Reply::status(200) };
            match request.header("range").and_then(|it| it[6..].trim_end_matches('-').parse().ok())
            {
                Some(from) => Reply::with(206, &file[from..]),
                None => Reply::with(200, &file[..]),
            }
        })
    };
    node.net().within(|| Scripted::start(script))
}

fn pulling(node: &Node, registry: &Scripted, tag: u8) -> Project {
    let spec = format!("pull: '{}/app:{tag}', pullSecret: login", &registry.url[7..]);
    let login = document("Secret", "login", "stringData: { username: ci, password: opensesame }");
    node.project(&[document("Image", "app", &spec), login])
}

fn is_for(request: &Request, name: &str) -> bool {
    request.target.ends_with(&digest(&layer(name)))
}

#[test]
fn a_pull_tries_again_and_goes_on_from_where_it_was_cut() {
    let Some(node) = Node::new() else { return };
    let registry = registry(&node, |request, is_first| match is_first {
        true if request.target.contains("/manifests/") => {
            Some(Reply::status(429).header("retry-after", "1"))
        }
        true if is_for(request, "a") => Some(Reply::status(503)),
        true if is_for(request, "b") => {
            let head = b"HTTP/1.1 200 OK\r\ncontent-length: 3512\r\n\r\n";
            Some(Reply::Raw([&head[..], &layer("b")[..1000]].concat()))
        }
        _ => None,
    });
    pulling(&node, &registry, 1).converge("");
    let last = registry.requests().pop().unwrap();
    assert_eq!((is_for(&last, "b"), last.header("range")), (true, Some("bytes=1000-")));
}

#[test]
fn no_layer_is_fetched_twice_after_a_failure_or_for_another_image() {
    let Some(node) = Node::new() else { return };
    let registry = registry(&node, |request, is_first| {
        (is_first && is_for(request, "b")).then(|| Reply::status(404))
    });
    let project = pulling(&node, &registry, 1);
    project.run("apply").exits(1).says("the registry answered 404").never_says("no such image");
    project.converge("");
    pulling(&node, &registry, 2).converge("");
    assert_eq!(registry.requests().iter().filter(|it| is_for(it, "a")).count(), 1);

    let pulls = || registry.lines().iter().filter(|it| it.ends_with("/manifests/1")).count();
    let before = pulls();
    project.run("apply --replace Image/app").exits(0).says("`forget Image/app` and apply");
    project.run("forget Image/app").exits(0);
    project.converge("");
    assert_eq!(pulls(), before + 1);
}

#[test]
fn a_challenge_is_met_wherever_it_comes_and_a_failure_names_its_cause() {
    let Some(node) = Node::new() else { return };
    let store = node.net().within(|| Scripted::start(|_| Reply::status(403)));
    let with = |token: u16, redirects: bool| {
        let store = store.url.clone();
        registry(&node, move |request, _| {
            match (&*request.target, request.header("authorization")) {
                ("/v2/", _) => None,
                (
                    "/token?service=it&scope=repository%3Aapp%3Apull",
                    Some("Basic Y2k6b3BlbnNlc2FtZQ=="),
                ) => Some(
                    Reply::json(token, &json!({ "access_token": "t" }))
                        .header("retry-after", "3600"),
                ),
                (_, Some("Bearer t")) => (redirects && is_for(request, "a")).then(|| {
                    Reply::status(307).header("location", &format!("{store}/x?Signature=hush"))
                }),
                _ => {
                    let realm = format!("http://{}/token", request.header("host").unwrap());
                    Some(Reply::status(401).header(
                        "www-authenticate",
                        &format!(r#"Bearer realm="{realm}",service="it""#),
                    ))
                }
            }
        })
    };
    let apply =
        |registry: Scripted| pulling(&node, &registry, 1).run("apply").never_says("opensesame");
    apply(with(503, false)).exits(1).says("its token server answered 503").never_says("the login");
    apply(with(401, false)).exits(1).says("refused the login");
    apply(with(200, true))
        .exits(1)
        .says("its blob store 127.0.0.1 answered 403")
        .never_says("hush");
    assert_eq!(store.requests()[0].header("authorization"), None);
    apply(with(200, false)).exits(0);
}
