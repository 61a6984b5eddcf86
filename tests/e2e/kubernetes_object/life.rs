//! Making, owning, replacing and removing whole objects.

use serde_json::json;

use super::{administering, core, object};
use crate::support::cluster::Cluster;

#[test]
fn objects_are_made_in_order_and_taken_or_removed_only_when_asked() {
    let cluster = Cluster::start();
    a_type_and_a_namespace_come_before_their_objects(&cluster);
    what_exists_is_anothers_until_it_is_adopted(&cluster);
    a_mistake_in_the_type_is_named(&cluster);
    counts_of_pods_say_whether_a_set_is_ready(&cluster);
}

fn a_type_and_a_namespace_come_before_their_objects(cluster: &Cluster) {
    let version = |name: &str| {
        let schema = json!({ "type": "object", "x-kubernetes-preserve-unknown-fields": true });
        let schema = json!({ "openAPIV3Schema": schema });
        json!({ "name": name, "served": true, "storage": name == "v1", "schema": schema })
    };
    let definition = format!(
        "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, \
         metadata: {{ name: mice.example.org }}, spec: {{ group: example.org, scope: Namespaced, \
         names: {{ kind: Mouse, plural: mice }}, versions: [{}, {}] }}",
        version("v1"),
        version("v2"),
    );
    let documents = |version: &str, name: &str| {
        let mouse = format!(
            "apiVersion: example.org/{version}, kind: Mouse, spec: {{ tail: [1, {{ a: b }}] }}, \
             metadata: {{ name: {name}, namespace: barn }}"
        );
        let namespace = "apiVersion: v1, kind: Namespace, metadata: { name: barn }";
        let note = core("ConfigMap", "note", "data: { uid: '${ref.KubernetesObject/a.uid}' }");
        [object("a", &mouse), object("y", &definition), object("z", namespace), note]
    };
    let project = administering(cluster, &documents("v1", "jerry")).applied();
    project.run("wait --timeout 60s").exits(0);
    let uid = |name: &str| cluster.get(&format!("mouse {name} -n barn"))["metadata"]["uid"].clone();
    let first = uid("jerry");
    assert_eq!(cluster.get("configmap note")["data"]["uid"], first);

    project.converge_to(&documents("v2", "jerry"));
    assert_eq!(uid("jerry"), first);

    project.declare(&documents("v2", "No_Name"));
    project.run("apply --replace KubernetesObject/a").exits(1).says("answered 422");
    project.declare(
        &documents("v2", "jerry").map(|it| it.replace("namespace: barn", "namespace: bran")),
    );
    project.run("apply --replace KubernetesObject/a").exits(1).says("answered 404");
    assert_eq!(uid("jerry"), first);

    project.declare(&documents("v2", "mickey"));
    project.run("apply").exits(3).says("metadata.name").says("--replace");
    project.converge("--replace KubernetesObject/a");
    assert_eq!(cluster.get("configmap note")["data"]["uid"], uid("mickey"));
    assert_eq!(cluster.kubectl("get mice -A -o name").stdout, "mouse.example.org/mickey\n");

    project.run("destroy --yes").exits(0);
    let deletes = cluster.writes("admin").into_iter().filter(|it| it["verb"] == "delete");
    let deleted = Vec::from_iter(deletes.map(|it| it["objectRef"]["name"].clone()));
    assert_eq!(deleted[..3], ["jerry", "note", "mickey"]);
    assert_eq!(cluster.get("namespace barn")["status"]["phase"], "Terminating");
}

fn what_exists_is_anothers_until_it_is_adopted(cluster: &Cluster) {
    cluster.kubectl("create configmap old --from-literal a=1 --from-literal b=1").exits(0);
    let documents = [core("ConfigMap", "old", "data: { a: '2' }")];
    let project = administering(cluster, &documents);
    project.run("apply").exits(3).says("--adopt");
    project.converge("--adopt").changes(&["adopt old done"]);
    assert_eq!(cluster.get("configmap old")["data"], json!({ "a": "2", "b": "1" }));

    let rival = administering(cluster, &documents);
    rival.run("apply --adopt --stack rival").exits(3).says("the stack `shop` owns it");

    cluster.kubectl("annotate configmap old delonix.io/stack=heir --overwrite").exits(0);
    project.run("destroy --yes").says("the stack `heir` owns it");
    cluster.get("configmap old");
}

fn a_mistake_in_the_type_is_named(cluster: &Cluster) {
    let bare = |heading: &str| object("a", &format!("{heading}, metadata: {{ name: a }}"));
    for (document, words) in [
        (core("ConfigMop", "a", ""), "the cluster has no type ConfigMop in v1"),
        (bare("apiVersion: apps/v9, kind: Deployment"), "no type Deployment in apps/v9"),
        (bare("apiVersion: v1, kind: ConfigMap"), "every ConfigMap is in a namespace"),
    ] {
        let run = administering(cluster, &[document]).run("plan").says(words);
        assert_ne!(run.code, Some(0));
    }
}

fn counts_of_pods_say_whether_a_set_is_ready(cluster: &Cluster) {
    let set = |kind: &str| {
        let spec = format!(
            "apiVersion: apps/v1, kind: {kind}, metadata: {{ name: a, namespace: default }}, \
             spec: {{ selector: {{ matchLabels: {{ a: b }} }}, template: {{ metadata: \
             {{ labels: {{ a: b }} }}, spec: {{ containers: [{{ name: a, image: a }}] }} }} }}"
        );
        object(&kind.to_lowercase(), &spec)
    };
    let project = administering(cluster, &[set("DaemonSet"), set("StatefulSet")]).applied();
    let wait = || project.run("wait --timeout 1ms");
    wait().says("its controller has not seen it yet");
    let report = |kind: &str, counts: &str| {
        let patch = format!("patch {kind} a --subresource status --patch-file /dev/stdin");
        let status = format!("status: {{ observedGeneration: 1, {counts} }}");
        cluster.kubectl_with(&patch, &status).exits(0);
    };
    report("daemonset", "desiredNumberScheduled: 3, numberReady: 3, updatedNumberScheduled: 2");
    report("statefulset", "replicas: 1, updatedReplicas: 1");
    wait().says("2 of 3 pods are up to date").says("0 of 1 pods are ready");
    report("daemonset", "updatedNumberScheduled: 3");
    report("statefulset", "readyReplicas: 1");
    wait().exits(0);
}
