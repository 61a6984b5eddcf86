//! Kills between requests, and between a request and its answer.

use serde_json::{Value, json};

use super::campaign::Step::{self, Create, Destroy, Move, Prune, Replace, Update};
use super::campaign::{Campaign, Thing, replaceable};
use crate::http::desk::Desk;
use crate::support::api::each;
use crate::support::guests::variant;
use crate::support::powerdns::PowerDns;
use crate::support::scripted::Reply;
use crate::support::{Project, document, eventually};

/// Waits until a server has dealt with what a killed run sent, and so has closed its connections.
pub fn await_calm(address: &str) {
    let port: u16 = address.rsplit(':').next().unwrap().parse().unwrap();
    let (own, open) = (format!("0100007F:{port:04X}"), ["01", "08"]);
    eventually("the server to close its connections", || {
        let sockets = std::fs::read_to_string("/proc/net/tcp").unwrap();
        let mut sockets = sockets.lines().map(|line| Vec::from_iter(line.split_whitespace()));
        !sockets.any(|socket| socket[1] == own && open.contains(&socket[3]))
    });
}

fn zones(at: Step) -> Vec<String> {
    let declared = |kind: &str, metadata: &str, spec: String| {
        document(&format!("PowerDns{kind}"), metadata, &spec)
            .replace("apiVersion: ", "apiVersion: powerdns.")
    };
    let zone = |metadata: &str, name: &str| {
        let (server, replication) = at.after(Update, ("ns1", "Native"), ("ns2", "Master"));
        let rest = format!("replication: {replication}, nameservers: [{server}.example.net]");
        declared("Zone", metadata, format!("name: {name}, {rest}"))
    };
    let record = |metadata: &str, zone: &str, name: &str| {
        let rest = format!("type: A, records: [192.0.2.{}]", at.after(Update, 1, 2));
        declared("Record", metadata, format!("zone: {zone}, name: {name}, {rest}"))
    };
    let other = at.after(Replace, "old.test", "new.test");
    let mut site = vec![
        zone(at.after(Move, "main", "first"), "main.test"),
        record(at.after(Move, "www", "web"), "main.test", "www"),
        record(&replaceable("mail"), "main.test", at.after(Replace, "mail", "smtp")),
    ];
    if at < Prune {
        site.extend([
            zone(&replaceable("other"), other),
            record(&replaceable("ftp"), other, "ftp"),
        ]);
    }
    site
}

/// Each zone and each record, less the serial number.
fn served(server: &PowerDns) -> Vec<Thing> {
    await_calm(&server.api.address);
    let mut things = Vec::new();
    for name in each(&server.api.get("/zones"), "/name") {
        let zone = server.api.get(&format!("/zones/{name}"));
        things.push(Thing::new(format!("{name} {}", zone["kind"]), ""));
        for set in zone["rrsets"].as_array().unwrap() {
            for content in each(&set["records"], "/content") {
                let words = Vec::from_iter(content.split(' ').take(2));
                things.push(Thing::new(format!("{} {} {words:?}", set["name"], set["type"]), ""));
            }
        }
    }
    things
}

#[test]
fn killed_among_a_real_servers_zones_the_next_run_finishes_or_undoes_the_job() {
    let server = PowerDns::start();
    let project = server.example();
    project.configure(project.read("delonix.yaml").replace("zone.yaml", "site.yaml"));
    let look = || served(&server);
    Campaign { project: &project, site: &zones, look: &look, steps: &Step::ALL, remade: &[] }
        .run(super::POWERDNS);
    assert_eq!(server.api.get("/zones"), json!([]));
}

pub fn tickets(at: Step) -> Vec<String> {
    let ticket = |metadata: &str, name: &str| {
        let (title, labels) = at.after(Update, ("First", "room: attic"), ("Second", "floor: top"));
        let rest = format!("title: {title}, labels: {{ {labels} }}, pin: a-pin-of-{name}");
        document("Ticket", metadata, &format!("name: {name}, {rest}"))
    };
    let mut site =
        vec![ticket("a", "leak"), ticket(&replaceable("b"), at.after(Replace, "draught", "storm"))];
    if at < Prune {
        site.extend([ticket("c", "mice"), ticket("d, dependsOn: [Ticket/c]", "cat")]);
    }
    site
}

pub fn project_of(desk: &Desk) -> Project {
    let project = Project::new();
    project.write("kinds/ticket.wasm", variant("remote", "ticket"));
    let endpoints = format!("endpoints: {{ desk: {{ url: '{}/v1' }} }}", desk.server.url);
    project.configure(endpoints + "\ngrants: { Ticket: { http: { api: desk } } }");
    project
}

fn in_yaml(project: Project) -> Project {
    std::fs::remove_file(project.path("kinds/ticket.wasm")).unwrap();
    project.write("kinds/ticket.yaml", include_str!("ticket.yaml"));
    project
}

/// The server makes a new ticket for every POST, so one that is sent twice shows.
fn kill_among_tickets(desk: &Desk, project: &Project) {
    let look = || {
        await_calm(&desk.server.url);
        let thing = |it: &Value| {
            Thing::new(json!([it["name"], it["title"], it["labels"], it["pin"]]), &it["id"])
        };
        desk.state().tickets.values().map(thing).collect()
    };
    // A ticket is found by its token, which a document of another name does not have: none moves.
    let steps = [Create, Update, Replace, Prune, Destroy];
    Campaign { project, site: &tickets, look: &look, steps: &steps, remade: &[] }
        .run(super::TICKETS);
    assert!(desk.state().tickets.is_empty());
}

#[test]
fn killed_where_the_server_assigns_ids_nothing_is_made_twice() {
    let desk = Desk::start();
    kill_among_tickets(&desk, &project_of(&desk));
}

#[test]
fn killed_where_the_server_assigns_ids_a_yaml_kind_makes_nothing_twice() {
    let desk = Desk::start();
    kill_among_tickets(&desk, &in_yaml(project_of(&desk)));
}

#[test]
fn what_a_post_with_no_answer_made_is_destroyed_or_replaced_by_the_id_that_is_found() {
    let desk = Desk::start();
    let ticket = |name| [document("Ticket", &replaceable("t"), &format!("name: {name}"))];
    for project in [project_of(&desk), in_yaml(project_of(&desk))] {
        for (command, left) in [("apply", &["new"][..]), ("destroy --yes", &[])] {
            desk.state().afterwards = Some(|it| (it.method == "POST").then(|| Reply::Raw(vec![])));
            project.declare(&ticket("old"));
            project.run("apply").exits(1);
            desk.state().afterwards = None;
            assert_eq!(desk.state().tickets.len(), 1);

            project.declare(&ticket("new"));
            project.run(command).exits(0);
            assert_eq!(each(&desk.state().tickets.values().cloned().collect(), "/name"), left);
            project.run("destroy --yes").exits(0);
        }
    }
}
