//! What `kubectl apply` takes and does, which a twin object of kubectl's own shows.

use serde_json::{Value, json};

use super::{administering, connect, core, object};
use crate::support::cluster::Cluster;
use crate::support::servers::program;
use crate::support::watching::Watching;
use crate::support::{Project, Run};

#[test]
fn it_takes_what_kubectl_takes_and_makes_the_same_changes() {
    let cluster = Cluster::start();
    scalars_have_their_fields_types(&cluster);
    quotes_count_where_any_type_will_do(&cluster);
    an_exported_object_is_taken_and_its_strategy_switched(&cluster);
    replace_replaces_what_cannot_change(&cluster);
    replace_removes_nothing_for_an_invalid_successor_or_with_data(&cluster);
    placeholders_and_repeats_converge(&cluster);
    a_job_that_was_cleared_away_does_not_run_again(&cluster);
    an_old_client_certificate_signs_in_past_an_exempting_proxy(&cluster);
}

/// Applies it with both, and gives the `spec` that both objects have.
#[track_caller]
fn both(cluster: &Cluster, project: &Project, kind: &str, spec: impl Fn(&str) -> String) -> Value {
    cluster.kubectl_with("apply -f -", &format!("---\n{{ {} }}", spec("theirs"))).exits(0);
    project.write(&format!("{kind}.yaml"), object(kind, &spec("ours")));
    project.converge("");
    let [ours, theirs] =
        ["ours", "theirs"].map(|it| cluster.get(&format!("{kind} {it}"))["spec"].take());
    assert_eq!(ours, theirs);
    ours
}

fn deployment(name: &str, more: &str, pod: &str) -> String {
    format!(
        "apiVersion: apps/v1, kind: Deployment, metadata: {{ name: {name}, namespace: default }}, \
         spec: {{ {more} selector: {{ matchLabels: {{ a: b }} }}, template: {{ \
         metadata: {{ labels: {{ a: b }}, creationTimestamp: null }}, spec: {{ {pod} }} }} }}"
    )
}

fn scalars_have_their_fields_types(cluster: &Cluster) {
    let typed = core("ConfigMap", "typed", "data: { a: 1.10, b: 8080, c: yes, d: true, e: 0400 }");
    let project = administering(cluster, &[typed]);
    let pod = "hostNetwork: False, enableServiceLinks: no, hostPID: on, \
               terminationGracePeriodSeconds: 1_000, volumes: [{ name: v, secret: { secretName: s, defaultMode: 0400 } }], \
               containers: [{ name: c, image: x, ports: [{ containerPort: 0x50 }] }]";
    let spec = both(cluster, &project, "deployment", |name| deployment(name, "replicas: +2,", pod));
    assert_eq!(spec["template"]["spec"]["volumes"][0]["secret"]["defaultMode"], 256);
    let data = json!({ "a": "1.10", "b": "8080", "c": "yes", "d": "true", "e": "0400" });
    assert_eq!(cluster.get("configmap typed")["data"], data);
    project.run("destroy --yes").exits(0);
    cluster.kubectl("delete deployment theirs").exits(0);
}

fn quotes_count_where_any_type_will_do(cluster: &Cluster) {
    let definition = "apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, \
        metadata: { name: charts.example.org, namespace: ignored, creationTimestamp: null }, \
        spec: { group: example.org, scope: Namespaced, names: { kind: Chart, plural: charts }, \
        versions: [{ name: v1, served: True, storage: true, schema: { openAPIV3Schema: { type: object, \
        properties: { spec: { type: object, x-kubernetes-preserve-unknown-fields: true, \
        properties: { version: { type: string } } } } } } }] }, \
        status: { acceptedNames: { kind: '', plural: '' }, conditions: [], storedVersions: [] }";
    let project = administering(cluster, &[object("charts", definition)]);
    project.run("apply --wait").exits(0);
    let chart = |name: &str, spec: &str| {
        format!(
            "apiVersion: example.org/v1, kind: Chart, metadata: {{ name: {name}, namespace: default }}, spec: {{ {spec} }}"
        )
    };
    let values = "plain: [False, yes, 0400, 1.10, 1e3, 08, v1, 1.2.3], quoted: ['False', \"0400\", !!str on]";
    let spec = both(cluster, &project, "chart", |name| chart(name, values));
    assert_eq!(spec["plain"], json!([false, true, 256, 1.1, 1000, 8, "v1", "1.2.3"]));

    project.write("chart.yaml", object("chart", &chart("ours", "version: 1.10")));
    project.converge("");
    assert_eq!(cluster.get("chart ours")["spec"], json!({ "version": "1.10" }));
    project.run("destroy --yes").exits(0);
}

