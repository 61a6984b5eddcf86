//! Several Kinds together: losses that are mended, and what is refused before any change.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::support::node::{BUSYBOX, Net, Node, UPLINK};
use crate::support::{Project, document, eventually, file};

fn network(name: &str, subnet: &str) -> String {
    document("Network", name, &format!("subnet: {subnet}"))
}

/// On the Network `lab`. It answers on ports 80 and 81, and has its name in its command line.
fn server(name: &str, more: &str) -> String {
    let script =
        format!("cd /tmp; echo {name} >index.html; httpd -p 81; exec httpd -fp 80 -r {name}");
    let spec = format!("image: {BUSYBOX}, network: lab, command: [sh, -c, {script:?}]");
    document("Container", name, &format!("{spec}, readiness: {{ tcp: 80 }}, {more}"))
}

fn only_port_80(name: &str, target: &str) -> String {
    let rules = "defaultPolicy: deny, rules: [{ proto: tcp, port: '80' }]";
    document("NetworkPolicy", name, &format!("target: {target}, direction: ingress, {rules}"))
}

fn site() -> Vec<String> {
    vec![
        network("lab", "10.7.0.0/24"),
        server("web", "ports: ['8080:80']"),
        server("client", ""),
        only_port_80("guard", "web"),
    ]
}

#[track_caller]
fn answers_as_declared(node: &Node, outside: &Net) {
    let client = node.container("-r client").unwrap().net();
    let mut web = None;
    eventually("the name web", || {
        let answer = client.sh("busybox nslookup -type=a web. 10.7.0.1").stdout;
        web = answer
            .split_once("Name:")
            .and_then(|it| Some(it.1.split_whitespace().last()?.to_owned()));
        web.is_some()
    });
    let web = web.unwrap();
    assert_eq!(client.get(&format!("{web}:80"), "/").as_deref(), Some("web\n"));
    assert_eq!(outside.get(&format!("{UPLINK}:8080"), "/").as_deref(), Some("web\n"));
    assert!(node.at(&web).reaches("127.0.0.1:81"));
    assert!(!client.reaches(&format!("{web}:81")), "the policy does not hold");
}

/// The plan must find work for these at least, and the apply must do it with no flag.
#[track_caller]
fn mends(project: &Project, names: &[&str]) {
    let plan = project.json("plan --detailed-exitcode").exits(2);
    for name in names {
        assert_ne!(plan.change(name)["action"], "noop", "{}", plan.stdout);
    }
    project.converge("");
}

/// From now on, each start of a container notes the ruleset of that moment.
fn note_rules_at_each_start(node: &Node) -> impl Fn() -> Vec<String> {
    let (runc, notes) = (node.bin.join("runc"), node.bin.join("notes"));
    let (real, nft) = (runc.read_link().unwrap(), node.bin.join("nft"));
    let wrapper = format!(
        "#!/bin/sh\ncase \" $* \" in *' create '* | *' run '*)\n\
         {nft:?} --stateless list ruleset >{notes:?}/$$ ;;\nesac\nexec {real:?} \"$@\"\n"
    );
    fs::create_dir(&notes).unwrap();
    fs::remove_file(&runc).unwrap();
    fs::write(&runc, wrapper).unwrap();
    fs::set_permissions(&runc, fs::Permissions::from_mode(0o755)).unwrap();
    move || {
        notes
            .read_dir()
            .unwrap()
            .map(|it| fs::read_to_string(it.unwrap().path()).unwrap())
            .collect()
    }
}

