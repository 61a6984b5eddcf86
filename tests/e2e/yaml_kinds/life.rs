use super::*;

const POST: &str = "{ rest-call: { method: POST, url: /things, body: { note: '${spec.note}' }, \
    headers: { Idempotency-Key: '${self.token}' }, result: made } }";

/// Its ids are the server's, and it cannot be looked for by name.
pub fn assigned() -> Thing {
    let usual = Thing::default();
    let observe =
        "{ observe: { id: '${result.made.body.id}', outputs: { first: '${spec.note}' } } }";
    Thing {
        actual: usual.actual.replace("spec.name", "self.id"),
        provision: format!("{POST}, {observe}"),
        deprovision: usual.deprovision.replace("spec.name", "self.id"),
        changes: format!("update: {{ steps: [{}] }}", PUT.replace("spec.name", "self.id")),
        ..usual
    }
}

#[test]
fn a_resource_is_created_mended_replaced_and_destroyed() {
    let api = Api::new();
    let project = Thing::default().project(&api, "note: one");
    project.converge("").changes(&["create a done"]);
    assert_eq!(api.object("/v1/things/a"), json!({ "note": "one" }));

    api.put("/v1/things/a", json!({ "note": "by hand" }));
    project.converge("").changes(&["update a done"]);
    project.declare(&[thing("b", "note: one").replace("name: b,", "name: a,")]);
    project.converge("").changes(&["move b done"]);
    project.declare(&[thing("b", "note: one")]);
    project.converge("--replace Thing/b").changes(&["replace b done"]);
    project.run("destroy --yes").exits(0);
    let (a, b) = ("/v1/things/a", "/v1/things/b");
    let expected = [("PUT", a), ("PUT", a), ("DELETE", a), ("PUT", b), ("DELETE", b)];
    assert_eq!(api.writes(), expected.map(|(method, path)| format!("{method} {path}")));
}

#[test]
fn adopting_what_matches_writes_nothing() {
    let api = Api::new();
    api.put("/v1/things/a", json!({ "note": "one" }));
    Thing::default().project(&api, "note: one").converge("--adopt").changes(&["adopt a done"]);
    assert_eq!(api.writes(), [""; 0]);
}

#[test]
fn a_field_that_is_taken_out_is_cleared_and_one_that_was_never_set_is_left_out() {
    let api = Api::new();
    let project = Thing::default().project(&api, "note: one").applied();
    project.converge_to(&[thing("a", "")]).changes(&["update a done"]);
    assert_eq!(api.last("PUT").json(), json!({ "note": "" }));
    project.converge_to(&[thing("a", "tags: [x]")]).changes(&["update a done"]);
    assert_eq!(api.last("PUT").json(), json!({ "tags": ["x"] }));
}

#[test]
fn our_key_of_a_map_goes_and_theirs_stays() {
    let api = Api::new();
    let project = Thing::default().project(&api, "labels: { ours: a, kept: b }").applied();
    api.put("/v1/things/a", json!({ "labels": { "ours": "a", "kept": "b", "theirs": "c" } }));
    project.converge_to(&[thing("a", "labels: { kept: b }")]);
    assert_eq!(api.object("/v1/things/a"), json!({ "labels": { "kept": "b", "theirs": "c" } }));
}

#[test]
fn a_value_that_the_server_changes_is_reported() {
    let api = Api::new();
    let project = Thing::default().project(&api, "note: One");
    let objects = api.objects.clone();
    api.script(move |request| {
        let lowered =
            || objects.lock().unwrap().insert(request.target.clone(), json!({ "note": "one" }));
        (request.method == "PUT").then(lowered).map(|_| Reply::status(204))
    });
    project.run("apply").exits(1).says("still differs after its change: `note`");
}

#[test]
fn an_assigned_id_is_kept_through_a_slow_first_read_with_the_outputs_of_the_create() {
    let api = Api::new();
    api.answer("GET", [Reply::status(404), Reply::status(404)]);
    let project = assigned().project(&api, "note: one").applied();
    assert!(!api.last("POST").header("idempotency-key").unwrap().is_empty());

    let user = document("File", "f", "path: f, content: '${ref.Thing/a.first}'");
    project.declare(&[thing("a", "note: two"), user]);
    project.converge("").changes(&["update a done", "create f done"]);
    assert_eq!(project.read("f"), "one");
    project.run("destroy --yes").exits(0);
    assert_eq!(api.writes(), ["POST /v1/things", "PUT /v1/things/7", "DELETE /v1/things/7"]);
}

#[test]
fn an_id_is_stored_before_the_steps_after_it() {
    let api = Api::new();
    let mut kind = assigned();
    kind.provision += ", { assert: { condition: 'false', message: it broke off } }";
    let project = kind.project(&api, "note: one");
    project.run("apply").exits(1).says("it broke off");
    project.converge("").changes(&["update a done"]);
    assert_eq!(api.server.count("POST"), 1);
}

