//! Nothing becomes more readable than it was.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;

use rustix::fs::{XattrFlags, getxattr, setxattr};

use crate::support::{Project, document, file};

const SECRET: &str = "Xk29vmq81zzP-marked";

fn write_private(project: &Project, path: &str, text: &str) {
    project.write(path, text);
    fs::set_permissions(project.path(path), Permissions::from_mode(0o600)).unwrap();
}

fn state(project: &Project) -> String {
    let files = project.tree(".delonix").into_iter().filter(|it| it.starts_with("state.db"));
    let bytes = files.flat_map(|it| fs::read(project.path(".delonix").join(it)).unwrap());
    String::from_utf8_lossy(&Vec::from_iter(bytes)).into()
}

#[test]
fn a_rewritten_file_keeps_its_acl_and_attributes_and_one_with_other_names_is_refused() {
    let project = Project::with(&[file("a", "a", "one")]).applied();
    // The owner and user 1234 may read and write; the group and others may not.
    let entries = [(1u16, 6u16, !0u32), (2, 6, 1234), (4, 0, !0), (16, 6, !0), (32, 0, !0)];
    let entry = |(tag, rights, id): (u16, u16, u32)| {
        [&tag.to_le_bytes()[..], &rights.to_le_bytes(), &id.to_le_bytes()].concat()
    };
    let acl = [2u32.to_le_bytes().into(), entries.map(entry).concat()].concat();
    let attributes = [("system.posix_acl_access", acl), ("user.note", b"kept".into())];
    for (name, value) in &attributes {
        setxattr(project.path("a"), *name, value, XattrFlags::empty()).unwrap();
    }
    project.converge_to(&[file("a", "a", "two")]);
    for (name, value) in &attributes {
        let mut found = [0; 64];
        let length = getxattr(project.path("a"), *name, &mut found).unwrap();
        assert_eq!(found[..length], value[..], "{name}");
    }

    fs::hard_link(project.path("a"), project.path("b")).unwrap();
    project.declare(&[file("a", "a", "three")]);
    project.run("apply").exits(1).says("other hard links");
    assert_eq!(project.read("a"), "two");
}

#[test]
fn a_copy_is_no_more_open_than_its_source() {
    let copy = |name: &str, source: &str| {
        document("File", name, &format!("path: {name}, source: {source}"))
    };
    let project =
        Project::with(&[copy("a", "key"), copy("b", "link"), copy("c", "open"), copy("d", "a")]);
    write_private(&project, "key", SECRET);
    std::os::unix::fs::symlink("key", project.path("link")).unwrap();
    project.write("open", "text");
    project.converge("");
    assert_eq!(["a", "b", "c", "d"].map(|it| project.mode(it)), [0o600, 0o600, 0o644, 0o600]);
}

#[test]
fn the_umask_counts_unless_a_mode_is_given() {
    let given = document("File", "b", "path: b, mode: '0644'");
    let project =
        Project::with(&[file("a", "out/a", "1"), given, document("Directory", "d", "path: d")]);
    let project = project.through(&["sh", "-c", "umask 027; exec \"$@\"", "sh"]).applied();
    assert_eq!(["out", "out/a", "b", "d"].map(|it| project.mode(it)), [0o750, 0o640, 0o644, 0o750]);
}

#[test]
fn a_mode_that_is_taken_out_stays() {
    let site = |mode: &str| [document("File", "a", &format!("path: a, content: x, {mode}"))];
    let project = Project::with(&site("mode: '0600'")).applied();
    project.converge_to(&site("")).changes(&[]);
    assert_eq!(project.mode("a"), 0o600);
}

#[test]
fn what_a_private_file_held_is_neither_shown_nor_stored() {
    let project = Project::with(&[file("a", "a", "public"), file("b", "b", "public")]);
    write_private(&project, "a", SECRET);
    write_private(&project, "b", SECRET);
    for command in
        ["plan", "plan -o json", "import File/a a", "drift", "apply --adopt", "history -v"]
    {
        project.run(command).never_says(SECRET);
        assert!(!state(&project).contains(SECRET), "{command}");
    }
    assert_eq!([project.read("a"), project.read("b")], ["public"; 2]);
}

#[test]
fn a_secret_that_no_reference_brought_is_still_one() {
    let project = Project::with(&[
        file("copy", "copy", "${template['db.env']}"),
        file("page", "page", "ask the admin"),
        document("Secret", "db", "fromEnvFile: db.env"),
    ]);
    write_private(&project, "db.env", "USER=admin\nPIN=pin-4711\n");
    project.converge("").never_says("pin-4711");
    assert!(!state(&project).contains("pin-4711"));
    // A short one may be there by chance, and must not close a file that others read.
    assert_eq!([project.mode("copy"), project.mode("page")], [0o600, 0o644]);
}

#[test]
fn a_saved_plan_of_a_new_stack_notices_another_secret() {
    let project = Project::with(&[file("a", "a", "${var.pin}")]);
    project.configure("vars: { pin: { sensitive: true } }");
    project.run("plan --out ../plan.json --var pin=reviewed").exits(0);
    project.run("apply --plan ../plan.json --var pin=another").exits(3).says("stale");
    project.run("apply --plan ../plan.json --var pin=reviewed").exits(0);
}

#[test]
fn text_from_a_private_template_variable_or_directory_stays_private() {
    let project = Project::with(&[
        file("a", "a", "${template['template']}"),
        file("b", "b", "${var.key}"),
        document("File", "c", "path: c, source: closed/key"),
        file("d", "d", "open"),
    ]);
    project.configure("vars: { key: { file: key } }");
    ["template", "key"].iter().for_each(|path| write_private(&project, path, "text"));
    project.write("closed/key", "text");
    fs::set_permissions(project.path("closed"), Permissions::from_mode(0o700)).unwrap();
    project.converge("");
    assert_eq!(["a", "b", "c", "d"].map(|path| project.mode(path)), [0o600, 0o600, 0o600, 0o644]);
}
