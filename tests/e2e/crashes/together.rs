//! Four runs at once.

use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use super::campaign::Step::{Create, Replace, Update};
use super::servers::{project_of, tickets};
use super::{STATE, files};
use crate::http::desk::Desk;
use crate::support::{Project, Run, eventually};

/// Starts all at once. `meanwhile` can tell how many have ended.
fn together(runs: [(&Project, &str); 4], meanwhile: impl FnOnce(&AtomicUsize)) -> [Run; 4] {
    let ended = &AtomicUsize::new(0);
    thread::scope(|scope| {
        let runs = runs.map(|(project, command)| {
            scope.spawn(move || (project.run(command), ended.fetch_add(1, Ordering::SeqCst)).0)
        });
        meanwhile(ended);
        runs.map(|run| run.join().unwrap())
    })
}

#[test]
fn of_four_applies_one_runs_even_if_some_reach_the_state_by_a_link() {
    let desk = Desk::start();
    let [project, linked] = [(); 2].map(|()| project_of(&desk));
    for project in [&project, &linked] {
        project.declare(&tickets(Create));
        project.write(".delonix/state.key", "one key for both");
    }
    symlink(project.path(STATE), linked.path(STATE)).unwrap();

    // The server answers no one until the others have given up.
    let paused = desk.state();
    let runs = together([&project, &linked, &project, &linked].map(|it| (it, "apply")), |ended| {
        eventually("three runs to end", || ended.load(Ordering::SeqCst) >= 3);
        drop(paused);
    });
    let refused = Vec::from_iter(runs.into_iter().filter(|run| run.code != Some(0)));
    assert_eq!(refused.len(), 3, "{refused:#?}");
    for run in refused {
        run.exits(3).says("DX-4401");
    }
    linked.converge("").changes(&[]);
    assert_eq!(desk.server.count("POST"), tickets(Create).len());
}

#[test]
fn runs_that_race_each_succeed_or_are_locked_out_and_leave_a_sound_state() {
    for _ in 0..4 {
        let project = files::project();
        let before = files::look(&project.dir);
        for (stage, other) in [(Create, "apply"), (Update, "apply"), (Replace, "destroy --yes")] {
            project.declare(&files::site(stage));
            let commands = ["apply", "apply", other, "plan"];
            let [writers @ .., plan] = together(commands.map(|it| (&project, it)), |_| {});
            plan.exits(0);
            assert!(writers.iter().any(|run| run.code == Some(0)), "{writers:#?}");
            for refused in writers.into_iter().filter(|run| run.code != Some(0)) {
                refused.exits(3).says("DX-4401");
            }
            project.converge("");
        }
        project.run("destroy --yes").exits(0);
        assert_eq!(files::look(&project.dir), before);
    }
}
