//! One object has one owner, and is never made twice, whatever its server answers.

use super::life::assigned;
use super::*;

/// Its ids are the server's, and it is looked for by name in a listing.
fn listed(api: &Api) -> Thing {
    let objects = api.objects.clone();
    api.script(move |request| {
        let all = Value::from_iter(objects.lock().unwrap().values().cloned());
        (request.method == "GET" && request.target == "/v1/things").then(|| Reply::json(200, &all))
    });
    Thing {
        actual: "{ rest-call: { url: /things, result: all } },
            { json-extract: { input: '${result.all.body}', path: '$[?@.name == ${spec.name}]', result: it } },
            { compare-state: { absent-when: '${result.it.count} == 0', present-when: '${result.it.count} == 1' } },
            { observe: { id: '${result.it.value.id}', fields: { name: '${result.it.value.name}' } } }"
            .into(),
        provision: "{ rest-call: { method: POST, url: /things, body: { name: '${spec.name}' }, result: made } },
            { observe: { id: '${result.made.body.id}' } }"
            .into(),
        ..assigned()
    }
}

fn renamed(name: &str) -> [String; 1] {
    [document("Thing", name, "name: a")]
}

#[test]
fn a_failed_create_and_a_rename_lose_nothing() {
    let api = Api::new();
    let project = listed(&api).project(&api, "");
    let objects = api.objects.clone();
    let mut failures = vec![Reply::status(503)];
    api.script(move |request| match (request.method.as_str(), request.target.as_str()) {
        ("POST", _) => failures.pop(),
        (_, "/v1/things") => {
            Some(Reply::json(200, &objects.lock().unwrap().values().cloned().collect()))
        }
        _ => None,
    });
    project.run("apply").exits(1);
    for name in ["b", "c"] {
        project.declare(&renamed(name));
        project.converge("--prune");
    }
    assert_eq!(api.writes(), ["POST /v1/things"; 2]);
    assert_eq!(api.objects.lock().unwrap().len(), 1);
}

#[test]
fn documents_that_pass_their_objects_round_keep_them_all() {
    let api = Api::new();
    let project = listed(&api).project(&api, "");
    let declare = |names: [&str; 3]| {
        let thing = |(it, name)| document("Thing", it, &format!("name: {name}"));
        project.declare(&Vec::from_iter(["a", "b", "c"].into_iter().zip(names).map(thing)));
    };
    declare(["x", "y", "z"]);
    project.converge("");
    declare(["y", "z", "x"]);
    project.converge("").changes(&["move a done", "move b done", "move c done"]);
    assert_eq!(api.writes(), ["POST /v1/things"; 3]);
}

#[test]
fn a_new_entry_of_a_list_does_not_inherit_the_object_of_one_that_left() {
    let api = Api::new();
    let fields = FIELDS.replace(", immutable: true", "");
    let project = Thing { fields, ..assigned() }.project(&api, "");
    let declare = |names: &str| {
        let metadata = format!("'t-${{each.key}}', forEach: [{names}]");
        project.declare(&[document("Thing", &metadata, "name: '${each.value}'")]);
    };
    declare("ann, bob");
    project.converge("");
    declare("bob, cat");
    // The server's ids go by how much it holds.
    api.put("/v1/other", json!({}));
    project.run("apply").exits(3).says("one entry has left the list");
    project.converge("--replace Thing/t-1").changes(&["move t-0 done", "replace t-1 done"]);
    assert_eq!([api.server.count("POST"), api.server.count("DELETE")], [3, 1]);

    declare("bob, dan");
    project.run("apply").exits(3).says("one entry has left the list");
    let renamed =
        document("Thing", "'t-${each.key}', forEach: [bob, cat]", "name: 'x-${each.value}'");
    project.declare(&[renamed]);
    project.json("plan").exits(0).changes(&["update t-0", "update t-1"]);
}

#[test]
fn a_rename_with_an_edit_is_a_move_where_the_name_stays() {
    let api = Api::new();
    let fields = FIELDS.replace(", immutable: true", "");
    let project = Thing { fields, ..assigned() }.project(&api, "note: one").applied();
    project.declare(&[document("Thing", "b", "name: a, note: two")]);
    project.converge("--prune").changes(&["move b done"]);
}

