//! `forEach`, `when`, templates, variable files and environments.

use crate::support::{Project, document, file};

#[test]
fn for_each_makes_one_document_for_each_entry_that_when_lets_through() {
    let metadata =
        "'site-${each.key}', forEach: '${var.sites}', when: 'not (${each.value.off} == true)'";
    let project = Project::with(&[file(metadata, "out/${each.key}", "${template[\"vhost.txt\"]}")]);
    project.write("vhost.txt", "listen ${each.value.port} $${each.key} ${HOME}\n");
    project.configure("vars: { sites: { a: { port: 80 }, b: { port: 81, off: true } } }");
    project.converge("").changes(&["create site-a done"]);
    assert_eq!(project.read("out/a"), "listen 80 ${each.key} ${HOME}\n");

    project.write("more.yaml", "sites: { b: { port: 82 } }");
    project
        .converge("--prune --var-file more.yaml")
        .changes(&["delete site-a done", "create site-b done"]);
}

#[test]
fn they_work_on_a_list_inside_a_stack() {
    let child = "{ name: '${each.value}', forEach: [a, b, c], when: '${each.value} != ${var.skip}', spec: { path: 'out/${each.value}', content: '${each.key}' } }";
    let project = Project::with(&[document("Stack", "s", &format!("files: [{child}]"))]);
    project.converge("--var skip=b");
    assert_eq!(
        (project.tree("out"), project.read("out/c")),
        (vec!["a".into(), "c".into()], "2".into())
    );
}

#[test]
fn a_template_lies_in_the_project_and_is_not_the_hosts() {
    let project = Project::new();
    project.write("../outside", "x");
    project.configure("{}");
    std::os::unix::fs::symlink("../outside", project.path("link")).unwrap();
    for (name, cause) in [
        ("../outside", "not inside"),
        ("/no/such/file", "not inside"),
        ("none/../../none", "not inside"),
        ("../project/site.yaml", "not inside"),
        ("../none/../project/site.yaml", "not inside"),
        ("link", "not inside"),
        ("delonix.yaml", "host's own"),
        ("none", "cannot read"),
    ] {
        project.declare(&[file("a", "a", &format!("${{template[{name:?}]}}"))]);
        project.run("apply").exits(1).says(cause);
    }
}

#[test]
fn an_environment_lies_over_the_rest_with_a_stack_of_its_own() {
    let project = Project::with(&[file("a", "out/${var.name}", "${var.shared}")]);
    let environments = "environments: { production: { vars: { name: live } } }";
    project.configure(format!("stack: blog\nvars: {{ name: test, shared: x }}\n{environments}"));
    project.converge("");
    assert_eq!(project.converge("--env production").value()["stack"], "blog-production");
    project.run("destroy --yes --env prodution").exits(1).says("did you mean `production`");
    project.run("destroy --yes --env production").exits(0);
    assert_eq!(project.tree("out"), ["test"]);
}
