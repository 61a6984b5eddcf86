use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::cluster::Cluster;
use crate::support::guests::variant;
use crate::support::node::{CADDY, Node};
use crate::support::scripted::{Reply, Scripted};
use crate::support::{Project, Run, repository};

/// Law 10 is tried against the Kind with no mistake.
const TEST: &str = "kind test note.wasm --upgrade-from old.wasm";

fn holding(name: &str) -> Project {
    let project = Project::new();
    project.write("old.wasm", variant("lawless", "lawful"));
    project.write("note.wasm", variant("lawless", name));
    project
}

fn laws(run: &Run, result: &str) -> Vec<u64> {
    let report = run.value();
    let laws = report["laws"].as_array().unwrap().iter().filter(|law| law["result"] == result);
    laws.map(|law| law["number"].as_u64().unwrap()).collect()
}

/// The first of `broken` is the law that the mistake is meant for.
#[track_caller]
fn catches(name: &str, broken: &[u64], message: &str, call: Option<&str>) {
    let project = holding(name);
    let run = project.json(TEST).exits(1);
    assert_eq!(laws(&run, "failed"), broken, "{}", run.stdout);

    let law = &run.value()["laws"][broken[0] as usize - 1];
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    assert!(text(&law["message"]).contains(message), "{law:#}");
    let repeat = text(&law["repeat"]);
    assert_eq!(repeat, format!("delonix-host {TEST} --law {}", broken[0]));

    let again = project.run(repeat.strip_prefix("delonix-host ").unwrap()).exits(1);
    let again = again.says(&text(&law["title"])).says(message).says(&repeat);
    if let Some(call) = call {
        assert!(law["calls"].to_string().contains(call), "{law:#}");
        again.says(call);
    }
}

macro_rules! mistakes {
    ($($name:ident: $broken:expr, $message:literal, $call:expr;)*) => {
        mod caught {$(
            #[test]
            fn $name() {
                super::catches(stringify!($name), &$broken, $message, $call);
            }
        )*}
    };
}

mistakes! {
    undeclared_output: [1], "the output `length`", Some("files.write");
    placeholder_reason: [1], "does not say why", None;
    copied_reason: [1], "the same reason", None;
    reads_the_clock: [2], "asked twice", None;
    // Its normal form is not the old version's either.
    normalises_twice: [2, 10], "its own output", None;
    never_settles: [3], "the plan is not empty", Some("files.write");
    ignores_updates: [4], "changing `text`", Some("files.read");
    tidies_while_looking: [5], "a write was tried", Some("files.remove");
    forgets_its_backup: [6], "monday.bak", Some("files.remove");
    // A stop just after a removal leads to a second one as well.
    removes_only_once: [6, 7], "a second `remove`", Some("files.stat");
    strands_a_draft: [7], "left over or made twice: monday.", Some("files.copy");
    registers_twice: [7], "left over or made twice: the record", Some("records.swap");
    swallows_errors: [8], "`actual` said that the resource is absent", Some("files.read");
    logs_its_spec: [9], "writing", None;
    quotes_its_spec: [9], "cannot write", Some("files.write");
    changes_its_ids: [10], "its id was note:monday", Some("files.read");
}

#[test]
fn the_kind_with_no_mistake_passes_all_ten() {
    let run = holding("lawful").json(TEST).exits(0);
    assert_eq!(laws(&run, "passed"), Vec::from_iter(1..=10), "{}", run.stdout);
}

#[test]
fn a_law_that_could_not_run_is_skipped_and_not_passed() {
    assert_eq!(laws(&holding("lawful").json("kind test note.wasm").exits(0), "skipped"), [10]);
    assert_eq!(laws(&holding("never_settles").json(TEST), "passed"), [1, 2]);
}

#[test]
fn all_that_is_left_on_the_machine_is_counted_and_none_of_it_is_on_the_real_one() {
    let Some(node) = Node::new() else { return };
    let (project, before) = (node.adopt(holding("litters_the_machine")), node.snapshot());
    let run = project.json("kind test note.wasm --law 6").exits(1);
    assert_eq!(laws(&run, "failed"), [6], "{}", run.stdout);
    let message = run.value()["laws"][0]["message"].to_string();
    for litter in [
        "the link litter0",
        "4321",
        "the process dnsmasq",
        "litter-name",
        "litter-holder",
        "the mount on SCRATCH/project/litter-mount",
        "the pod litter-pod",
        "the container litter-pod/main",
    ] {
        assert!(message.contains(litter), "no {litter} in {message}");
    }
    node.is_as(&before);
    assert!(!node.data.exists());
}

#[track_caller]
fn skips_what_needs_the_machine(project: &Project, kind: &str, reason: &str) {
    let run = project.json(&format!("kind test {kind}")).exits(1);
    assert!(matches!(laws(&run, "passed")[..], [] | [2]), "{}", run.stdout);
    for law in [1, 3, 4, 6, 7, 8] {
        let message = run.value()["laws"][law - 1]["message"].to_string();
        assert!(message.contains(reason), "law {law}: {message}");
    }
}

#[test]
fn with_no_namespace_to_be_had_the_machine_is_not_used_in_its_place() {
    let Some(node) = Node::new() else { return };
    let before = node.snapshot();
    // It is root, and could make links where it is. The limits are the new user namespace's own.
    let forbid = "for it in user mnt; do echo 0 >/proc/sys/user/max_${it}_namespaces; done; \
                  trap 'ip link >links; nft list ruleset >rules' EXIT; \"$@\"";
    let launcher = ["unshare", "--map-root-user", "--net", "sh", "-ec", forbid, "sh"];
    let project = node.project(&[]).through(&launcher);
    skips_what_needs_the_machine(&project, "Network", "needs namespaces");
    assert!(!project.read("links").contains("dlx") && project.read("rules").is_empty());

    let run = project.json("kind test Volume --law 3 --law 6").exits(0);
    assert_eq!(laws(&run, "passed"), [3, 6], "{}", run.stdout);
    node.is_as(&before);
}

