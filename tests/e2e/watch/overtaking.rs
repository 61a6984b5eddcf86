//! Documents that change while a pass of the earlier ones is still at work.

use std::collections::BTreeSet;
use std::sync::{Mutex, mpsc};

use serde_json::json;

use super::{KIND, disk, linger, project};
use crate::support::file;
use crate::support::scripted::{Reply, Scripted};

/// A server of disks that answers no PUT until the sender is dropped.
fn stalling() -> (Scripted, mpsc::Sender<()>) {
    let (hold, held) = mpsc::channel();
    let (held, made) = (Mutex::new(held), Mutex::new(BTreeSet::new()));
    let server = Scripted::start(move |request| {
        if request.method == "PUT" {
            held.lock().unwrap().recv().unwrap_or(());
        }
        let mut made = made.lock().unwrap();
        let is_there = match request.method.as_str() {
            "PUT" => made.replace(request.target.clone()).is_none(),
            "DELETE" => made.remove(&request.target),
            _ => made.contains(&request.target),
        };
        Reply::json(if is_there { 200 } else { 404 }, &json!({ "size": 1 }))
    });
    (server, hold)
}

#[test]
fn a_rename_during_a_change_makes_nothing_twice_and_prunes_nothing() {
    let (server, hold) = stalling();
    let project = project(&server, "", &[disk("old", 1)]);
    let by_size = KIND.replace("required: true", "required: true, immutable: true");
    project.write("kinds/disk.yaml", by_size.replace("${self.name}", "${spec.size}"));
    let mut watching = project.watch("--prune --grace 2s");
    watching.until("a change", |_| (server.count("PUT") == 1).then_some(()));
    project.declare(&[disk("new", 1), file("f", "f", "x")]);
    watching.expect("changed File/f");
    drop(hold);
    assert_eq!(watching.expect("changed Disk/new")["action"], "move");
    linger(2500);
    watching.stop();
    assert_eq!((server.count("PUT"), server.count("DELETE")), (1, 0));
    project.json("plan --prune").exits(0).changes(&[]);
}

#[test]
fn what_is_made_after_its_document_has_gone_is_pruned() {
    let (server, hold) = stalling();
    let project = project(&server, "", &[disk("a", 1), disk("b, dependsOn: [Disk/a]", 1)]);
    let mut watching = project.watch("--prune --grace 100ms");
    watching.until("a change", |_| (server.count("PUT") == 1).then_some(()));
    project.declare(&[disk("a", 1), file("f", "f", "x")]);
    watching.expect("changed File/f");
    drop(hold);
    assert_eq!(watching.expect("changed Disk/b")["action"], "delete");
    watching.stop();
    project.json("plan --prune").exits(0).changes(&[]);
}
