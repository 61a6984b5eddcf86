//! The life of an object.

use serde_json::json;

use super::{Fleet, file, object};
use crate::support::api::each;
use crate::support::repository;

#[test]
fn every_kind_is_a_custom_resource_and_kubectl_makes_and_removes_a_repository() {
    let fleet = Fleet::shared();
    let (here, api) = (fleet.namespace("forge"), &fleet.gitea.api);
    let defined = each(&fleet.cluster.get("crd")["items"], "/spec/names/kind");
    // The package `gitea`, Banner and a module.
    assert_eq!(defined.len(), delonix_stock::STOCK.kinds.len() + 34 + 2, "{defined:?}");
    assert!(["Banner", "GiteaRepo", "Pod"].iter().all(|kind| defined.contains(&kind.to_string())));
    here.kubectl("explain gitearepo.spec").says("topics").says("A repository of an organisation");
    assert_eq!(
        fleet.cluster.get("crd pods.compute.delonix.io")["spec"]["names"]["shortNames"],
        json!(null)
    );

    let repo = |about: &str| {
        object("GiteaRepo", "api", &format!("org: operated, name: api, description: {about}"))
    };
    here.apply(&[repo("first"), object("GiteaOrg", "operated", "name: operated")]);
    here.kubectl("wait --for=condition=Ready gitearepo/api --timeout 60s");
    assert_eq!(api.get("/repos/operated/api")["description"], "first");
    assert!(
        here.get("gitearepo/api")["status"]["outputs"]["clone_url"]
            .as_str()
            .unwrap()
            .ends_with("/operated/api.git")
    );
    here.kubectl("get delonix").says("READY").says("Synced");

    here.apply(&[repo("second")]);
    here.kubectl("wait --for=condition=Ready gitearepo/api --timeout 60s");
    assert_eq!(api.get("/repos/operated/api")["description"], "second");
    here.has_event("api", "Changed");
    api.call("PATCH /repos/operated/api", json!({ "description": "by hand" }));
    here.has_event("api", "Drifted");
    here.until("the drift to be mended", || {
        api.get("/repos/operated/api")["description"] == "second"
    });

    here.kubectl("delete giteaorg/operated --wait=false");
    here.says("giteaorg/operated", "StillNeeded", "GiteaRepo/api");
    here.apply(&[repo("third")]);
    here.becomes("gitearepo/api", "Synced");
    assert_eq!(here.get("gitearepo/api")["status"]["edges"][0]["name"], "operated");
    here.delete("gitearepo/api");
    assert_eq!(api.status("/repos/operated/api"), 404);
    here.kubectl("wait --for=delete giteaorg/operated --timeout 60s");
    assert_eq!(
        (api.status("/orgs/operated"), fleet.operator.count("failed GiteaOrg/operated")),
        (404, 0)
    );

    let printed = fleet.operator.printed().says("cannot load kinds/broken.wasm");
    printed.says("Undotted cannot be a custom resource").never_says("forbidden");
}

