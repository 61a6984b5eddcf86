use std::fs;

use crate::support::Project;

#[test]
fn it_applies_heals_and_is_destroyed_without_taking_a_strangers_file() {
    let site = Project::example("site");
    let made = site.converge("").value();
    assert_eq!(made["stack"], "site");
    let page = site.read("out/public/index.html");
    assert!(page.contains("style.css?v=sha256:"), "{page}");
    assert_eq!(site.mode("out/server.conf"), 0o600);

    site.write("out/public/index.html", "defaced\n");
    site.json("plan --detailed-exitcode").exits(2).changes(&["update index"]);
    site.converge("").changes(&["update index done"]);
    assert_eq!(site.read("out/public/index.html"), page);

    site.write("out/public/theirs.txt", "not ours");
    fs::remove_file(site.path("site.yaml")).unwrap();
    site.run("destroy").exits(3).says("--yes");
    site.run("destroy --yes").exits(0).says("not empty");
    assert_eq!(site.tree("out"), ["public", "public/theirs.txt"]);
}

#[test]
fn a_plan_writes_nothing() {
    let site = Project::example("site");
    let before = site.tree("..");
    insta::assert_snapshot!(
        site.run("plan").exits(0).stdout.replace(site.dir.to_str().unwrap(), "PROJECT")
    );
    assert_eq!(site.tree(".."), before);

    site.converge("");
    let (before, state) = (site.tree(".."), fs::read(site.path(".delonix/state.db")).unwrap());
    site.run("plan --var colour=red --detailed-exitcode").exits(2);
    assert_eq!(
        (site.tree(".."), fs::read(site.path(".delonix/state.db")).unwrap()),
        (before, state)
    );
}

#[test]
fn a_changed_output_reaches_its_users_in_the_same_apply() {
    let site = Project::example("site").applied();
    site.converge("--var colour=red").changes(&["update style done", "update index done"]);
}
