//! The plan shows all that is sent, "done" is true, and what is hidden is never taken for a value.

use super::*;

fn with_password(api: &Api) -> Project {
    let fields = format!("{FIELDS}, password: {{ type: string, clearWith: '' }}");
    let provision = PUT.replace("tags: '${spec.tags}'", "password: '${spec.password}'");
    let changes = format!("update: {{ send: declared, steps: [{provision}] }}");
    Thing { fields, provision, changes, ..Thing::default() }
        .project(api, "note: one, password: first")
}

#[test]
fn a_field_that_cannot_be_read_back_is_named_when_it_is_sent_along_and_not_sent_when_ignored() {
    let api = Api::new();
    let project = with_password(&api).applied();
    project.declare(&[thing("a", "note: two, password: first")]);
    project.run("plan").says("password: (sent again");
    assert_eq!(project.converge("").change("a")["sentAlong"], json!(["password"]));

    project.declare(&[document(
        "Thing",
        "a, lifecycle: { ignore: [password] }",
        "name: a, note: three, password: first",
    )]);
    project.converge("").never_says("sentAlong");
    assert_eq!(api.last("PUT").json(), json!({ "note": "three" }));
}

#[test]
fn a_put_that_would_erase_an_ignored_field_is_not_sent() {
    let object = "type: object, fields: { user: { type: string }, key: { type: string } }";
    for (field, ignored, read) in [
        ("type: map, value-type: string, clearWith: {}", "login", ""),
        ("type: map, value-type: string", "login.key", ""),
        (object, "login.key", "login: { user: '${result.got.body.login.user}' }, "),
        (object, "login", "login: { user: '${result.got.body.login.user}' }, "),
    ] {
        let (api, usual) = (Api::new(), Thing::default());
        let kind = Thing {
            fields: format!("{FIELDS}, login: {{ {field} }}"),
            actual: usual.actual.replace("labels: ", &format!("{read}labels: ")),
            provision: PUT.replace("tags: '${spec.tags}'", "login: '${spec.login}'"),
            ..usual
        };
        let spec = |note| format!("note: {note}, login: {{ user: u, key: k }}");
        let metadata = format!("a, lifecycle: {{ ignore: [{ignored}] }}");
        let project = kind.project(&api, &spec("one")).applied();
        project.declare(&[document("Thing", &metadata, &format!("name: a, {}", spec("two")))]);
        project.run("apply").exits(1).says("would erase it").says("send: declared");
        assert_eq!(api.last("PUT").json()["note"], "one");
        project.converge_to(&[thing("a", &spec("two"))]);
        assert_eq!(api.last("PUT").json()["login"], json!({ "user": "u", "key": "k" }));
    }
}

#[test]
fn a_secret_that_an_error_cuts_short_or_puts_on_one_line_is_hidden() {
    let api = Api::new();
    let echo = |sent: Value| json!({ "error": format!("{} {}", "bad".repeat(85), sent["note"].as_str().unwrap()) });
    api.script(move |request| {
        (request.method == "PUT").then(|| Reply::json(400, &echo(request.json())))
    });
    let fields = FIELDS.replace("clearWith", "sensitive: true, clearWith");
    for secret in ["Marked  twice".to_owned(), "Marked".repeat(10), "Marked".repeat(9000)] {
        let thing = Thing { fields: fields.clone(), ..Thing::default() };
        let project = thing.project(&api, &format!("note: '{secret}'"));
        project.run("apply").exits(1).says("badbad (sensitive)").never_says("Marked");
    }
}

#[test]
fn an_import_shows_the_plan_that_follows_it() {
    let api = Api::new();
    api.put("/v1/things/a", json!({ "note": "one" }));
    with_password(&api).run("import Thing/a a").exits(0).says("password").never_says("no changes");
}

#[test]
fn a_field_that_stays_after_it_is_taken_out_fails_the_apply_and_stays_in_the_plan() {
    let api = Api::new();
    let project = Thing { fields: FIELDS.replace(", clearWith: ''", ""), ..Thing::default() }
        .project(&api, "note: one");
    project.converge("");
    api.script(|request| (request.method == "PUT").then(|| Reply::status(204)));
    project.declare(&[thing("a", "")]);
    project.run("apply").exits(1).says("still has its value for `note`");
    project.run("plan --detailed-exitcode").exits(2).says("note: \"one\" → (unset)");

    let ignoring = document("Thing", "a, lifecycle: { ignore: [note] }", "name: a");
    for manifest in [ignoring, thing("a", "")] {
        project.converge_to(&[manifest]);
    }
}

