//! Files that change, and files that do not load.

use std::fs;

use super::{Disks, FAST, KIND, await_text, configure, disk, linger, project};
use crate::support::{Project, document, file};

#[test]
fn a_change_of_a_manifest_a_template_the_settings_or_a_kind_starts_a_pass() {
    let disks = Disks::start();
    let page = document("File", "page", r#"path: page, content: '${template["page.txt"]}'"#);
    let project = project(&disks.server, "", &[page]);
    project.write("page.txt", "one ${var.word}");
    configure(&project, |it| it["vars"]["word"] = "a".into());
    let mut watching = project.watch("--resync 1h");
    await_text(&mut watching, &project, "page", "one a");
    project.write("page.txt", "two ${var.word}");
    await_text(&mut watching, &project, "page", "two a");
    configure(&project, |it| it["vars"]["word"] = "b".into());
    await_text(&mut watching, &project, "page", "two b");
    project.write("more.yaml", disk("a", 1));
    watching.expect("changed Disk/a");
    project.write("kinds/disk.yaml", KIND.replace("${self.name}", "new-${self.name}"));
    watching.until("the new Kind", |_| (disks.count("GET /new-a") > 0).then_some(()));
}

#[test]
fn what_does_not_load_keeps_the_last_good_set_and_deletes_nothing() {
    let disks = Disks::start();
    let good = [file("a", "a", "kept"), disk("d", 1), file("b", "b", "kept")];
    let project = project(&disks.server, "", &good);
    let mut watching = project.watch(&format!("{FAST} --prune --grace 0s"));
    await_text(&mut watching, &project, "b", "kept");
    watching.expect("changed Disk/d");
    let half = format!("{}---\nkind: File\nspec: {{ path: [", good[0]);
    let damages: [&dyn Fn(); 5] = [
        &|| project.write("site.yaml", ""),
        &|| project.write("site.yaml", &half),
        &|| fs::remove_file(project.path("site.yaml")).unwrap(),
        &|| {
            project.write("kinds/disk.yaml", "plugin: [");
            project.declare(&good);
        },
        &|| project.configure("grants: ["),
    ];
    for damage in damages {
        let told = watching.count("load-failed");
        damage();
        watching.until("load-failed", |it| (it.count("load-failed") > told).then_some(()));
        project.write("b", "defaced");
        disks.resize("d", 9);
        await_text(&mut watching, &project, "b", "kept");
        watching.expect("recovered Disk/d");
    }
    assert_eq!((watching.count("orphaned"), disks.server.count("DELETE")), (0, 0));
}

#[test]
fn at_the_start_what_loads_is_kept_up_and_nothing_is_deleted() {
    let disks = Disks::start();
    let project = project(&disks.server, "", &[file("a", "a", "kept"), disk("d", 1)]);
    project.write("more.yaml", file("b", "b", "kept"));
    project.converge("");
    project.write("more.yaml", "kind: [");
    project.write("kinds/disk.yaml", "plugin: [");
    project.write("a", "defaced");
    let flags = format!("{FAST} --prune --grace 0s");
    let mut watching = project.watch(&flags);
    watching.expect("recovered File/a");
    linger(300);
    watching.stop().says("more.yaml").says("disk.yaml");

    project.write("kinds/disk.yaml", KIND);
    ["site.yaml", "more.yaml"].iter().for_each(|it| fs::remove_file(project.path(it)).unwrap());
    let mut watching = project.watch(&flags);
    watching.expect("load-failed");
    linger(300);
    assert!(project.has("a") && project.has("b") && disks.server.count("DELETE") == 0);
    project.declare(&[file("a", "a", "new")]);
    watching.expect("changed File/b");
    watching.expect("changed Disk/d");
    assert!(!project.has("b") && disks.server.count("DELETE") == 1);
}

#[test]
fn an_orphan_goes_after_its_grace_unless_it_comes_back() {
    let [stays, back, gone] = ["stays", "back", "gone"].map(|name| file(name, name, ""));
    let project = Project::with(&[stays.clone(), back.clone(), gone]).applied();
    project.declare(std::slice::from_ref(&stays));
    let began = std::time::Instant::now();
    let mut watching = project.watch(&format!("{FAST} --prune --grace 4s"));
    watching.expect("orphaned File/back");
    project.declare(&[stays, back]);
    assert_eq!(watching.expect("changed File/gone")["action"], "delete");
    assert!(began.elapsed().as_secs() >= 4 && !project.has("gone") && project.has("back"));
    watching.stop().never_says("File/back delete");

    // With no `--prune` it stays.
    project.declare(&[file("stays", "stays", "")]);
    let mut watching = project.watch(&format!("{FAST} --grace 0s"));
    watching.expect("orphaned File/back");
    linger(300);
    assert!(project.has("back") && watching.count("changed") == 0);
}

#[test]
fn another_name_for_the_stack_is_refused_until_a_new_start() {
    let project = Project::with(&[file("a", "out/a", "")]);
    let mut watch = project.watch("");
    watch.expect("changed File/a");
    project.configure("stack: other");
    assert!(watch.expect("load-failed")["message"].as_str().unwrap().contains("keeps `default`"));
    assert_eq!(watch.count("failed"), 0);
}
