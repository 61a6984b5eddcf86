use crate::support::{Project, document, file};

#[test]
fn a_substituted_value_is_never_expanded_again_not_even_inside_a_stack() {
    let text = "${var.tricky} ${var.version} $${var.version} ${HOME} ${ref.File/a.b.path}";
    let files = format!(
        "files: [{{name: a.b, spec: {{path: a}}}}, {{name: c, spec: {{path: c, content: {text:?}}}}}]"
    );
    let project = Project::with(&[document("Stack", "s", &files)]);
    project.write("delonix.yaml", "vars: { tricky: '${ref.File/x.path}', version: 1.10 }");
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
    let project = Project::with(&site("one"));
    project.converge("");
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
fn a_failure_skips_only_its_dependents() {
    let project = Project::with(&[
        document("Rogue", "broken", "do: fail"),
        file("child, dependsOn: [Rogue/broken]", "child", "1"),
        file("grandchild, dependsOn: [File/child]", "grandchild", "1"),
        file("other", "other", "1"),
    ])
    .with_kind("rogue");
    let expected = [
        "create broken failed",
        "create child skipped",
        "create grandchild skipped",
        "create other done",
    ];
    project.json("apply").exits(1).changes(&expected);
}

#[test]
fn what_a_document_still_needs_is_not_pruned() {
    let user = file("user, dependsOn: [File/base]", "user", "1");
    let project = Project::with(&[file("base", "base", "1"), user.clone()]);
    project.converge("");
    project.declare(&[user]);
    project.converge("").changes(&["orphan base"]);
    project.run("apply --prune").exits(1).says("would be pruned");
}

#[test]
fn a_sensitive_variable_is_not_shown_before_or_after_it_is_used() {
    let project = Project::with(&[file("a", "a", "password=${var.password}")])
        .with_variable("PASSWORD", "hunter2-marked");
    project.write("delonix.yaml", "vars: { password: { env: PASSWORD, sensitive: true } }");
    project.run("apply").exits(0).says("(sensitive)").never_says("hunter2");
    assert_eq!(project.read("a"), "password=hunter2-marked");
    project.declare(&[file("a", "a", "none")]);
    project.json("apply").exits(0).never_says("hunter2");
}

/// Links past the first few are asked about together, with the outputs that the state remembers.
#[test]
fn a_change_anywhere_in_a_long_chain_reaches_each_later_link_with_its_new_value() {
    let chain = |changed: usize| {
        let link = |n: usize| {
            let before =
                if n == 0 { "start".into() } else { format!("${{ref.File/f{}.digest}}", n - 1) };
            let mark = if n == changed { "!" } else { "" };
            file(&format!("f{n}"), &format!("out/{n}"), &format!("{before}{mark}"))
        };
        Vec::from_iter((0..24).map(link))
    };
    let project = Project::with(&chain(usize::MAX));
    project.converge("");

    project.declare(&chain(15));
    let plan = project.json("plan").exits(0);
    project.converge("");
    for n in 0..24 {
        let change = plan.change(&format!("f{n}"));
        assert_eq!(change["action"], if n < 15 { "noop" } else { "update" }, "f{n}");
        if n >= 15 {
            assert_eq!(change["diffs"][0]["to"], project.read(&format!("out/{n}")), "f{n}");
        }
    }
}

#[test]
fn a_value_that_is_filled_in_too_deep_is_refused() {
    let nested = |inner: &str| format!("{}{inner}{}", "[".repeat(61), "]".repeat(61));
    let spec = format!(
        "apiVersion: v1, kind: A, metadata: {{name: a}}, data: {}",
        nested("'${var.deep}'")
    );
    let project = Project::with(&[document("KubernetesObject", "a", &spec)]);
    project.write("delonix.yaml", format!("vars: {{ deep: {} }}", nested("1")));
    project.run("validate").exits(1).says("is nested more than 120 levels deep");
}

#[test]
fn a_reference_to_the_old_name_of_what_moves_is_refused() {
    let user = file("user", "user", "${ref.File/old.digest}");
    let project = Project::with(&[file("old", "a", "one"), user.clone()]);
    project.converge("");
    project.declare(&[file("new", "a", "two"), user]);
    project.run("apply").exits(1).says("needs File/old, which is now File/new");
    assert_eq!(project.read("a"), "one");
}
