//! What servers have done to other reconcilers.

use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use super::desk::Desk;
use super::{configure, project};
use crate::support::scripted::{Reply, Request};
use crate::support::{Project, document, eventually};

fn declare(project: &Project, spec: &str) {
    project.declare(&[document("Ticket", "t", &format!("name: leak, {spec}"))]);
}

fn declared(spec: &str) -> (Desk, Project) {
    let desk = Desk::start();
    let project = project("Ticket", &desk.server.url, "");
    declare(&project, spec);
    (desk, project)
}

fn applied(spec: &str) -> (Desk, Project) {
    let (desk, project) = declared(spec);
    project.converge("").changes(&["create t done"]);
    (desk, project)
}

/// Starts an apply whose POST takes effect and is never answered.
fn hang_in_a_post(desk: &Desk, project: &Project) -> Child {
    desk.state().afterwards = Some(|request| (request.method == "POST").then_some(Reply::Silence));
    let apply =
        project.command("apply").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
    eventually("the POST", || !desk.state().tickets.is_empty());
    desk.state().afterwards = None;
    apply
}

#[test]
fn the_servers_own_fields_and_defaults_leave_the_plan_empty() {
    let (desk, project) = applied("labels: { room: attic }");
    assert_eq!(desk.state().tickets[&1]["title"], "Untitled");
    project.json("apply").exits(0).changes(&[]);
    assert_eq!((desk.server.count("POST"), desk.server.count("PUT")), (1, 0));
}

#[test]
fn our_key_of_a_map_goes_and_theirs_stays() {
    let (desk, project) = applied("labels: { room: attic, urgent: very }");
    desk.state().tickets.get_mut(&1).unwrap()["labels"]["theirs"] = json!("kept");
    declare(&project, "labels: { room: attic }");
    project.converge("").changes(&["update t done"]);
    assert_eq!(
        desk.state().tickets[&1]["labels"],
        json!({"room": "attic", "theirs": "kept", "queue": "inbox"})
    );
}

#[test]
fn a_run_that_dies_or_is_interrupted_in_a_post_makes_nothing_twice() {
    for signal in [Signal::KILL, Signal::INT] {
        let (desk, project) = declared("");
        // So long that only the signal can end the run.
        configure(&project, "Ticket", &desk.server.url, "timeout: 1h");
        let mut apply = hang_in_a_post(&desk, &project);
        kill_process(Pid::from_child(&apply), signal).unwrap();
        eventually("the run to end", || apply.try_wait().unwrap().is_some());
        assert!(!apply.wait().unwrap().success());

        project.converge("");
        assert_eq!(desk.server.count("POST"), 1);
        project.run("destroy --yes").exits(0);
        assert!(desk.state().tickets.is_empty());
    }
}

#[test]
fn a_write_with_no_clear_answer_is_looked_for_and_not_sent_again() {
    let unclear: [fn(&Request) -> Option<Reply>; 3] = [
        |request| (request.method == "POST").then_some(Reply::Silence),
        |request| (request.method == "POST").then(|| Reply::status(503)),
        |request| (request.method == "POST").then(|| Reply::Raw(Vec::new())),
    ];
    for answer in unclear {
        let (desk, project) = declared("");
        configure(&project, "Ticket", &desk.server.url, "timeout: 2s");
        desk.state().afterwards = Some(answer);
        project.json("apply").exits(1).changes(&["create t failed"]);
        project.converge("");
        assert_eq!(desk.server.count("POST"), 1);
    }
}

#[test]
fn a_write_that_the_server_declined_leaves_nothing_in_the_state() {
    let (desk, project) = declared("");
    desk.state().instead =
        Some(|request| (request.method == "POST").then(|| Reply::with(403, "no quota")));
    project.run("apply").exits(1).says("answered 403: no quota");
    project.run("forget Ticket/t").exits(1);

    desk.state().instead = Some(|request| (request.method == "POST").then(|| Reply::status(500)));
    project.run("apply").exits(1);
    project.run("forget Ticket/t").exits(0);
}

#[test]
fn a_resource_that_answers_403_for_ever_is_unknown_and_can_be_forgotten() {
    let (desk, project) = applied("");
    desk.state().instead =
        Some(|request| request.target.ends_with("/1").then(|| Reply::status(403)));
    project.json("plan").exits(1).changes(&["unknown t"]);
    project.run("apply").exits(1).says("forget Ticket/t");
    project.run("forget Ticket/t").exits(0);
    project.converge("").changes(&["create t done"]);
}

#[test]
fn a_server_that_is_silent_or_talks_nonsense_gives_unknown_and_the_state_is_kept() {
    let (desk, project) = applied("");
    configure(&project, "Ticket", &desk.server.url, "timeout: 1s");
    type Case = (fn(&Request) -> Option<Reply>, &'static str);
    let cases: [Case; 5] = [
        (|_| Some(Reply::Silence), "timed out"),
        (|_| Some(Reply::Raw("SSH-2.0\r\n\r\n".into())), "DX-6501"),
        (|_| Some(Reply::Raw("HTTP/1.1 200 X\r\ncontent-length: 99\r\n\r\n{}".into())), "DX-6501"),
        (|_| Some(Reply::with(200, "<html>")), "not the JSON expected"),
        (|_| Some(Reply::with(200, "{}").header("content-encoding", "gzip")), "DX-6502"),
    ];
    for (answer, message) in cases {
        desk.state().instead = Some(answer);
        let run = project.json("apply").exits(1).says(message);
        assert_eq!(run.change("t")["action"], "unknown");
    }
    desk.state().instead = None;
    configure(&project, "Ticket", &desk.server.url, "");
    project.converge("").changes(&[]);
}

#[test]
fn ctrl_c_ends_the_wait_for_a_silent_server_and_the_state_is_whole() {
    let (desk, project) = applied("");
    configure(&project, "Ticket", &desk.server.url, "timeout: 1h");
    desk.state().instead = Some(|_| Some(Reply::Silence));
    for command in ["plan", "apply", "destroy --yes"] {
        let asked = desk.server.count("GET");
        let mut run =
            project.command(command).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("the read", || desk.server.count("GET") > asked);
        kill_process(Pid::from_child(&run), Signal::INT).unwrap();
        eventually("the run to end", || run.try_wait().unwrap().is_some());
        assert!(!run.wait().unwrap().success());
    }
    desk.state().instead = None;
    project.converge("").changes(&[]);
    project.json("destroy --yes").exits(0).changes(&["delete t done"]);
}

#[test]
fn a_server_that_is_down_gives_unknown_and_the_state_is_kept() {
    let (desk, project) = applied("");
    drop(desk);
    assert_eq!(
        project.json("destroy --yes").exits(1).says("DX-6501").change("t")["action"],
        "unknown"
    );
    project.run("forget Ticket/t").exits(0);
}

#[test]
fn a_changed_endpoint_url_is_refused() {
    let ((desk, project), other) = (applied(""), Desk::start());
    configure(&project, "Ticket", &other.server.url, "");
    for command in ["apply", "destroy --yes"] {
        project
            .run(command)
            .exits(3)
            .says("DX-4402")
            .says(&desk.server.url)
            .says(&other.server.url);
    }
    assert!(other.server.lines().is_empty());
}
