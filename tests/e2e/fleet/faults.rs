//! Machines that are down, lost, replaced or dropped.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use super::{Fleet, changes, file_on};
use crate::support::{eventually, stock};

fn agent_of(fleet: &Fleet, machine: &str) -> Pid {
    Pid::from_raw(fleet.read(&format!("../machines/{machine}/pid")).trim().parse().unwrap())
        .unwrap()
}

#[test]
fn one_that_is_down_gets_one_error_and_loses_nothing_while_the_others_go_on() {
    let fleet = Fleet::of(&["web1", "web2"]);
    let facts = file_on("all", "facts", "${machines.web2.facts.kernel} ${machine.facts.kernel}");
    fleet.converge_to(&[facts.clone(), file_on("all", "old", "old")]);
    fleet.put("web2", "down", "");
    fleet.declare(&[facts, file_on("all", "new", "new")]);
    let run = fleet.json("apply --prune").exits(1).says("No route to host");
    assert_eq!(run.value()["errors"].as_array().unwrap().len(), 1);
    assert_eq!(
        changes(run).iter().filter(|it| it.starts_with("unknown") && it.contains("@web2")).count(),
        3
    );
    assert_eq!([fleet.on("web1", "old"), fleet.on("web1", "new")], [None, Some("new".into())]);
    fleet.run("machines").exits(1).says("No route to host");
    fleet.run("plan --machine web1 --detailed-exitcode").exits(0);

    fleet.take("web2", "down");
    assert_eq!(
        changes(fleet.converge("--prune")),
        ["create new@web2 done", "delete old@web2 done"]
    );
}

#[test]
fn a_machine_is_known_by_its_id_and_is_not_dropped_unasked() {
    let fleet = Fleet::of(&["web1", "web2"]);
    fleet.converge_to(&[file_on("all", "motd", "hello")]);
    fleet.put("web2", "id", "web1");
    fleet.run("plan").exits(1).says("web1 and web2 are one machine");
    fleet.put("web2", "id", "another");
    fleet.run("apply").exits(3).says("File/motd@web2 was made on the machine");
    fleet.put("web2", "id", "web2");

    fleet.list(&["web1"], "");
    assert_eq!(changes(fleet.json("apply").exits(0)), ["orphan motd@web2"]);
    fleet.run("apply --prune").exits(1).says("its machine is no longer in delonix.yaml");
    fleet.run("forget File/motd@web2").exits(0);
    fleet.converge("--prune");
    assert_eq!(fleet.on("web2", "motd").unwrap(), "hello");
}

#[test]
fn after_a_kill_of_either_end_the_next_run_finishes_the_job() {
    for kills_agent in [true, false] {
        let fleet = Fleet::of(&["web1", "web2"]);
        let gate =
            stock("Command", "gate, machines: all, dependsOn: [File/first]", "program: gate");
        let last =
            stock("File", "last, machines: all, dependsOn: [Command/gate]", "path: /srv/last");
        fleet.declare(&[file_on("all", "first", "1"), gate, last]);
        fleet.put("web1", "srv/wait", "");
        let mut apply =
            fleet.command("apply").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        eventually("both to get so far", || {
            fleet.on("web1", "runs").and(fleet.on("web2", "last")).is_some()
        });
        let agent = agent_of(&fleet, "web1");
        if kills_agent {
            kill_process(agent, Signal::KILL).unwrap()
        } else {
            apply.kill().unwrap()
        }
        assert!(!apply.wait().unwrap().success());
        let status = || {
            std::fs::read_to_string(format!("/proc/{}/status", agent.as_raw_nonzero()))
                .unwrap_or_default()
        };
        eventually("the agent to end", || status().is_empty() || status().contains("zombie"));

        fleet.take("web1", "srv/wait");
        assert_eq!(fleet.on("web1", "last"), None);
        fleet.converge("");
        assert_eq!(
            [fleet.on("web1", "last").unwrap(), fleet.on("web2", "runs").unwrap()],
            ["", "\n"]
        );
    }
}

#[test]
fn batches_follow_the_dependencies_and_stop_at_the_first_that_fails() {
    let fleet = Fleet::of(&["lb1", "web1", "web2", "web3"]);
    let gate = stock("Command", "gate, machines: role=web", "program: gate");
    let balancer =
        stock("File", "pool, machines: lb1, dependsOn: [Command/gate@web3]", "path: /srv/pool");
    fleet.declare(&[gate, balancer]);
    fleet.put("web2", "srv/closed", "");
    assert_eq!(
        changes(fleet.json("apply --batch 25%").exits(1)),
        [
            "create gate@web1 done",
            "create gate@web2 failed",
            "create gate@web3 skipped",
            "create pool@lb1 skipped"
        ]
    );
    assert_eq!(fleet.on("web3", "runs"), None);
    fleet.take("web2", "srv/closed");
    fleet.converge("");
}

#[test]
fn watch_keeps_its_connection_and_makes_it_again() {
    let fleet = Fleet::of(&["web1"]);
    fleet.declare(&[file_on("all", "motd", "hello")]);
    let mut watching = fleet.watch("--resync 200ms");
    let mut mends = || {
        watching.until("the file", |_| fleet.on("web1", "motd").filter(|it| it == "hello"));
        agent_of(&fleet, "web1")
    };
    let first = mends();
    fleet.take("web1", "srv/motd");
    assert_eq!(mends(), first);
    kill_process(first, Signal::KILL).unwrap();
    fleet.take("web1", "srv/motd");
    assert_ne!(mends(), first);
}
