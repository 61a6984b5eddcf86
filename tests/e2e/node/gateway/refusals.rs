//! What is refused with no Caddy to ask.

use super::super::services::service;
use super::route;
use crate::support::node::Node;
use crate::support::{Project, document};

#[test]
fn a_wrong_route_fails_validation() {
    let path = |host, path| route("r", "", &[(host, path, "web")]);
    let with = |more| route("r", more, &[("", "/", "web")]);
    let ingress = |more: &str| {
        document("Ingress", "i", &format!("defaultBackend: {{ service: {{ name: web }} }}, {more}"))
    };
    for (documents, message) in [
        (path("*", "/"), "is not the name of a host"),
        (path("a.*.test", "/"), "is not the name of a host"),
        (path("*.*.test", "/"), "is not the name of a host"),
        (path("*shop.test", "/"), "is not the name of a host"),
        (route("r", "tls: { mode: acme }", &[("*.shop.test", "/", "web")]), "a DNS challenge"),
        (with("redirectToHttps: true"), "a redirect needs"),
        (
            with("redirectToHttps: true, entrypoints: [{ port: 443, tls: true }]"),
            "a redirect needs",
        ),
        (path("{http.request.host}", "/"), "is not the name of a host"),
        (path("", "/api/*"), "leave `*` out"),
        (path("", "api"), "start it with `/`"),
        (path("", "/a/../b"), "leave out `//`, `.` and `..`"),
        (route("r", "", &[("", "/a", "web"), ("", "/a/", "web")]), "/a is routed twice"),
        (route("r", "", &[("", "/", "gone")]), "gone"),
        (with("") + &ingress(""), "/ on the port 80"),
        (with("entrypoints: [{ port: 80, tls: true }]"), "never speaks TLS"),
        (with("entrypoints: [{ port: 81 }], tls: {}"), "no entrypoint has TLS"),
        (with("tls: { mode: acme }"), "acme needs a name"),
        (with("tls: { mode: acme, email: '{env.HOME}' }"), "placeholder"),
        (with("tls: { secretRef: gone }"), "Secret/gone"),
        (ingress("ingressClassName: nginx"), "another controller's"),
        (ingress("tls: [{ secretName: a }, { secretName: b }]"), "has one certificate"),
    ] {
        let project = Project::with(&[service("web", "web", "port: 80"), documents]);
        project.run("validate").exits(1).says(message);
    }
}

#[test]
fn with_no_endpoint_a_route_is_valid_and_the_plan_says_how_to_add_one() {
    let Some(node) = Node::new() else { return };
    let route = route("r", "", &[("", "/", "web")]);
    let project = node.project(&[service("web", "web", "port: 80"), route]);
    project.run("validate").exits(0);
    project.run("plan").exits(1).says("endpoints:").says("url: http://127.0.0.1:2019");
    project.run("apply").exits(1);
    assert!(!node.data.join(".node/dns").exists());
}

#[test]
fn an_annotation_that_would_guard_the_site_is_not_dropped() {
    let with = |name: &str| {
        let metadata = format!("i, annotations: {{ nginx.ingress.kubernetes.io/{name}: x }}");
        crate::support::Project::with(&[document(
            "Ingress",
            &metadata,
            "defaultBackend: { service: { name: web } }",
        )])
        .run("validate")
    };
    with("auth-type").exits(1).says("auth-type` is another controller's");
    with("proxy-read-timeout").never_says("another controller's");
}
