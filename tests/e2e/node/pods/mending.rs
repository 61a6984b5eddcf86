//! Drift, and what `restartPolicy` makes of an exit.

use super::{HTTPD, container, network, process};
use crate::support::eventually;
use crate::support::node::Node;

#[test]
fn what_is_lost_is_found_and_mended_and_the_process_kept_where_it_can_be() {
    let Some(node) = Node::with_busybox() else { return };
    let web = container("web", &format!("{HTTPD}, network: lab, ports: ['8080:80']"));
    let project = node.project(&[network("10.1.0.0/24"), web.clone()]).applied();
    let first = project.outputs("Container/web");
    let (pid, bridge) = (process(&node, "httpd").pid, first["link"].as_str().unwrap());
    let mend = |flags: &str, gateway: &str| {
        project.run(&format!("plan --detailed-exitcode {flags}")).exits(2);
        project.converge(flags);
        assert!(
            node.net().get(&format!("{gateway}:8080"), "/resolv.conf").unwrap().contains(gateway)
        );
        process(&node, "httpd").pid
    };

    process(&node, "httpd").net().sh("ip link delete eth0").exits(0);
    assert_eq!(mend("", "10.1.0.1"), pid);
    for damage in [format!("ip link delete {bridge}"), "nft flush ruleset".into()] {
        node.sh(&damage).exits(0);
        assert_eq!(mend("", "10.1.0.1"), pid, "{damage}");
    }
    assert_eq!(project.outputs("Container/web"), first);

    project.declare(&[network("10.2.0.0/24"), web]);
    assert_eq!(mend("--replace Network/lab", "10.2.0.1"), pid);
    let moved = project.outputs("Container/web");
    assert!(moved["address"].as_str().unwrap().starts_with("10.2.0."), "{moved}");

    // As after a reboot.
    let ours = node.processes().into_iter().filter(|it| it.command.contains("delonix"));
    for pid in ours.map(|it| it.pid).chain(node.container("httpd").map(|it| it.pid)) {
        node.sh(&format!("kill -KILL {pid} || true")).exits(0);
    }
    node.sh(&format!("ip link delete {bridge}; nft flush ruleset")).exits(0);
    mend("", "10.2.0.1");
    assert_eq!(project.outputs("Container/web"), moved);
}

#[test]
fn the_restart_policy_says_whether_an_exit_is_followed_by_a_start() {
    let Some(node) = Node::with_busybox() else { return };
    let cases = [
        ("always", "always", 0),
        ("never", "no", 1),
        ("done", "OnFailure", 0),
        ("failed", "on-failure:1", 1),
    ];
    let one = |(name, policy, code)| {
        let script = format!("trap \"exit {code}\" USR1; touch /up; while :; do sleep 0.05; done");
        let spec = format!("command: [sh, -c, '{script}', is-{name}], restartPolicy: '{policy}'");
        container(name, &spec)
    };
    let project = node.project(&cases.map(one));
    let end = |name: &str| {
        let running = process(&node, &format!("is-{name}"));
        eventually("its trap", || running.sh("test -e /up").code == Some(0));
        node.sh(&format!("kill -USR1 {}", running.pid)).exits(0);
        eventually("its end", || running.read("cmdline").is_empty());
    };
    project.converge("");
    // With no `network` there is only loopback.
    assert_eq!(process(&node, "is-never").net().sh("ip -o link | wc -l").stdout, "1\n");
    cases.iter().for_each(|(name, ..)| end(name));
    eventually("two restarts", || {
        project.run("get containers").stdout.matches("1 restart").count() == 2
    });
    end("failed");
    project.converge("").changes(&[]);
    assert!(node.container("is-failed").is_none());
    project.run("get containers").says("completed").says("`never` exited with code 1");

    // One that is gone has not ended by itself, whatever its policy.
    project.converge_to(&cases.map(|(name, _, code)| one((name, "no", code))));
    for helper in node.processes().iter().filter(|it| it.command.contains("delonix")) {
        node.sh(&format!("kill -KILL {} || true", helper.pid)).exits(0);
    }
    assert_eq!(project.converge("").change("always")["action"], "update");
    process(&node, "is-always");
}
