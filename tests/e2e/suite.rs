mod artifact;
mod cluster;
mod export;
mod install;
mod refusals;

use serde_json::{Value, json};

use crate::support::Project;
use crate::support::cluster::Cluster;

const API_VERSION: &str = "kubernetes.delonix.io/v1alpha1";

/// A Suite with three realms, and `fields` laid over it. Its namespaces start with its name.
fn suite(name: &str, fields: Value) -> String {
    let own = |namespace: &str| format!("{name}-{namespace}");
    let mut spec = json!({
        "image": "shop:1",
        "registry": { "realms": {
            "sales": { "namespaces": [own("orders"), own("carts")], "adapters": ["postgres", "redis"] },
            "stock": { "namespaces": [own("items")], "adapters": ["mysql", "amqp"] },
            "mailer": {},
        } },
    });
    spec.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    document("Suite", name, spec)
}

fn document(kind: &str, name: &str, spec: Value) -> String {
    let document = json!({ "apiVersion": API_VERSION, "kind": kind, "metadata": { "name": name }, "spec": spec });
    format!("---\n{document}\n")
}

fn artifact(digit: &str) -> Value {
    json!({ "url": "https://builds.example.org/shop.tgz", "digest": format!("sha256:{}", digit.repeat(64)) })
}

pub fn project_on(cluster: &Cluster) -> Project {
    let project = Project::new();
    let endpoints = json!({ "kubernetes": { "kubeconfig": cluster.kubeconfig() } });
    project.configure(json!({ "endpoints": endpoints }).to_string());
    project
}

fn named<'a>(objects: &'a [Value], kind: &str, name: &str) -> Option<&'a Value> {
    objects.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name)
}

fn pod(workload: &Value) -> &Value {
    &workload["spec"]["template"]["spec"]
}

fn variable<'a>(workload: &'a Value, name: &str) -> &'a str {
    let variables = pod(workload)["containers"][0]["env"].as_array().unwrap();
    variables.iter().find(|it| it["name"] == name).unwrap()["value"].as_str().unwrap_or_default()
}

/// Has the API server judge that `objects` are what the project applied, and gives them as stored.
/// It refuses a second manager any other value, and records the fields that each one sent.
#[track_caller]
fn assert_is_applied(cluster: &Cluster, project: &Project, objects: &str) -> Vec<Value> {
    let again = "apply --server-side --field-manager=kubectl --dry-run=server --show-managed-fields -o json -f -";
    let stored =
        cluster.kubectl_with(again, objects).exits(0).value()["items"].as_array().unwrap().clone();
    let applied = project.json("get KubernetesObject").exits(0).value();
    assert_eq!(stored.len(), applied["items"].as_array().unwrap().len());
    for object in &stored {
        let sent_by = |manager: &str| {
            let entries = object["metadata"]["managedFields"].as_array().unwrap();
            let entry =
                entries.iter().find(|it| it["manager"].as_str().unwrap().starts_with(manager));
            entry.map_or(json!({}), |it| it["fieldsV1"].clone())
        };
        let mut theirs = sent_by("kubectl");
        theirs["f:metadata"]["f:annotations"]["f:delonix.io/stack"] = json!({});
        assert_eq!(sent_by("delonix-host"), theirs, "{}", object["metadata"]["name"]);
    }
    stored
}
