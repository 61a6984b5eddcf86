use std::collections::BTreeMap;

use schemars::{JsonSchema, schema_for};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Schema, SchemaFinding, read_typed};
use crate::Code;

#[derive(Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(default)]
struct Spec {
    text: Option<String>,
    #[schemars(pattern("^[0-7]{3,4}$"))]
    mode: Option<String>,
    port: Option<u16>,
    ratio: Option<f64>,
    on: bool,
    drift: Option<Drift>,
    origin: Option<Origin>,
    probes: Vec<Probe>,
    auth: Option<Auth>,
    labels: BTreeMap<String, String>,
    data: BTreeMap<String, Value>,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Drift {
    /// A description makes schemars write a `oneOf`.
    Revert,
    Report,
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Origin {
    Text(String),
    Env { env: String, sensitive: Option<bool> },
    File { file: String },
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(tag = "type", rename_all = "camelCase")]
enum Probe {
    Tcp { port: u16 },
    Http { port: String, path: String },
}

#[derive(Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
enum Auth {
    Basic { user: String },
    Bearer(Origin),
}

fn spec() -> Schema {
    Schema::new(schema_for!(Spec).into()).unwrap()
}

fn told(findings: &[SchemaFinding]) -> String {
    let tell = |finding: &SchemaFinding| match &finding.help {
        Some(help) => format!("{} ({help})", finding.message),
        None => finding.message.clone(),
    };
    findings.iter().map(tell).collect::<Vec<_>>().join("; ")
}

#[test]
fn a_value_is_converted_where_its_meaning_is_plain() {
    let schema = spec();
    for (mut value, expected) in [
        (
            json!({"text": 1.5, "labels": {"a": true}}),
            json!({"text": "1.5", "labels": {"a": "true"}}),
        ),
        (json!({"port": "8080", "ratio": "1.10"}), json!({"port": 8080, "ratio": 1.1})),
        (json!({"port": "1e3", "on": "True"}), json!({"port": 1000, "on": true})),
        (json!({"port": 80.0, "origin": 7}), json!({"port": 80, "origin": "7"})),
        (json!({"on": null, "labels": {"a": null}}), json!({"labels": {}})),
        (
            json!({"data": {"a": null, "b": {"c": null}}}),
            json!({"data": {"a": null, "b": {"c": null}}}),
        ),
        (
            json!({"probes": [{"type": "tcp", "port": "1"}, {"type": "http", "port": 1, "path": "/"}]}),
            json!({"probes": [{"type": "tcp", "port": 1}, {"type": "http", "port": "1", "path": "/"}]}),
        ),
        (
            json!({"auth": {"bearer": {"file": 1, "env": null}}}),
            json!({"auth": {"bearer": {"file": "1"}}}),
        ),
    ] {
        assert_eq!(schema.conform(&mut value, &[], &[]), []);
        assert_eq!(value, expected);
    }
}

#[test]
fn each_fault_is_told_once_in_plain_words() {
    let schema = spec();
    for (mut value, expected) in [
        (json!([]), "the value must be a map"),
        (json!({"txet": "a"}), "unknown field `txet` (did you mean `text`?)"),
        (json!({"text": []}), "`text` must be text"),
        (
            json!({"mode": 644}),
            "`mode` must be text: a number is ambiguous here (put quotes around it: \"644\")",
        ),
        (json!({"mode": "rw"}), "`mode` must match `^[0-7]{3,4}$`"),
        (
            json!({"port": "0644"}),
            "`port` must be a whole number \
             (a leading zero may mean octal: write the number in decimal, with none)",
        ),
        (json!({"port": 70000}), "`port` must be at most 65535"),
        (json!({"port": "1.5"}), "`port` must be a whole number"),
        (json!({"ratio": "18446744073709551616"}), "`ratio` must be a number"),
        (
            json!({"on": "yes"}),
            "`on` must be true or false (`yes` is text in YAML 1.2: write true or false)",
        ),
        (
            json!({"drift": "reprot"}),
            "`drift` must be `report` or `revert` (did you mean `report`?)",
        ),
        (json!({"origin": []}), "`origin` must be text or a map"),
        (json!({"origin": {}}), "`origin` needs `origin.env` or `origin.file`"),
        (json!({"origin": {"flie": "a"}}), "unknown field `origin.flie` (did you mean `file`?)"),
        (json!({"origin": {"file": []}}), "`origin.file` must be text"),
        (
            json!({"origin": {"env": "A", "file": "b"}}),
            "`origin.file` does not go with the fields beside it",
        ),
        (json!({"probes": [{"type": "http", "port": "a"}]}), "`probes[0].path` is required"),
        (json!({"probes": [{"port": 1}]}), "`probes[0].type` is required"),
        (
            json!({"probes": [{"type": "htp", "port": "a", "path": "/"}]}),
            "`probes[0].type` must be `tcp` or `http` (did you mean `http`?)",
        ),
        (json!({"auth": {"baerer": "a"}}), "unknown field `auth.baerer` (did you mean `bearer`?)"),
        (json!({"auth": {"basic": {}}}), "`auth.basic.user` is required"),
        (json!({"auth": {"bearer": []}}), "`auth.bearer` must be text or a map"),
    ] {
        assert_eq!(told(&schema.conform(&mut value, &[], &[])), expected);
    }
}

#[test]
fn unknown_values_are_neither_changed_nor_judged() {
    let written = json!({"port": "${ref.a}", "text": 1, "auth": {"basic": "${ref.b}"}, "on": 3,
        "probes": [{"type": "${ref.c}", "port": "${ref.d}"}]});
    let unknown = ["/port", "/text", "/auth/basic", "/probes/0/type", "/probes/0/port"];
    let mut value = written.clone();
    let findings = spec().conform(&mut value, &unknown.map(String::from), &[]);
    assert_eq!(told(&findings), "`on` must be true or false");
    assert_eq!(value, written);
}

#[test]
fn a_sensitive_value_is_never_quoted() {
    let schema = Schema::new(json!({"properties": {
        "pin": {"type": "string", "pattern": "^1", "x-delonix-renamed-from": "code"},
        "keys": {"x-delonix-sensitive": true, "items": {"type": "string", "pattern": "^1"}},
    }}));
    let mut value = json!({"code": 1234, "keys": [1234]});
    let findings = schema.unwrap().conform(&mut value, &[], &["/code".into()]);
    assert_eq!(findings.len(), 3);
    assert!(!told(&findings).contains("1234"), "{findings:?}");
}

#[test]
fn an_old_name_loads_with_a_warning() {
    let rule = json!({"properties": {"port": {"type": "integer", "x-delonix-renamed-from": "p"}}});
    let rules = json!({"items": {"$ref": "#/$defs/a%20rule"}, "x-delonix-renamed-from": "list"});
    let schema = json!({"properties": {"rules": rules}, "$defs": {"a rule": rule}});
    let schema = Schema::new(schema).unwrap();

    let mut value = json!({"list": [{"p": "1"}, {"p": "x"}, {"p": 1, "port": 2}]});
    let findings = schema.conform(&mut value, &[], &[]);
    assert_eq!(value["rules"][0], json!({"port": 1}));
    assert_eq!(
        findings.iter().map(|found| (found.code, found.pointer.as_str())).collect::<Vec<_>>(),
        [
            (Code::RenamedField, "/list"),
            (Code::RenamedField, "/list/0/p"),
            (Code::RenamedField, "/list/1/p"),
            (Code::BadValue, "/list/2/p"),
            (Code::BadValue, "/list/1/p"),
        ]
    );

    let mut stored = json!({"list": [{"p": 1}]});
    schema.marks().rename(stored.as_object_mut().unwrap());
    assert_eq!(stored, json!({"rules": [{"port": 1}]}));
}

#[test]
fn an_object_with_properties_is_closed_unless_it_says_otherwise() {
    for (schema, findings) in [
        (json!({"properties": {}}), 1),
        (json!({"properties": {}, "additionalProperties": false}), 1),
        (json!({"type": "object"}), 0),
        (json!({"properties": {}, "additionalProperties": true}), 0),
        (json!({"properties": {}, "patternProperties": {"^a": true}}), 0),
        (json!({"properties": {}, "x-kubernetes-preserve-unknown-fields": true}), 0),
        (json!({"allOf": [{"properties": {"a": true}}, {"properties": {"b": true}}]}), 0),
    ] {
        let found = Schema::new(schema.clone()).unwrap().conform(&mut json!({"a": 1}), &[], &[]);
        assert_eq!(found.len(), findings, "{schema}");
    }
}

#[test]
fn marks_are_inherited_downward() {
    let schema = Schema::new(json!({"properties": {
        "tags": {"x-delonix-hot": true, "x-delonix-set": true, "writeOnly": true},
        "login": {"anyOf": [{"properties": {"key": {"x-delonix-sensitive": true}}}, {"type": "null"}]},
        "child": {"$ref": "#"},
    }}));
    let marks = schema.unwrap().marks().clone();
    let tag = marks.child("tags").child("0");
    assert!(marks.child("tags").set && !tag.set && tag.hot && tag.write_only && !tag.sensitive);
    assert!(marks.holds_sensitive() && !marks.child("login").sensitive);
    let deep = (0..9).fold(&marks, |marks, _| marks.child("child"));
    assert!(deep.child("login").child("key").sensitive);
}

#[test]
fn a_malformed_or_costly_schema_is_refused() {
    let doubling = |level: fn(Value) -> Value| {
        let next = |n: usize| json!({"$ref": format!("#/$defs/{}", n + 1)});
        let levels = (0..40).map(|n| (n.to_string(), level(next(n))));
        let levels = Value::from_iter(levels.chain([("40".into(), json!(true))]));
        json!({"$ref": "#/$defs/0", "$defs": levels})
    };
    for schema in [
        json!(7),
        json!({"type": "txet"}),
        json!({"properties": []}),
        json!({"$ref": "#"}),
        json!({"not": {"$ref": "#"}}),
        json!({"$ref": "#/nowhere"}),
        json!({"$ref": "other.json"}),
        json!({"$dynamicRef": "#a"}),
        json!({"pattern": "^(a+)+\\1$"}),
        json!({"pattern": "((a{999}){999}){999}"}),
        doubling(|next| json!({"allOf": [next, next]})),
        doubling(|next| json!({"properties": {"a": next, "b": next}})),
    ] {
        assert!(Schema::new(schema.clone()).is_err(), "{schema}");
    }
}

#[test]
fn a_schema_that_doubles_its_work_at_each_level_gives_up() {
    let branch = json!({"type": "array", "items": {"$ref": "#"}});
    let schema = Schema::new(json!({"anyOf": [branch, branch]})).unwrap();
    let mut value = (0..60).fold(json!(1), |inner, _| json!([inner]));
    assert!(told(&schema.conform(&mut value, &[], &[])).contains("too many ways"));
}

#[test]
fn a_typed_value_is_conformed_before_it_is_read() {
    let read = read_typed::<Spec>(&spec(), json!({"port": "80", "on": null}));
    assert_eq!(read, Ok(Spec { port: Some(80), ..Spec::default() }));
    let findings = read_typed::<Spec>(&spec(), json!({"prot": 80})).unwrap_err();
    assert_eq!((findings[0].code, findings[0].on_key), (Code::UnknownField, true));
}