#[test]
fn a_create_with_no_clear_answer_is_never_sent_again() {
    for unclear in [Reply::status(500), Reply::Raw(Vec::new()), Reply::with(201, "<html>")] {
        let api = Api::new();
        api.answer("POST", [unclear]);
        let mut kind = assigned();
        kind.provision = kind.provision.replace("result: made", "result: made, on-error: retry");
        let project = kind.project(&api, "note: one");
        project.run("apply").exits(1);
        project.run("apply").exits(1).says("`import Thing/a thing:ID`").says("`forget Thing/a`");
        assert_eq!(api.server.count("POST"), 1);

        api.put("/v1/things/3", json!({ "note": "one" }));
        project.run("import Thing/a thing:3").exits(0);
        project.converge("");
        assert_eq!(api.server.count("POST"), 1);
    }
}

#[test]
fn a_create_that_was_refused_can_be_tried_again() {
    let api = Api::new();
    api.answer("POST", [Reply::with(422, "too vague")]);
    let project = assigned().project(&api, "note: one");
    project.run("apply").exits(1).says("too vague");
    project.converge("").changes(&["create a done"]);
}

#[test]
fn suspend_and_resume_run_only_when_the_field_changes() {
    let api = Api::new();
    let steps =
        |verb| format!("{verb}: {{ steps: [{{ rest-call: {{ method: PUT, url: /{verb} }} }}] }}");
    let kind = Thing { changes: ["suspend", "resume"].map(steps).join(", "), ..Thing::default() };
    let project = kind.project(&api, "");
    let (put, suspend, resume) = ("PUT /v1/things/a", "PUT /v1/suspend", "PUT /v1/resume");
    for (fields, expected) in [
        ("suspended: true", &[put, suspend][..]),
        ("suspended: true, note: a", &[put]),
        ("note: b", &[resume, put]),
        ("note: b, suspended: true", &[suspend]),
    ] {
        let earlier = api.writes().len();
        project.converge_to(&[thing("a", fields)]);
        assert_eq!(api.writes()[earlier..], *expected, "{fields}");
    }

    api.answer(resume, [Reply::status(500)]);
    project.declare(&[thing("a", "note: b")]);
    project.run("apply").exits(1);
    project.converge("");
    assert_eq!(api.writes().iter().filter(|line| *line == resume).count(), 3);
}

#[test]
fn drifted_when_calls_for_an_update() {
    let api = Api::new();
    let drifts = "drifted-when: '${result.got.body.broken}', present-when";
    let kind = Thing {
        actual: Thing::default().actual.replace("present-when", drifts),
        ..Thing::default()
    };
    let project = kind.project(&api, "").applied();
    api.put("/v1/things/a", json!({ "broken": true }));
    project.converge("").changes(&["update a done"]);
    assert_eq!(api.object("/v1/things/a"), json!({}));
}

#[test]
fn after_orders_resources_with_no_word_in_the_manifest() {
    for (after, fails) in [
        ("{ kind: Thing, id: '${spec.note}' }", false),
        ("{ kind: Thing, name: '${spec.note}' }", true),
    ] {
        let api = Api::new();
        let project = Thing::default().project(&api, "");
        let kind =
            Thing::default().text().replace("version: 1", &format!("version: 1, after: [{after}]"));
        project.write("kinds/thing.yaml", kind);
        project.declare(&[thing("a", "note: z"), thing("z", "")]);
        api.answer("PUT /v1/things/z", [Reply::status(400)]);
        project.json("apply").exits(1).changes(&["create z failed", "create a skipped"]);
        project.declare(&[thing("a", "note: nowhere")]);
        project.run("plan").exits(i32::from(fails));
    }
}

#[test]
fn a_refused_write_fails_unless_a_step_examines_its_result() {
    let write = PUT.replace("method: PUT", "method: PUT, result: put");
    for (next, code) in [
        ("", 1),
        ("{ observe: { outputs: { note: '${result.put.body.note}' } } }", 1),
        ("{ assert: { condition: '${result.put.status} == 409' } }", 0),
    ] {
        let api = Api::new();
        api.answer("PUT", [Reply::with(409, "it is taken")]);
        let kind = Thing { provision: format!("{write}, {PUT}, {next}"), ..Thing::default() };
        kind.project(&api, "").run("apply").exits(code);
    }
}

#[test]
fn an_output_that_the_kind_never_gives_is_refused_before_any_change() {
    let api = Api::new();
    let project = Thing::default().project(&api, "");
    project.declare(&[thing("a", ""), thing("b", "note: '${ref.Thing/a.id}'")]);
    project.run("validate").exits(1).says("Thing/a has no output `id`");
}
