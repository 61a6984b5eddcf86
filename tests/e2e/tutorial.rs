//! The pages that a new user follows, run by their code blocks.

use crate::pages::{self, Terminal};
use crate::support::Project;
use crate::support::servers::Server;

#[test]
fn the_readmes_example_plans_as_shown_and_is_taken_back() {
    let project = Project::new();
    Terminal::new(&project).follow(&pages::read("README.md"));
    project.converge("");
    assert_eq!(project.tree("out"), ["app.env", "app.json"]);
    project.run("destroy --yes").exits(0);
    assert!(project.tree("out").is_empty());
}

#[test]
fn getting_started_leads_from_init_to_destroy() {
    let project = Project::new();
    Terminal::new(&project).follow(&pages::read("docs/getting-started.md"));
    assert!(project.has("hello/.delonix/state.db"));
    assert!(!project.has("hello/out") && !project.has("shared"));
}

#[test]
fn the_tutorial_leads_from_nothing_to_a_pushed_kind() {
    let (project, registry) = (Project::new(), Server::registry(None));
    let page = pages::read("docs/authoring/tutorial.md");
    let page = page.replace("localhost:5000", &registry.address());
    assert!(page.split("oci://").skip(1).all(|rest| rest.starts_with(&registry.address())));

    let mut terminal = Terminal::new(&project);
    terminal.follow(&page);
    assert!(project.read("allowlist/src/lib.rs").lines().count() < 60);
    assert!(project.read("site/delonix.lock").contains(&registry.address()));
    assert_eq!(project.read("site/out/mail.allow"), "relay.example\nbackup.example");
    project.run("-C site plan --detailed-exitcode").exits(0);

    let script = "cd ../allowlist; DELONIX_HOST=/missing/delonix-host cargo test";
    terminal.run(script).exits(101).says("cannot run /missing/delonix-host");
}
