//! An endpoint's `kubeconfig`, and a cluster that cannot be read.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::{administering, connect, core};
use crate::support::cluster::Cluster;
use crate::support::{Project, file, skip};

fn note(text: &str) -> [String; 1] {
    [core("ConfigMap", "note", &format!("data: {{ text: {text} }}"))]
}

fn kubeconfig(cluster: Value, user: Value) -> String {
    let config = json!({
        "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it" } }],
        "clusters": [{ "name": "it", "cluster": cluster }],
        "users": [{ "name": "it", "user": user }],
    });
    config.to_string()
}

#[test]
fn a_kubeconfig_that_cannot_be_honoured_is_refused_and_its_files_are_the_hosts() {
    let (project, server) = (Project::with(&note("a")), json!({ "server": "https://a.invalid" }));
    let refused = |words: &str| {
        let run = project.run("validate").says(words).never_says("hunter2");
        assert_ne!(run.code, Some(0));
    };
    connect(&project, "{ file: kube/config, context: it }");
    refused("cannot read kube/config");
    let unverified = json!({ "server": "https://a.invalid", "insecure-skip-tls-verify": true });
    for (cluster, user, words) in [
        (&server, json!({ "auth-provider": { "name": "oidc" } }), "uses `auth-provider`"),
        (&server, json!({ "token": "hunter2", "as": "viewer" }), "uses `as`"),
        (&server, json!({ "client-key-data": "hunter2!" }), "`client-key-data` that is not PEM"),
        (&server, json!({ "token": 123456 }), "`token` that is not text"),
        (&unverified, json!({ "token": "hunter2" }), "uses `insecure-skip-tls-verify`"),
    ] {
        project.write("kube/config", kubeconfig(cluster.clone(), user));
        refused(words);
    }
    project.write("kube/config", "users: [{ token: hunter2");
    refused("is not one YAML map");
    project.write("kube/config", "users:\n- user:\n\ttoken: hunter2\n");
    refused("is not one YAML map: see line 3");
    project.write("kube/config", kubeconfig(server, json!({ "tokenFile": "token" })));
    connect(&project, "{ file: kube/config, context: other }");
    refused("has no context `other`; it has `it`");
    connect(&project, "kube/config");
    refused("has no `current-context`");

    connect(&project, "{ file: kube/config, context: it }");
    project.converge_to(&[file("a", "kube/other", "")]);
    for path in ["kube/config", "kube/token"] {
        project.declare(&[file("b", path, "")]);
        let run = project.run("apply --adopt").says("the host's own");
        assert_ne!(run.code, Some(0));
    }
    assert!(!project.has("kube/token"));
}

#[test]
fn each_form_of_credential_works_and_a_failed_read_is_never_absence() {
    let mut cluster = Cluster::start();
    let project = administering(&cluster, &note("a")).applied();

    let embedded = cluster.kubectl("config view --flatten").exits(0).says("client-key-data");
    project.write("../flat", embedded.stdout);
    let project = project.with_variable("CONFIG", "../flat");
    connect(&project, "{ env: CONFIG }");
    project.json("apply").exits(0).changes(&[]);

    cluster.kubectl("create serviceaccount robot").exits(0);
    connect(&project, cluster.kubeconfig_of("default", "robot").to_str().unwrap());
    project.json("plan").exits(1).changes(&["unknown note"]).says("403").says("forbidden");
    project.run("destroy --yes").exits(1);
    assert_eq!(cluster.writes("system:serviceaccount:default:robot"), [] as [Value; 0]);

    let plugin = json!({
        "apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never",
        "command": "sh", "args": ["-c", r#"printf '{"status": {"token": "%s"}}' "$TOKEN""#],
        "env": [{ "name": "TOKEN", "value": cluster.token("default", "robot") }],
    });
    let server =
        json!({ "server": cluster.url(), "certificate-authority": cluster.path("ca.crt") });
    project.write("../plugged", kubeconfig(server, json!({ "exec": plugin })));
    connect(&project, "{ file: ../plugged, context: it }");
    project.run("plan").exits(1).says("system:serviceaccount:default:robot");

    let elsewhere = format!("{}/apis/elsewhere", cluster.url());
    let elsewhere = json!({ "server": elsewhere, "certificate-authority": cluster.path("ca.crt") });
    let admin = json!({
        "client-certificate": cluster.path("admin.crt"), "client-key": cluster.path("admin.key"),
    });
    project.write("../astray", kubeconfig(elsewhere, admin));
    connect(&project, "{ file: ../astray, context: it }");
    project.run("plan --stack astray").exits(1).says("not that of a Kubernetes API server");

    connect(&project, "{ env: CONFIG }");
    cluster.stop();
    project.json("plan").exits(1).changes(&["unknown note"]);
    cluster.restart();
    project.json("apply").exits(0).changes(&[]);

    a_pods_token_is_read_again_when_it_rotates(&cluster, project);
}

fn a_pods_token_is_read_again_when_it_rotates(cluster: &Cluster, project: Project) {
    let apart = ["unshare", "--map-root-user", "--mount"];
    if !Command::new(apart[0]).args(&apart[1..]).arg("true").status().unwrap().success() {
        return skip("needs a mount namespace");
    }
    let secrets = "/var/run/secrets/kubernetes.io";
    let as_a_pod = format!(
        "mount -t tmpfs none /var/run; mkdir -p {secrets}; \
         ln -s \"$PWD/../account\" {secrets}/serviceaccount; exec \"$@\""
    );
    let project = (project.through(&apart).through(&["sh", "-ec", &as_a_pod, "sh"]))
        .with_variable("KUBERNETES_SERVICE_HOST", "127.0.0.1")
        .with_variable("KUBERNETES_SERVICE_PORT", &cluster.port.to_string());
    connect(&project, "{ inCluster: true }");
    project.write("../account/ca.crt", fs::read(cluster.path("ca.crt")).unwrap());
    for line in [
        "serviceaccount second",
        "role keeper --verb get,patch --resource configmaps",
        "rolebinding keeper --role keeper --serviceaccount default:robot",
        "rolebinding second --role keeper --serviceaccount default:second",
    ] {
        cluster.kubectl(&format!("create {line}")).exits(0);
    }
    let rotate = |account| {
        project.write("../account/next", cluster.token("default", account));
        fs::rename(project.path("../account/next"), project.path("../account/token")).unwrap();
    };
    let deface = r#"patch configmap note -p {"data":{"text":"defaced"}}"#;

    rotate("robot");
    cluster.kubectl(deface).exits(0);
    let mut watching = project.watch("--resync 200ms");
    watching.expect("changed KubernetesObject/note");
    rotate("second");
    cluster.kubectl(deface).exits(0);
    watching.expect("changed KubernetesObject/note");
    let writes = || cluster.writes("system:serviceaccount:default:second");
    watching.until("a write with the new token", |_| writes().pop());
}
