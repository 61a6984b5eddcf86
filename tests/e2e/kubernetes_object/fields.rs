//! Which fields are ours, and how they are compared.

use serde_json::json;

use super::{administering, core, object};
use crate::support::Project;
use crate::support::cluster::Cluster;

#[test]
fn only_the_fields_that_it_set_are_compared_and_kept() {
    let cluster = Cluster::start();
    a_workload_is_shared_with_others(&cluster);
    values_arrive_as_they_were_written(&cluster);
    an_empty_list_is_ours_unless_it_is_keyed(&cluster);
    a_secret_loses_its_keys_and_is_never_shown(&cluster);
    what_kubectl_made_loses_a_field_that_is_taken_out(&cluster);
}

fn what_kubectl_made_loses_a_field_that_is_taken_out(cluster: &Cluster) {
    let theirs =
        "{ apiVersion: v1, kind: Service, metadata: { name: old, labels: { a: x, b: x, c: x } },
        spec: { ports: [{ port: 80 }], sessionAffinity: None } }";
    cluster.kubectl_with("apply -n default -f -", &format!("---\n{theirs}")).exits(0);
    let ours = |labels: &str, more: &str| {
        let metadata =
            format!("metadata: {{ name: old, namespace: default, labels: {{ {labels} }} }}");
        [object(
            "old",
            &format!(
                "apiVersion: v1, kind: Service, {metadata}, spec: {{ ports: [{{ port: 80 }}], {more} }}"
            ),
        )]
    };
    let project = administering(cluster, &ours("a: x, b: x", "sessionAffinity: None"));
    project.converge("--adopt");
    // The second goes back to the server's default, which is the value that it had.
    project.converge_to(&ours("a: x", "")).changes(&["update old done"]);
    assert_eq!(
        cluster.get("service old -n default")["metadata"]["labels"],
        json!({ "a": "x", "c": "x" })
    );
}

fn web(metadata: &str, more_env: &str, app: &str) -> String {
    let container = format!(
        "name: web, image: web:1, stdin: false, args: [], ports: [{{ containerPort: 53 }}, \
         {{ containerPort: 53, protocol: UDP }}], env: [{{ name: EMPTY, value: '' }}, \
         {{ name: POD, valueFrom: {{ fieldRef: {{ fieldPath: metadata.name }} }} }}, {more_env}], \
         resources: {{ limits: {{ cpu: 0.5, memory: 1024Mi }}, requests: {{ cpu: 1e-1, memory: 1000000 }} }}"
    );
    let template = format!(
        "metadata: {{ labels: {{ app: {app} }} }}, spec: {{ containers: [{{ {container} }}], \
         volumes: [{{ name: scratch, emptyDir: {{}} }}], tolerations: [] }}"
    );
    let spec = format!(
        "apiVersion: apps/v1, kind: Deployment, metadata: {{ name: web, namespace: default }}, \
         spec: {{ replicas: 2, selector: {{ matchLabels: {{ app: {app} }} }}, template: {{ {template} }} }}"
    );
    object(metadata, &spec)
}

fn a_workload_is_shared_with_others(cluster: &Cluster) {
    let project = administering(cluster, &[web("web", "{ name: MODE, value: fast }", "web")]);
    let kubectl = |arguments: &str| _ = cluster.kubectl(arguments).exits(0);
    let variables = || {
        let live = cluster.get("deployment web");
        let all = live["spec"]["template"]["spec"]["containers"][0]["env"].as_array().unwrap();
        Vec::from_iter(all.iter().map(|it| it["name"].as_str().unwrap().to_owned()))
    };
    project.converge("").changes(&["create web done"]);
    let made = cluster.get("deployment web --show-managed-fields");
    assert_eq!(made["metadata"]["managedFields"][0]["manager"], "delonix-host/shop");
    assert_eq!(made["metadata"]["annotations"], json!({ "delonix.io/stack": "shop" }));

    kubectl("set env deployment/web THEIRS=1");
    kubectl("label deployment/web theirs=1");
    project.json("apply").exits(0).changes(&[]);

    kubectl("set image deployment/web web=web:2");
    project.run("plan").says("containers[0].image").says("web:2");
    project.converge("").changes(&["update web done"]);
    kubectl("scale deployment/web --replicas 5");
    kubectl("scale deployment/web --replicas 2");
    project.run("plan").says("someone else has changed `spec.replicas`");
    kubectl("set env deployment/web POD-");
    project.converge("").changes(&["update web done"]);

    let scaled = "web, lifecycle: { ignore: [spec.replicas] }";
    kubectl("scale deployment/web --replicas 5");
    project.converge_to(&[web(scaled, "", "web")]).changes(&["update web done"]);
    assert_eq!(variables(), ["EMPTY", "POD", "THEIRS"]);
    let live = cluster.get("deployment web");
    assert_eq!(live["spec"]["replicas"], 5);
    assert_eq!(live["metadata"]["labels"]["theirs"], "1");

    project.declare(&[web(scaled, "", "other")]);
    project.run("apply").exits(3).says("cannot change in place").says("--replace");
    project.converge_to(&[web(scaled, "", "web")]);
    it_is_ready_when_its_status_says_so(cluster, &project);
}