#[test]
fn a_field_that_is_never_read_back_is_not_taken_out_by_a_patch_that_omits_it() {
    let api = Api::new();
    let changes = format!("update: {{ steps: [{}] }}", PUT.replace("PUT", "PATCH"));
    let project = Thing { changes, ..Thing::default() }.project(&api, "tags: [x]").applied();
    project.declare(&[thing("a", "")]);
    project.run("apply").exits(1).says("`tags` was taken out").says("clearWith");
    project.run("plan --detailed-exitcode").exits(2);
}

#[test]
fn a_field_that_is_as_cleared_already_can_be_taken_out() {
    let api = Api::new();
    let fields = FIELDS.replace("clearWith: ''", "clearWith: usual");
    let project = Thing { fields, ..Thing::default() }.project(&api, "note: usual").applied();
    project.converge_to(&[thing("a", "")]);
}

#[test]
fn a_map_that_is_taken_out_leaves_the_keys_of_others() {
    let api = Api::new();
    let fields = FIELDS.replace("value-type: string", "value-type: string, clearWith: {}");
    let project = Thing { fields, ..Thing::default() }.project(&api, "labels: { ours: a }");
    project.converge("");
    api.put("/v1/things/a", json!({ "labels": { "ours": "a", "theirs": "b" } }));
    project.converge_to(&[thing("a", "")]);
    assert_eq!(api.object("/v1/things/a"), json!({ "labels": { "theirs": "b" } }));
}

#[test]
fn a_hidden_credential_is_never_compared_stored_or_written_back() {
    for (password, text) in
        [("admin", "sysadmin@example.org"), ("long-and-random-1", "long-and-random-1")]
    {
        let api = Api::new();
        let project = Thing::default().project(&api, "labels: { ours: a }");
        let auth = format!("/v1', auth: {{ basic: {{ username: u, password: {password} }} }}");
        project.configure(project.read("delonix.yaml").replace("/v1'", &auth));
        project.converge("");
        api.put("/v1/things/a", json!({ "labels": { "ours": "a", "theirs": text } }));
        project.declare(&[thing("a", "labels: { ours: b }")]);
        project.run("apply").exits(1).says("holds the endpoint's credential");
        assert_eq!(api.object("/v1/things/a")["labels"]["theirs"], text);
    }
}

#[test]
fn a_secret_in_a_list_hides_only_itself_however_short_it_is() {
    let api = Api::new();
    let project = Thing::default().project(&api, "");
    let settings = project.read("delonix.yaml") + "\nvars: { pin: { sensitive: true } }";
    project.configure(settings);
    project.declare(&[thing("a", "tags: [old, '${var.pin}']")]);
    project.converge("--var pin=long-enough");
    project.declare(&[thing("a", "tags: [new, '${var.pin}']")]);
    project
        .run("plan --var pin=long-enough")
        .says("tags[0]: \"old\" → \"new\"")
        .never_says("long-enough");
    api.answer("PUT", [Reply::with(422, "no such tag: Z7q")]);
    project
        .run("apply --var pin=Z7q")
        .exits(1)
        .says("no such tag")
        .never_says("Z7q")
        .never_says("long-enough");
}

#[test]
fn a_boolean_in_a_kinds_file_is_one_in_any_spelling() {
    let api = Api::new();
    let provision = "{ rest-call: { method: PUT, url: '/things/${spec.name}', body: { on: True, text: 'True' } } }";
    let fields = FIELDS.replace("required: true", "required: TRUE");
    Thing { fields, provision: provision.into(), ..Thing::default() }
        .project(&api, "")
        .converge("");
    assert_eq!(api.object("/v1/things/a"), json!({ "on": true, "text": "True" }));
}

#[test]
fn a_put_keeps_a_field_that_no_manifest_has_set() {
    let api = Api::new();
    let project = Thing::default().project(&api, "tags: [x]").applied();
    api.put("/v1/things/a", json!({ "note": "theirs" }));
    project.converge_to(&[thing("a", "tags: [y]")]);
    assert_eq!(api.object("/v1/things/a"), json!({ "note": "theirs", "tags": ["y"] }));
}
