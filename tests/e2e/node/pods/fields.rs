//! The fields that ordinary manifests use.

use std::os::unix::fs::symlink;

use super::{HTTPD, container, network, pod, process};
use crate::support::image::Image;
use crate::support::node::{BUSYBOX, Node};
use crate::support::{Project, document};

#[test]
fn init_containers_come_first_and_once_and_a_config_map_restarts_its_users() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |level: &str, init: &str| {
        let mounts = "volumeMounts: [{name: work, mountPath: /work}";
        let init = format!(
            "image: '{BUSYBOX}', command: [sh, -c, 'echo $APP_LEVEL >>/work/made; {init}'], {mounts}], envFrom: [{{configMapRef: {{name: conf}}, prefix: APP_}}]"
        );
        let env = "env: [{name: IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}, {name: URL, value: 'http://$(IP)'},
                   {name: TIER, valueFrom: {fieldRef: {fieldPath: \"metadata.labels['tier']\"}}}]";
        let main = format!(
            "command: [sleep, '7005'], {env}, {mounts}, {{name: conf, mountPath: /var}}, {{name: conf, mountPath: /etc/one, subPath: LEVEL}}]"
        );
        let spec = format!(
            "network: lab, initContainers: [{{{init}}}], volumes: [{{name: work, emptyDir: {{}}}}, {{name: conf, configMap: {{name: conf, defaultMode: 0440}}}}]"
        );
        [
            network("10.1.0.0/24"),
            document("ConfigMap", "conf", &format!("data: {{LEVEL: {level}}}")),
            pod("app, labels: {tier: back}", &spec, &[&main]),
        ]
    };
    let project = node.project(&site("info", "echo cannot; exit 4"));
    project.run("apply").exits(1).says("exited with code 4").says("cannot");
    assert!(node.container("sleep 7005").is_none());
    project.converge_to(&site("info", "true"));
    let seen = || {
        process(&node, "sleep 7005")
            .sh("tail -n1 /work/made; ls /var; cat /var/LEVEL /etc/one; stat -c ' %a' /etc/one")
            .exits(0)
            .stdout
    };
    assert_eq!(seen(), "info\nLEVEL\ninfoinfo 440\n");
    let environment = process(&node, "sleep 7005").read("environ");
    assert!(
        environment.contains(&format!("URL=http://{}\0", project.output("Pod/app", "address")))
            && environment.contains("TIER=back\0")
    );
    project.converge_to(&site("debug", "true")).changes(&["update conf done", "update app done"]);
    assert_eq!(seen(), "debug\nLEVEL\ndebugdebug 440\n");
}

#[test]
fn fs_group_and_sub_path_stay_inside_the_volume() {
    let Some(node) = Node::with_busybox() else { return };
    let site = |part: &str, user: u32| {
        let spec = format!(
            "securityContext: {{runAsUser: {user}, runAsNonRoot: true, fsGroup: 2000, supplementalGroups: [7]}}, volumes: [{{name: v, source: data}}]"
        );
        let main = format!(
            "command: [sleep, '7006'], volumeMounts: [{{name: v, mountPath: /all}}, {{name: v, mountPath: /part, subPath: {part}}}],
             securityContext: {{allowPrivilegeEscalation: false}}, resources: {{requests: {{cpu: 5m, memory: 16Mi}}}}"
        );
        [document("Volume", "data", "path: data"), pod("app", &spec, &[&main])]
    };
    let project = node.project(&site("a", 1000)[..1]).applied();
    project.write("data/old/file", "was here");
    project.write("outside/file", "not theirs");
    symlink(project.path("outside"), project.path("data/link")).unwrap();
    for (part, user, words) in [("link", 1000, "mount /part"), ("a", 0, "must not run as root")] {
        project.declare(&site(part, user));
        project.run("apply").exits(1).says(words);
    }
    project.converge_to(&site("a/b", 1000));
    project.run("exec Pod/app -- cp /all/old/file /part/new").exits(0);
    project.run("exec Pod/app -- touch /all/old/file").exits(0);
    project.run("exec Pod/app -- id -G").says("7 2000");
    assert_eq!(
        (project.read("data/a/b/new"), project.mode("outside/file")),
        ("was here".into(), 0o644)
    );
    let weight = process(&node, "sleep 7006")
        .sh("cd /sys/fs/cgroup; cat cpu.weight 2>/dev/null || cat cpu/cpu.shares")
        .stdout;
    assert!(weight.trim().parse::<u32>().unwrap() <= 5, "{weight}");
}

#[test]
fn a_pod_on_two_networks_reaches_both_by_name_and_joins_neither_to_the_other() {
    let Some(node) = Node::with_busybox() else { return };
    let before = node.snapshot();
    let mut site = vec![
        network("10.1.0.0/24"),
        document("Network", "back", "subnet: 10.2.0.0/24"),
        container("db", &format!("{HTTPD}, network: back")),
        container(
            "proxy",
            &format!(
                "{HTTPD}, network: lab, restart: always, securityOpt: [no-new-privileges], ports: ['9000-9001:79-80']"
            ),
        ),
        pod("api", "networks: [lab, back]", &[&HTTPD.replace(", readiness: {tcp: 80}", "")]),
    ];
    let project = node.project(&site).applied();
    let reaches = |from: &str, to: &str| {
        project.run(&format!("exec {from} -- timeout 2 wget -qO- http://{to}/hostname")).stdout
            == format!("{to}\n")
    };
    assert!(
        reaches("Pod/api", "db")
            && reaches("Pod/api", "proxy")
            && reaches("Container/db", "api")
            && reaches("Container/proxy", "api")
    );
    assert!(!reaches("Container/proxy", "db") && node.net().reaches("10.1.0.1:9001"));
    site.push(document("NetworkPolicy", "half", "target: api, direction: ingress"));
    project.declare(&site);
    project.run("plan").says("is on several Networks");
    project.run("destroy --yes").exits(0);
    node.is_as(&before);
}

#[test]
fn an_image_is_pulled_as_its_policy_says() {
    let Some(node) = Node::with_busybox() else { return };
    let publish = |text| node.serve("app:1", &Image::busybox().with_files(&[("version", text)]));
    let image = publish("one");
    let site = |policy: &str| {
        [pod("app", "", &[&format!("command: [sleep, 1d], imagePullPolicy: {policy}")])
            .replace(BUSYBOX, &image)]
    };
    let project = node.project(&site("Never"));
    project.run("apply").exits(1).says("`imagePullPolicy` is Never");
    project.converge_to(&site("Always"));
    publish("two");
    project.run("restart Pod/app").exits(0);
    project.run("exec Pod/app -- cat /version").says("two");
}

#[test]
fn all_that_is_refused_is_named_at_once_and_a_policy_sees_inside_a_template() {
    let refused = pod(
        "a",
        "shareProcessNamespace: true, volumes: [{name: v, emptyDir: {medium: HugePages}}]",
        &["securityContext: {allowPrivilegeEscalation: true}"],
    );
    let run = Project::with(&[refused]).run("validate").exits(1);
    run.says("shareProcessNamespace").says("emptyDir.medium").says("allowPrivilegeEscalation");
    let loose =
        "securityContext: {seccompProfile: {type: Unconfined}}, containers: [{image: 'a:1'}]";
    let project = Project::with(&[
        document("RuntimePolicy", "strict", "denyPrivileged: true, denyLatestTag: true"),
        document("Deployment", "b", &format!("template: {{{loose}}}")),
        document(
            "Job",
            "c",
            "template: {initContainers: [{image: 'early'}], containers: [{image: 'a:1'}]}",
        ),
    ]);
    project
        .run("validate")
        .exits(3)
        .says("no seccomp filter")
        .says("the image early needs a digest");
}
