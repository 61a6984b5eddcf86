use super::*;

#[test]
fn values_are_data_in_urls_queries_headers_bodies_and_conditions() {
    let api = Api::new();
    let steps = "{ rest-call: { method: PUT, url: 'https://${auth.main.endpoint}/x/${spec.note}?q=${spec.note}', \
        query: { tag: '${spec.tags}', none: '${spec.labels.none}' }, \
        headers: { X-Note: 'is ${spec.note}' }, body: { text: 'is ${spec.note}' } } }, \
        { rest-call: { method: PUT, url: /never, when: '${spec.note} == \"x\"' } }";
    let note = r#"x/a?b#c" or true or "${spec.name}"#;
    let project = Thing::doing(steps).project(&api, &format!("note: '{note}', tags: [a&b, é]"));
    project.converge("");
    let encoded = "x%2Fa%3Fb%23c%22%20or%20true%20or%20%22%24%7Bspec.name%7D";
    let first = format!("PUT /v1/x/{encoded}?q={encoded}&tag=a%26b&tag=%C3%A9");
    assert_eq!(api.writes(), [&first, "PUT /v1/things/a"]);
    let request = api.server.requests().into_iter().find(|it| it.method == "PUT").unwrap();
    assert_eq!(request.header("x-note").unwrap(), format!("is {note}"));
    assert_eq!(request.json(), json!({ "text": format!("is {note}") }));
}

#[test]
fn a_value_that_would_change_the_shape_of_a_request_stops_it() {
    let api = Api::new();
    let step = "{ rest-call: { method: PUT, url: '/x/${spec.note}', headers: { X-Note: '${spec.note}' } } }";
    for (fields, said) in [
        ("note: \"a\\r\\nX-Other: b\"", "cannot hold a line break"),
        ("note: '..'", "which a URL's path cannot hold"),
        ("note: '../admin'", "it has a `.` or `..` segment"),
        ("note: ''", "which a URL's path cannot hold"),
        ("", "`${spec.note}` is unset"),
    ] {
        Thing::doing(step).project(&api, fields).run("apply").exits(1).says(said);
    }
    assert_eq!(api.writes(), [""; 0]);
}

#[test]
fn a_body_can_be_a_form_or_text_and_an_answer_can_be_text() {
    let api = Api::new();
    api.answer("GET /v1/motd", [Reply::with(200, "a&b").header("X-Lang", "en")]);
    let steps = "{ rest-call: { url: /motd, response: text, result: motd } }, \
        { rest-call: { method: POST, url: /form, headers: { Content-Type: application/x-www-form-urlencoded }, \
          body: { lang: '${result.motd.headers.X-Lang}', text: '${result.motd.body}' } } }, \
        { rest-call: { method: PATCH, url: /text, headers: { Content-Type: text/plain }, body: '${result.motd.body}' } }";
    Thing::doing(steps).project(&api, "").converge("");
    assert_eq!(api.last("POST").body, b"lang=en&text=a%26b");
    assert_eq!(api.last("PATCH").body, b"a&b");
}

#[test]
fn for_each_goes_through_a_diff_and_gathers_its_results() {
    let api = Api::new();
    let steps = "{ rest-call: { for-each: '${diff.tags.removed}', method: DELETE, url: '/tags/${item}' } }, \
        { rest-call: { for-each: '${diff.tags.added}', when: '${item} != skipped', method: PUT, \
          url: '/tags/${item}', body: { tag: '${item}' }, result: added } }, \
        { rest-call: { for-each: '${diff.labels.added}', method: PUT, url: '/labels/${item.key}/${item.value}' } }, \
        { json-extract: { input: '${result.added}', path: '$[*].body.tag', result: tags } }, \
        { rest-call: { when: '${diff.tags.changed}', method: PATCH, url: /added, body: '${result.tags.values}' } }";
    let project = Thing::doing(steps).project(&api, "tags: [x, skipped, y]").applied();
    assert_eq!(api.object("/v1/added"), json!(["x", "y"]));
    for (fields, expected) in [
        ("tags: [z, y, skipped]", &["DELETE /v1/tags/x", "PUT /v1/tags/z", "PATCH /v1/added"][..]),
        ("tags: [skipped, y, z], labels: { k: v }", &["PUT /v1/labels/k/v"]),
    ] {
        let earlier = api.writes().len();
        project.converge_to(&[thing("a", fields)]);
        assert_eq!(api.writes()[earlier..], [expected, &["PUT /v1/things/a"]].concat());
    }
}

#[test]
fn on_error_fails_skips_or_retries_with_a_growing_wait() {
    for (handling, method, status, code, sent) in [
        ("on-error: fail", "PUT", 500, 1, 1),
        ("on-error: skip", "PUT", 500, 0, 1),
        ("on-error: retry, max-retries: 1, backoff: 'fixed:1ms'", "PUT", 500, 1, 2),
        ("on-error: retry, backoff: 'exponential:50ms'", "PUT", 500, 0, 3),
        ("on-error: retry, backoff: 'exponential:50ms'", "POST", 409, 0, 3),
        ("on-error: retry, backoff: 'fixed:1ms'", "POST", 500, 1, 1),
    ] {
        let api = Api::new();
        let step = format!("{{ rest-call: {{ method: {method}, url: /flaky, {handling} }} }}");
        let mut failures = 0..2;
        api.script(move |it| {
            (it.target == "/v1/flaky" && failures.next().is_some()).then(|| Reply::status(status))
        });
        Thing::doing(&step).project(&api, "").run("apply").exits(code);
        let mut tries = api.server.requests();
        tries.retain(|request| request.target == "/v1/flaky");
        assert_eq!(tries.len(), sent, "{handling} {method}");
        if let [_, second, third] = &tries[..] {
            assert!((third.at - second.at).as_millis() >= 100);
        }
    }
}

