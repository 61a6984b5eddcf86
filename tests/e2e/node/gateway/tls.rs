//! The three sources of a certificate.

use std::fs;

use serde_json::json;

use super::super::services::{server, service};
use super::{
    config, empty_caddy, get_trusting, project, root_of, route, start_caddy, trusts_nothing_new,
};
use crate::support::node::Node;
use crate::support::{document, eventually};

#[test]
fn a_change_waits_for_a_certificate_that_caddy_is_still_writing() {
    let Some(node) = Node::new() else { return };
    let caddy = empty_caddy(&node);
    let mut documents =
        vec![service("web", "web", "port: 80"), route("a", "tls: {}", &[("a.test", "/", "web")])];
    let project = project(&node, "shop", &documents).applied();
    eventually("the certificate", || caddy.log().contains("certificate obtained successfully"));
    let metadata = caddy.path("caddy/certificates/local/a.test/a.test.json");
    let whole = fs::read(&metadata).unwrap();
    fs::write(&metadata, "").unwrap();

    documents.push(route("b", "", &[("b.test", "/", "web")]));
    project.declare(&documents);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            eventually("a refusal", || caddy.log().contains("decoding certificate metadata"));
            fs::write(&metadata, whole).unwrap();
        });
        project.converge("").changes(&["create b done"]);
    });
    // It runs what it shows: a host with no route would get 404.
    node.sh("curl -sSi -H 'Host: b.test' http://127.0.0.1/").says("HTTP/1.1 50");
}

#[test]
fn a_certificate_comes_from_caddy_from_a_secret_or_from_acme() {
    let Some(node) = Node::with_busybox() else { return };
    let first = empty_caddy(&node);
    let base = [document("Network", "lab", ""), server("web", "app: web", "lab", 80)];
    let with = |more: &[String]| [&base[..], more].concat();
    let secure = |name, tls: &str, path| {
        let more = format!("entrypoints: [{{ port: 8443, tls: true }}], tls: {{ {tls} }}");
        route(name, &more, &[("shop.test", path, "web")])
    };
    let url = "https://shop.test:8443/b";

    // Two routes share a host's certificate, which stays while either does.
    let project = project(&node, "shop", &with(&[secure("a", "", "/a"), secure("b", "", "/b")]));
    project.converge("");
    project.declare(&with(&[secure("b", "", "/b")]));
    project.converge("--prune").changes(&["delete a done"]);
    assert_eq!(get_trusting(&node, &root_of(&first), url), "web");
    trusts_nothing_new(&node);

    // A new Caddy has another root, so only the Secret can give it the first one's certificate.
    let root = project.root.join("root.crt");
    fs::copy(root_of(&first), &root).unwrap();
    let issued = |end| first.path(&format!("caddy/certificates/local/shop.test/shop.test.{end}"));
    let [certificate, key] = ["crt", "key"].map(|end| fs::read_to_string(issued(end)).unwrap());
    drop(first);
    let _second = empty_caddy(&node);
    let from_secret = |values: serde_json::Value| {
        let secret = document("Secret", "pair", &format!("stringData: {values}"));
        project.declare(&with(&[secret, secure("b", "secretRef: pair", "/b")]));
    };
    from_secret(json!({ "tls.crt": certificate }));
    project.run("apply").exits(3).says("the Secret `pair` holds no certificate");
    for names in [["tls.crt", "tls.key"], ["tls_crt", "tls_key"]] {
        from_secret(json!({ names[0]: certificate, names[1]: key }));
        project.converge("").never_says(key.lines().nth(1).unwrap());
        assert_eq!(get_trusting(&node, &root, url), "web");
    }
    // What Caddy rejects leaves the old certificate in place.
    from_secret(json!({ "tls_crt": certificate, "tls_key": "not-a-key" }));
    project.run("apply").exits(1).says("PEM");
    assert_eq!(get_trusting(&node, &root, url), "web");

    // The authority is a port of this node that never answers.
    let _authority = node.net().listen(14000);
    let (ca, email) = ("https://127.0.0.1:14000/directory", "ops@example.org");
    let acme = secure("b", &format!("mode: acme, ca: '{ca}', email: {email}"), "/b");
    project.declare(&with(&[acme]));
    project.converge("--prune");
    let tls = &config(&node)["apps"]["tls"];
    let issuers = json!([{ "module": "acme", "ca": ca, "email": email }]);
    assert_eq!(tls["automation"]["policies"][0]["issuers"], issuers);
    assert_eq!(tls["certificates"], json!({ "automate": ["shop.test"] }));

    project.run("destroy --yes").exits(0);
    assert!(config(&node).is_null());
}

#[test]
fn an_acme_authority_checks_the_host_and_certifies_it() {
    let Some(node) = Node::new() else { return };
    node.sh("echo 127.0.0.1 localhost shop.test >/run/hosts; mount --bind /run/hosts /etc/hosts")
        .exits(0);
    let authority = start_caddy(&node, 14000, |command, dir| {
        let settings = "{\nadmin off\nskip_install_trust\nauto_https disable_redirects\n}";
        fs::write(
            dir.join("Caddyfile"),
            format!("{settings}\nlocalhost:14000 {{\nacme_server\n}}"),
        )
        .unwrap();
        command.args(["--config".as_ref(), dir.join("Caddyfile").as_os_str()]);
    });
    let (root, ca) = (root_of(&authority), "https://localhost:14000/acme/local/directory");
    assert!(get_trusting(&node, &root, ca).contains("newOrder"));
    let gateway = start_caddy(&node, 2019, |command, _| {
        command.env("SSL_CERT_FILE", &root);
    });

    node.serve_busybox();
    let tls = format!(
        "entrypoints: [{{ port: 443, tls: true }}], tls: {{ mode: acme, ca: '{ca}', email: ops@example.org }}"
    );
    let site = [
        document("Network", "lab", ""),
        server("web", "app: web", "lab", 80),
        route("shop", &tls, &[("shop.test", "/", "web")]),
    ];
    let _project = project(&node, "shop", &site).applied();
    assert_eq!(get_trusting(&node, &root, "https://shop.test/b"), "web");
    assert!(gateway.log().contains("validations succeeded"));
}
