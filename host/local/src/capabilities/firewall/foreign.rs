//! Other programs' tables, such as ufw's, firewalld's and Docker's, whose `drop` holds whatever ours
//! accept. Their rules are not evaluated: one that names a link or the port is taken to allow it.

use std::collections::BTreeSet;

use delonix_linux::LinuxHost;
use serde_json::Value;

use super::frame::TABLE;
use super::nft;

/// For each table that seems to cut a link off, what to allow there.
pub fn obstacles(node: &LinuxHost, link: &str) -> Vec<String> {
    let chains = nft::list(node, &["list", "chains"]);
    let tables = BTreeSet::from_iter(objects(&chains, "chain").filter_map(|chain| {
        let (family, table) = (chain["family"].as_str()?, chain["table"].as_str()?);
        let filters = ["input", "forward"].iter().any(|hook| chain["hook"] == *hook);
        (filters && ["ip", "inet"].contains(&family) && !table.starts_with(TABLE))
            .then_some((family, table))
    }));
    let of_table = |(family, table)| {
        let listed = nft::list(node, &["--terse", "list", "table", family, table]);
        let name = format!("the nftables table `{family} {table}`");
        let input = blocks(&listed, "input", link).then(|| {
            format!(
                "{name} drops input, so no name will resolve on a Network; there, accept UDP and \
                 TCP port 53 from the links dlx*"
            )
        });
        let forward = blocks(&listed, "forward", link).then(|| {
            format!(
                "{name} drops forwarded traffic, so workloads will not reach each other or the \
                 outside; there, accept forwarding from and to the links dlx*"
            )
        });
        input.into_iter().chain(forward)
    };
    tables.into_iter().flat_map(of_table).collect()
}

fn objects<'a>(listed: &'a Value, sort: &'a str) -> impl Iterator<Item = &'a Value> {
    listed["nftables"].as_array().into_iter().flatten().filter_map(move |it| it.get(sort))
}

fn statements(rule: &Value) -> impl Iterator<Item = &Value> {
    rule["expr"].as_array().into_iter().flatten().filter(|it| it.get("counter").is_none())
}

fn refuses(statement: &Value) -> bool {
    statement.get("drop").or(statement.get("reject")).is_some()
        || statement["xt"]["name"] == "REJECT"
}

fn blocks(table: &Value, hook: &str, link: &str) -> bool {
    let rules_of = |chain| objects(table, "rule").filter(move |rule| rule["chain"] == chain);
    let drops = |base: &&Value| {
        let refuses_all = |rule| statements(rule).next().is_some_and(refuses);
        base["policy"] == "drop" || rules_of(base["name"].clone()).any(refuses_all)
    };
    let allows = |rule: &Value| {
        !statements(rule).any(refuses) && statements(rule).any(|it| fits(&it["match"], hook, link))
    };
    objects(table, "chain").filter(|chain| chain["hook"] == hook).filter(drops).any(|base| {
        let (mut unvisited, mut seen) = (vec![base["name"].clone()], BTreeSet::new());
        while let Some(chain) = unvisited.pop() {
            if seen.insert(chain.to_string()) {
                if rules_of(chain.clone()).any(allows) {
                    return false;
                }
                let onward = rules_of(chain).flat_map(statements);
                let onward = onward.filter_map(|it| it.get("jump").or(it.get("goto")));
                unvisited.extend(onward.map(|it| it["target"].clone()));
            }
        }
        true
    })
}

/// Whether a match is for the link, or for DNS.
fn fits(matching: &Value, hook: &str, link: &str) -> bool {
    let (left, right) = (&matching["left"], &matching["right"]);
    let mut values = right["set"].as_array().map_or(std::slice::from_ref(right), |it| it).iter();
    let names_link = |value: &Value| {
        let pattern = value.as_str().unwrap_or_default();
        pattern.strip_suffix('*').map_or(pattern == link, |start| link.starts_with(start))
    };
    matching["op"] == "=="
        && match (left["meta"]["key"].as_str(), left["payload"]["field"].as_str()) {
            (Some("iif" | "iifname"), _) => values.any(names_link),
            (_, Some("dport")) => hook == "input" && values.any(|port| port == 53),
            _ => false,
        }
}