fn an_exported_object_is_taken_and_its_strategy_switched(cluster: &Cluster) {
    let project = administering(cluster, &[]);
    for strategy in ["", "strategy: { type: Recreate },", "strategy: { type: RollingUpdate },"] {
        let pod = "containers: [{ name: c, image: x }]";
        both(cluster, &project, "deployment", |name| deployment(name, strategy, pod));
    }
    let exported = cluster.get("deployment theirs").to_string();
    project.declare(&[object("exported", &exported[1..exported.len() - 1])]);
    project.converge("--adopt");
    project.run("destroy --yes").exits(0);
}

fn job(more: &str, image: &str) -> [String; 1] {
    let pod = format!("restartPolicy: Never, containers: [{{ name: m, image: {image} }}]");
    let spec = format!("spec: {{ {more} template: {{ spec: {{ {pod} }} }} }}");
    [object(
        "it",
        &format!(
            "apiVersion: batch/v1, kind: Job, metadata: {{ name: it, namespace: default }}, {spec}"
        ),
    )]
}

fn replace_replaces_what_cannot_change(cluster: &Cluster) {
    let project = administering(cluster, &job("", "one")).applied();
    let uid = || cluster.get("job it")["metadata"]["uid"].take();
    let first = uid();
    project.declare(&job("", "two"));
    project.json("plan").changes(&["replace it"]);
    project.run("apply").exits(3).says("--replace KubernetesObject/it");
    project.converge("--replace KubernetesObject/it");
    let second = uid();
    assert_ne!(first, second);

    // Only the server knows of this one.
    project.declare(&job("completionMode: Indexed, completions: 1,", "two"));
    project.json("plan").changes(&["update it"]);
    project.run("apply").says("immutable").says("add `--replace KubernetesObject/it`");
    assert_eq!(uid(), second);
    project.converge("--replace KubernetesObject/it").changes(&["replace it done"]);
    assert_eq!(cluster.get("job it")["spec"]["completionMode"], "Indexed");
    project.run("destroy --yes").exits(0);
}

fn replace_removes_nothing_for_an_invalid_successor_or_with_data(cluster: &Cluster) {
    let web = deployment("immutable", "replicas: 1,", "containers: [{ name: c, image: x }]");
    let claim = "spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 1Gi } } }";
    let claim = core("PersistentVolumeClaim", "data", claim);
    let project = administering(cluster, &[]);
    for (document, name, object, from, to, words) in [
        (object("it", &web), "it", "deploy immutable", "replicas: 1", "replicas: -1", "replicas"),
        (
            object("it", &web),
            "it",
            "deploy immutable",
            "Labels: { a: b",
            "Labels: { a: c",
            "does not match",
        ),
        (claim, "data", "pvc data", "1Gi", "2Gi", "`delete KubernetesObject/data`"),
    ] {
        project.declare(std::slice::from_ref(&document));
        project.converge("--prune");
        let before = cluster.get(object)["metadata"].take();
        project.declare(&[document.replace(from, to)]);
        let run = project.run(&format!("apply --replace KubernetesObject/{name}")).says(words);
        assert_ne!(run.code, Some(0));
        assert_eq!(cluster.get(object)["metadata"], before);
    }
}