#[test]
fn a_stranger_who_has_been_given_the_same_id_is_not_removed() {
    let observe = "{ observe: { fields: { name: '${result.got.body.name}' } } }";
    for is_found_by_id in [false, true] {
        let api = Api::new();
        let mut thing = listed(&api);
        if is_found_by_id {
            thing.actual = [&GET.replace("spec.name", "self.id"), COMPARE, observe].join(", ");
        }
        let project = thing.project(&api, "").applied();
        api.objects.lock().unwrap().values_mut().for_each(|it| it["name"] = json!("theirs"));
        project.run("destroy --yes").exits(is_found_by_id.into());
        assert_eq!(api.server.count("DELETE"), 0);
    }
}

#[test]
fn a_create_that_gave_an_id_is_not_sent_again_though_no_search_finds_it() {
    let api = Api::new();
    let project = listed(&api).project(&api, "");
    api.script(|request| (request.method == "GET").then(|| Reply::json(200, &json!([]))));
    project.run("apply").exits(1);
    let state = project.state();
    state
        .execute("UPDATE resources SET record = json_set(record, '$.unseenSince', 1)", [])
        .unwrap();
    drop(state);
    project.run("apply").exits(1).says("forget Thing/a");
    assert_eq!(api.server.count("POST"), 1);
}

#[test]
fn a_look_that_fails_does_not_show_that_a_removal_has_finished() {
    let api = Api::new();
    let project = Thing::default().project(&api, "");
    project.converge_to(&[document("Thing", "a, lifecycle: { timeout: 1s }", "name: a")]);
    let mut failures = Vec::new();
    api.script(move |request| match request.method.as_str() {
        "DELETE" => {
            failures.push(Reply::status(500));
            Some(Reply::status(202))
        }
        _ => failures.pop(),
    });
    project.run("destroy --yes").exits(1).says("still shows it");
}

#[test]
fn one_stray_answer_is_no_proof_of_absence() {
    let api = Api::new();
    let project = assigned().project(&api, "note: one").applied();
    api.answer("GET", [Reply::with(404, "<h1>nginx</h1>")]);
    project.converge("").changes(&[]);
    assert_eq!(api.server.count("POST"), 1);

    let api = Api::new();
    let project = Thing::default().project(&api, "").applied();
    api.put("/v1/things/theirs", json!({}));
    project.declare(&[document("Thing", "a", "name: theirs")]);
    api.answer("GET /v1/things/theirs", [Reply::status(404)]);
    project.run("apply --replace Thing/a").exits(3).says("--adopt");
}

#[test]
fn a_200_that_is_not_the_object_is_neither_absence_nor_a_change() {
    let api = Api::new();
    let project = listed(&api).project(&api, "").applied();
    api.script(|_| Some(Reply::json(200, &json!({ "errors": ["try later"], "data": null }))));
    project.json("apply").exits(1).changes(&["unknown a"]).says("try later");
    api.script(|_| Some(Reply::json(200, &json!({ "status": "maintenance" }))));
    project.json("apply").exits(1).changes(&["unknown a"]).says("maintenance");

    let api = Api::new();
    let actual =
        [GET, COMPARE, "{ observe: { fields: { name: '${result.got.body.name}' } } }"].join(", ");
    let project = Thing { actual, ..Thing::default() }.project(&api, "");
    api.put("/v1/things/a", json!({ "name": "a" }));
    project.converge("--adopt");
    for body in [json!({ "error": "try later" }), json!(null), json!({ "message": "hello" })] {
        api.put("/v1/things/a", body);
        project.json("apply --replace Thing/a").exits(1).changes(&["unknown a"]);
    }
    assert_eq!(api.writes(), [""; 0]);
}

