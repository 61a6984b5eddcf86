//! Wildcards, hosts that no rule has, and the way from HTTP to HTTPS.

use serde_json::json;

use super::super::services::{server, service};
use super::{config, configure, empty_caddy, get, get_trusting, project, root_of, route};
use crate::support::document;
use crate::support::node::Node;

/// The status, and where it redirects to.
fn answer(node: &Node, url: &str) -> String {
    let curl = "curl -sSgk --connect-to ::127.0.0.1: -o /dev/null";
    let run = node.sh(&format!("{curl} -w '%{{http_code}} %header{{location}}' {url}"));
    run.exits(0).stdout.trim().into()
}

#[test]
fn a_wildcard_takes_one_label_after_whole_names_and_the_rest_is_not_found() {
    let Some(node) = Node::with_busybox() else { return };
    let caddy = empty_caddy(&node);
    let documents = [
        document("Network", "lab", ""),
        server("wide", "app: wide", "lab", 80),
        server("whole", "app: whole", "lab", 80),
        route("wide", "tls: {}", &[("*.Shop.test", "/", "wide"), ("*.shop.test", "/a/b", "wide")]),
        route("whole", "", &[("www.shop.test", "/a", "whole"), ("", "/a/b/c", "whole")]),
    ];
    let project = project(&node, "shop", &documents).applied();
    for (url, body) in [
        ("eu.shop.test/", "wide"),
        ("eu.shop.test/a/b/c", "wide"),
        ("www.shop.test/a/b", "whole"),
        ("www.shop.test/", "wide"),
        ("other.test/a/b/c", "whole"),
    ] {
        assert_eq!(get(&node, &format!("http://{url}")), body, "{url}");
    }
    assert_eq!(get_trusting(&node, &root_of(&caddy), "https://eu.shop.test/"), "wide");
    for host in ["shop.test", "a.b.shop.test", "other.test"] {
        assert_eq!(answer(&node, &format!("http://{host}/")), "404", "{host}");
    }
    assert_eq!(answer(&node, "-H 'Host: other.test' https://eu.shop.test/"), "404");

    project.run("delete HTTPRoute wide").exits(0);
    assert_eq!(answer(&node, "http://www.shop.test/"), "404");
    project.run("destroy --yes").exits(0);
    assert!(config(&node).is_null());
}

#[test]
fn a_wildcard_takes_neither_a_strangers_host_nor_its_certificate() {
    let Some(node) = Node::new() else { return };
    let _caddy = empty_caddy(&node);
    let handle = [json!({ "handler": "static_response", "body": "theirs" })];
    let routes = [json!({ "match": [{ "host": ["mail.shop.test"] }], "handle": handle })];
    let issuers = [json!({ "module": "internal" })];
    let policies =
        json!([{ "subjects": ["mail.shop.test"], "issuers": issuers }, { "issuers": issuers }]);
    let theirs = json!({ "apps": {
        "http": { "servers": { "main": { "listen": [":80"], "routes": routes } } },
        "tls": { "automation": { "policies": policies } },
        "pki": { "certificate_authorities": { "local": { "install_trust": false } } },
    } });
    configure(&node, "", &theirs);
    let paths = [("*.shop.test", "/", "idle"), ("www.shop.test", "/", "idle")];
    let documents = [service("idle", "none", "port: 80"), route("r", "tls: {}", &paths)];
    let project = project(&node, "shop", &documents).applied();
    assert_eq!(get(&node, "http://mail.shop.test/"), "theirs");
    assert_eq!(answer(&node, "http://eu.shop.test/"), "503");
    assert_eq!(answer(&node, "http://other.test/"), "200");
    let policies = &config(&node)["apps"]["tls"]["automation"]["policies"];
    let subjects = [0, 1, 2].map(|at| policies[at]["subjects"][0].as_str().unwrap());
    assert_eq!(subjects, ["www.shop.test", "mail.shop.test", "*.shop.test"]);
    project.run("destroy --yes").exits(0);
    assert_eq!(config(&node), theirs);
}

#[test]
fn plain_http_is_redirected_only_where_a_route_asks_for_it() {
    let Some(node) = Node::with_busybox() else { return };
    let caddy = empty_caddy(&node);
    let ingress = "entrypoints: [{ port: 8080 }, { port: 8443, tls: true }], redirectToHttps: true, \
                   rules: [{ host: docs.test, http: { paths: [{ backend: { service: { name: web } } }] } }]";
    let with = |more| {
        [
            document("Network", "lab", ""),
            server("web", "app: web", "lab", 80),
            route("shop", more, &[("shop.test", "/", "web")]),
            document("Ingress", "docs", ingress),
        ]
    };
    let project = project(&node, "shop", &with("tls: {}, redirectToHttps: true")).applied();
    let tail = "/a%20b?c={env.HOME}&d";
    for (from, to) in [("shop.test", "shop.test"), ("docs.test:8080", "docs.test:8443")] {
        let redirect = answer(&node, &format!("'http://{from}{tail}'"));
        assert_eq!(redirect, format!("308 https://{to}{tail}"));
        assert_eq!(get_trusting(&node, &root_of(&caddy), &format!("-L http://{from}/")), "web");
    }
    assert_eq!(answer(&node, "http://docs.test/"), "404");

    project.converge_to(&with("tls: {}")).changes(&["update shop done"]);
    assert_eq!(get(&node, "http://shop.test/"), "web");
}
