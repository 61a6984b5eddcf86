use super::{agreeable, apply_calls, configure, declare_calls, plan_calls, project};
use crate::support::scripted::{Reply, Scripted};

#[test]
fn a_denial_prints_the_lines_that_allow_the_request() {
    let server = agreeable();
    let project = project("Caller", &server.url, "");
    let endpoints = format!("endpoints:\n  api: {{ url: '{}' }}\n", server.url);
    project.configure(&endpoints);
    plan_calls(&project, &["GET /a"]).exits(1).says("DX-3501").says("Caller:").says("http: [api]");
    assert!(server.lines().is_empty());
    project.configure(endpoints + "grants:\n  Caller:\n    http: [api]\n");
    project.run("plan").exits(0);
    assert_eq!(server.lines(), ["GET /a"]);
}

#[test]
fn a_bad_endpoint_is_an_error_in_the_config() {
    let project = project("Caller", "http://127.0.0.1:1", "");
    for (url, more, problem) in [
        ("ftp://127.0.0.1", "", "must start with http"),
        ("http://ann:hunter2@127.0.0.1", "", "under `auth`"),
        ("http://127.0.0.1:1", "methods: [FETCH]", "FETCH"),
        ("http://127.0.0.1:1", "concurrency: 0", "concurrency"),
        ("http://127.0.0.1:1", "readPost: [/a]", "readPosts"),
        ("http://127.0.0.1:1", "auth: { bearer: { secret: login } }", "NAME.KEY"),
    ] {
        configure(&project, "Caller", url, more);
        plan_calls(&project, &[])
            .exits(1)
            .says(problem)
            .says("delonix.yaml:2")
            .never_says("hunter2");
    }
    project.configure(
        "endpoints: { desk: { url: 'http://127.0.0.1:1' } }\ngrants: { Caller: { http: [dask] } }",
    );
    project.run("plan").exits(1).says("`dask`, which is no endpoint").says("`desk`");
}

#[test]
fn no_url_leaves_the_endpoint() {
    let (server, other) = (agreeable(), agreeable());
    let (home, away) = (&server.url["http://".len()..], &other.url["http://".len()..]);
    let paths = [
        "/../a",
        "/%2e%2e/a",
        "/..%2fa",
        "/..%5ca",
        "/%252e%252e/a",
        "/..\\a",
        "/..;/a",
        "/a?_method=DELETE",
    ];
    let mut urls = paths.map(String::from).to_vec();
    urls.extend([
        format!("//{away}/v1"),
        format!("http://{away}/v1"),
        format!("http://{home}@{away}/v1"),
    ]);
    urls.extend([
        format!("http://{home}/v10"),
        format!("http://{home}/v1/../a"),
        format!("http://ann@{home}/v1"),
    ]);
    let refused = urls.len();
    urls.extend(["/group%2Fname".into(), format!("http://{home}/v1/full")]);
    let requests: Vec<_> = urls.iter().map(|url| format!("GET {url}")).collect();

    let project = project("Caller", &server.url, "concurrency: 1");
    let run = plan_calls(&project, &requests.iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(
        run.exits(1).says("DX-3502").stderr.matches("failed: may not send").count(),
        refused
    );
    assert_eq!(server.lines(), ["GET /v1/group%2Fname", "GET /v1/full"]);
    assert!(other.lines().is_empty());
}

#[test]
fn a_kind_cannot_set_the_hosts_headers() {
    let server = agreeable();
    let project = project("Caller", &server.url, "auth: { header: { name: X-Key, value: t0ken } }");
    for name in ["Host", "Authorization", "x-key", "Transfer-Encoding", "X-HTTP-Method-Override"] {
        declare_calls(&project, &["GET /a"], &format!("headers: {{ {name}: mine }}"));
        project.run("plan").exits(1).says("only the host sets").says(name);
    }
    assert!(server.lines().is_empty());
    declare_calls(&project, &["GET /a"], "headers: { X-Trace: mine }");
    project.run("plan").exits(0);
    assert_eq!(server.requests()[0].header("x-trace"), Some("mine"));
}

#[test]
fn a_write_during_a_plan_is_denied_and_a_listed_post_is_a_read() {
    let server = agreeable();
    let project = project("Caller", &server.url, "readPosts: [/search]");
    for write in ["POST /things", "PUT /search", "PATCH /a", "DELETE /a"] {
        plan_calls(&project, &[write]).exits(1).says("DX-3002");
    }
    plan_calls(&project, &["POST /search"]).exits(0);
    assert_eq!(server.lines(), ["POST /v1/search"]);
}

#[test]
fn only_the_endpoints_methods_are_sent() {
    let server = agreeable();
    let project = project("Caller", &server.url, "methods: [GET, PUT]");
    apply_calls(&project, &["PUT /a", "DELETE /a", "TRACE /a"]).says("methods: [GET, PUT, DELETE]");
    assert_eq!(server.lines(), ["PUT /v1/a"]);
}

#[test]
fn a_redirect_is_followed_only_below_the_endpoint_and_never_into_a_write() {
    let other = agreeable();
    let away = format!("{}/v1/new", other.url);
    let server = Scripted::start(move |request| match request.target.as_str() {
        "/v1/old" => Reply::status(301).header("location", "new"),
        "/v1/search" => Reply::status(307).header("location", "/v1/new"),
        "/v1/up" => Reply::status(302).header("location", "/admin"),
        "/v1/sly" => Reply::status(302).header("location", "/v1/..%2fadmin"),
        "/v1/away" => Reply::status(302).header("location", &away),
        "/v1/loop" => Reply::status(302).header("location", "loop"),
        _ => Reply::status(200),
    });
    let project = project("Caller", &server.url, "readPosts: [/search]");
    plan_calls(&project, &["GET /old"]).exits(0).says("gave 200");
    for request in ["GET /up", "GET /sly", "GET /away", "POST /search"] {
        plan_calls(&project, &[request]).exits(1).says("DX-3503");
    }
    apply_calls(&project, &["DELETE /old"]).says("gave 301");
    let asked = ["GET /v1/up", "GET /v1/sly", "GET /v1/away", "POST /v1/search", "DELETE /v1/old"];
    assert_eq!(server.lines(), [&["GET /v1/old", "GET /v1/new"][..], &asked].concat());
    assert!(other.lines().is_empty());
    plan_calls(&project, &["GET /loop"]).exits(1).says("more than 10 times");
}
