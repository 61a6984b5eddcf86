//! Machines that are down, lost, replaced or dropped.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use super::{Fleet, changes, file_on};
use crate::crashes::setting;
use crate::model::dice::Dice;
use crate::support::{eventually, file, stock};

/// `pid` has the agent's, and `tap` that of what carries its answers.
fn process_of(fleet: &Fleet, machine: &str, file: &str) -> Pid {
    let text = fleet.read(&format!("../machines/{machine}/{file}"));
    Pid::from_raw(text.trim().parse().unwrap()).unwrap()
}

pub fn agent_of(fleet: &Fleet, machine: &str) -> Pid {
    process_of(fleet, machine, "pid")
}

pub fn await_end(agent: Pid) {
    let status = || std::fs::read_to_string(format!("/proc/{}/status", agent.as_raw_nonzero()));
    eventually("the agent to end", || status().ok().is_none_or(|it| it.contains("zombie")));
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
    fleet.run("plan --machine role=web,!web2 --detailed-exitcode").exits(0);
    fleet.run("apply --batch 1").exits(1).says("nothing was changed");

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
    fleet.run("apply").exits(3).says("web2 now leads to another machine");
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
        await_end(agent);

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
        stock("File", "pool, machines: lb1, dependsOn: [Command/gate]", "path: /srv/pool");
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
fn a_batch_never_draws_another_machine_in() {
    let fleet = Fleet::of(&["web1", "web2"]);
    let both = file("both", "out/both", "${ref.File/a@web1.digest} ${ref.File/a@web2.digest}");
    fleet.declare(&[
        file_on("all", "a", "a"),
        both,
        file_on("all", "b", "${ref.File/both.digest}"),
    ]);
    let told = fleet.run("apply --batch 1").exits(0).stderr;
    let mut machine = "";
    for line in told.lines() {
        machine = line.strip_prefix("Batch: ").unwrap_or(machine);
        assert!(!line.contains('@') || line.contains(&format!("@{machine}:")), "{told}");
    }
    fleet.run("plan --detailed-exitcode").exits(0);
    fleet.run("destroy --yes --machine web2").exits(3).says("is elsewhere");
}

#[test]
fn a_name_that_has_changed_machines_is_noticed_though_nothing_is_on_it() {
    let fleet = Fleet::of(&["db1", "web1"]);
    fleet.declare(&[file_on("web1", "motd", "hello")]);
    fleet.run("plan --out saved").exits(0);
    fleet.put("web1", "id", "another");
    fleet.run("apply --plan saved").exits(3).says("web1 is not the machine that it was");
    fleet.converge("");
    fleet.put("db1", "id", "rebuilt");
    fleet.run("apply").exits(3).says("db1 now leads to another machine");
    fleet.run("apply --rehome").exits(0);
    fleet.converge("");
}

#[test]
fn one_that_has_never_answered_is_not_judged_by_another_machines_facts() {
    let fleet = Fleet::of(&["web1"]);
    fleet.put("web1", "down", "");
    fleet.declare(&[file_on("all, when: '${machine.facts.processors} > 9999'", "big", "")]);
    fleet.run("plan").exits(1).says("web1 does not answer");
    fleet.declare(&[file("here", "out/here", "${machines.web1.facts.kernel}")]);
    fleet.run("plan").exits(1).says("web1 has no facts, since it has never answered");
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

#[test]
fn kills_at_any_point_lose_and_double_nothing() {
    let (fleet, machines) = (Fleet::of(&["web1", "web2"]), ["web1", "web2"]);
    let pair = |n| {
        [
            file_on("all", &format!("f{n}"), "text"),
            stock(
                "FileLine",
                &format!("l{n}, machines: all"),
                &format!("path: /srv/theirs, line: line {n:02}"),
            ),
        ]
    };
    fleet.declare(&Vec::from_iter((0..20).flat_map(pair)));
    machines.iter().for_each(|it| fleet.put(it, "tapped", ""));
    let histories = setting("DELONIX_MODEL_HISTORIES", 1);
    let (mut dice, mut kills) = (Dice::new(setting("DELONIX_MODEL_SEED", 0)), 0);
    for (command, files, lines) in [("apply", 21, 20), ("destroy --yes", 1, 0)].repeat(histories) {
        // Each run is killed a little after it has told of some changes, while further ones are under way.
        for _ in 0..8 {
            let told = dice.below(4);
            let mut run = fleet
                .command(&format!("{command} --parallel 3"))
                .stdout(Stdio::null())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            let mut progress =
                BufReader::new(run.stderr.take().unwrap()).lines().map(Result::unwrap);
            if progress.by_ref().filter(|it| it.starts_with('[')).nth(told).is_some() {
                std::thread::sleep(Duration::from_micros(dice.below(20_000) as u64));
                let machine = machines[dice.below(2)];
                match ["pid", "tap"].get(dice.below(3)) {
                    Some(file) => _ = kill_process(process_of(&fleet, machine, file), Signal::KILL),
                    None => _ = run.kill(),
                }
                kills += 1;
            }
            progress.for_each(drop);
            run.wait().unwrap();
            machines.iter().for_each(|it| await_end(agent_of(&fleet, it)));
        }
        fleet.run(command).exits(0);
        for machine in machines {
            let text = fleet.on(machine, "theirs").unwrap();
            assert_eq!(
                (text.lines().count(), BTreeSet::from_iter(text.lines()).len()),
                (lines, lines)
            );
            let names = fleet.tree(&format!("../machines/{machine}/srv"));
            assert_eq!(names.len(), files, "{names:?}");
        }
    }
    assert!(kills >= 2 * histories, "{kills}");
    println!("{kills} kills");
}

#[test]
fn a_batch_changes_no_more_than_the_plan_of_its_machines_showed() {
    let fleet = Fleet::of(&["db1", "web1"]);
    let user = file_on("web1", "user", "${ref.File/needed@db1.digest}");
    fleet.declare(&[file_on("db1", "needed", "a"), file_on("db1", "other", "b"), user]);
    let run = fleet.json("apply --machine web1 --batch 1").exits(0);
    assert_eq!(changes(run), ["create needed@db1 done", "create user@web1 done"]);
}

#[test]
fn another_states_stack_of_the_same_name_is_refused_until_it_is_gone() {
    let (fleet, other) = (Fleet::of(&["web1", "web2"]), "--state other.db");
    fleet.put("web1", "srv/theirs", "a=0\n");
    let line = |on, value| {
        stock(
            "FileLine",
            &format!("a, machines: {on}"),
            &format!("path: /srv/theirs, match: ^a=, line: a={value}"),
        )
    };
    fleet.declare(&[line("web1", 1)]);
    fleet.converge("--adopt");
    fleet.declare(&[line("web1", 2)]);
    fleet
        .run(&format!("apply --adopt {other}"))
        .exits(3)
        .says("another state has a stack `default` on web1");
    fleet.declare(&[line("web2", 2)]);
    fleet.converge(other);
    fleet.run("destroy --yes").exits(0);
    assert_eq!(fleet.on("web1", "theirs").unwrap(), "a=0\n");
    fleet.declare(&[line("all", 2)]);
    fleet.converge(&format!("--adopt {other}"));
    fleet.converge("--adopt --rehome");
    fleet.run(&format!("plan {other}")).exits(3).says("on web1, web2");
}
