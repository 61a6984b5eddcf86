use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

use serde_json::json;

use super::{artifact, document, suite};
use crate::support::{Project, Run};

fn contents(project: &Project, dir: &str) -> String {
    let files = project.tree(dir).into_iter().map(|name| format!("{dir}/{name}"));
    files
        .filter(|path| project.path(path).is_file())
        .map(|path| format!("{path}\n{}", project.read(&path)))
        .collect()
}

#[test]
fn the_example_exports_with_no_cluster_and_keeps_its_credentials_from_git() {
    let shop = Project::example("suite");
    let first = shop.run("export --kustomize out").exits(0).says("Nothing was pushed");
    first.says("Secret/shop-postgres, Secret/shop-redis");
    let written = contents(&shop, "out");
    assert_eq!(shop.json("export --kustomize out").exits(0).value()["stored"], json!([]));
    assert_eq!(contents(&shop, "out"), written);
    shop.run("destroy --yes").exits(0);
    shop.run("export --kustomize out").exits(3).says("add `--adopt`");
    shop.run("export --kustomize out --adopt").exits(0);
    assert_eq!(contents(&shop, "out"), written);
    assert_eq!((shop.mode("out/local"), shop.mode("out/local/objects.yaml")), (0o700, 0o600));

    let git = |arguments: &[&str]| {
        Run::of(Command::new("git").current_dir(shop.path("out")).args(arguments)).exits(0).stdout
    };
    git(&["init", "--quiet"]);
    assert_eq!(
        git(&["ls-files", "--others", "--exclude-standard"]),
        "base/kustomization.yaml\nbase/objects.yaml\n"
    );
    for profile in ["monolith", "namespace", "group"] {
        shop.run(&format!("validate --var profile={profile}")).exits(0);
    }
}

#[test]
fn base_is_the_same_for_every_cluster_and_only_an_exports_own_files_are_replaced() {
    let project = Project::with(&[suite("shop", json!({}))]);
    project.run("export --kustomize out").exits(0);
    let base = contents(&project, "out/base");
    assert!(base.contains("name: shop-sales") && base.contains("name: shop-orders"), "{base}");

    project.write("out/base/notes.txt", "mine");
    project.declare(&[suite(
        "shop",
        json!({
            "namespace": "elsewhere",
            "artifact": artifact("c"),
            "services": { "postgres": { "storageClass": "fast" } },
            "externalServices": { "redis": "cache.example.org" },
            "credentials": { "values": { "POSTGRES_PASSWORD": "hunter-two" } },
        }),
    )]);
    project.run("export --kustomize out").exits(0).never_says("hunter-two");
    assert_eq!(project.read("out/base/notes.txt"), "mine");
    fs::remove_file(project.path("out/base/notes.txt")).unwrap();
    assert_eq!(contents(&project, "out/base"), base);
    assert!(project.read("out/local/objects.yaml").contains("aHVudGVyLXR3bw=="));

    project.write("theirs/base/kustomization.yaml", "resources: []\n");
    project.run("export --kustomize theirs").exits(1).says("no export wrote it");
    assert_eq!(project.tree("theirs"), ["base", "base/kustomization.yaml"]);
    fs::create_dir(project.path("linked")).unwrap();
    symlink("../theirs", project.path("linked/local")).unwrap();
    project.run("export --kustomize linked").exits(1).says("linked/local is in the way");

    let file = crate::support::file("motd", "motd.txt", "hello");
    let metadata = json!({ "name": "paths", "namespace": "shop" });
    let spec = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": { "motd": "${ref.File/motd.path}" } });
    project.declare(&[file.clone(), document("KubernetesObject", "paths", spec)]);
    project.run("export --kustomize out").exits(1).says("cannot be exported");
    project.declare(&[file.clone(), suite("shop", json!({}))]);
    project.run("export --kustomize out").exits(0).says("left out: File/motd");
    assert!(!project.has("motd.txt"));
    project.declare(&[file]);
    project.run("export --kustomize out").exits(1).says("no Kubernetes object");
    assert_eq!(contents(&project, "out/base"), base);
}
