//! A value means what its writer meant, or is an error.

use crate::support::{Project, document, file};

#[test]
fn a_boolean_is_one_from_a_file_a_flag_or_the_environment() {
    let documents = [
        file("a, when: '${var.on} == true'", "a", "${var.on}"),
        file("b, when: '${var.on} != false'", "b", ""),
    ];
    for (text, holds) in
        [("true", true), ("True", true), ("TRUE", true), ("False", false), ("FALSE", false)]
    {
        let project = Project::with(&documents).with_variable("ON", text);
        project.configure("vars: { on: { env: ON } }");
        project.write("../on.yaml", format!("on: {text}"));
        for flags in ["", "--var-file ../on.yaml", &format!("--var on={text}")] {
            let expected: &[&str] = if holds { &["create a", "create b"] } else { &[] };
            let plan = project.json(&format!("plan {flags}")).exits(0).changes(expected);
            assert!(!holds || plan.change("a")["diffs"][0]["to"] == text, "{}", plan.stdout);
        }
        project.run("plan --var on=no").exits(1).says("write `true` or `false`");
    }
}

#[test]
fn a_near_miss_of_a_root_is_an_error_and_other_languages_stay_text() {
    for slip in [
        "vars.port",
        "Var.port",
        " var.port ",
        "secrets.db.pw",
        "secert.db.pw",
        "refs.File/a.path",
        "File/a.path",
    ] {
        let project = Project::with(&[file("a", "a", &format!("${{{slip}}}"))]);
        project.run("validate").exits(1).says("is not a reference");
        project.declare(&[file("a", "a", "${template['t']}")]);
        project.write("t", format!("${{{slip}}}"));
        project.run("validate").exits(1).says("is not a reference");
    }
    let text =
        "${{ secrets.KEY }} ${res.body} ${bar.x} ${VAR[0]} ${secrets[@]} ${var:-x} ${PATH/a.b}";
    let project = Project::with(&[file("a", "a", &format!("{text} $${{vars.x}} ${{var.data}}"))]);
    project.converge("--var data=${secrets.x}");
    assert_eq!(project.read("a"), format!("{text} ${{vars.x}} ${{secrets.x}}"));
}

#[test]
fn a_near_miss_of_a_variable_is_an_error_unless_it_is_used() {
    let project = Project::with(&[file("a", "a", "${var.region}")]);
    project.configure("vars: { region: eu }\nenvironments: { prod: { vars: { regoin: us } } }");
    project.write("../prod.yaml", "regoin: us\nunrelated: 1");
    for flags in ["--var regoin=us", "--var-file ../prod.yaml", "--env prod"] {
        project
            .run(&format!("apply {flags}"))
            .exits(1)
            .says("DX-1006")
            .says("did you mean `region`");
    }
    project.declare(&[file("a, when: false", "a", "${var.regions}")]);
    project.run("plan --var regions=all --var region2=x").exits(0);
}

#[test]
fn an_item_of_a_stack_has_its_own_condition_and_its_own_loop() {
    let items = "files: [
        { name: 'dns-${each.key}', when: '${each.value.dns} != null', spec: { path: '${each.value.dns}' } },
        { name: 'hook-${each.value}', forEach: '${each.value.hooks}', when: '${each.value} != ${var.skip}',
          spec: { path: 'hook-${each.value}', content: '${each.key}' } }]";
    let entries = "{ a: { dns: zone, hooks: [push, tag] }, b: { hooks: [fork, 'or true'] } }";
    let project = Project::with(&[document(
        "Stack",
        &format!("'s-${{each.key}}', forEach: {entries}"),
        items,
    )]);
    project.configure("vars: { skip: or true }");
    let made =
        ["dns-a", "hook-push", "hook-tag", "hook-fork"].map(|it| format!("create {it} done"));
    project.converge("").changes(&made.each_ref().map(String::as_str));
    assert_eq!(project.read("hook-tag"), "1");
}

#[test]
fn a_version_is_not_the_number_that_it_looks_like() {
    let project = Project::with(&[file("a, when: '${var.version} == 1.10'", "a", "")]);
    project.json("plan --var version=1.10").exits(0).changes(&["create a"]);
    project.declare(&[file("a, when: '${var.version} == 1.1'", "a", "")]);
    project.run("plan --var version=1.10").exits(1).says("is compared with");
}
