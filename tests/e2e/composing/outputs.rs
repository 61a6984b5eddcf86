//! Lookups of real files, `output`, and the outputs of other stacks.

use std::os::unix::fs::PermissionsExt;

use super::{lookup, secret};
use crate::support::{Project, file};

#[test]
fn a_file_is_read_with_no_right_to_write_it() {
    let project = Project::with(&[
        lookup("v", "VERSION", "true"),
        file("a", "out/a", "${ref.File/v.content | trim}"),
    ]);
    project.configure("grants: { File: { files: { read: [VERSION], write: [out] } } }");
    project.write("VERSION", "1.2\n");
    project.converge("");
    assert_eq!((project.read("out/a"), project.mode("out/a")), ("1.2".into(), 0o644));
    assert_eq!(project.run("output File/v.mode").exits(0).stdout, "0644\n");

    project.write("VERSION", "not for everyone");
    std::fs::set_permissions(project.path("VERSION"), PermissionsExt::from_mode(0o600)).unwrap();
    project.converge("-v").never_says("not for everyone");
    project.run("output File/v").exits(0).never_says("not for everyone");
    project.run("destroy --yes").exits(0);
    assert!(project.has("VERSION"));
}

#[test]
fn a_sensitive_output_needs_reveal() {
    let project = Project::with(&[secret("db"), file("index.html", "a", "")]).applied();
    assert_eq!(
        project.run("output File/index.html.path").stdout,
        format!("{}\n", project.path("a").display())
    );
    assert_eq!(project.json("output files/index.html").value(), project.outputs("File/index.html"));
    project.run("output File/index.html.paht").exits(1).says("did you mean `path`?");
    project.run("output Secret/db.password").exits(1).says("--reveal").never_says("correct-horse");
    project.json("output Secret/db").exits(0).says("(sensitive)").never_says("correct-horse");
    assert_eq!(
        project.run("output Secret/db.password --reveal").exits(0).stdout,
        "correct-horse-battery\n"
    );
}

#[test]
fn another_stack_is_read_only_if_it_is_listed() {
    let project = Project::with(&[file("b", "b", "${stack.base.File/a.digest}")]);
    project.write("base/a.yaml", file("a", "a", ""));
    project.run("plan").exits(1).says("list `base` under `reads`");
    project.configure("{ stack: app, reads: [base] }");
    project.run("validate").exits(0);
    project.run("plan").exits(1).says("in the stack `base`, the state has no File/a");
    project.converge("--stack base -f base");
    project.converge("");
    assert!(project.read("b").starts_with("sha256:e3b0c442"));
}

#[test]
fn content_that_cannot_be_read_is_not_taken_for_none() {
    let user = file("copy", "copy", "${ref.File/it.content | default('', true)}");
    let project = Project::with(&[lookup("it", "in", "optional"), user]);
    project.write("in", b"caf\xe9");
    project.run("apply").exits(1).says("the `content` of File/it cannot be used");
    project.converge_to(&[lookup("it", "in", "true"), file("sum", "sum", "${ref.File/it.digest}")]);
}

#[test]
fn a_secret_that_a_lookup_finds_is_sealed() {
    let project = Project::with(&[secret("db"), lookup("it", "in", "true")]);
    project.write("in", "is correct-horse-battery");
    project.converge("");
    project.run("output File/it.content").exits(1).says("--reveal");
    let state = std::fs::read(project.path(".delonix/state.db")).unwrap();
    assert!(!String::from_utf8_lossy(&state).contains("correct-horse"));
}