#[test]
fn a_create_that_was_accepted_for_later_is_not_sent_again() {
    let api = Api::new();
    let job = "{ rest-call: { method: POST, url: /jobs, result: job } }, { assert: { condition: 'false', message: late } }";
    let project = Thing { provision: job.into(), ..Thing::default() }.project(&api, "");
    api.answer("POST", [Reply::status(202)]);
    project.run("apply").exits(1).says("late");
    project.run("apply").exits(1).says("has accepted its create").says("forget Thing/a");
    assert_eq!(api.server.count("POST"), 1);
    api.put("/v1/things/a", json!({}));
    assert_eq!(project.json("plan").exits(0).change("a")["action"], "update");
}

#[test]
fn a_mutation_on_a_path_for_queries_is_sent_once() {
    let api = Api::new();
    let project = Thing::doing("{ rest-call: { method: POST, url: /graphql } }").project(&api, "");
    project.configure(project.read("delonix.yaml").replace("/v1'", "/v1', readPosts: [/graphql]"));
    api.answer("POST", [Reply::status(504)]);
    project.run("apply").exits(1);
    assert_eq!(api.writes(), ["POST /v1/graphql"]);
}

#[test]
fn a_field_that_finds_the_resource_is_its_identity_though_it_is_not_marked() {
    let api = Api::new();
    let project = Thing { fields: FIELDS.replace(", immutable: true", ""), ..Thing::default() }
        .project(&api, "");
    project.converge("");
    // The last release stored it by its document's name.
    let state = project.state();
    let earlier = "json_set(json_remove(record, '$.storedVersion'), '$.id', 'thing:its-document')";
    state.execute(&format!("UPDATE resources SET record = {earlier}"), []).unwrap();
    drop(state);
    project.converge("").changes(&[]);

    api.put("/v1/things/theirs", json!({}));
    project.declare(&[document("Thing", "a", "name: theirs")]);
    project.run("apply --replace Thing/a").exits(3).says("--adopt");
    project.declare(&[document("Thing", "a", "name: b")]);
    project.run("apply").exits(3).says("--replace Thing/a");
    project.converge("--replace Thing/a");
    assert_eq!(api.object("/v1/things/a"), Value::Null);
}

#[test]
fn an_id_of_any_length_keeps_its_digits() {
    let api = Api::new();
    let project = assigned().project(&api, "");
    api.answer("POST", [Reply::with(201, r#"{"id": 123456789012345678901234, "ratio": 1e30}"#)]);
    api.put("/v1/things/123456789012345678901234", json!({}));
    project.converge("");
    project.run("get Thing -o json").says("thing:123456789012345678901234");
}

#[test]
fn a_replace_waits_until_the_old_one_is_gone() {
    let api = Api::new();
    let project = Thing::default().project(&api, "").applied();
    let mut lingering = 0;
    api.script(move |request| match (request.method.as_str(), request.target.as_str()) {
        ("DELETE", _) => {
            lingering = 3;
            None
        }
        ("GET", "/v1/things/a") if lingering > 0 => {
            lingering -= 1;
            Some(Reply::json(200, &json!({})))
        }
        ("PUT", _) if lingering > 0 => Some(Reply::status(409)),
        _ => None,
    });
    project.declare(&[document("Thing", "a", "name: b")]);
    project.converge("--replace Thing/a").changes(&["replace a done"]);
}

#[test]
fn another_endpoint_does_not_make_strays_of_what_is_on_the_first() {
    let api = Api::new();
    let project = Thing::default().project(&api, "").applied();
    let settings = project.read("delonix.yaml").replace("[api]", "[api, spare]");
    project.configure(
        settings.replace("endpoints: {", "endpoints: { spare: { url: 'http://127.0.0.1:9' },"),
    );
    project.converge("").changes(&[]);
}

#[test]
fn going_back_over_a_renamed_field_is_refused() {
    let (api, first) = (Api::new(), Thing::default().text());
    let project = Thing::default().project(&api, "").applied();
    let second = first.replace("version: 1", "version: 2").replace("spec.name", "spec.login");
    project.write(
        "kinds/thing.yaml",
        second.replace("name: { type", "login: { renamedFrom: name, type"),
    );
    project.converge("");
    project.write("kinds/thing.yaml", first);
    project.run("plan").exits(3).says("DX-4403").says("`login`");
}