#[test]
fn retrying_a_compound_primitive_does_not_repeat_a_post_that_was_carried_out() {
    let api = Api::new();
    let sections = "primitives: { make: { steps: [{ rest-call: { method: POST, url: /jobs } }, \
        { assert: { condition: 'false' } }] } }";
    let kind = Thing::doing("{ make: { on-error: retry, backoff: 'fixed:1ms' } }");
    let project = Thing { sections: sections.into(), ..kind }.project(&api, "");
    project.run("apply").exits(1).says("`false` does not hold");
    assert_eq!(api.writes(), ["POST /v1/jobs"]);
}

#[test]
fn until_polls_a_given_url_until_its_condition_holds_or_time_is_up() {
    let steps = "{ rest-call: { method: PUT, url: /jobs, result: job } }, \
        { rest-call: { url: '${result.job.headers.location}', result: state, \
          until: { condition: '${result.state.body.done}', interval: 10ms, timeout: LIMIT } } }";
    for (limit, is_done) in [("1m", true), ("50ms", false)] {
        let (api, mut polls) = (Api::new(), 0);
        let location = format!("{}/v1/jobs/1", api.server.url);
        api.script(move |request| match request.target.as_str() {
            "/v1/jobs" => Some(Reply::status(202).header("location", &location)),
            "/v1/jobs/1" => {
                polls += 1;
                Some(Reply::json(200, &json!({ "done": is_done && polls == 3 })))
            }
            _ => None,
        });
        let run = Thing::doing(&steps.replace("LIMIT", limit)).project(&api, "").run("apply");
        if is_done {
            run.exits(0);
            assert_eq!(api.server.lines().iter().filter(|it| it.ends_with("/jobs/1")).count(), 3);
        } else {
            run.exits(1).says("does not hold after 50ms");
        }
    }
}

#[test]
fn compound_primitives_nest_with_their_own_parameters_items_and_results() {
    let api = Api::new();
    let sections = "primitives: { spread: { parameters: { path: { type: string } }, result: r, steps: [\
        { send: { for-each: [1, 2], path: '${param.path}/${item}', result: r } }] } }";
    let steps = "{ rest-call: { method: PUT, url: /first, body: { mine: true }, result: r } }, \
        { spread: { for-each: '${spec.tags}', path: '/t/${item}', result: all } }, \
        { send: { path: /last, method: PATCH, body: ['${result.r.body.mine}', '${result.all[1][0]}'] } }";
    let project =
        Thing { sections: sections.into(), ..Thing::doing(steps) }.project(&api, "tags: [x/y, z]");
    let send = "primitive:\n  name: send\n  result: '${result.r.status}'\n  \
        parameters: { path: { required: true }, method: { default: PUT }, body: {} }\n  \
        steps: [{ rest-call: { method: '${param.method}', url: '${param.path}', body: '${param.body}', result: r } }]";
    project.write("kinds/primitives/send.yaml", send);
    project.converge("");
    let paths = ["x%2Fy/1", "x%2Fy/2", "z/1", "z/2"].map(|path| format!("PUT /v1/t/{path}"));
    assert_eq!(api.writes()[1..5], paths);
    assert_eq!(api.object("/v1/last"), json!([true, 200]));

    // The cached facts and code must not outlive a change of the shared file.
    project.write("kinds/primitives/send.yaml", send.replace("default: PUT", "default: POST"));
    project.converge_to(&[thing("a", "tags: [w, z]")]);
    assert_eq!(api.server.count("POST"), 4);
}

#[test]
fn an_assertion_says_its_message_and_what_the_server_said() {
    let api = Api::new();
    api.answer("PUT", [Reply::with(409, "taken")]);
    let steps = "{ rest-call: { method: PUT, url: /x, result: r } }, { assert: { \
        condition: '${result.r.status} < 300', message: '${self.name} of ${self.stack}: ${result.r.status}' } }";
    let project = Thing::doing(steps).project(&api, "");
    project.run("apply").exits(1).says("a of default: 409 (PUT /x answered 409: taken)");
}

#[test]
fn a_step_takes_the_expressions_of_a_manifest() {
    let api = Api::new();
    let steps = r#"{ rest-call: { when: '${spec.tags | length} > 1', method: PUT, url: '/x/${spec.note | upper}',
        body: { tags: '${spec.tags | sort | join("+")}', team: '${spec.labels.team | default("none")}' } } }"#;
    let project = Thing::doing(steps).project(&api, "note: a/b, tags: [y, x]").applied();
    assert_eq!(api.writes(), ["PUT /v1/x/A%2FB", "PUT /v1/things/a"]);
    assert_eq!(api.object("/v1/x/A%2FB"), json!({ "tags": "x+y", "team": "none" }));
    project.converge_to(&[thing("a", "note: a/b, tags: [x]")]);
    assert_eq!(api.writes()[2..], ["PUT /v1/things/a"]);
}