#[test]
fn each_loss_is_mended_and_so_are_all_at_once_and_destroy_leaves_the_node_as_it_was() {
    let Some(node) = Node::with_busybox() else { return };
    let outside = node.outside();
    let their_table = "nft 'add table inet theirs; add chain inet theirs keep; \
                       add rule inet theirs keep tcp dport 22 accept'";
    node.sh(&format!("{their_table}; ip link add theirs0 type bridge")).exits(0);
    let before = node.snapshot();

    let project = node.project(&site()).applied();
    answers_as_declared(&node, &outside);
    let ruleset = || node.sh("nft --stateless list ruleset").exits(0).stdout;
    let rules = ruleset();
    let pid = |name: &str| node.container(&format!("-r {name}")).unwrap().pid;
    let pids = [pid("web"), pid("client")];
    let delete_bridge = || node.sh("ip link delete dlxnlab").exits(0);
    let flush_rules = || node.sh(&format!("nft flush ruleset; {their_table}")).exits(0);

    delete_bridge();
    assert!(!outside.reaches(&format!("{UPLINK}:8080")));
    mends(&project, &["lab"]);
    answers_as_declared(&node, &outside);

    flush_rules();
    assert!(!outside.reaches(&format!("{UPLINK}:8080")));
    mends(&project, &["lab", "web", "guard"]);
    answers_as_declared(&node, &outside);
    assert_eq!([pid("web"), pid("client")], pids, "a container was restarted for nothing");

    node.container("-r web").unwrap().kill();
    eventually("its restart", || project.run("get Container web").stdout.contains("1 restart"));
    answers_as_declared(&node, &outside);
    assert_eq!(pid("client"), pids[1]);

    // As after a reboot: the containers, their supervisors and dnsmasq are gone too.
    let ours = || {
        let processes = node.processes().into_iter();
        Vec::from_iter(processes.filter(|it| !before.contains(&format!("process {}", it.command))))
    };
    assert!(ours().iter().any(|process| process.command.contains("dnsmasq")));
    let doomed = Vec::from_iter(ours().iter().map(|process| process.pid.to_string()));
    node.sh(&format!("kill -KILL {}", doomed.join(" ")));
    eventually("the processes to end", || ours().is_empty());
    delete_bridge();
    flush_rules();
    let noted = note_rules_at_each_start(&node);
    mends(&project, &["lab", "web", "client", "guard"]);
    answers_as_declared(&node, &outside);
    // The order of unrelated rule sets is that in which they happened to be made.
    // A pod that is not ready yet is refused besides.
    let lines = |ruleset: &String| {
        BTreeSet::from_iter(
            ruleset.lines().filter(|it| !it.contains("tcp reset")).map(String::from),
        )
    };
    assert_eq!(Vec::from_iter(noted().iter().map(lines)), [lines(&rules), lines(&rules)]);

    project.run("destroy --yes").exits(0);
    node.is_as(&before);
}

/// Neither the node nor a File declared beside the documents may change.
#[track_caller]
fn refuses(node: &Node, project: &Project, documents: &[String], words: &[&str]) {
    project.declare(&[&[file("witness", "witness.txt", "written")], documents].concat());
    let before = node.snapshot();
    let [plan, apply] = ["plan", "apply"].map(|verb| project.run(verb));
    assert!(matches!(apply.code, Some(1 | 3)), "{}", apply.output());
    words.iter().fold(apply, |run, words| run.says(words));
    assert!(!project.has("witness.txt"), "a File was written in spite of {words:?}");
    node.is_as(&before);
    words.iter().fold(plan, |run, words| run.says(words));
}

#[test]
fn a_missing_program_or_privilege_is_reported_by_plan_with_the_remedy() {
    for (program, package) in [("nft", "nftables"), ("runc", "runc"), ("dnsmasq", "dnsmasq-base")] {
        let Some(node) = Node::new() else { return };
        let project = node.project(&site());
        project.write("witness.yaml", file("witness", "witness.txt", "written"));
        node.hide(program);
        for verb in ["plan", "apply"] {
            let run = project.run(verb).says(&format!("needs the program {program}"));
            assert_ne!(run.says(&format!("apt-get install {package}")).code, Some(0));
        }
        assert!(!project.has("witness.txt"));
        node.sh("ip link").exits(0).never_says("dlx");
    }
    let Some(node) = Node::new() else { return };
    refuses(&node, &node.project(&[]).without_root(), &site(), &["needs root", "sudo"]);
}

#[test]
fn bad_input_is_refused_before_any_change() {
    let Some(node) = Node::with_busybox() else { return };
    node.sh("ip link add theirs0 up type bridge; ip address add 10.9.0.1/24 dev theirs0").exits(0);
    let _taken = node.net().listen(9090);
    let other = node.project(&[network("other", "10.8.0.0/24")]);
    other.converge("--stack other");

    let project = node.project(&[]);
    for (extra, words) in [
        (network("twin", "10.7.0.128/25"), &["10.7.0.128/25", "10.7.0.0/24"][..]),
        (network("twin", "10.8.0.0/16"), &["10.8.0.0/16", "overlaps"]),
        (network("twin", "10.9.0.0/24"), &["10.9.0.0/24", "theirs0"]),
        (server("twin", "ports: ['8080:80']"), &["8080", "twin", "web"]),
        (server("twin", "ports: ['9090:80']"), &["9090", "in use"]),
        (only_port_80("stray", "nobody"), &["stray", "nobody"]),
        (only_port_80("twin", "web"), &["twin", "guard"]),
        (server("twin", "limits: { gpus: all }"), &["gpus"]),
    ] {
        refuses(&node, &project, &[site(), vec![extra]].concat(), words);
    }
    // It was each extra document, and nothing else, that stood in the way.
    project.converge_to(&site());
}
