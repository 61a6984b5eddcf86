use crate::support::{Project, document, file, guests};

fn saved() -> Project {
    let project = Project::with(&[file("a", "a", "old"), file("gone", "gone", "")]).applied();
    project.declare(&[file("a", "a", "${var.text}")]);
    project.run("plan --prune --var text=new --out plan.json").exits(0);
    project
}

#[test]
fn a_saved_plan_carries_its_flags_and_applies_once() {
    let project = saved();
    project.json("apply --plan plan.json").exits(0).changes(&["update a done", "delete gone done"]);
    assert_eq!(project.read("a"), "new");
    project.run("apply --plan plan.json").exits(3).says("stale");
}

#[test]
fn it_is_stale_once_the_resource_the_manifest_the_state_or_a_kind_has_changed() {
    let stale = |cause: &str, change: &dyn Fn(&Project)| {
        let project = saved();
        change(&project);
        project.run("apply --plan plan.json").exits(3).says(cause);
        assert!(project.has("gone"));
    };
    stale("File/a has changed", &|project| project.write("a", "edited"));
    stale("File/gone has changed", &|project| project.write("gone", "now precious"));
    stale("File/a has changed", &|project| project.declare(&[file("a", "a", "other")]));
    stale("the state has changed", &|project| _ = project.run("apply --var text=old").exits(0));
    stale("the Kind File has changed", &|project| {
        // An empty custom section makes another file of the same Kind.
        project.write("kinds/file.wasm", [guests::stock("file"), &[0, 2, 1, b'x']].concat());
        project.configure("grants: { File: { override: true, files: { write: [.] } } }");
    });
}

#[test]
fn it_holds_no_secret_and_still_notices_a_changed_one() {
    let project = Project::with(&[document("Secret", "s", "stringData: { key: '${var.pin}' }")]);
    project.configure("vars: { pin: { sensitive: true } }");
    project.converge("--var pin=marked-1");
    project.run("plan --var pin=marked-2 --out plan.json").exits(0);
    assert!(!project.read("plan.json").contains("marked"));
    project.run("apply --plan plan.json --var pin=marked-3").exits(3).says("stale");
    project.run("apply --plan plan.json --var pin=marked-2").exits(0);
}

#[test]
fn what_is_no_saved_plan_is_refused_by_name() {
    let project = saved();
    project.run("apply --plan site.yaml").exits(1).says("site.yaml is not a saved plan");
    project.write("plan.json", r#"{"delonixPlan": 99}"#);
    project.run("apply --plan plan.json").exits(1).says("newer");
}

#[test]
fn one_saved_among_the_manifests_is_not_taken_for_one() {
    let project = Project::with(&[file("a", "out/a", "")]);
    project.run("plan -f . --out plan.json").exits(0);
    project.json("apply --plan plan.json").exits(0).changes(&["create a done"]);
}

#[test]
fn saving_writes_over_no_other_file() {
    let project = saved();
    for precious in ["site.yaml", ".delonix/state.db"] {
        project
            .run(&format!("plan --var text=x --out {precious}"))
            .exits(1)
            .says("is not a saved plan");
    }
    project.run("plan --var text=x --out plan.json").exits(0);
}

#[test]
fn a_sensitive_variable_must_be_given_again_and_never_falls_back_to_its_default() {
    let project = Project::with(&[file("a", "a", "${var.pin}")]);
    project.configure("vars: { pin: { value: the-default, sensitive: true } }");
    project.run("plan --var pin=the-real-one --out plan.json").exits(0);
    project.run("apply --plan plan.json").exits(3).says("--var pin=");
    project.run("apply --plan plan.json --var pin=the-real-one").exits(0);
    assert_eq!(project.read("a"), "the-real-one");
}

#[test]
fn it_is_stale_once_a_template_that_it_could_not_show_would_give_another_text() {
    for waits in ["ref('File/a').path", "secret('db').p"] {
        let template = format!("{{% if {waits} is string %}}{{% include 'b.j2' %}}{{% endif %}}");
        let project = Project::with(
            &[
                document("Secret", "db", "generate: { p: { length: 20 } }"),
                file("a", "${ref.File/first.digest}", ""),
                document("File", "first", "path: first"),
                file("b", "b", r#"${jinja["a.j2"]}"#),
            ][usize::from(waits.starts_with("ref"))..],
        );
        let (vars, part) = ("vars: { word: one, other: 1 }", "{{ word }}");
        let restore = || {
            project.write("a.j2", &template);
            project.write("b.j2", part);
            project.configure(vars);
        };
        restore();
        project.run("plan --out plan.json").exits(0);
        for (path, text) in [
            ("a.j2", format!("{template}!")),
            ("b.j2", format!("{part}!")),
            ("delonix.yaml", vars.replace("one", "two")),
        ] {
            project.write(path, text);
            project.run("apply --plan plan.json").exits(3).says("a template");
            restore();
        }
        project.configure(vars.replace('1', "2"));
        project.run("apply --plan plan.json").exits(0);
        assert_eq!(project.read("b"), "one");
    }
}
