//! The status page, with a stack for each namespace.

use super::{Fleet, file};
use crate::support::browser::Browser;
use crate::support::eventually;

#[test]
fn each_stack_has_its_line_its_page_and_its_part_of_the_search() {
    let fleet = Fleet::shared();
    fleet.project.write("out/page-ill/shared/inside", "");
    for name in ["page-well", "page-ill"] {
        fleet.namespace(name).apply(&[file("paged", &format!("out/{name}/shared"), "x")]);
    }
    let events = fleet.operator.events();
    let url = events.iter().find_map(|event| event["url"].as_str()).unwrap();
    let mut browser = Browser::start();
    eventually("both stacks", || {
        let page = browser.open(&format!("{url}resources?q=paged"));
        page.contains("1 to 2 of 2")
            && page.matches("synced").count() == 2
            && page.matches("failing").count() == 2
    });
    let narrowed = browser.submit(&[("stack", "forge.page-well")]);
    assert!(narrowed.contains("1 to 1 of 1"), "{narrowed}");
    assert!(browser.click("File/paged").contains("in the stack forge.page-well"));

    assert!(browser.click("delonix-host").contains("page-well"));
    let alone = browser.click("page-ill");
    assert!(alone.contains("is a directory") && !alone.contains("page-well"), "{alone}");
}
