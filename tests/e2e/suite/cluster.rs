//! Against a real API server.

use serde_json::{Value, json};

use super::{artifact, assert_is_applied, document, named, pod, project_on, suite, variable};
use crate::support::cluster::Cluster;

/// Texts that a YAML reader on the way could take for something else.
const AWKWARD: [&str; 7] = ["yes", "0644", "1e3", "null", "a: b # c", "two\nlines\n", "2026-01-02"];

fn every_row() -> Vec<String> {
    let mut shared = artifact("b");
    shared["shared"] = json!({ "storage": "2Gi", "storageClass": "nfs" });
    let groups = json!({
        "front": { "namespaces": ["grouped-carts", "grouped-items"] },
        "back": { "realms": ["mailer"], "namespaces": ["grouped-orders"] },
    });
    let broker = json!({ "image": "rabbitmq:4", "port": 5672, "adapters": ["amqp"], "passwords": ["RABBITMQ_DEFAULT_PASS"] });
    let values =
        json!({ "MYSQL_PASSWORD": "hunter-two", "MYSQL_ROOT_PASSWORD": "${secret.vault.root}" });
    let settings = |namespace: &str| {
        let metadata = json!({ "name": "settings", "namespace": namespace });
        let spec = json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": { "in": namespace } });
        document("KubernetesObject", namespace, spec)
    };
    let vault = json!({ "apiVersion": "v1", "kind": "ConfigMap", "data": { "plain": "$${var.x}", "hidden": "${secret.vault.root}" },
        "metadata": { "name": "mixed", "namespace": "mono" } });
    let with_a_secret = [&AWKWARD[..], &["${secret.vault.root}"]].concat();
    vec![
        suite(
            "mono",
            json!({ "profile": "monolith", "artifact": artifact("a"), "replicas": 2, "args": AWKWARD }),
        ),
        suite("realms", json!({ "artifact": shared, "args": with_a_secret })),
        suite(
            "split",
            json!({ "profile": "namespace", "resources": { "limits": { "cpu": "500m" } } }),
        ),
        suite("grouped", json!({ "profile": "group", "groups": groups, "serviceAccounts": true })),
        suite(
            "off",
            json!({ "services": { "postgres": false }, "externalServices": { "postgres": "db.example.org" } }),
        ),
        suite("bare", json!({ "services": { "postgres": true } })),
        suite(
            "theirs",
            json!({ "services": { "redis": true }, "credentials": { "secret": "ours-alone" } }),
        ),
        suite(
            "given",
            json!({
                "services": { "mysql": { "image": "mysql:9", "storage": "20Gi", "storageClass": "fast" } },
                "servicesNamespace": "data",
                "credentials": { "values": values },
            }),
        ),
        suite(
            "made",
            json!({
                "services": { "postgres": true, "broker": true },
                "descriptors": { "broker": broker },
                "servicesNamespace": "data",
                "credentials": { "generate": true },
            }),
        ),
        crate::support::document("Secret", "vault", "stringData: { root: battery-staple }"),
        document("KubernetesObject", "mixed", vault),
        settings("mono"),
        settings("split"),
    ]
}

