//! Where an error points, and what it hides.

use crate::support::{Project, document};

const HEAD: &str =
    "apiVersion: delonix.io/v1\nkind: File\nmetadata: { name: a }\nspec:\n  path: a\n";

#[test]
fn a_mistake_in_a_block_is_placed_on_its_own_line() {
    for culprit in
        ["${var.nope}", "${ref.File/b.path}", "${vars.x}", "${each.key}", "${var.list}", "${var.a"]
    {
        let project = Project::with(&[format!(
            "{HEAD}  content: |\n    one $${{var.a}}\n\n    two {culprit}\n    three\n"
        )]);
        project.configure("vars: { list: [1] }");
        let run = project.run("validate").exits(1).says("site.yaml:9:9");
        run.says(&format!("two {culprit}")).says(&format!(" {}\n", "^".repeat(culprit.len())));
    }
}

#[test]
fn an_error_hides_secrets_and_nothing_else() {
    let secret = "stringData: { pin: '123', key: Marked-value }";
    for (document, shown) in [
        (document("Secret", "db", secret).replace("kind: Secret", "kind: Secert"), "kind: Secert"),
        (document("Secret", "db", secret).replace(".io/v1", ".io/v9"), "apiVersion: delonix.io/v9"),
        (document("Secret", "db", &secret.replace("stringData", "stringdata")), "{ stringdata: {"),
        (
            document("Secret", "db", &format!("fromEnvFile: none.env, nope: 1, {secret}")),
            "fromEnvFile: none.env",
        ),
        (
            document("Secret", "db", "stringData: { a: Marked-value, b: 'x${var.nope}' }"),
            "${var.nope}",
        ),
        (
            document(
                "Container",
                "c",
                "image: 'app:1', memory: lots, env: [DB_PASSWORD=Marked-value]",
            ),
            "memory: lots",
        ),
        (
            document(
                "Pod",
                "p",
                "hostname: [], containers: [{ image: x, env: [{ name: TOKEN, value: Marked-value }] }]",
            ),
            "image: x, env: [{ name: TOKEN",
        ),
    ] {
        let run = Project::with(&[document]).run("validate").exits(1).says(shown);
        run.never_says("Marked").never_says("'123'");
    }
    let project = Project::new();
    project.configure("vars: { token: Marked-value }\ngrants:\n  File: { files: 7 }\n");
    project.run("validate").exits(1).says("File: { files: 7 }");
}

#[test]
fn what_may_be_a_secret_is_hidden_wherever_it_lies() {
    let pod = |more: &str| document("Pod", "p", &format!("containers: [{{ image: x, {more} }}]"));
    for document in [
        document("Secret", "a", "stringData: { user: '${var.user', password: Marked }"),
        document("Secret", "a", "stringData: { url: 'pg://${var.user:Marked@${var.host}/db' }"),
        document("Secret", "a, stringData: { db: Marked }", ""),
        pod("env: [{ name: DB_PASSWORD, vaule: Marked }]"),
        pod("prots: [], env: [{ name: DATABASE_URL, value: 'postgres://u:Marked@db/x' }]"),
        pod("prots: [], args: [--password, Marked]"),
    ] {
        Project::with(&[document]).run("validate").exits(1).never_says("Marked");
    }
}

#[test]
fn an_error_names_its_for_each_entry() {
    let with = |metadata: &str, entries: &str| {
        let heading = format!("'f-${{each.key}}', forEach: {entries}{metadata}");
        Project::with(&[document("File", &heading, "path: '${each.value.site}', content: x")])
            .run("validate")
            .exits(1)
    };
    with("", "{ billing: { site: a }, cart: {} }").says("entry `cart`").says("${each.value.site}");
    with("", "[{ site: a }, { site: [] }]").says("entry at index 1");
    with(", when: '${each.value.site}'", "{ a: { site: true }, b: { site: [] } }")
        .says("entry `b`");
}
