//! Constant headers, and a Unix socket.

use super::{agreeable, backwards, configure, declare_calls, plan_calls, project};
use crate::support::eventually;
use crate::support::servers::{Server, program};

#[test]
fn an_endpoints_headers_take_the_place_of_a_kinds() {
    let server = agreeable();
    let project = project("Caller", &server.url, "headers: { X-Tenant: north }");
    declare_calls(&project, &["GET /a"], "headers: { x-tenant: south, x-own: kept }");
    project.run("plan").exits(0);
    let sent = server.requests().remove(0).headers;
    let of = |name| Vec::from_iter(sent.iter().filter(|it| it.0 == name).map(|it| it.1.as_str()));
    assert_eq!([of("x-tenant"), of("x-own")], [["north"], ["kept"]]);

    configure(&project, "Caller", &server.url, "headers: { Authorization: 'Bearer hunter2' }");
    project.run("validate").exits(1).says("`auth.header`").never_says("hunter2");
}

#[test]
fn http_goes_over_a_unix_socket() {
    let caddy = Server::start(|dir, port| {
        let site = format!(
            "{{\nadmin off\nauto_https off\n}}\n:{port} {{\nbind 127.0.0.1\n}}\n\
             http://localhost {{\nbind unix/api.sock\nrespond \"by socket {{uri}}\"\n}}\n"
        );
        std::fs::write(dir.join("Caddyfile"), site).unwrap();
        let mut caddy = program("caddy");
        caddy.arg("run").env_clear().env("HOME", dir);
        caddy
    });
    let socket = caddy.path("api.sock");
    eventually("the socket", || socket.exists());
    let project = project("Caller", "http://localhost", &format!("socket: {socket:?}"));
    plan_calls(&project, &["GET /a"]).exits(0).says(&backwards("by socket /v1/a"));
}