#[test]
fn links_and_rules_are_tested_without_root_but_not_without_their_programs() {
    let Some(node) = Node::new() else { return };
    // A real user could not write there either.
    node.sh("mount -o remount,ro /run").exits(0);
    let project = node.project(&[]).without_root();
    let run = project.json("kind test Network --law 3 --law 6").exits(0);
    assert_eq!(laws(&run, "passed"), [3, 6], "{}", run.stdout);

    node.hide("nft");
    skips_what_needs_the_machine(&project, "Network", "needs the program nft");
}

/// A law may be skipped only because it does not apply.
#[track_caller]
fn keeps_the_laws(project: &Project, kind: &str, flags: &str) {
    were_kept(project.json(&format!("kind test {} {flags}", kind.replace('_', ""))));
}

#[track_caller]
pub fn were_kept(run: Run) {
    let run = run.exits(0);
    assert!(laws(&run, "passed").starts_with(&[1, 2, 3]), "{}", run.stdout);
    let exemptions =
        ["lowers to", "never removed", "no host call", "reads nothing", "sensitive", "OLD"];
    for number in laws(&run, "skipped") {
        let reason = run.value()["laws"][number as usize - 1]["message"].to_string();
        assert!(exemptions.iter().any(|it| reason.contains(it)), "law {number}: {reason}");
    }
}

fn anywhere(kind: &str) {
    keeps_the_laws(&Project::new(), kind, "");
}

fn on_a_node(kind: &str) {
    let Some(node) = Node::new() else { return };
    let before = node.snapshot();
    keeps_the_laws(&node.project(&[]), kind, "");
    node.is_as(&before);
}

fn with_qemu(kind: &str) {
    let Some(node) = Node::with_qemu() else { return };
    let before = node.snapshot();
    keeps_the_laws(&node.project(&[]), kind, "");
    node.is_as(&before);
}

fn beside_caddy(kind: &str) {
    let Some(node) = Node::new() else { return };
    let _caddy = node.caddy();
    keeps_the_laws(&node.project(&[]), kind, &format!("--endpoint caddy={CADDY}"));
}

fn beside_releases(kind: &str) {
    let server =
        Scripted::start(|request| Reply::with(200, format!("{}\n", &request.target[1..3])));
    keeps_the_laws(&Project::new(), kind, &format!("--endpoint releases={}", server.url));
}

fn in_a_cluster(kind: &str) {
    keeps_the_laws_in(&Cluster::start(), kind);
}

fn keeps_the_laws_in(cluster: &Cluster, kind: &str) {
    let project = Project::new();
    let endpoint = format!("kubernetes: {{ kubeconfig: {} }}", cluster.kubeconfig().display());
    project.configure(format!("endpoints: {{ {endpoint} }}"));
    keeps_the_laws(&project, kind, &format!("--endpoint kubernetes={}", cluster.url()));
}

/// The cluster has no controller and no node, so the test reports each Deployment as rolled out.
fn with_rollouts(kind: &str) {
    let cluster = Cluster::start();
    let columns = "A:.metadata.name,B:.metadata.generation,C:.status.observedGeneration";
    let mut watch = cluster.command(&format!(
        "get deployments -n default --watch --no-headers -o custom-columns={columns}"
    ));
    let mut watch = watch.stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(watch.stdout.take().unwrap()).lines().map_while(Result::ok);
    let roll_out = |line: String| {
        if let [name, generation, seen] = Vec::from_iter(line.split_whitespace())[..]
            && generation != seen
        {
            let status = json!({ "status": {
                "observedGeneration": generation.parse::<u64>().unwrap(),
                "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1,
                "conditions": [{ "type": "Available", "status": "True" }],
            } });
            // It may be gone again by now.
            cluster.kubectl(&format!(
                "patch deployment {name} -n default --subresource=status --type=merge -p {status}"
            ));
        }
    };
    std::thread::scope(|scope| {
        scope.spawn(|| lines.for_each(roll_out));
        let outcome = scope.spawn(|| keeps_the_laws_in(&cluster, kind)).join();
        watch.kill().and_then(|()| watch.wait()).unwrap();
        outcome.unwrap();
    });
}

/// A test for each, so that they run side by side.
macro_rules! stock {
    ($($place:ident: $($kind:ident)*;)*) => {
        const STOCK: &[&str] = &[$($(stringify!($kind),)*)*];

        mod kept_by {$($(
            #[test]
            fn $kind() {
                super::$place(stringify!($kind));
            }
        )*)*}
    };
}

stock! {
    anywhere: config_map cron directory file file_block file_line ip_pool kubernetes_form runtime_policy secret
        share_volume stack storage symlink volume;
    beside_releases: download;
    on_a_node: container dependency deployment image job network network_access_rule network_policy network_route
        pod service workload;
    with_qemu: virtual_machine;
    beside_caddy: http_route ingress;
    in_a_cluster: kubernetes_object;
    with_rollouts: suite;
}

#[test]
fn every_stock_kind_is_held_to_the_laws() {
    for folder in repository().join("kinds").read_dir().unwrap().map(|it| it.unwrap().path()) {
        let name = folder.file_name().unwrap().to_str().unwrap().replace('-', "_");
        let is_on_a_machine =
            include_str!("machine/laws.rs").split([' ', '(', ')']).any(|it| it == name);
        assert!(
            STOCK.contains(&name.as_str())
                || is_on_a_machine
                || !folder.join("Cargo.toml").exists(),
            "{name}"
        );
    }
}
