//! `--from-state` and `--print-unit`.

use std::fs;
use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};

use super::{FAST, await_text, disk, linger, project};
use crate::support::scripted::{Reply, Scripted};
use crate::support::{Project, binary, document, file};

#[test]
fn the_state_is_restored_with_no_manifests_and_follows_apply_and_destroy() {
    let secret = document("Secret", "s", "stringData: { key: Marked }");
    let documents = [secret, file("a", "out/a", "key=${secret.s.key}"), file("b", "b", "old")];
    let project = Project::with(&documents).applied();
    fs::remove_file(project.path("site.yaml")).unwrap();
    fs::remove_file(project.path("out/a")).unwrap();
    let mut watching = project.watch(&format!("--from-state {FAST}"));
    watching.expect("recovered File/a");
    assert_eq!((project.read("out/a").as_str(), project.mode("out/a")), ("key=Marked", 0o600));

    project.declare(&[&documents[..2], &[file("b", "b", "new"), file("c", "c", "new")]].concat());
    project.converge("");
    for path in ["b", "c"] {
        project.write(path, "defaced");
        await_text(&mut watching, &project, path, "new");
    }
    project.run("destroy --yes").exits(0);
    watching
        .until("an empty stack", |it| it.printed().stdout.contains("\"0 resources").then_some(()));
    linger(300);
    assert!(!project.has("out/a") && !project.has("b") && !project.has("c"));
    watching.stop().never_says("Marked").never_says("failed");
}

#[test]
fn what_a_slow_apply_makes_at_its_end_is_kept_too() {
    let (allow, allowed) = mpsc::channel();
    let (allowed, is_made) = (Mutex::new(allowed), Mutex::new(false));
    let server = Scripted::start(move |request| {
        if request.method == "PUT" {
            allowed.lock().unwrap().recv().unwrap_or(());
            *is_made.lock().unwrap() = true;
        }
        Reply::json(if *is_made.lock().unwrap() { 200 } else { 404 }, &json!({ "size": 1 }))
    });
    let late = file("late, dependsOn: [Disk/a]", "late", "kept");
    let project = project(&server, "", &[disk("a", 1), late]);
    let mut watching = project.watch(&format!("--from-state {FAST}"));
    watching.expect("loaded");
    std::thread::scope(|scope| {
        scope.spawn(|| project.run("apply").exits(0));
        // Its first look at the state is in the middle of that run.
        linger(2500);
        allow.send(()).unwrap();
    });
    project.write("late", "defaced");
    await_text(&mut watching, &project, "late", "kept");
}

#[test]
fn the_unit_runs_from_the_state_and_its_words_stay_words() {
    let project = Project::new();
    project.write("a $b%/delonix.yaml", "stack: site");
    let mut command = project.command("watch --print-unit --resync 5m -C");
    let start = format!(
        "ExecStart={} watch --from-state -C \"{}/a $$b%%\" --stack site --resync 5m\n",
        binary().display(),
        project.dir.display()
    );
    crate::support::Run::of(command.arg("a $b%")).exits(0).says(&start).says("KillMode=process");
    project.run("watch -f -").says("standard input cannot be watched");
}

#[test]
fn the_unit_keeps_what_narrows_the_watch() {
    let project = Project::new();
    let flags = "--parallel 2 --target File/a --exclude File/b --machine web1";
    let printed = project.json(&format!("watch --print-unit {flags}")).exits(0).value();
    assert!(printed["unit"].as_str().unwrap().contains(&format!(" {flags}\n")), "{printed}");
    project.run("watch --print-unit --adopt").exits(1).says("cannot be used with");
}

#[test]
fn a_state_that_is_lost_is_called_so() {
    for flags in ["", "--from-state"] {
        let project = Project::with(&[file("a", "a", "ours")]).applied();
        project.write("a", "defaced");
        let mut watching = project.watch(&format!("{flags} {FAST}"));
        watching.expect("recovered File/a");
        watching.printed().never_says("DX-6410");
        fs::rename(project.path(".delonix"), project.root.join("backup")).unwrap();
        let is_loss = |event: &Value| event["code"] == "DX-6410";
        let loss = watching.until("the loss", |it| it.events().into_iter().find(is_loss));
        assert!(loss["message"].as_str().unwrap().contains("state.db was lost"), "{loss}");
        watching.stop();
        assert_eq!(project.read("a"), "ours");
    }
}
