//! Kinds that are made of other Kinds.

use super::{instance, secret};
use crate::support::servers::Server;
use crate::support::{Project, document, file};

pub const SITE: &str = r#"plugin: { type: site, version: 1 }
spec:
  fields:
    port: { type: integer, default: 80 }
resources:
  - apiVersion: storage.delonix.io/v1alpha1
    kind: File
    metadata: { name: conf }
    spec: { path: "out/${self.name}.conf", content: "listen ${spec.port}\n" }
outputs:
  conf: ${ref.File/conf.path}
"#;

/// `fields` and `outputs` are the insides of flow maps.
fn module(name: &str, fields: &str, members: &[String], outputs: &str) -> String {
    let members: String = members
        .iter()
        .map(|it| it.replace('\n', "\n    ").replacen("---\n   ", "\n  -", 1))
        .collect();
    format!(
        "plugin: {{ type: {name}, version: 1 }}\nspec: {{ fields: {{ {fields} }} }}\nresources:{members}\noutputs: {{ {outputs} }}\n"
    )
}

fn with_site(documents: &[String]) -> Project {
    let project = Project::with(documents);
    project.write("modules/site.yaml", SITE);
    project
}

#[test]
fn an_instance_has_what_every_kind_has() {
    let user = file("user, dependsOn: [Site/shop]", "user", "${ref.Site/blog.conf | basename}");
    let shop = instance("Site", "shop, lifecycle: { protect: true }", "port: 81");
    let project = with_site(&[instance("Site", "blog", ""), shop, user.clone()]);
    crate::editors::manifests_fit_the_schema(&project);
    project.run("explain Site").exits(0).says("port");
    project.run("plan").exits(0).says("Site/blog:\n  + create File/site-blog-conf");
    let targeted =
        project.json("apply --target Site/shop").changes(&["create site-shop-conf done"]);
    assert_eq!(targeted.change("site-shop-conf")["instance"], "Site/shop");
    project.converge("");
    assert_eq!([project.read("out/shop.conf"), project.read("user")], ["listen 81\n", "blog.conf"]);
    assert!(project.run("output Site/blog.conf").exits(0).stdout.ends_with("/out/blog.conf\n"));
    project.run("destroy --yes").exits(3).says("File/site-shop-conf is protected");

    project.write("modules/site.yaml", SITE.replace("out/", "etc/"));
    project.run("apply --target Site/blog").exits(3);
    project.converge("--target Site/blog --replace Site/blog");
    assert_eq!(project.tree("out"), ["shop.conf"]);

    project.declare(&[instance("Site", "blog", "prot: 1")]);
    project.run("validate").exits(1).says("did you mean `port`?");
    project.declare(&[
        instance("Site", "blog", ""),
        user.replace(".conf ", ".cnof ").replace("shop", "blog"),
    ]);
    project.run("validate").exits(1).says("Site/blog has no output `cnof`; it has `conf`");
    project.write("modules/site.yaml", SITE.replace("content:", "contnet:"));
    project
        .run("validate")
        .exits(1)
        .says("modules/site.yaml:9")
        .says("in Site/blog, from site.yaml:4");
    project.write("modules/site.yaml", SITE.replace("spec.port", "spec.prot"));
    project.run("validate").exits(1).says("modules/site.yaml:9").says("did you mean `port`?");
}