#[test]
fn nothing_is_taken_over_replaced_or_unprotected_without_an_annotation() {
    let fleet = Fleet::shared();
    let (here, project) = (fleet.namespace("consent"), &fleet.project);
    project.write("out/found", "by hand");
    let guarded = r#"guarded, annotations: { delonix.io/lifecycle: '{"protect": true}' }"#;
    let kept = r#"kept, annotations: { delonix.io/lifecycle: '{"keep": true}' }"#;
    here.apply(&[
        file("a", "out/found", "ours"),
        file(guarded, "out/guarded", "1"),
        file(kept, "out/kept", "1"),
    ]);
    here.says("file/a", "NeedsAdopt", "delonix.io/adopt=true");
    assert_eq!(project.read("out/found"), "by hand");
    fleet.operator.printed().says("delonix.io/adopt=true").never_says("--adopt");
    here.kubectl("annotate file/a delonix.io/adopt=yes");
    here.says("file/a", "Invalid", "must be");
    here.kubectl("annotate --overwrite file/a delonix.io/adopt=true");
    here.becomes("file/a", "Synced");
    assert_eq!(project.read("out/found"), "ours");

    here.apply(&[file("a", "out/moved", "ours")]);
    here.says("file/a", "NeedsReplace", "delonix.io/replace=true");
    assert!(project.has("out/found") && !project.has("out/moved"));
    here.kubectl("annotate file/a delonix.io/replace=true");
    here.becomes("file/a", "Synced");
    assert!(project.read("out/found") == "by hand" && project.has("out/moved"));

    here.kubectl(r#"patch file/a --type merge -p {"metadata":{"finalizers":null}}"#);
    here.until("the finalizer", || here.get("file/a")["metadata"]["finalizers"].is_array());

    here.kubectl("delete file/guarded --wait=false");
    here.says("file/guarded", "Protected", "delonix.io/lifecycle");
    assert!(project.has("out/guarded"));
    here.kubectl(r#"annotate --overwrite file/guarded delonix.io/lifecycle={"protected":true}"#);
    here.says("file/guarded", "Invalid", "protected");
    assert!(project.has("out/guarded"));
    here.kubectl("annotate file/guarded delonix.io/lifecycle-");
    here.delete("files --all");
    assert!(!project.has("out/guarded") && !project.has("out/moved") && project.has("out/kept"));
}

#[test]
fn an_adopted_secret_keeps_the_keys_that_we_did_not_set() {
    let fleet = Fleet::shared();
    let here = fleet.namespace("adopting");
    here.kubectl("create secret generic theirs --from-literal a=theirs");
    here.kubectl(r#"patch secret theirs -p {"data":{"a.bin":"/wD+"}}"#);
    let name = "theirs, annotations: { delonix.io/adopt: 'true' }";
    for ours in ["b", "c"] {
        here.apply(&[object("Secret", name, &format!("stringData: {{ {ours}: value }}"))]);
        here.until("our key beside theirs", || {
            let data = here.get("secret/theirs")["data"].clone();
            data.as_object().unwrap().keys().eq(["a", "a.bin", ours])
        });
    }
}

#[test]
fn what_a_waiting_object_needs_waits_too() {
    let fleet = Fleet::shared();
    let here = fleet.namespace("chain");
    here.apply(&[
        file("a", "out/chain-a", "${ref.File/b.digest}"),
        file("b", "out/chain-b", "${ref.File/c.digest}"),
        file("c", "out/chain-c", "x"),
    ]);
    here.becomes("file/a", "Synced");
    here.kubectl("delete file/b file/c --wait=false");
    here.says("file/c", "StillNeeded", "File/b");
    assert!(fleet.project.has("out/chain-c"));
    here.delete("files --all");
    assert!(!fleet.project.has("out/chain-c"));
}

#[test]
fn a_stack_has_children_which_are_pruned_and_go_with_it() {
    let fleet = Fleet::shared();
    let (here, project) = (fleet.namespace("site"), &fleet.project);
    let site = std::fs::read_to_string(repository().join("examples/site/site.yaml")).unwrap();
    let extra = |spec: &str| {
        [format!("{}\n    - name: extra\n      spec: {{ {spec} }}\n", site.trim_end())]
    };
    here.apply(&extra("path: out/extra, content: '$${kept} as text'"));
    here.says("stack/site", "Synced", "7 children");
    assert!(project.read("out/public/index.html").contains("<h1>Ours</h1>"));
    assert!(project.read("out/server.conf").contains("out/uploads"));
    assert_eq!(project.read("out/extra"), "${kept} as text");
    assert_eq!(each(&here.get("files")["items"], "/metadata/ownerReferences/0/name"), ["site"; 4]);

    here.apply(&extra("path: out/extra, content: changed"));
    here.becomes("stack/site", "Synced");
    assert_eq!(project.read("out/extra"), "changed");
    here.apply(&extra("path: out/extra, contents: misspelt"));
    here.says("stack/site", "Invalid", "did you mean `content`?");
    here.apply(&extra("path: out/elsewhere, content: changed"));
    here.says("stack/site", "ChildNotReady", "must be replaced");
    assert_eq!(project.read("out/extra"), "changed");

    here.apply(std::slice::from_ref(&site));
    here.kubectl("wait --for=delete file/extra --timeout 60s");
    assert!(!project.has("out/extra") && project.has("out/server.conf"));

    here.apply(&[file("extra", "out/single", "a person's")]);
    here.apply(&extra("path: out/extra, content: again"));
    here.says("stack/site", "Invalid", "is not its origin's");
    here.delete("stack/site");
    assert_eq!(each(&here.get("delonix")["items"], "/spec/path"), ["out/single"]);
    assert!(!project.has("out/public") && !project.has("out/server.conf"));
}

#[test]
fn a_bad_object_says_why_and_holds_up_no_other() {
    let fleet = Fleet::shared();
    let (here, project) = (fleet.namespace("bad"), &fleet.project);
    let bad = [
        (object("File", "a", "path: out/a, contnet: x"), "Invalid", "did you mean `content`?"),
        (object("File", "b", "content: x"), "Invalid", "`path`"),
        (file("c", "out/c", "${ref.File/late.path}"), "Invalid", "needs File/late"),
        (file("d", "out/d", "${ref.File/i.digest}"), "Invalid", "depends on itself"),
        (file("e", "delonix.yaml", "x"), "Invalid", "host's own files"),
        (
            file("f, annotations: { delonix.io/lifecycle: nonsense }", "out/f", "x"),
            "Invalid",
            "not a lifecycle",
        ),
        (file("g", "out/g", "${secret.late.key}"), "Invalid", "no secret `late`"),
        (object("Stack", "h", "filez: []"), "Invalid", "filez"),
        (file("i", "out/i", "${ref.File/d.digest}"), "Waiting", "not ready"),
        (file("j", "out/holder", "x"), "Invalid", "File/j and File/k both claim"),
    ];
    here.apply(&[file(
        "k, annotations: { example.org/note: '${var.unknown}' }",
        "out/holder",
        "first",
    )]);
    here.becomes("file/k", "Synced");
    here.apply(&Vec::from_iter(
        bad.iter().map(|it| it.0.clone()).chain([file("good", "out/good", "x")]),
    ));
    let large = file("large", "out/large", &"x".repeat(300_000));
    fleet.cluster.kubectl_with("-n bad create -f -", &large).exits(0);
    here.becomes("file/good", "Synced");
    here.says("file/large", "Invalid", "limit of 256 KiB");
    for ((text, reason, why), name) in bad.iter().zip('a'..) {
        here.says(
            &format!("{}/{name}", if text.contains("Stack") { "stack" } else { "file" }),
            reason,
            why,
        );
    }

    here.apply(&[file("late", "out/late", "x"), file("a", "out/a", "mended")]);
    here.kubectl("create secret generic late --from-literal key=arrived-late");
    here.kubectl("wait --for=condition=Ready file/a file/c file/g --timeout 60s");
    assert_eq!(project.read("out/g"), "arrived-late");

    here.apply(&[file("k", "out/holder", "second")]);
    here.becomes("file/k", "Synced");
    assert_eq!(project.read("out/holder"), "second");
    here.becomes("file/i", "Waiting");

    // What was made stays while its object is bad, and still goes with it.
    here.apply(&[object("File", "a", "path: out/a, mode: nonsense")]);
    here.says("file/a", "Invalid", "mode");
    here.apply(&[file("taker", "out/a", "taken")]);
    here.says("file/taker", "Failed", "File/a holds");
    here.delete("file/taker");
    assert_eq!(project.read("out/a"), "mended");
    here.delete("delonix --all");
    assert!(!project.has("out/a") && !project.has("out/good"));
}

#[test]
fn a_module_is_a_custom_resource_that_owns_its_members() {
    let fleet = Fleet::shared();
    let (here, project) = (fleet.namespace("modules"), &fleet.project);
    let link = file("link", "out/link", "${ref.Site/blog.conf}");
    here.apply(&[object("Site", "blog", "port: 81"), link]);
    here.kubectl("wait --for=condition=Ready site/blog file/link --timeout 60s");
    assert_eq!(project.read("out/blog.conf"), "listen 81\n");
    assert!(project.read("out/link").ends_with("out/blog.conf"));
    here.apply(&[object("Site", "blog", "port: 82")]);
    here.until("the new port", || project.read("out/blog.conf") == "listen 82\n");
    here.delete("file/link site/blog");
    here.until("its member to go", || !project.has("out/blog.conf"));
}
