//! The machines on a terminal, on the page of `watch`, and in its metrics.

use std::process::Stdio;

use super::{Fleet, file_on};
use crate::status_page::Served;
use crate::support::{binary, eventually, stock};

#[test]
fn a_terminal_shows_how_far_each_machine_has_got() {
    let mut fleet = Fleet::of(&["web1", "web2"]);
    fleet.declare(&[
        stock("Command", "gate, machines: all", "program: gate"),
        file_on("all", "a", ""),
    ]);
    fleet.put("web2", "srv/wait", "");
    let line = format!("stty cols 100 rows 30; {:?} apply", binary());
    fleet.write("terminal", format!("TERM=xterm exec script -qefc '{line}' screen"));
    fleet.0 = fleet.0.through(&["sh", "terminal"]);
    let mut apply = fleet.command("").stdout(Stdio::null()).spawn().unwrap();
    eventually("the bar to show web2 alone", || {
        let screen = std::fs::read(fleet.path("screen")).unwrap_or_default();
        regex::bytes::Regex::new(r"3/4 \w+ web2 1/2").unwrap().is_match(&screen)
    });
    fleet.take("web2", "srv/wait");
    assert!(apply.wait().unwrap().success());
}

#[test]
fn watch_shows_which_machines_answer_and_sets_up_one_that_comes_late() {
    let fleet = Fleet::of(&["web1", "web2"]);
    fleet.declare(&[file_on("all", "motd", "hello")]);
    fleet.put("web2", "down", "");
    let mut served = Served::of(fleet.watch("--resync 200ms --listen 0"));
    let up = |name, value| format!(r#"machine="{name}"}} {value}"#);
    served.shows("/metrics", &["delonix_machine_up", &up("web1", 1), &up("web2", 0)]);
    served.shows("/", &["Machines", "<b>web1</b>", "<b>web2</b>", "No route to host"]);
    fleet.take("web2", "down");
    served.shows("/metrics", &[&up("web2", 1)]);
    served.0.until("the file", |_| fleet.on("web2", "motd"));
}
