//! Kills among Networks, routes and firewall policies, on a throwaway node.

use super::campaign::Step::{self, Move, Prune, Replace, Update};
use super::campaign::{Campaign, Thing, replaceable};
use crate::support::document;
use crate::support::node::{BUSYBOX, Node};

fn site(at: Step) -> Vec<String> {
    // A policy needs a workload to guard.
    let command = "[sh, -c, 'trap exit TERM; sleep 600 & wait']";
    let web = format!("image: '{BUSYBOX}', command: {command}, network: front");
    let (direction, port) = (at.after(Replace, "ingress", "egress"), at.after(Update, 80, 443));
    let rules = format!("rules: [{{ proto: tcp, port: '{port}' }}]");
    let way = at.after(Replace, "from: front, to: back", "from: back, to: front");
    let mut site = vec![
        document("Network", "front", "subnet: 10.1.0.0/24"),
        document("Container", "web", &web),
        document(
            "NetworkPolicy",
            &replaceable(at.after(Move, "guard", "sentry")),
            &format!("target: web, direction: {direction}, {rules}"),
        ),
    ];
    if at < Prune {
        let subnet = at.after(Replace, "subnet: 10.2.0.0/24", "subnet: 10.3.0.0/24");
        let rule = format!("target: web, direction: ingress, proto: udp, port: '{port}'");
        site.extend([
            document("Network", &replaceable("back"), subnet),
            document("NetworkRoute", &replaceable(at.after(Move, "way", "path")), way),
            document("NetworkAccessRule", "rule", &rule),
        ]);
    }
    site
}

/// The kernel's objects and the host's files on the node, less the images, which outlive a stack.
fn look(node: &Node) -> Vec<Thing> {
    let data = node.data.display();
    let find = format!("find /run {data} -path '*/images' -prune -o -type f -print; true");
    let files = node.sh(&find).stdout;
    let is_shared = |file: &&str| file.contains("/.node/locks/") || file.ends_with("/.state");
    // A set of rules is in a file that is named by a hash.
    let named = |file: &str| match std::fs::read_to_string(file) {
        Ok(rules) if rules.contains("dlxnback") => format!("{file} of dlxnback"),
        _ => file.into(),
    };
    let files = files.lines().filter(|file| !is_shared(file)).map(named);
    // Each link and each container's cgroup is numbered anew.
    let without_number = |line: String| {
        if let Some((cgroups, _)) =
            line.split_once("/delonix-").filter(|_| line.starts_with("/sys"))
        {
            return format!("one of {cgroups}");
        }
        let words = line.split(' ').map(|word| word.split("@if").next().unwrap());
        let is_veth = line.starts_with("link") && line.contains("@if");
        Vec::from_iter(words.take_while(|word| !is_veth || !word.starts_with("link/"))).join(" ")
    };
    node.snapshot()
        .into_iter()
        .map(without_number)
        .chain(files)
        .map(|it| Thing::new(it, ""))
        .collect()
}

#[test]
fn killed_among_networks_and_rules_the_next_run_finishes_or_undoes_the_job() {
    let Some(node) = Node::with_busybox() else { return };
    let (before, project) = (node.snapshot(), node.project(&site(Step::Create)));
    // The image is pulled once, so that each create makes the same calls.
    project.run("apply").exits(0);
    project.run("destroy --yes").exits(0);
    std::fs::remove_dir_all(project.path(".delonix")).unwrap();

    let look = || look(&node);
    Campaign {
        project: &project,
        site: &site,
        look: &look,
        steps: &Step::ALL,
        remade: &["dlxnback"],
    }
    .run(super::NETWORKS);
    node.is_as(&before);
}
