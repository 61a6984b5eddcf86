//! HTTPRoute and Ingress, on a real Caddy.

mod hosts;
mod refusals;
mod routing;
mod tls;
mod webapp;

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::support::node::{CADDY, Node};
use crate::support::servers::{Server, program};
use crate::support::{Project, Run, document};

const TRUST_STORE: &str = "/usr/local/share/ca-certificates";

/// Caddy with no config at all, as its package starts it. The node gets a copy of the trust store,
/// so that a mistake would show there, and leave this machine's alone.
fn empty_caddy(node: &Node) -> Server {
    node.sh(&format!(
        "for dir in {TRUST_STORE} /etc/ssl/certs; do
             [ -d $dir ] && ! mountpoint -q $dir || continue
             copy=$(mktemp -d -p /run); cp -a $dir/. $copy; mount --bind $copy $dir
         done
         rm -rf /run/trust-before; cp -a {TRUST_STORE} /run/trust-before || mkdir /run/trust-before"
    ))
    .exits(0);
    start_caddy(node, 2019, |_, _| {})
}

/// `caddy run`, at home in the server's directory, which `prepare` is given with the command.
fn start_caddy(node: &Node, port: u16, prepare: impl FnOnce(&mut Command, &Path) + Send) -> Server {
    let caddy = program("caddy");
    node.start(port, |dir| {
        let mut command = node.command(caddy.get_program());
        command.arg("run").envs(["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"].map(|it| (it, dir)));
        prepare(&mut command, dir);
        command
    })
}

fn root_of(caddy: &Server) -> PathBuf {
    caddy.path("caddy/pki/authorities/local/root.crt")
}

fn project(node: &Node, stack: &str, documents: &[String]) -> Project {
    let project = node.project(documents);
    let settings = json!({ "stack": stack, "endpoints": { "caddy": { "url": CADDY } } });
    project.configure(settings.to_string());
    project
}

/// Each path is a host, which may be empty, a path and a backend.
fn route(name: &str, more: &str, paths: &[(&str, &str, &str)]) -> String {
    let rule = |&(host, path, service): &(&str, &str, &str)| json!({ "host": host, "paths": [{ "path": path, "backend": { "service": service } }] });
    let rules = Value::from_iter(paths.iter().map(rule));
    document("HTTPRoute", name, &format!("rules: {rules}, {more}"))
}

fn config(node: &Node) -> Value {
    node.sh(&format!("curl -sSf --retry 5 --retry-all-errors {CADDY}/config/")).exits(0).value()
}

fn configure(node: &Node, path: &str, value: &Value) {
    let mut curl = node.command("curl");
    curl.args(["-sS", "--fail-with-body", "--json", &value.to_string()]);
    Run::of(curl.arg(format!("{CADDY}/config/{path}"))).exits(0);
}

/// The body that the node's Caddy gives for a URL, whatever its host.
fn get(node: &Node, url: &str) -> String {
    node.sh(&format!("curl -sSg --connect-to ::127.0.0.1: '{url}'")).exits(0).stdout
}

/// As `get`, trusting one root. Caddy issues a certificate a moment after it is asked to.
fn get_trusting(node: &Node, root: &Path, url: &str) -> String {
    let retry = "--retry 30 --retry-delay 1 --retry-all-errors";
    let curl = format!("curl -sS {retry} --connect-to ::127.0.0.1: --cacert {}", root.display());
    node.sh(&format!("{curl} {url}")).exits(0).stdout
}

#[track_caller]
fn trusts_nothing_new(node: &Node) {
    node.sh(&format!("[ ! -d {TRUST_STORE} ] || diff -r /run/trust-before {TRUST_STORE}")).exits(0);
}

#[test]
fn both_kinds_keep_the_laws_on_a_real_caddy() {
    let Some(node) = Node::new() else { return };
    let _caddy = empty_caddy(&node);
    for (kind, laws) in [("HTTPRoute", &[1, 2, 3, 4, 5, 6, 7, 8][..]), ("Ingress", &[1, 2, 3])] {
        let run = node.project(&[]).json(&format!("kind test {kind} --endpoint caddy={CADDY}"));
        let report = run.exits(0).value();
        for law in laws {
            assert_eq!(report["laws"][law - 1]["result"], "passed", "{report:#}");
        }
        assert_eq!(config(&node), Value::Null);
    }
}
