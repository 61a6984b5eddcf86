//! KubernetesObject, against a real API server.

mod access;
mod fields;
mod kubectl;
mod life;

use serde_json::json;

use crate::support::Project;
use crate::support::cluster::Cluster;
use crate::support::scripted::{Reply, Scripted};

/// `spec` is the inside of a flow map, and `metadata` as for [`crate::support::document`].
fn object(metadata: &str, spec: &str) -> String {
    format!(
        "---\napiVersion: kubernetes.delonix.io/v1alpha1\nkind: KubernetesObject\n\
         metadata: {{ name: {metadata} }}\nspec: {{ {spec} }}\n"
    )
}

/// An object of the core group in the namespace `default`, named as its document is.
fn core(kind: &str, name: &str, rest: &str) -> String {
    let heading = format!("apiVersion: v1, kind: {kind}");
    object(name, &format!("{heading}, metadata: {{ name: {name}, namespace: default }}, {rest}"))
}

fn connect(project: &Project, kubeconfig: &str) {
    let endpoints = format!("endpoints:\n  kubernetes:\n    kubeconfig: {kubeconfig}\n");
    project.configure(format!("stack: shop\n{endpoints}"));
}

fn administering(cluster: &Cluster, documents: &[String]) -> Project {
    let project = Project::with(documents);
    connect(&project, cluster.kubeconfig().to_str().unwrap());
    project
}

#[test]
fn what_no_cluster_would_take_is_refused_without_one() {
    let named = |metadata: &str| {
        object("a", &format!("apiVersion: v1, kind: Namespace, metadata: {{ {metadata} }}"))
    };
    for (document, words) in [
        (named("name: a/b"), "cannot name an object"),
        (core("Secret", "a", "data: { key: not-base64! }"), "`key` is not base64"),
        (core("ConfigMap", "a", "secretData: { key: YQ== }"), "only a Secret"),
    ] {
        let run = Project::with(&[document]).run("validate");
        assert_ne!(run.code, Some(0));
        run.says(words).says("site.yaml:").never_says("not-base64!");
    }
}

#[test]
fn an_answer_of_the_wrong_shape_does_not_crash_the_read_of_a_secret() {
    for (answer, words) in [
        (json!([]), "it is no object"),
        (json!({ "metadata": 1 }), "--adopt"),
        (json!({ "metadata": { "managedFields": [1] } }), "--adopt"),
    ] {
        let types =
            json!({ "resources": [{ "kind": "Secret", "name": "secrets", "namespaced": true }] });
        let server = Scripted::start(move |request| {
            Reply::json(200, if request.target == "/api/v1" { &types } else { &answer })
        });
        let project = Project::with(&[core("Secret", "a", "data: { key: YQ== }")]);
        project.configure(format!("endpoints: {{ kubernetes: {{ url: '{}' }} }}", server.url));
        project.run("plan").says(words);
    }
}
