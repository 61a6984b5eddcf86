//! `examples/webapp`, as its README runs it.

use super::{config, empty_caddy, get_trusting, root_of, trusts_nothing_new};
use crate::support::Project;
use crate::support::node::{BUSYBOX, Node};

#[test]
fn it_comes_up_from_one_apply_answers_https_and_is_destroyed_whole() {
    let Some(node) = Node::with_busybox() else { return };
    let caddy = empty_caddy(&node);
    let before = node.snapshot();
    let project = node.adopt(Project::example("webapp"));
    let image = format!("--var image={BUSYBOX}");
    let page = || get_trusting(&node, &root_of(&caddy), "https://shop.localhost/");

    project.run(&format!("apply --wait {image}")).exits(0);
    let mut pages = [page(), page()];
    pages.sort();
    let served_by = |pod| format!("Welcome to the shop\nServed by {pod}\n3 teapots in stock\n");
    assert_eq!(pages, ["web-1", "web-2"].map(served_by));
    project.run(&format!("plan --detailed-exitcode {image}")).exits(0);
    project.run("drift").exits(0);
    trusts_nothing_new(&node);

    project.converge(&format!("{image} --var greeting=Closed"));
    assert!(page().starts_with("Closed\n"));

    project.run("destroy --yes").exits(0);
    node.is_as(&before);
    assert!(config(&node).is_null() && !project.has("out"));
}
