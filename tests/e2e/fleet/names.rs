//! Copies, and what they can say of each other.

use super::{Fleet, changes, file_on};
use crate::support::{Project, document, file, stock};

#[test]
fn each_machine_gets_its_copy_and_references_cross_between_them() {
    let fleet = Fleet::of(&["db1", "web1", "web2"]);
    fleet.write("hosts.j2", "{% for it in machines.values() if it.labels.role == 'web' %}{{ it.name }} {% endfor %}{{ machine.name }} {{ weight | default(1) }} {{ secret.db.pw }}");
    fleet.declare(&[
        stock("Secret", "db", "stringData: { pw: correct-horse }"),
        file_on("all", "motd", "${machine.name} ${machine.vars.weight * 2} $${machine.name}"),
        file_on("role=web", "sums", "${ref.File/motd.digest} ${ref.File/motd@db1.digest}"),
        file_on("[db1]", "hosts", r#"${jinja["hosts.j2"]}"#),
        stock(
            "FileLine",
            "pw, machines: web2",
            "path: /srv/env, create: true, line: '${secret.db.pw}'",
        ),
        file("here", "out/here", "${ref.File/motd@web2.path} ${machines.db1.facts.processors > 0}"),
    ]);
    fleet.run("validate").exits(0);
    assert!(!fleet.has("../machines/web1/pid"));
    fleet.run("plan").exits(0).says("create File/motd@web1\n").never_says("correct-horse");
    assert_eq!(
        (fleet.tree("../machines/web1/srv"), fleet.has("../machines/web1/data")),
        (vec!["theirs".into()], false)
    );

    assert_eq!(
        changes(fleet.json("apply --machine web1").exits(0)),
        ["create motd@db1 done", "create motd@web1 done", "create sums@web1 done"]
    );
    fleet.converge("");
    let digest = |machine| fleet.output(&format!("File/motd@{machine}"), "digest");
    assert_eq!(fleet.on("web2", "motd").unwrap(), "web2 4 ${machine.name}");
    assert_eq!(fleet.on("web2", "sums").unwrap(), format!("{} {}", digest("web2"), digest("db1")));
    assert_eq!(fleet.on("db1", "hosts").unwrap(), "web1 web2 db1 2 correct-horse");
    assert_eq!(
        ["db1/srv/hosts", "web2/srv/env"].map(|it| fleet.mode(&format!("../machines/{it}"))),
        [0o600; 2]
    );
    assert_eq!((fleet.read("out/here"), fleet.on("db1", "sums")), ("/srv/motd true".into(), None));

    fleet.put("web2", "srv/motd", "by hand");
    fleet.run("drift").says("File/motd@web2").never_says("File/motd@web1");
    fleet.run("get File").exits(0).says("motd@db1");
    assert_eq!(changes(fleet.json("plan --target File/motd").exits(0)), ["update motd@web2"]);
    fleet.run("plan --out saved").exits(0);
    fleet.run("apply --plan saved").exits(0);
    assert_eq!(fleet.json("machines").exits(0).value()["items"][1]["labels"]["role"], "web");
    assert_eq!(fleet.json("state list").exits(0).value()["items"][0]["resources"], 9);
    fleet.run("destroy --yes").exits(0).says("delete File/motd@db1,web1,web2");
    ["db1", "web1", "web2"]
        .iter()
        .for_each(|it| assert_eq!(fleet.tree(&format!("../machines/{it}/srv")), ["theirs"]));
}

#[test]
fn a_module_and_a_stack_go_to_the_machines_whole() {
    let fleet = Fleet::of(&["web1", "web2"]);
    fleet.write(
        "modules/site.yaml",
        "plugin: { type: site, version: 1 }
spec: { fields: { port: { type: string } } }
resources:
  - { apiVersion: delonix.io/v1, kind: File, metadata: { name: conf }, spec: { path: '/srv/${self.name}', content: '${machine.name}:${spec.port}' } }
outputs: { digest: '${ref.File/conf.digest}', port: '${spec.port}' }",
    );
    let version = fleet.json("explain Site").exits(0).value()["apiVersions"][0].clone();
    fleet.converge_to(&[
        format!("---\napiVersion: {version}\nkind: Site\nmetadata: {{ name: blog, machines: all }}\nspec: {{ port: '${{ref.File/a.path}}' }}\n"),
        file_on("web1", "sums", "${ref.Site/blog.digest} ${ref.Site/blog@web2.digest} ${ref.Site/blog@web2.port}"),
        document("Stack", "base, machines: all", "files: [{ name: a, spec: { path: '/srv/${machine.name}', content: '${machines | length}' } }]"),
    ]);
    let digest = |machine| fleet.output(&format!("File/site-blog-conf@{machine}"), "digest");
    assert_eq!(
        [fleet.on("web2", "blog").unwrap(), fleet.on("web2", "web2").unwrap()],
        ["web2:/srv/web2", "2"]
    );
    assert_eq!(
        fleet.on("web1", "sums").unwrap(),
        format!("{} {} /srv/web2", digest("web1"), digest("web2"))
    );
}

#[test]
fn source_files_go_along_and_are_no_more_open_there() {
    let fleet = Fleet::of(&["web1"]);
    fleet.write("site/deep/page", "one");
    fleet.write("closed/key", "key");
    std::fs::set_permissions(
        fleet.path("closed"),
        std::os::unix::fs::PermissionsExt::from_mode(0o700),
    )
    .unwrap();
    fleet.converge_to(&[
        stock("Tree", "site, machines: all", "path: /srv/site, source: site"),
        stock("File", "key, machines: all", "path: /srv/key, source: closed/key"),
        stock("File", "page, machines: all", "path: /srv/page, source: ./site/deep/page"),
    ]);
    assert_eq!(
        ["key", "page"].map(|it| fleet.mode(&format!("../machines/web1/srv/{it}"))),
        [0o600, 0o644]
    );
    fleet.write("site/deep/page", "two");
    assert_eq!(changes(fleet.converge("")), ["update page@web1 done", "update site@web1 done"]);
    assert_eq!(fleet.on("web1", "site/deep/page").unwrap(), "two");
}

#[test]
fn a_source_that_the_same_run_changes_arrives_as_it_has_become() {
    let fleet = Fleet::of(&["web1"]);
    for text in ["one", "two"] {
        let copy = stock("File", "copy, machines: all", "path: /srv/copy, source: out/made");
        fleet.converge_to(&[copy, file("made", "out/made", text)]);
        assert_eq!(fleet.on("web1", "copy").unwrap(), text);
    }
}

#[test]
fn a_loop_goes_over_the_outputs_of_its_own_machine() {
    let fleet = Fleet::of(&["web1", "web2"]);
    ["web1", "web2"].iter().for_each(|it| fleet.put(it, "srv/theirs", it));
    let each = "'${each.value}', machines: all, forEach: '${ref.File/list.content | split}'";
    fleet.converge_to(&[
        stock("File", "list, machines: all, lifecycle: { observe: true }", "path: /srv/theirs"),
        stock("File", each, "path: '/srv/${each.value}'"),
    ]);
    assert_eq!(fleet.tree("../machines/web2/srv"), ["theirs", "web2"]);
}

#[test]
fn without_machines_their_roots_are_text() {
    let project = Project::with(&[file("f", "f", "${machine} ${machines.all}")]).applied();
    assert_eq!(project.read("f"), "${machine} ${machines.all}");
}

#[test]
fn what_could_mean_other_machines_or_other_values_than_were_meant_is_refused() {
    let fleet = Fleet::of(&["web1", "db1"]);
    for (machines, complaint) in [
        ("'role!=dbb'", "`role=dbb`"),
        ("[all, '!db1']", "takes none out"),
        ("'web1:!db1'", "commas"),
    ] {
        fleet.declare(&[file_on(machines, "a", "")]);
        fleet.run("validate").exits(1).says(complaint);
    }
    fleet.declare(&[file_on("web1", "a", "${machine.vars.height}")]);
    fleet.run("validate").exits(1).says("(on web1)");
    fleet.declare(&[file_on("web1", "a", "${jinja['a.j2']}")]);
    fleet.write("a.j2", "{{ weight | default(3) }}");
    fleet.run("validate --var weight=1").exits(1).says("`machine.vars.weight`");
    fleet.write("a.j2", "{{ ansible_hostname }}");
    fleet.run("validate").exits(1).says("`machine.facts`");
    fleet.list(&["web1"], "  db1: { connect: [sh, enter, db1], vars: { pw: '${secret.db.pw}' } }");
    fleet.run("validate").exits(1).says("are not filled in");
}

#[test]
fn commands_say_where_a_copy_is_and_which_machine_is_missing() {
    let fleet = Fleet::of(&["web1", "web2", "db1"]);
    fleet.declare(&[file_on("role=web", "a", "")]);
    fleet.run("plan --out plan.json").exits(0);
    fleet.run("apply --plan plan.json --batch 1").exits(0).says("Batch: web2");
    fleet.run("get files a").exits(0).says("a@web1").says("a@web2");
    fleet.run("delete files a").exits(1).says("a@MACHINE");
    fleet.run("output File/a.digest").exits(1).says("File/a@web1");
    fleet.put("db1", "down", "");
    fleet.run("plan").exits(0).says("db1 does not answer");
    fleet.list(&["web1"], "");
    fleet
        .run("destroy --yes --machine web2")
        .exits(1)
        .says("put it back")
        .never_says("did you mean");
}
