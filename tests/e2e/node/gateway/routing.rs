//! Which backend gets a request, and living beside other routes.

use serde_json::json;

use super::super::services::{server, service};
use super::{config, configure, empty_caddy, get, project, route};
use crate::support::document;
use crate::support::node::Node;

fn answering(host: Option<&str>, body: &str) -> serde_json::Value {
    let mut route = json!({ "handle": [{ "handler": "static_response", "body": body }] });
    host.iter().for_each(|host| route["match"] = json!([{ "host": [host] }]));
    route
}

#[test]
fn the_longest_path_wins_among_routes_that_share_a_port_with_a_strangers() {
    let Some(node) = Node::with_busybox() else { return };
    let caddy = empty_caddy(&node);
    let routes = [answering(Some("theirs.test"), "theirs"), answering(None, "their default")];
    let theirs = json!({ "apps": { "http": { "servers": {
        "main": { "listen": [":80"], "routes": routes },
        "spare": { "listen": [":8081"], "routes": [] },
    } } } });
    configure(&node, "", &theirs);

    let ingress = "rules: [{ host: shop.test, http: { paths: [{ path: /api/v1/health, \
                   pathType: Exact, backend: { service: { name: web, port: { number: 80 } } } }] } }]";
    let ports = "entrypoints: [{ port: 80 }, { port: 8080 }, { port: 8081 }]";
    let mut documents = vec![
        document("Network", "lab", ""),
        server("a", "app: web", "lab", 80),
        server("api", "app: api", "lab", 3000),
        // The Service of this name wins over it.
        server("web", "app: none", "lab", 80),
        service("web", "web", "port: 80"),
        route("shop", ports, &[("Shop.test", "/", "web"), ("shop.test", "/api/v1/old", "web")]),
        route("api", "", &[("shop.test", "/api/", "api"), ("", "/{env.HOME}+", "api")]),
        document("Ingress", "health", ingress)
            .replace("gateway.delonix.io/v1alpha1", "networking.k8s.io/v1"),
    ];
    let shop = project(&node, "shop", &documents).applied();
    let check = |answers: &[(&str, &str)]| {
        for (url, body) in answers {
            assert_eq!(get(&node, &format!("http://{url}")), *body, "{url}");
        }
    };
    let ours = [
        ("shop.test/", "a"),
        ("shop.test:8080/api", "a"),
        ("shop.test:8081/", "a"),
        ("shop.test/api", "api"),
        ("shop.test/api/v1", "api"),
        ("shop.test/apis", "a"),
        ("shop.test/API", "a"),
        ("shop.test/api/v1/old/x", "a"),
        ("shop.test/api/v1/health", "a"),
        ("shop.test/api/v1/health/x", "api"),
        ("any.test/{env.HOME}+/x", "api"),
    ];
    check(&ours);
    check(&[("theirs.test/{env.HOME}+", "theirs"), ("any.test/", "their default")]);

    // Another stack may not take a path, a stranger's host, or a port in another protocol.
    let before = config(&node);
    for (route, message) in [
        (route("x", "", &[("shop.test", "/api", "s")]), "the stack `shop` routes the same path"),
        (route("x", "", &[("theirs.test", "/x", "s")]), "a route that is not ours has theirs.test"),
        (route("x", "entrypoints: [{ port: 8080, tls: true }]", &[("", "/", "s")]), "plain HTTP"),
    ] {
        let rival = project(&node, "rival", &[service("s", "s", "port: 80"), route]);
        rival.run("apply").exits(3).says(message).never_says("done");
    }
    assert_eq!(config(&node), before);

    // A new member is a backend in the same apply, and an edit by hand is undone.
    documents.push(server("b", "app: web", "lab", 80));
    shop.converge_to(&documents);
    let mut served = [(); 2].map(|()| get(&node, "http://shop.test/"));
    served.sort();
    assert_eq!(served, ["a", "b"]);
    documents.pop();
    shop.declare(&documents);
    shop.converge("--prune");
    configure(&node, "apps/http/servers/delonix-8080/routes/0/terminal", &json!(true));
    shop.converge("").changes(&["update shop done"]);
    assert_eq!(config(&node), before);

    shop.run("delete HTTPRoute shop api health").exits(0);
    assert_eq!(config(&node), theirs);
    shop.converge("");

    drop(caddy);
    shop.run("plan").exits(1).says("could not be read");
    let _caddy = empty_caddy(&node);
    shop.run("drift").exits(2).says("shop").says("health");
    shop.converge("");
    check(&ours);
    shop.run("destroy --yes").exits(0);
    assert!(config(&node).is_null());
}

#[test]
fn routes_that_are_written_at_once_lose_none_of_each_other() {
    let Some(node) = Node::new() else { return };
    let _caddy = empty_caddy(&node);
    let hosts = Vec::from_iter((0..12).map(|number| format!("site-{number}.test")));
    let mut documents = Vec::from_iter(hosts.iter().map(|it| route(it, "", &[(it, "/", "idle")])));
    documents.push(service("idle", "none", "port: 80"));
    let project = project(&node, "many", &documents).applied();
    for host in &hosts {
        // With no member there is no backend.
        node.sh(&format!("curl -si -H 'Host: {host}' http://127.0.0.1/")).says("HTTP/1.1 503");
    }

    // A stranger's route is moved before the 404, and keeps our server alive.
    configure(&node, "apps/http/servers/delonix-80/routes", &answering(None, "theirs"));
    project.run("plan --detailed-exitcode").exits(2);
    project.converge("");
    assert_eq!(get(&node, "http://other.test/"), "theirs");
    project.run("destroy --yes").exits(0);
    assert_eq!(get(&node, "http://site-0.test/"), "theirs");
}

#[test]
fn a_route_does_not_step_round_a_login() {
    let Some(node) = Node::new() else { return };
    let _caddy = empty_caddy(&node);
    let login =
        json!({ "handler": "authentication", "providers": { "http_basic": { "accounts": [] } } });
    let guarded = json!({ "match": [{ "host": ["*.inner.test"] }], "handle": [login] });
    let server = json!({ "listen": [":80"], "routes": [guarded] });
    configure(&node, "", &json!({ "apps": { "http": { "servers": { "theirs": server } } } }));
    let site = |host| [service("idle", "none", "port: 80"), route("r", "", &[(host, "/", "idle")])];
    let project = project(&node, "shop", &site("app.inner.test"));
    project.run("apply").exits(3).says("step round a login");
    project.converge_to(&site("open.test"));
}