#[test]
fn the_export_of_every_profile_switch_and_credential_mode_is_what_apply_sends() {
    let cluster = Cluster::start();
    let project = project_on(&cluster);
    project.declare(&every_row());
    // The export comes first, so it is the one that makes the passwords.
    project.run("export --kustomize out").exits(0).says("Secret/made-postgres");
    project.converge("").never_says("hunter-two").never_says("battery-staple");
    let built =
        cluster.kubectl(&format!("kustomize {}", project.path("out/local").display())).exits(0);
    let objects = assert_is_applied(&cluster, &project, &built.stdout);
    let base =
        cluster.kubectl(&format!("kustomize {}", project.path("out/base").display())).exits(0);
    base.says("name: realms-sales")
        .says("name: mixed")
        .never_says("battery-staple")
        .never_says("namespace:");

    let get = |kind: &str, name: &str| {
        named(&objects, kind, name).unwrap_or_else(|| panic!("no {kind} {name}"))
    };
    let processes = |suite: &str| {
        let ours = objects
            .iter()
            .filter(|it| it["kind"] == "Deployment" && it["metadata"]["namespace"] == suite);
        let shown = |it: &Value| {
            format!("{}: {}", variable(it, "SUITE_PROCESS"), variable(it, "SUITE_NAMESPACES"))
        };
        Vec::from_iter(ours.map(shown)).join("; ").replace(&format!("{suite}-"), "")
    };
    assert_eq!(processes("mono"), "mono: carts,items,orders");
    assert_eq!(processes("realms"), "mailer: ; sales: carts,orders; stock: items");
    assert_eq!(processes("split"), "mailer: ; carts: carts; items: items; orders: orders");
    assert_eq!(processes("grouped"), "back: orders; front: carts,items");
    for (service, process) in [
        ("mono-items", "mono"),
        ("realms-carts", "realms-sales"),
        ("grouped-items", "grouped-front"),
    ] {
        let labels = &get("Deployment", process)["spec"]["template"]["metadata"]["labels"];
        assert_eq!(get("Service", service)["spec"]["selector"], *labels);
    }
    assert_eq!(pod(get("Deployment", "mono"))["containers"][0]["args"], json!(AWKWARD));

    let cache =
        pod(get("DaemonSet", "mono-artifact"))["volumes"][0]["hostPath"]["path"].as_str().unwrap();
    let version = json!({ "path": format!("{cache}/{}", "a".repeat(64)), "type": "Directory" });
    assert_eq!(pod(get("Deployment", "mono"))["volumes"][0]["hostPath"], version);
    let mount = json!([{ "name": "artifact", "mountPath": "/app", "readOnly": true, "subPath": "b".repeat(64) }]);
    assert_eq!(pod(get("Deployment", "realms-sales"))["containers"][0]["volumeMounts"], mount);
    assert_eq!(
        get("PersistentVolumeClaim", "realms-artifact")["spec"]["accessModes"],
        json!(["ReadWriteMany"])
    );

    let alias = |namespace: &str| {
        let found = objects.iter().find(|it| {
            it["metadata"]["name"] == "postgres" && it["metadata"]["namespace"] == namespace
        });
        found.map(|it| it["spec"]["externalName"].as_str().unwrap())
    };
    assert_eq!(alias("mono"), None);
    assert_eq!(alias("off"), Some("db.example.org"));
    assert_eq!(alias("bare"), Some("bare-postgres.bare-services.svc.cluster.local"));
    assert_eq!(alias("made"), Some("made-postgres.data.svc.cluster.local"));
    assert_eq!(named(&objects, "Deployment", "off-postgres"), None);
    assert_eq!(pod(get("Deployment", "given-mysql"))["containers"][0]["image"], "mysql:9");
    let claim = &get("PersistentVolumeClaim", "given-mysql")["spec"];
    assert_eq!(
        (&claim["storageClassName"], &claim["resources"]["requests"]["storage"]),
        (&json!("fast"), &json!("20Gi"))
    );

    let reads = |name: &str, secret: &str| {
        let sources = json!([{ "secretRef": { "name": secret, "optional": true } }]);
        assert_eq!(pod(get("Deployment", name))["containers"][0]["envFrom"], sources, "{name}");
    };
    reads("bare-sales", "bare-postgres-client");
    reads("theirs-sales", "ours-alone");
    reads("theirs-redis", "ours-alone");
    reads("given-mysql", "given-mysql-server");
    reads("made-stock", "made-broker-client");
    let secrets = objects.iter().filter(|it| it["kind"] == "Secret");
    let mut secrets = Vec::from_iter(secrets.map(|it| it["metadata"]["name"].as_str().unwrap()));
    let written = ["given-mysql", "made-broker", "made-postgres"]
        .map(|it| [format!("{it}-client"), format!("{it}-server")]);
    secrets.sort_unstable();
    assert_eq!(secrets, written.concat());
    assert_eq!(
        get("Secret", "given-mysql-client")["data"],
        json!({ "MYSQL_PASSWORD": "aHVudGVyLXR3bw==" })
    );
    assert_eq!(
        get("Secret", "given-mysql-server")["data"]["MYSQL_ROOT_PASSWORD"],
        "YmF0dGVyeS1zdGFwbGU="
    );
    assert_eq!(
        get("Secret", "made-postgres-client")["data"],
        get("Secret", "made-postgres-server")["data"]
    );
    assert_ne!(
        get("Secret", "made-postgres-client")["data"]["POSTGRES_PASSWORD"],
        get("Secret", "made-broker-client")["data"]["RABBITMQ_DEFAULT_PASS"]
    );
}

#[test]
fn switching_a_service_off_takes_back_its_alias_and_our_credentials_and_nothing_else() {
    let cluster = Cluster::start();
    let project = project_on(&cluster);
    let declare = |services: Value, external: Value| {
        let fields = json!({ "services": services, "externalServices": external, "credentials": { "generate": true } });
        project.declare(&[suite("shop", fields)]);
    };
    let on = json!({ "postgres": true, "redis": { "credentials": { "secret": "placed" } } });
    declare(on.clone(), json!({}));
    project.converge("");
    for namespace in ["shop", "shop-services"] {
        cluster
            .kubectl(&format!(
                "create secret generic placed -n {namespace} --from-literal=REDIS_PASSWORD=theirs"
            ))
            .exits(0);
    }
    let standing = || {
        let all = cluster.get("namespaces,deployments,services,pvc,secrets -A");
        let lasting = all["items"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|it| it["metadata"]["deletionTimestamp"].is_null());
        Vec::from_iter(
            lasting.map(|it| format!("{} {}", it["kind"], it["metadata"]["name"]).replace('"', "")),
        )
    };
    let password = || cluster.get("secret shop-postgres-server -n shop-services")["data"].clone();
    let (before, first_password) = (standing(), password());
    let ours = cluster.get("secrets -A -l delonix.io/credentials=postgres");
    assert_eq!(ours["items"].as_array().unwrap().len(), 2);

    declare(json!({ "postgres": false }), json!({ "postgres": "db.example.org" }));
    project.converge("--prune");
    let after = standing();
    let gone = Vec::from_iter(before.iter().filter(|it| !after.contains(it)));
    assert_eq!(
        gone,
        ["Service redis", "Secret shop-postgres-server", "Secret shop-postgres-client"]
    );
    assert_eq!(cluster.get("service postgres -n shop")["spec"]["externalName"], "db.example.org");

    // What stayed is no longer ours, and the password that its data knows comes back.
    declare(on, json!({}));
    project
        .run("apply")
        .exits(3)
        .says("--adopt")
        .says("shop-services.persistentvolumeclaim.shop-postgres");
    project.converge("--adopt");
    assert_eq!((standing(), password()), (before, first_password));
}
