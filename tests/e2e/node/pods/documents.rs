//! What `validate` decides, with no root.

use super::{container, network, pod};
use crate::support::{Project, document};

#[test]
fn a_bad_spec_is_refused_by_the_name_that_it_was_written_with() {
    let claim = |name| container(name, "network: lab, ports: ['9000:80']");
    let cases = [
        (container("a", "security: {hostPid: true}"), "`security.hostPid` is not built yet"),
        (container("b", "sysctl: [a=1]"), "`sysctl` is not built yet"),
        (container("c", "detach: false"), "`detach` is not built yet"),
        (container("d", "memory: 1G, resources: {memory: 2G}"), "`resources.memory` are both set"),
        (container("e", "memory: lots"), "\"lots\" is not a size"),
        (container("f", "cpus: nan"), "\"nan\" is not a number of processors"),
        (container("g", "ports: ['80:0']"), "\"80:0\" is not a port"),
        (container("h", "ports: ['[::1]:80:80']"), "is IPv6"),
        (container("i", "ports: ['80:80', '80:81']"), "port 80 is published twice"),
        (container("j", "addHost: [db=10.0.0.9]"), "is not NAME:ADDRESS"),
        (container("k", "addHost: [\"a\\nb:10.0.0.9\"]"), "is not a name"),
        (container("l", "env: [LONELY]"), "is not KEY=value"),
        (container("m", "tmpfs: [/a/../b]"), "is not a place to mount on"),
        (container("n", "restartPolicy: sometimes"), "is not a restart policy"),
        (container("o", "reloadSignal: STOP"), "is not a signal"),
        (document("Container", "q", "containers: [{image: a}]"), "write `kind: Pod`"),
        (pod("r", "shareProcessNamespace: true", &[""]), "`shareProcessNamespace` is not built"),
        (pod("s", "", &["name: x", "name: x"]), "two containers are called `x`"),
        (pod("t", "", &["volumeMounts: [{name: v, mountPath: /v}]"]), "has no volume `v`"),
        (pod("u", "volumes: [{name: v}]", &[""]), "exactly one source"),
        (pod("p", "", &["resources: {limits: {memory: 64m}}"]), "did you mean 64Mi"),
        (pod("y", "limits: {c0: {memory: 32m}}", &[""]), "did you mean 32Mi"),
        (document("VirtualMachine", "z", "disk: a, vnc: {port: 1}"), "`vnc` is not built yet"),
        (container("v", "") + &pod("v", "", &[""]), "both claim workload:default/v"),
        (claim("w") + &claim("x"), "the tcp port 9000"),
    ];
    let mut documents: Vec<_> = cases.iter().map(|(document, _)| document.clone()).collect();
    documents.push(network("10.1.0.0/24"));
    let project = Project::with(&documents);
    cases.iter().fold(project.run("validate").exits(1), |run, (_, message)| run.says(message));

    let secret = document("Secret", "db", "generate: {PW: {length: 20}}");
    project.declare(&[secret, container("a", "hostname: '${secret.db.PW}'")]);
    project.run("validate").exits(1).says("`hostname` cannot hold a sensitive value");
}

#[test]
fn a_variable_from_a_label_may_have_no_second_source() {
    for second in ["secretKeyRef", "configMapKeyRef"] {
        let label = "fieldRef: {fieldPath: \"metadata.labels['tier']\"}";
        let env =
            format!("env: [{{name: A, valueFrom: {{{label}, {second}: {{name: s, key: k}}}}}}]");
        let project = Project::with(&[pod("a", "", &[env.as_str()])]);
        project.run("validate").exits(1).says("exactly one source");
    }
}

#[test]
fn a_sunset_kind_names_its_successor_and_an_unbuilt_one_says_so() {
    let project = Project::with(&[container("a", "")]);
    project.run("validate").exits(0).says("Container still works, but Pod succeeds it");
    project.declare(&[document("Gateway", "a", "")]);
    project.run("validate").exits(1).says("`Gateway` is not built yet");
}

#[test]
fn a_workload_becomes_the_kind_that_its_type_names() {
    let project = Project::with(&[
        document("Workload", "a", "type: container, container: {image: one}"),
        document("Workload", "b", "type: pod, pod: {containers: [{image: two}]}"),
        document("Workload", "c", "type: vm, vm: {disk: three}"),
    ]);
    project
        .run("render")
        .exits(0)
        .says("kind: Container")
        .says("kind: Pod")
        .says("image: two")
        .says("kind: VirtualMachine");
    project.declare(&[
        document("Workload", "a", "type: microvm, microvm: {vcpus: 2}"),
        document("Workload", "b", "type: pod, container: {image: one}"),
    ]);
    project.run("validate").exits(1).says("\"microvm\" is not built yet").says("does not go with");
}

#[test]
fn a_policy_judges_every_spelling_and_is_not_fooled_by_look_alikes() {
    let pinned = format!("good.example/a@sha256:{}", "0".repeat(64));
    let image = |image: &str| format!("image: '{image}'");
    let good = image("good.example/a:1");
    let allowed = [
        "good.example/a/b:1",
        "nginx:1",
        "index.docker.io/library/nginx:1",
        "lab.example:5000/team/a:1",
        &pinned,
    ];
    let refused = [
        image("good.example.test/a:1"),
        image("good.example:444/a:1"),
        image("bad.example/good.example/a:1"),
        image("notgood.example/a:1"),
        image("stranger/nginx:1"),
        image("lab.example:5000/team-b/a:1"),
        image("lab.example:5000/team/a"),
        image("nginx:latest"),
        format!("{good}, security: {{privileged: true}}"),
        format!("{good}, capAdd: [cap_sys_admin]"),
        format!("{good}, network: {{name: host}}"),
    ];
    let in_pod = |second: &str| format!("containers: [{{{good}}}, {{{second}}}]");
    let pods = [
        in_pod(&image("nginx")),
        in_pod(&format!("{good}, securityContext: {{privileged: true}}")),
        format!("hostNetwork: true, {}", in_pod(&good)),
    ];
    let site = |mode: &str| {
        let rules = "denyPrivileged: true, denyHostNetwork: true, denyLatestTag: true,
            allowedRegistries: [good.example, docker.io/library, 'lab.example:5000/team/']";
        let mut all = vec![document("RuntimePolicy", "strict", &format!("mode: {mode}, {rules}"))];
        let each = |kind: &str, name: &str, specs: &[String]| {
            let one = |(n, spec): (_, &String)| document(kind, &format!("{name}-{n}-x"), spec);
            specs.iter().enumerate().map(one).collect::<Vec<_>>()
        };
        all.extend(each("Container", "fine", &allowed.map(image)));
        all.extend(each("Container", "bad", &refused));
        all.extend(each("Pod", "pod", &pods));
        all
    };
    for (mode, code) in [("enforce", 3), ("warn", 0)] {
        let said = Project::with(&site(mode)).run("validate").exits(code).output();
        let names = (0..refused.len()).map(|n| format!("bad-{n}-x"));
        for name in names.chain((0..pods.len()).map(|n| format!("pod-{n}-x"))) {
            assert!(said.contains(&name), "{name} passed:\n{said}");
        }
        assert!(!said.contains("/fine-"), "{said}");
        assert!(said.contains("nginx:latest needs a digest, or a tag other than"), "{said}");
        assert_eq!(said.contains("forget RuntimePolicy/strict"), mode == "enforce", "{said}");
    }
}
