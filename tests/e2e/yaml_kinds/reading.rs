use super::*;

/// Finds itself in a listing.
fn listed(paginate: &str) -> Thing {
    let actual = "{ rest-call: { url: /things, query: { size: 2 }, paginate: PAGING, result: all } }, \
        { json-extract: { input: '${result.all.body}', path: '$[?@.name == ${spec.name}]', result: it } }, \
        { compare-state: { absent-when: '${result.it.count} == 0', present-when: true } }, \
        { observe: { id: '${result.it.value.id}', fields: { note: '${result.it.value.note}' } } }";
    Thing { actual: actual.replace("PAGING", paginate), ..Thing::default() }
}

fn items(page: usize) -> Value {
    let names = [["p", "q"], ["r", "s"], ["t", "a"]].get(page).into_iter().flatten();
    names
        .map(|name| json!({ "name": name, "id": format!("{page}{name}"), "note": "found" }))
        .collect()
}

fn page_of(request: &Request) -> usize {
    request.target.split_once("at=").map_or(0, |(_, page)| page.parse().unwrap())
}

fn by_link(request: &Request) -> Reply {
    let (page, host) = (page_of(request), request.header("host").unwrap());
    let link = match page {
        0 => format!(
            "<http://{host}/v1/things?at=9>; rel=last, <http://{host}/v1/things?at=1>; rel=\"next\""
        ),
        1 => "</v1/things?at=0>; title=\"a, <b>\"; rel=prev, </v1/things?at=2>; rel=next".into(),
        _ => "<?at=1>; rel=prev".into(),
    };
    Reply::json(200, &items(page)).header("Link", &link)
}

fn by_page(request: &Request) -> Reply {
    Reply::json(200, &items(page_of(request))).header("X-Total-Count", "6")
}

fn by_cursor(request: &Request) -> Reply {
    let page = page_of(request);
    Reply::json(200, &json!({ "data": items(page), "next": (page < 2).then_some(page + 1) }))
}

type Pages = fn(&Request) -> Reply;

const PAGINGS: [(&str, Pages, usize); 4] = [
    ("{ by: link }", by_link, 3),
    ("{ by: page, param: at, start: 0 }", by_page, 4),
    ("{ by: page, param: at, start: 0, total-header: X-Total-Count }", by_page, 3),
    ("{ by: cursor, param: at, next: $.next, items: $.data }", by_cursor, 3),
];

#[test]
fn a_resource_on_page_three_is_found_by_every_way_of_paging() {
    for (paginate, pages, requests) in PAGINGS {
        let api = Api::new();
        api.script(move |request| Some(pages(request)));
        listed(paginate)
            .project(&api, "note: found")
            .json("plan --adopt")
            .exits(0)
            .changes(&["adopt a"]);
        assert_eq!(api.server.count("GET"), requests, "{paginate}");
        assert!(api.server.lines()[0].contains("size=2"));
    }
}

#[test]
fn a_listing_that_breaks_off_is_an_error_and_never_a_shorter_list() {
    let faults: [fn() -> Reply; 4] = [
        || Reply::status(404),
        || Reply::status(500),
        || Reply::with(200, "[{"),
        || Reply::json(200, &json!({ "error": "busy" })),
    ];
    for (paginate, pages, _) in PAGINGS {
        let api = Api::new();
        let project = listed(paginate).project(&api, "");
        for fault in faults {
            api.script(move |it| Some(if page_of(it) == 1 { fault() } else { pages(it) }));
            project.json("plan").exits(1).changes(&["unknown a"]);
        }
    }
}

#[test]
fn a_listing_with_no_end_or_too_few_items_is_an_error() {
    let rows: [(&str, Pages, &str); 4] = [
        ("{ by: page }", |_| Reply::json(200, &items(0)), "a page came twice"),
        (
            "{ by: link }",
            |_| Reply::json(200, &json!([])).header("link", "<?x>; rel=next"),
            "a loop",
        ),
        ("{ by: link, max-pages: 2 }", by_link, "longer than `max-pages`"),
        ("{ by: link, total-header: x-total-count }", by_page, "ends before the total"),
    ];
    for (paginate, pages, said) in rows {
        let api = Api::new();
        api.script(move |request| Some(pages(request)));
        listed(paginate).project(&api, "").run("plan").exits(1).says(said);
    }
}

#[test]
fn five_hundred_resources_read_a_shared_listing_once() {
    let api = Api::new();
    let names = || (0..500).map(|index| format!("n{index}"));
    let entry = |name: String| json!({ "name": name, "id": name, "note": name });
    api.put("/v1/things", names().map(entry).collect());
    let project = listed("{ by: link }").project(&api, "");
    project
        .declare(&names().map(|name| thing(&name, &format!("note: {name}"))).collect::<Vec<_>>());
    let changes = project.json("plan --adopt").exits(0).value()["changes"].take();
    let matches = |change: &&Value| change["action"] == "adopt" && change["diffs"] == json!([]);
    assert_eq!(changes.as_array().unwrap().iter().filter(matches).count(), 500);
    assert_eq!(api.server.lines(), ["GET /v1/things?size=2"]);
}

#[test]
fn a_stored_id_finds_a_number_in_a_listing_and_its_post_never_serves_as_an_update() {
    let api = Api::new();
    api.put("/v1/things", json!([{ "id": 7, "note": "one" }]));
    let mut kind = listed("{ by: link }");
    kind.actual = kind.actual.replace("@.name == ${spec.name}", "@.id == ${self.id}");
    kind.provision = "{ rest-call: { method: POST, url: /things, result: made } }, \
        { observe: { id: '${result.made.body.id}' } }"
        .into();
    api.answer("POST", [Reply::json(201, &json!({ "id": 7 }))]);
    let project = kind.project(&api, "note: one");
    project.converge("").changes(&["create a done"]);
    project.declare(&[thing("a", "note: two")]);
    project.run("apply").exits(1).says("would make a second one");
    assert_eq!(api.server.count("POST"), 1);
}

#[test]
fn no_bad_answer_is_taken_for_absence_however_the_kind_is_written() {
    let api = Api::new();
    let careless = "{ rest-call: { url: /things/a, result: got, on-error: ON } }, \
        { compare-state: { absent-when: '${result.got.body.id} == null', present-when: true } }";
    for on_error in ["fail", "skip"] {
        let kind = Thing { actual: careless.replace("ON", on_error), ..Thing::default() };
        let project = kind.project(&api, "");
        for (status, body) in
            [(500, "{}"), (401, "{}"), (403, "{}"), (400, "{}"), (200, "<html>"), (200, "")]
        {
            api.answer("GET", [Reply::with(status, body)]);
            project.json("plan").exits(1).changes(&["unknown a"]);
        }
        project.json("plan").exits(0).changes(&["create a"]);
    }
}

#[test]
fn a_status_that_no_condition_names_is_unknown_and_one_that_absent_when_names_is_absent() {
    let api = Api::new();
    api.script(|_| Some(Reply::with(422, "no such zone")));
    let mut kind = Thing::default();
    kind.project(&api, "").run("plan").exits(1).says("no condition").says("no such zone");
    kind.actual = kind.actual.replace("== 404", "in [404, 422]");
    kind.project(&api, "").json("plan").exits(0).changes(&["create a"]);
}

#[test]
fn a_resource_that_answers_403_points_to_forget() {
    let api = Api::new();
    let project = Thing::default().project(&api, "").applied();
    api.answer("GET", [Reply::status(403)]);
    project.run("plan").exits(1).says("forget Thing/a");
}
