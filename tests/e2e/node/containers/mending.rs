//! Whichever process is killed, the next run mends it and leaves nothing over.

use std::fs;
use std::process::Stdio;

use serde_json::{Value, json};

use super::{output, scripted};
use crate::support::eventually;
use crate::support::node::{Node, Process};

fn with_words<'a>(node: &'a Node, words: &str) -> Vec<Process<'a>> {
    node.processes().into_iter().filter(|it| it.command.contains(words)).collect()
}

#[track_caller]
fn has_one_of_each(node: &Node) {
    eventually("the script's end", || with_words(node, "echo done").is_empty());
    for words in ["__hold", "__supervise", "sleep 86400"] {
        assert_eq!(with_words(node, words).len(), 1, "{words}");
    }
    let names = "find /sys/fs/cgroup -name 'delonix-*' -printf '%f\n' | sort -u | wc -l";
    assert_eq!(node.sh(names).stdout, "1\n");
}

#[test]
fn a_killed_container_supervisor_or_holder_is_found_and_mended() {
    let Some(node) = Node::with_busybox() else { return };
    let before = node.snapshot();
    let project = node.project(&[scripted("app", "ls /left; touch /left", "")]).applied();
    for (victim, reason) in [
        ("sleep 86400", "exited with code 137"),
        ("__supervise", "is gone"),
        ("__hold", "its namespaces are gone"),
    ] {
        has_one_of_each(&node);
        let old = node.container("sleep").unwrap().pid;
        with_words(&node, victim)[0].kill();
        project.run("plan --detailed-exitcode").exits(2).says(reason);
        project.converge("");
        has_one_of_each(&node);
        assert_ne!(node.container("sleep").unwrap().pid, old);
    }
    assert_eq!(output(&project, "Container/app").matches("No such file").count(), 4);

    with_words(&node, "__supervise")[0].kill();
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
}

#[test]
fn a_run_that_is_killed_at_each_step_of_a_start_is_finished_by_the_next() {
    let Some(node) = Node::with_busybox() else { return };
    let before = node.snapshot();
    let project = node.project(&[scripted("app", "", "")]);
    for step in ["__hold", "__supervise", "runc "] {
        let mut apply = project.command("apply");
        let mut apply = apply.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually(step, || {
            !with_words(&node, step).is_empty() || apply.try_wait().unwrap().is_some()
        });
        apply.kill().unwrap();
        apply.wait().unwrap();
        eventually("the run's end", || with_words(&node, "delonix-host apply").is_empty());
        project.converge("");
        has_one_of_each(&node);
        project.run("destroy --yes").exits(0);
        node.is_as(&before);
    }
}

#[test]
fn a_stranger_who_has_a_recorded_pid_after_a_reboot_is_not_signalled() {
    let Some(node) = Node::with_busybox() else { return };
    let project = node.project(&[scripted("app", "", "")]).applied();
    has_one_of_each(&node);
    for words in ["__supervise", "sleep 86400", "__hold"] {
        with_words(&node, words)[0].kill();
    }
    node.sh("sleep 555 >/dev/null 2>&1 &").exits(0);
    eventually("the stranger", || node.processes().iter().any(|it| it.command == "sleep 555"));
    let stranger = with_words(&node, "sleep 555").remove(0);
    let started: u64 = stranger.read("stat").split(' ').nth(21).unwrap().parse().unwrap();

    // Each record gets the stranger's pid, with its start time or else its boot, but not both.
    let pod = node.data.join(".node/pods/default+app");
    for (file, field, other_boot) in [
        ("pod.json", "holder", true),
        ("containers/app/container.json", "supervisor", false),
        ("containers/app/progress.json", "Started", true),
    ] {
        let mut record: Value = serde_json::from_slice(&fs::read(pod.join(file)).unwrap()).unwrap();
        record[field]["pid"] = json!(stranger.pid);
        record[field]["started"] = json!(started - u64::from(!other_boot));
        if other_boot {
            record[field]["boot"] = json!("an earlier one");
        }
        fs::write(pod.join(file), record.to_string()).unwrap();
    }
    project.converge("");
    has_one_of_each(&node);
    assert_eq!(with_words(&node, "sleep 555").len(), 1);
}
