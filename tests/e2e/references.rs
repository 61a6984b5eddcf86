use crate::support::{Project, document, file};

#[test]
fn a_substituted_value_is_never_expanded_again_not_even_inside_a_stack() {
    let text = "${var.tricky} ${var.version} $${var.version} ${HOME} ${ref.File/a.b.path}";
    let files = format!(
        "files: [{{name: a.b, spec: {{path: a}}}}, {{name: c, spec: {{path: c, content: {text:?}}}}}]"
    );
    let project = Project::with(&[document("Stack", "s", &files)]);
    project.configure("vars: { tricky: '${ref.File/x.path}', version: 1.10 }");
    project.converge("");
    let a = project.path("a");
    assert_eq!(
        project.read("c"),
        format!("${{ref.File/x.path}} 1.10 ${{var.version}} ${{HOME}} {}", a.display())
    );
}

#[test]
fn a_value_known_only_after_apply_is_shown_so_and_then_filled_in() {
    let project = Project::with(&[
        file("sum", "sum", "${ref.File/empty.digest}"),
        file("named", "out/${ref.File/sum.digest}", "x"),
        document("File", "empty", "path: empty"),
    ]);
    project
        .run("plan")
        .exits(0)
        .says("content: (known after apply)")
        .says("path: (known after apply)");
    project.converge("").changes(&["create empty done", "create sum done", "create named done"]);
    assert!(project.read("sum").starts_with("sha256:e3b0c442"));
}

#[test]
fn planning_again_may_not_become_more_destructive_than_what_was_allowed() {
    let site = |text| {
        [
            file("original", "original", text),
            document("File", "copy", "path: copy, source: original"),
            file("named", "out/${ref.File/copy.digest}", "x"),
        ]
    };
    let project = Project::with(&site("one")).applied();
    let before = project.tree("out");
    project.declare(&site("two"));
    project.json("apply").exits(1).says("DX-6203").changes(&[
        "update original done",
        "update copy done",
        "replace named failed",
    ]);
    assert_eq!(project.tree("out"), before);
    project.converge("--replace File/named");
    assert_eq!(project.tree("out").len(), 1);
}

#[test]
fn a_sensitive_variable_is_not_shown_before_or_after_it_is_used() {
    let project = Project::with(&[file("a", "a", "password=${var.password}")])
        .with_variable("PASSWORD", "hunter2-marked");
    project.configure("vars: { password: { env: PASSWORD, sensitive: true } }");
    project.run("apply").exits(0).says("(sensitive)").never_says("hunter2");
    assert_eq!(project.read("a"), "password=hunter2-marked");
    project.declare(&[file("a", "a", "none")]);
    project.json("apply").exits(0).never_says("hunter2");
}
