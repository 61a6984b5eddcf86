//! Job.

use std::process::Stdio;

use super::{network, pod, process};
use crate::support::node::{BUSYBOX, Node};
use crate::support::{Project, document, eventually};

/// Each run adds a line to `out/runs`.
fn job(script: &str, more: &str) -> String {
    let container = format!(
        "image: '{BUSYBOX}', command: [sh, -c, 'echo ran >>/out/runs; {script}'], volumeMounts: [{{name: v, mountPath: /out}}]"
    );
    let template =
        format!("network: lab, volumes: [{{name: v, source: out}}], containers: [{{{container}}}]");
    document("Job", "migrate", &format!("template: {{{template}}}, {more}"))
}

fn site(job: String) -> [String; 4] {
    [
        network("10.1.0.0/24"),
        document("Volume", "out", "path: out"),
        job,
        pod("app, dependsOn: [Job/migrate]", "", &["command: [sleep, '7002']"]),
    ]
}

fn runs(project: &Project) -> usize {
    project.read("out/runs").lines().count()
}

#[test]
fn a_job_runs_once_for_each_spec_and_its_failure_holds_its_dependents_back() {
    let Some(node) = Node::with_busybox() else { return };
    let before = node.snapshot();
    let project = node.project(&site(job("echo no such column; exit 7", "backoffLimit: 2")));
    project.run("apply --wait").exits(1).says("exited with code 7").says("no such column");
    assert!(runs(&project) == 3 && node.container("sleep 7002").is_none());
    project.run("logs Job/migrate").exits(0).says("no such column");

    project.converge_to(&site(job("true", "")));
    process(&node, "sleep 7002");
    project.run("get jobs").says("completed");
    // As after a reboot.
    for helper in node.processes().iter().filter(|it| it.command.contains("delonix")) {
        node.sh(&format!("kill -KILL {} || true", helper.pid)).exits(0);
    }
    node.sh("ip link delete dlxnlab; nft flush ruleset").exits(0);
    project.converge("");
    assert_eq!(runs(&project), 4);

    // A failed edit that is taken back is no change.
    project
        .declare(&site(job("trap \"exit 0\" TERM; sleep 60 & wait", "activeDeadlineSeconds: 1")));
    for _ in 0..2 {
        project.run("apply").exits(1).says("has not ended after 1 s");
    }
    project.converge_to(&site(job("true", "")));
    assert_eq!(runs(&project), 6);
    project.converge_to(&site(job(": another", "")));
    project.run("restart Job/migrate").exits(0);
    assert_eq!(runs(&project), 8);
    std::fs::remove_file(project.path("out/runs")).unwrap();
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
}

/// Kills a command once the Job has begun so many times.
fn kill_at(node: &Node, project: &Project, command: &str, count: usize) {
    let mut run =
        project.command(command).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the job", || project.has("out/runs") && runs(project) == count);
    node.processes()
        .iter()
        .filter(|it| it.command.ends_with(&format!("delonix-host {command}")))
        .for_each(|it| it.kill());
    run.wait().unwrap();
}

#[test]
fn a_job_that_a_killed_run_has_started_is_neither_started_again_nor_cut_short() {
    let Some(node) = Node::with_busybox() else { return };
    let waits = job("until rm /out/go; do sleep 0.05; done; sleep 1; touch /out/ended", "");
    let as_init = waits.replace(
        "containers:",
        &format!("containers: [{{image: '{BUSYBOX}', command: ['true']}}], initContainers:"),
    );
    let project = node.project(&[]);
    for (at, (job, command)) in
        [(&waits, "apply"), (&waits, "restart Job/migrate"), (&as_init, "apply")]
            .into_iter()
            .enumerate()
    {
        project.declare(&site(job.clone()));
        kill_at(&node, &project, command, at + 1);
        project.write("out/go", "");
        project.converge("");
        assert_eq!(runs(&project), at + 1);
        std::fs::remove_file(project.path("out/ended")).unwrap();
    }
    project.declare(&site(job("exec sleep 7007", "activeDeadlineSeconds: 2")));
    kill_at(&node, &project, "apply", 4);
    eventually("its deadline", || node.container("sleep 7007").is_none());
}

#[test]
fn a_job_that_a_shutdown_cuts_short_runs_again_though_it_exits_with_0() {
    let Some(node) = Node::with_systemd().inspect(Node::serve_busybox) else { return };
    let script = "[ -e /out/cut ] && exit; trap \"touch /out/cut; exit 0\" TERM; sleep 60 & wait";
    let project = node.project(&site(job(script, "")));
    kill_at(&node, &project, "apply", 1);
    // The target alone ends no machine. The slow unit gives the supervisor time to see the exit.
    node.sh("cp /run/units/default.target /run/units/shutdown.target; systemctl daemon-reload
        cd /run/systemd/transient
        systemd-run -q -p \"After=$(echo run-*.scope)\" -p 'ExecStop=/bin/sleep 1' sleep 60
        systemctl start shutdown.target; systemctl stop shutdown.target")
        .exits(0);
    assert!(project.has("out/cut"));
    project.converge("");
    assert_eq!(runs(&project), 2);
}

#[test]
fn a_log_that_may_hold_a_secrets_earlier_value_is_not_shown() {
    let Some(node) = Node::with_busybox() else { return };
    let prints = job("echo it is $PW", "")
        .replace("volumeMounts", "envFrom: [secretRef: {name: db}], volumeMounts");
    let all = |password| {
        [
            &site(prints.clone())[..],
            &[document("Secret", "db", &format!("stringData: {{PW: {password}}}"))],
        ]
        .concat()
    };
    let project = node.project(&all("correct-horse")).applied();
    project.run("logs Job/migrate").says("it is").never_says("horse");
    project.converge_to(&all("battery-staple"));
    project.run("logs Job/migrate").says("is not shown").never_says("horse");
    assert_eq!(runs(&project), 1);
}