fn placeholders_and_repeats_converge(cluster: &Cluster) {
    let rbac = "apiVersion: rbac.authorization.k8s.io/v1";
    let env = "containers: [{ name: c, image: x, env: [{ name: A, value: one }, { name: A, value: two }] }]";
    let project = administering(
        cluster,
        &[
            core("Service", "blank", "spec: { clusterIP: '', ports: [{ port: 80 }] }"),
            object("twice", &deployment("twice", "", env)),
            object(
                "all",
                &format!(
                    "{rbac}, kind: ClusterRole, metadata: {{ name: all }}, rules: [], \
             aggregationRule: {{ clusterRoleSelectors: [{{ matchLabels: {{ a: b }} }}] }}"
                ),
            ),
            object(
                "bound",
                &format!(
                    "{rbac}, kind: ClusterRoleBinding, metadata: {{ name: bound }}, \
             roleRef: {{ apiGroup: '', kind: ClusterRole, name: all }}"
                ),
            ),
        ],
    );
    project.converge("");
    let pod = cluster.get("deploy twice")["spec"]["template"]["spec"].take();
    assert_eq!(pod["containers"][0]["env"], json!([{ "name": "A", "value": "two" }]));
    project.run("destroy --yes").exits(0);
}

fn a_job_that_was_cleared_away_does_not_run_again(cluster: &Cluster) {
    let exists = || cluster.kubectl("get job it").code == Some(0);
    let project = administering(cluster, &job("ttlSecondsAfterFinished: 5,", "one")).applied();
    // The cluster has no controller to do it.
    cluster.kubectl("delete job it").exits(0);
    project.converge("");
    project.run("wait --timeout 1s").exits(1).says("not seen to complete");
    assert!(!exists());
    project.converge_to(&job("ttlSecondsAfterFinished: 5,", "two"));
    let now = "2030-01-01T00:00:00Z";
    let conditions =
        ["SuccessCriteriaMet", "Complete"].map(|it| json!({ "type": it, "status": "True" }));
    let status =
        json!({ "status": { "startTime": now, "completionTime": now, "conditions": conditions } });
    cluster
        .kubectl(&format!("patch job it --subresource status --type merge -p {status}"))
        .exits(0);
    project.run("apply --wait").exits(0);
    cluster.kubectl("delete job it").exits(0);
    project.run("apply --wait").exits(0);
    assert!(!exists());
    project.run("delete KubernetesObject/it").exits(0);
    project.converge("");
    assert!(exists());

    project.converge_to(&job("", "two"));
    cluster.kubectl("delete job it").exits(0);
    project.json("plan").changes(&["create it"]);
}

fn an_old_client_certificate_signs_in_past_an_exempting_proxy(cluster: &Cluster) {
    let project = Project::with(&[core("ConfigMap", "old", "")]);
    let (ca, key) = (cluster.path("ca.crt"), cluster.path("ca.key"));
    for arguments in [
        "req -new -newkey rsa:2048 -nodes -subj /O=system:masters/CN=old -keyout old.key -out request".into(),
        format!("x509 -req -in request -CA {} -CAkey {} -set_serial 7 -out old.crt", ca.display(), key.display()),
    ] {
        Run::of(program("openssl").args(arguments.split(' ')).current_dir(&project.dir)).exits(0);
    }
    let config = json!({
        "current-context": "it",
        "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it" } }],
        "clusters": [{ "name": "it", "cluster": { "server": cluster.url(), "certificate-authority": ca } }],
        "users": [{ "name": "it", "user": { "client-certificate": "old.crt", "client-key": "old.key" } }],
    });
    project.write("kubeconfig", config.to_string());
    connect(&project, "kubeconfig");
    project.converge("");

    let mut operator = project.command("operator --only File --lease-namespace default");
    operator.env("KUBECONFIG", project.path("kubeconfig")).env("NO_PROXY", "127.0.0.1");
    operator
        .env("HTTPS_PROXY", format!("http://127.0.0.1:{}", crate::support::servers::free_port()));
    Watching::of(operator).expect("leading");
}
