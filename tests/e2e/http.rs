//! The `http` capability, against a scripted server.

mod credentials;
pub mod desk;
mod failures;
mod manners;
mod policy;
mod reaching;
mod sign_in;
pub mod tls;
mod traffic;

use crate::support::guests::variant;
use crate::support::scripted::{Reply, Scripted};
use crate::support::{Project, Run, document};

/// A project whose Kind `kind` may use `URL/v1` as `api`. `more` is the rest of the endpoint.
fn project(kind: &str, url: &str, more: &str) -> Project {
    let project = Project::new();
    project.write("kinds/remote.wasm", variant("remote", &kind.to_lowercase()));
    configure(&project, kind, url, more);
    project
}

fn configure(project: &Project, kind: &str, url: &str, more: &str) {
    let endpoints = format!("endpoints:\n  desk: {{ url: '{url}/v1', {more} }}\n");
    project.configure(format!("{endpoints}grants:\n  {kind}: {{ http: {{ api: desk }} }}\n"));
}

fn declare_calls(project: &Project, requests: &[&str], more: &str) {
    project.declare(&[document("Caller", "c", &format!("requests: {requests:?}, {more}"))]);
}

/// Has the Caller send these during a plan.
fn plan_calls(project: &Project, requests: &[&str]) -> Run {
    declare_calls(project, requests, "");
    project.run("plan")
}

/// Has the Caller send these during an apply, which then fails.
fn apply_calls(project: &Project, requests: &[&str]) -> Run {
    declare_calls(project, requests, "late: true");
    project.run("apply").exits(1)
}

/// The Caller logs what it receives backwards.
fn backwards(text: &str) -> String {
    text.chars().rev().collect()
}

fn agreeable() -> Scripted {
    Scripted::start(|_| Reply::with(200, "fine"))
}