#[test]
fn members_loop_nest_and_pass_on_what_is_sensitive_or_not_known_yet() {
    let fields = "ports: { type: map, value-type: integer }, token: { type: string, sensitive: true }, peer: { type: string }";
    let members = [
        instance(
            "Site",
            "'${each.key}', forEach: '${spec.ports}', when: '${each.value} > 0'",
            "port: '${each.value}'",
        ),
        document("Secret", "key", "generate: { value: { length: 20 } }"),
        file("all", "${self.name}.txt", r#"${jinja["all.j2"]}"#),
        file("token", "${self.name}.token", "${spec.token | upper}"),
    ];
    let project = with_site(&[
        instance(
            "Farm",
            "one",
            "ports: { a: 1, b: 0 }, token: plain-secret, peer: '${ref.Farm/two.key}'",
        ),
        instance(
            "Farm",
            "two",
            "ports: {}, token: '${secret.db.password}', peer: '${ref.Farm/one.key}'",
        ),
        secret("db"),
    ]);
    project
        .write("modules/farm.yaml", module("farm", fields, &members, "key: '${secret.key.value}'"));
    let all = "{% for name in ports if ports[name] %}{{ ref('Site/' ~ name).conf | basename }} {% endfor %}{{ peer }}";
    project.write("all.j2", all);
    project.converge("-v").never_says("PLAIN-SECRET").never_says("CORRECT-HORSE");
    let key = project.run("output Farm/two.key --reveal").exits(0).stdout;
    assert_eq!(project.read("one.txt"), format!("farm-one-a.conf {}", key.trim()));
    assert_eq!(
        [project.read("one.token"), project.read("two.token")],
        ["PLAIN-SECRET", "CORRECT-HORSE-BATTERY"]
    );
    assert_eq!(["one.txt", "one.token"].map(|it| project.mode(it)), [0o600; 2]);
    project.run("output Farm/two.key").exits(1).never_says(key.trim());
    project.run("destroy --yes").exits(0);
    project.run("output Farm/two").exits(1).says("the state has no Farm/two");
}

#[test]
fn a_cycle_and_an_unmet_requirement_are_refused_by_validate() {
    let project = Project::with(&[instance("Hen", "a", "")]);
    project.write("modules/hen.yaml", module("hen", "", &[instance("Egg", "b", "")], ""));
    project.write("modules/egg.yaml", module("egg", "", &[instance("Hen", "c", "")], ""));
    project.run("validate").exits(1).says("Hen holds Egg holds Hen");

    let requires = "requires: [{ condition: '${spec.port} < 1024', message: 'port ${spec.port} is too high' }]";
    project.write("modules/site.yaml", format!("{SITE}{requires}"));
    project.declare(&[instance("Site", "blog", "port: 8080")]);
    project
        .run("validate")
        .exits(1)
        .says("port 8080 is too high")
        .says("Site/blog")
        .says("modules/site.yaml:12");

    let item = "{ name: a, requires: [{ condition: \"${var.word} != 'x y'\", message: not that word }], spec: { path: a } }";
    project.declare(&[document("Stack", "s", &format!("files: [{item}]"))]);
    project.configure("vars: { word: x y }");
    project.run("validate").exits(1).says("File/a: not that word");
    project.run("validate --var word=z").exits(0);
}

#[test]
fn renaming_an_instance_and_moving_documents_into_a_module_destroy_nothing() {
    let (note, key) = (
        file("note", "note", "kept"),
        document("Secret", "key", "generate: { value: { length: 20 } }"),
    );
    let project = Project::with(&[note.clone(), key.clone()]).applied();
    let value = project.run("output Secret/key.value --reveal").exits(0).stdout;
    let write =
        |members: &[String]| project.write("modules/app.yaml", module("app", "", members, ""));
    write(&[note.clone(), key.clone()]);
    project.declare(&[instance("App", "a", "")]);
    project.run("apply --prune").exits(3).says("Secret/key");
    project.declare(&[instance("App", "a, movedFrom: Secret/key", "")]);
    project
        .json("apply --prune")
        .exits(0)
        .changes(&["move app-a-note done", "move app-a-key done"]);
    project.declare(&[instance("App", "b, movedFrom: App/a", "")]);
    project
        .json("apply --prune")
        .exits(0)
        .changes(&["move app-b-note done", "move app-b-key done"]);
    project.converge_to(&[instance("App", "b", "")]);
    write(&[note, key.replace("name: key", "name: pin, movedFrom: Secret/key")]);
    project.converge("--prune");
    assert_eq!(project.run("output Secret/app-b-pin.value --reveal").exits(0).stdout, value);
}

#[test]
fn a_strangers_module_needs_a_grant_and_sees_only_its_inputs() {
    let project = Project::with(&[instance("Site", "blog", ""), secret("db"), file("a", "a", "")]);
    project.write("theirs/site.yaml", SITE);
    project.run("kind add theirs/site.yaml").exits(0);
    project.run("plan").exits(1).says("lowersTo: [\"File\"]");
    project.configure("{ vars: { a: 1 }, grants: { Site: { lowersTo: [File] } } }");
    project.converge("");
    std::fs::remove_file(project.path("delonix.lock")).unwrap();
    for fished in [
        "var.a",
        "secret.db.password",
        "ref.File/a.path",
        "jinja['a']",
        "secret['d' ~ 'b'].password",
    ] {
        project.write("kinds/site.yaml", SITE.replace("spec.port", fished));
        project.run("validate").exits(1).says("sees only its inputs");
    }
    project.write(
        "kinds/site.yaml",
        SITE.replace("integer, default: 80", "string, default: '${secret.db.password}'"),
    );
    project.converge("");
    assert_eq!(project.read("out/blog.conf"), "listen ${secret.db.password}\n");
}

#[test]
fn manifests_in_the_modules_folder_stay_manifests() {
    let project = with_site(&[instance("Site", "blog", "")]);
    project.write("modules/old.yaml", file("old", "old", "kept"));
    project.write("modules/tests/site.yaml", "tests: []");
    project.converge("-R");
    project.json("plan -R --prune").exits(0).changes(&[]);
    assert_eq!(project.read("old"), "kept");
    project.write("modules/site.yaml", SITE.replace("resources:", "resources: ["));
    project.run("apply -R --prune").exits(1).says("modules/site.yaml");
    std::fs::remove_file(project.path("modules/site.yaml")).unwrap();
    project.run("apply -R --prune").exits(1).says("there is no Kind `Site`");
    assert!(project.has("out/blog.conf"));
}

#[test]
fn no_kind_writes_a_module() {
    let project =
        Project::with(&[file("a", "modules/new.yaml", SITE.split("resources").next().unwrap())]);
    project.run("apply").exits(1).says("the host's own files");
    project.converge_to(&[file("a", "modules/vpc/main.tf", "")]);
}

#[test]
fn kind_test_checks_what_inputs_expand_to() {
    let project = with_site(&[]);
    let manual =
        std::fs::read_to_string(crate::support::repository().join("docs/composing/modules.md"))
            .unwrap();
    let cases =
        manual.split("# modules/tests/site.yaml\n").nth(1).unwrap().split("```").next().unwrap();
    project.write("modules/tests/site.yaml", cases);
    project.run("kind test modules/site.yaml").exits(0).says("it listens on 80");
    project.write("modules/site.yaml", SITE.replace("80", "81"));
    project
        .run("kind test modules/site.yaml")
        .exits(1)
        .says("File/conf.spec.content is \"listen 81");
}

#[test]
fn a_module_ships_through_a_registry() {
    let registry = Server::registry(None);
    let reference = format!("oci://{}/kinds/site:1", registry.address());
    let author = with_site(&[]).with_variable("DOCKER_CONFIG", "docker");
    author.run(&format!("kind push modules/site.yaml {reference}")).exits(0);
    let user =
        Project::with(&[instance("Site", "blog", "")]).with_variable("DOCKER_CONFIG", "docker");
    user.run(&format!("kind add {reference}")).exits(0).says("kinds/site.yaml");
    user.configure("grants: { Site: { lowersTo: [File] } }");
    user.converge("");
    assert_eq!(user.read("out/blog.conf"), "listen 80\n");
}

#[test]
fn any_rename_in_and_around_a_module_keeps_a_generated_secret() {
    let key = |metadata| document("Secret", metadata, "generate: { value: { length: 20 } }");
    let named = file("named", "${self.name}", "");
    let project = Project::new();
    let mut values = std::collections::BTreeSet::new();
    for (outer, top, inner, member) in [
        ("app", "a", "d", "s"),
        ("app", "b, movedFrom: App/a", "d", "s"),
        ("app", "b, movedFrom: App/a", "d", "pw, movedFrom: Secret/s"),
        ("app", "b", "e, movedFrom: Db/d", "pw"),
        ("web", "c, movedFrom: App/b", "f, movedFrom: Db/e", "key, movedFrom: Secret/pw"),
    ] {
        let name = |metadata: &'static str| metadata.split(',').next().unwrap();
        let value = format!("value: '${{secret.{}.value}}'", name(member));
        project.write("modules/db.yaml", module("db", "", &[key(member), named.clone()], &value));
        let value = format!("value: '${{ref.Db/{}.value}}'", name(inner));
        project
            .write("modules/outer.yaml", module(outer, "", &[instance("Db", inner, "")], &value));
        let kind = if outer == "app" { "App" } else { "Web" };
        project.declare(&[instance(kind, top, "")]);
        let top = format!("{kind}/{}", name(top));
        project.run(&format!("apply --prune --replace {top}")).exits(0);
        project.converge("--prune");
        values.insert(project.run(&format!("output {top}.value --reveal")).exits(0).stdout);
    }
    assert_eq!(values.len(), 1);
    project.declare(&[instance("Web", "orders, movedFrom: Web/c", "")]);
    project.run("apply --replace Web/orders").exits(0);
    project.declare(&[instance("Web", "shop, movedFrom: Web/ordres", "")]);
    project.run("apply").exits(1).says("did you mean `Web/orders`?");
}

#[test]
fn an_unset_input_hides_a_variable_and_a_failed_member_holds_back_an_output() {
    let project = Project::new();
    let member = document("File", "f", r#"path: '${spec.path}', content: '${jinja["t.j2"]}'"#);
    let fields = "user: { type: string }, path: { type: string }";
    project.write("modules/app.yaml", module("app", fields, &[member], "path: '${spec.path}'"));
    project.write("t.j2", "{{ user | default('nobody') }}");
    let whole = instance("App", "a, forEach: '${var.all}'", "")
        .replace("spec: {  }", "spec: ${each.value}");
    project.declare(&[whole]);
    project.configure("vars: { user: root, all: [{ path: one }] }");
    project.converge("");
    assert_eq!(project.read("one"), "nobody");
    project.write("blocked/file", "");
    project.configure("vars: { all: [{ path: blocked/file/two }] }");
    project.run("apply --replace App/a").exits(1);
    assert_eq!(project.run("output App/a.path").exits(0).stdout, "one\n");
}

#[test]
fn each_renamed_instance_is_told_its_own_old_name() {
    let key = document("Secret", "key", "generate: { value: { length: 20 } }");
    let members = [key, file("env", "${spec.path}", "${secret.key.value}")];
    let apps = |names: [&str; 2]| {
        [instance("App", names[0], "path: one"), instance("App", names[1], "path: two")]
    };
    let project = Project::with(&apps(["api", "web"]));
    project.write("modules/app.yaml", module("app", "path: { type: string }", &members, ""));
    project.converge("");
    let values = ["one", "two"].map(|path| project.read(path));
    project.declare(&apps(["new-api", "new-web"]));
    let refused = project.run("apply").exits(3);
    refused.says("movedFrom: App/api` on App/new-api").says("movedFrom: App/web` on App/new-web");
    project.converge_to(&apps(["new-api, movedFrom: App/api", "new-web, movedFrom: App/web"]));
    assert_eq!(["one", "two"].map(|path| project.read(path)), values);
}
