use std::collections::BTreeSet;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use super::{apply_calls, backwards, plan_calls, project};
use crate::support::scripted::{Reply, Scripted};

/// Gives these replies first, and then 200.
fn at_first(replies: fn(usize) -> Option<Reply>) -> Scripted {
    let count = AtomicUsize::new(0);
    Scripted::start(move |_| replies(count.fetch_add(1, SeqCst)).unwrap_or(Reply::status(200)))
}

#[test]
fn a_list_is_sent_concurrently_up_to_the_limit_over_kept_connections() {
    // No request is answered until three are waiting.
    let three = Arc::new(Barrier::new(3));
    let server = Scripted::start(move |_| {
        three.wait();
        Reply::status(200)
    });
    plan_calls(&project("Caller", &server.url, "concurrency: 3"), &["GET /a"; 60]).exits(0);
    let connections: BTreeSet<_> = server.requests().iter().map(|it| it.connection).collect();
    assert_eq!(server.count("GET"), 60);
    assert!(connections.len() < 15, "{connections:?}");
}

#[test]
fn no_more_requests_are_under_way_than_the_limit() {
    let (now, most) = (AtomicUsize::new(0), Arc::new(AtomicUsize::new(0)));
    let seen = most.clone();
    let server = Scripted::start(move |_| {
        seen.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        std::thread::sleep(Duration::from_millis(20));
        now.fetch_sub(1, SeqCst);
        Reply::status(200)
    });
    plan_calls(&project("Caller", &server.url, "concurrency: 2"), &["GET /a"; 20]).exits(0);
    assert!(most.load(SeqCst) <= 2);
}

#[test]
fn retry_after_is_honoured_by_all_requests_to_the_endpoint() {
    let server = Scripted::start(|request| match request.target.as_str() {
        "/v1/busy" => Reply::status(503).header("retry-after", "1"),
        _ => Reply::status(200),
    });
    // The write is not sent again, so the next request waits on its own account.
    apply_calls(&project("Caller", &server.url, "concurrency: 1"), &["POST /busy", "GET /other"]);
    assert_eq!(server.lines(), ["POST /v1/busy", "GET /v1/other"]);
    assert!(server.requests()[1].at - server.requests()[0].at >= Duration::from_secs(1));
}

#[test]
fn after_a_429_even_a_write_is_sent_again_when_the_server_says() {
    let server =
        at_first(|count| (count == 0).then(|| Reply::status(429).header("retry-after", "1")));
    apply_calls(&project("Caller", &server.url, ""), &["POST /a"]).says("gave 200");
    assert!(server.requests()[1].at - server.requests()[0].at >= Duration::from_secs(1));
}

#[test]
fn a_pause_past_the_time_left_fails_the_other_requests_unsent() {
    let server = at_first(|_| {
        Some(Reply::status(429).header("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT"))
    });
    let project = project("Caller", &server.url, "concurrency: 1");
    plan_calls(&project, &["GET /a", "GET /b"]).exits(1).says("gave 429").says("asks for a pause");
    assert_eq!(server.lines(), ["GET /v1/a"]);
}

#[test]
fn a_read_is_tried_again_and_a_write_is_not() {
    let trouble = |count| match count {
        0 => Some(Reply::Raw(Vec::new())),
        1 => Some(Reply::status(502)),
        _ => None,
    };
    let server = at_first(trouble);
    plan_calls(&project("Caller", &server.url, ""), &["GET /a"]).exits(0).says("gave 200");
    assert_eq!(server.count("GET"), 3);

    let server = at_first(trouble);
    apply_calls(&project("Caller", &server.url, "concurrency: 1"), &["POST /a", "POST /b"])
        .says("gave 502");
    assert_eq!(server.lines(), ["POST /v1/a", "POST /v1/b"]);
}

#[test]
fn a_failing_server_is_not_retried_for_each_of_many_requests() {
    let server = at_first(|_| Some(Reply::status(503)));
    plan_calls(&project("Caller", &server.url, ""), &["GET /a"; 500]);
    assert!((501..700).contains(&server.count("GET")), "{}", server.count("GET"));
}

#[test]
fn a_response_past_the_limit_is_refused_also_when_it_is_compressed() {
    let zipped = |text: &str| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text.as_bytes()).unwrap();
        Reply::with(200, encoder.finish().unwrap()).header("content-encoding", "gzip")
    };
    let server = Scripted::start(move |request| match request.target.as_str() {
        "/v1/small" => zipped("unzipped"),
        "/v1/bomb" => zipped(&"a".repeat(5000)),
        "/v1/unannounced" => {
            Reply::Raw(format!("HTTP/1.1 200 X\r\n\r\n{}", "a".repeat(5000)).into())
        }
        _ => Reply::with(200, "a".repeat(5000)),
    });
    let project = project("Caller", &server.url, "");
    project.configure(project.read("delonix.yaml") + "limits: { response: 4KiB }\n");
    plan_calls(&project, &["GET /small"]).exits(0).says(&backwards("unzipped"));
    for request in ["GET /bomb", "GET /unannounced", "GET /large"] {
        plan_calls(&project, &[request]).exits(1).says("limit of 4 KiB").says("limits.response");
    }
}
