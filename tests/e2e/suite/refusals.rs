use crate::support::Project;

/// A line of the spec, the text that the error must point at in it, and a part of the message.
const CASES: &[(&str, &str, &str)] = &[
    ("registry: missing.json", "missing", "there is no file"),
    ("registry: torn.json", "torn", "is not a registry: EOF"),
    ("registry: { realms: {} }", "{}", "no realm"),
    ("registry: { realms: { a: { namespaces: [Orders] } } }", "Orders", "not a name"),
    (
        "registry: { realms: { a: { namespaces: [x] }, b: { namespaces: [y, x] } } }",
        "x] } } }",
        "again by `b`",
    ),
    ("registry: { realms: { a: { adapter: [x] } } }", "adapter", "adapters"),
    ("profile: group", "group", "in no group"),
    ("profile: layer", "layer", "monolith"),
    ("namespace: a.b", "a.b", "Kubernetes namespace"),
    ("env: { A B: x }", "{", "environment variable"),
    ("services: { mysql: true }", "true", "implied by no adapter"),
    ("services: { postgres: false }", "false", "`sales` still calls it"),
    ("services: { postgress: false }", "false", "has no descriptor"),
    ("services: { smtp: true }", "true", "has no descriptor"),
    ("services: { smtp: { image: postfix } }", "{ image", "an `image` and a `port`"),
    ("services: { postgres: { storage: lots } }", "lots", "not a size"),
    ("services: { postgres: { storge: 1Gi } }", "storge", "`storage`"),
    ("services: { postgres: { credentials: { values: {} } } }", "{} ", "`POSTGRES_PASSWORD`"),
    ("externalServices: { smtp: 10.0.0.7 }", "10.", "not a host name"),
    ("externalServices: { orders: example.org }", "example", "registry's namespaces"),
    ("credentials: { secret: ours, generate: true }", "true", "does not go with"),
    ("credentials: { values: { POSTGRES_PASS: hunter-two } }", "{ POSTGRES", "`POSTGRES_PASS`"),
    ("artifact: { url: 'https://example.org/a', digest: 'md5:0' }", "'md5", "not a digest"),
    ("artifact: { url: 'https://a', digest: 'sha256:${var.zeros}', ca: ca.pem }", "ca.pem", "PEM"),
    ("artifact: { url: 'file:///a', digest: 'sha256:${var.zeros}' }", "'file", "http://"),
];

#[test]
fn bad_input_is_refused_at_its_field() {
    let project = Project::new();
    project.configure(format!("vars: {{ zeros: '{}' }}", "0".repeat(64)));
    project.write("torn.json", r#"{"realms": {"#);
    let registry =
        "registry: { realms: { sales: { namespaces: [orders], adapters: [postgres, smtp] } } }";
    for (line, culprit, message) in CASES {
        let other = if line.starts_with("registry") { "" } else { registry };
        let heading =
            format!("apiVersion: {}\nkind: Suite\nmetadata: {{ name: shop }}", super::API_VERSION);
        project.write(
            "site.yaml",
            format!("{heading}\nspec:\n  {line}\n  image: shop:1\n  {other}\n"),
        );
        let run = project.json("validate").exits(1).says(message).never_says("hunter-two");
        let error = &run.value()["errors"][0];
        let column = line.rfind(culprit).unwrap() + 3;
        assert_eq!(
            (&error["line"], &error["column"]),
            (&5.into(), &column.into()),
            "{line}: {error}"
        );
    }
}