fn it_is_ready_when_its_status_says_so(cluster: &Cluster, project: &Project) {
    let now = cluster.get("deployment web")["metadata"]["generation"].as_u64().unwrap();
    for (seen, available, pods, ready, words) in [
        (now - 1, "True", 5, 5, "has not seen the latest change"),
        (now, "False", 5, 5, "Available is False: too few"),
        (now, "True", 5, 4, "4 of 5 pods are ready"),
        (now, "True", 7, 5, "2 of its pods are still of the old version"),
        (now, "True", 5, 5, ""),
    ] {
        let status = json!({ "status": {
            "observedGeneration": seen, "replicas": pods, "updatedReplicas": 5, "readyReplicas": ready,
            "conditions": [{ "type": "Available", "status": available, "message": "too few" }],
        }});
        let patch = "patch deployment web --subresource status --patch-file /dev/stdin";
        cluster.kubectl_with(patch, &status.to_string()).exits(0);
        let run = project.run("wait --timeout 1ms").says(words);
        assert_eq!(run.code == Some(0), words.is_empty(), "{}", run.output());
    }
}

fn values_arrive_as_they_were_written(cluster: &Cluster) {
    let settings = |size: &str| {
        let text = r#""a\u0085b\u2028c\u007f\t\"\\ é 🦀\n""#;
        core("ConfigMap", "settings", &format!("data: {{ size: '{size}', text: {text} }}"))
    };
    let policy = |more: &str| {
        let heading = "apiVersion: policy/v1, kind: PodDisruptionBudget";
        let rest = format!(
            "metadata: {{ name: p, namespace: default }}, spec: {{ minAvailable: 1, {more} }}"
        );
        object("p", &format!("{heading}, {rest}"))
    };
    let project = administering(cluster, &[settings("1000m"), policy("")]).applied();
    let text = "a\u{85}b\u{2028}c\u{7f}\t\"\\ é 🦀\n";
    assert_eq!(cluster.get("configmap settings")["data"], json!({ "size": "1000m", "text": text }));

    // No selector matches no pod, and an empty one matches all.
    project.declare(&[settings("1"), policy("selector: {}")]);
    project.converge("").changes(&["update settings done", "update p done"]);
    assert_eq!(cluster.get("pdb p")["spec"]["selector"], json!({}));
    project.declare(&[settings("1"), policy("minAvailabel: 2")]);
    project.run("apply").exits(1).says("minAvailabel");
}

fn an_empty_list_is_ours_unless_it_is_keyed(cluster: &Cluster) {
    let policy = "apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, \
                  metadata: { name: shut, namespace: default }, spec: { podSelector: {}, ingress: [] }";
    let pod = "spec: { containers: [{ name: a, image: a }], tolerations: [{ operator: Exists, key: a }] }";
    let account = core("ServiceAccount", "robot", "secrets: []");
    let project = administering(cluster, &[object("shut", policy), account, core("Pod", "a", pod)]);
    project.converge("");
    cluster.kubectl(r#"patch netpol shut -p {"spec":{"ingress":[{}]}}"#).exits(0);
    cluster.kubectl(r#"patch sa robot -p {"secrets":[{"name":"theirs"}]}"#).exits(0);
    project.converge("").changes(&["update shut done"]);
    assert_eq!(cluster.get("netpol shut")["spec"]["ingress"], json!(null));
}

fn a_secret_loses_its_keys_and_is_never_shown(cluster: &Cluster) {
    let (plain, encoded, binary) = ("correct-horse", "Y29ycmVjdC1ob3JzZQ", "/v7+/v7+/v7+");
    let secret = |text| {
        core("Secret", "login", &format!("stringData: {{ {text} }}, data: {{ key: {binary} }}"))
    };
    let project = administering(cluster, &[secret(format!("password: {plain}, old: abc"))]);
    let mut shown = project.run("plan --out plan.json").exits(0).says("(sensitive)").output();
    shown += &project.converge("").output();

    project.declare(&[secret(format!("password: {plain}"))]);
    let edit = r#"patch secret login -p {"data":{"key":"c29tZW9uZS1lbHNlcw=="}}"#;
    cluster.kubectl(edit).exits(0);
    shown += &project.converge("").changes(&["update login done"]).output();
    let data = json!({ "password": format!("{encoded}=="), "key": binary });
    assert_eq!(cluster.get("secret login")["data"], data);

    shown += &project.run("describe KubernetesObject/login").exits(0).output();
    for file in project.tree("").iter().filter(|it| *it != "site.yaml") {
        shown += &String::from_utf8_lossy(&std::fs::read(project.path(file)).unwrap_or_default());
    }
    for value in [plain, encoded, binary, "c29tZW9uZS1lbHNlcw"] {
        assert!(!shown.contains(value), "{value} was shown or stored");
    }
}
