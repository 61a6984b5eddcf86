//! Packages: one pin and one grant for many Kinds, through a real registry and the real cosign.

mod catalogue;

use crate::support::servers::{Server, program};
use crate::support::{Project, Run, document};

fn kind(name: &str, fields: &str, endpoint: &str) -> String {
    format!(
        "plugin: {{ type: {name}, version: 1, apiVersion: example.org/v1, auth: {{ api: {{ credentialRef: {endpoint} }} }} }}\n\
         spec: {{ fields: {{ name: {{ type: string, required: true, description: What it is called. }}, {fields} }} }}\n\
         actual-state: {{ steps: [{{ look: {{}} }}] }}\n\
         provisioner: {{ provision: {{ steps: [{{ rest-call: {{ method: PUT, url: /it }} }}] }}, \
           deprovision: {{ steps: [{{ rest-call: {{ method: DELETE, url: /it }} }}] }} }}\n"
    )
}

/// With the package `shop` in the folder `../shop`.
fn author() -> Project {
    let project = Project::new().with_variable("COSIGN_PASSWORD", "open sesame");
    project.write("../shop/package.yaml", "name: shop\nversion: 1.0.0\n");
    project
        .write("../shop/shop-widget.yaml", kind("shop-widget", "size: { type: integer }", "shop"));
    project.write("../shop/shop-shelf.yaml", kind("shop-shelf", "", "shop"));
    project.write(
        "../shop/primitives/look.yaml",
        "primitive:\n  name: look\n  steps:\n    - rest-call: { url: /it, result: it }\n    \
         - compare-state: { absent-when: '${result.it.status} == 404', present-when: '${result.it.status} == 200' }\n",
    );
    project.write(
        "../shop/delonix.yaml",
        "endpoints: { shop: { url: 'http://a.invalid', auth: { bearer: hunter2 } } }",
    );
    project
}

fn release_another(author: &Project) {
    author.write("../shop/package.yaml", "name: shop\nversion: 2.0.0\n");
    author.write(
        "../shop/shop-widget.yaml",
        kind("shop-widget", "colour: { type: string }", "paint"),
    );
}

fn user() -> Project {
    let project = Project::with(&[
        document("ShopWidget", "w", "name: w"),
        document("ShopShelf", "s", "name: s"),
    ]);
    project.configure(SETTINGS);
    project
}

const SETTINGS: &str =
    "endpoints: { shop: { url: 'http://127.0.0.1:9' } }\ngrants: { shop: { http: [shop] } }\n";

#[test]
fn a_package_is_pushed_added_restored_updated_and_removed() {
    let (author, user, registry) = (author(), user(), Server::registry(None));
    let at = |tag: &str| format!("oci://{}/kinds/shop:{tag}", registry.address());
    let push = |tag: &str| author.run(&format!("kind push ../shop {}", at(tag)));
    push("1").exits(0);
    push("1").exits(0);
    user.run(&format!("kind add {}", at("1"))).exits(0);
    user.run("validate").exits(0);
    assert_eq!(user.read("delonix.lock").matches("file:").count(), 1);
    assert!(!user.has("kinds/shop/delonix.yaml"));

    user.write(
        "kinds/shop/primitives/look.yaml",
        user.read("kinds/shop/primitives/look.yaml") + "# edited\n",
    );
    user.run("validate").exits(1).says("delonix.lock");
    user.run("kind remove shop").exits(1).says("would be lost");
    user.run("kind add").exits(1).says("would be lost");
    std::fs::remove_dir_all(user.path("kinds")).unwrap();
    user.run("kind add").exits(0);
    user.run("validate").exits(0);

    release_another(&author);
    push("1").says("already holds version 1.0.0").says("--force");
    push("2").exits(0);
    let lock = user.read("delonix.lock");
    let shown = user.run(&format!("kind update shop {} --dry-run", at("2"))).exits(0);
    shown.says("size").says("colour").says("paint").never_says("ShopShelf");
    assert_eq!(user.read("delonix.lock"), lock);
    user.run(&format!("kind update shop {}", at("2"))).exits(0);
    user.run("explain ShopWidget").exits(0).says("colour");

    user.run("kind docs shop --out pages").exits(0);
    assert!(
        user.tree("pages")
            .iter()
            .any(|it| user.read(&format!("pages/{it}")).contains("What it is called."))
    );
    user.run("kind remove shop").exits(0);
    assert!(user.tree("kinds").is_empty() && !user.read("delonix.lock").contains("shop"));
}

#[test]
fn a_package_that_is_its_own_source_outlasts_its_pin() {
    let author = author();
    std::fs::create_dir(author.path("kinds")).unwrap();
    std::fs::rename(author.path("../shop"), author.path("kinds/shop")).unwrap();
    author.run("kind add ../project/kinds/shop").exits(0);
    author.run("kind remove shop").exits(0);
    assert!(author.has("kinds/shop/shop-shelf.yaml"));
}

#[test]
fn signatures_pass_between_us_and_cosign() {
    let (author, registry) = (author(), Server::registry(None));
    let cosign = |words: &str| {
        let mut cosign = program("cosign");
        cosign.args(words.replace("oci://", "").split(' ')).current_dir(&author.dir).env_clear();
        Run::of(cosign.env("HOME", &author.root).env("COSIGN_PASSWORD", "open sesame"))
    };
    cosign("generate-key-pair").exits(0);
    cosign("generate-key-pair --output-key-prefix other").exits(0);
    let trusting = |key: &str| {
        let user = user();
        user.write("key.pub", author.read(key));
        user.configure(format!("{SETTINGS}trustedKeys: [key.pub]"));
        user
    };
    let at = |name: &str| format!("oci://{}/{name}:1", registry.address());

    author.run(&format!("kind push ../shop {} --sign cosign.key", at("ours"))).exits(0);
    let verify = |key: &str| {
        cosign(&format!("verify --key {key} --insecure-ignore-tlog {}", at("ours"))).code
    };
    assert!(verify("cosign.pub") == Some(0) && verify("other.pub") != Some(0));

    for (name, format) in [("bundle", ""), ("tagged", " --new-bundle-format=false")] {
        author.run(&format!("kind push ../shop {}", at(name))).exits(0);
        trusting("cosign.pub").run(&format!("kind add {}", at(name))).exits(1).says("signed");
        let flags = "--yes --use-signing-config=false --tlog-upload=false";
        cosign(&format!("sign --key cosign.key {flags}{format} {}", at(name))).exits(0);
    }
    let users = ["ours", "bundle", "tagged"].map(|name| {
        let stranger = trusting("other.pub");
        stranger.run(&format!("kind add {}", at(name))).exits(1).says("signed");
        assert!(!stranger.has("kinds/shop"));
        let user = trusting("cosign.pub");
        user.run(&format!("kind add {}", at(name))).exits(0);
        user
    });

    drop(registry);
    for user in users {
        user.run("validate").exits(0);
        user.write(
            "kinds/stray.yaml",
            author.read("../shop/shop-shelf.yaml").replace("shop-shelf", "stray"),
        );
        user.run("validate").exits(1).says("signed");
        std::fs::remove_file(user.path("kinds/stray.yaml")).unwrap();
        user.write("key.pub", author.read("other.pub"));
        user.run("validate").exits(1).says("signed");
    }
}
