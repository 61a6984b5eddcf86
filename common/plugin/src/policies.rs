//! `fault-policy`, `ras` and `cbr`, which the host acts on and the interpreter only declares.

use std::collections::BTreeSet;

use delonix_expr::Segment;
use serde_json::{Map, Value};

use crate::compiler::{Compiler, Section, check_field};
use crate::node::{Located, VisibleNames};

const FAULTS: [&str; 3] = ["PROVISION_FAILED", "DEPROVISION_FAILED", "NODE_DEGRADED"];
const EVENTS: [&str; 3] = ["NODE_FAULTED", "NODE_DRIFTED", "NODE_RECOVERED"];
pub(crate) const SITUATION: [&str; 7] = [
    "name",
    "events",
    "correlation-window",
    "chain-mode",
    "trigger",
    "trigger-mode",
    "correlation-key",
];

impl<'a> Compiler<'a> {
    /// The sections, by their keys in the facts' extras. `results` are those of all steps.
    pub(crate) fn policies(
        &mut self,
        root: &Located<'a>,
        results: VisibleNames<'a>,
    ) -> Map<String, Value> {
        self.section = Section::Fault;
        list(root, "fault-policy").iter().for_each(|policy| self.fault_policy(policy));
        self.section = Section::Anywhere;
        if let Some(ras) = root.get("ras") {
            let situations = list(ras.only("key of `ras`", &["situations"]), "situations");
            check_names(&situations);
            situations.iter().for_each(|situation| self.situation(situation));
        }
        if let Some(cbr) = root.get("cbr") {
            self.cbr(&cbr.scoped(results));
        }
        let sections = [("fault-policy", "faultPolicy"), ("ras", "ras"), ("cbr", "cbr")];
        let section = |(key, name): (_, &str)| Some((name.into(), root.get(key)?.value.clone()));
        sections.into_iter().filter_map(section).collect()
    }

    fn fault_policy(&mut self, node: &Located<'a>) {
        node.only("key", &["faultTypes", "nodeTypes", "namespace", "tiers"]);
        words(node.need("faultTypes"), "type of fault", &FAULTS);
        for name in list(node, "nodeTypes").into_iter().chain(node.get("namespace")) {
            name.text();
        }
        let mut last = 0_u64;
        for tier in node.need("tiers").map(|it| it.items()).unwrap_or_default() {
            tier.only("key", &["threshold", "reviewNode"]);
            if let Some(threshold) = tier.need("threshold") {
                // Tiers rise.
                last = tally(&threshold, last + 1).unwrap_or(last);
            }
            if let Some(review) = tier.need("reviewNode") {
                review.only("key", &["type", "humanGating", "spec"]);
                review.get("type").map(|it| it.text());
                let gates = ["NONE", "PROVISION_ONLY", "DEPROVISION_ONLY", "ALL"];
                let gating = review.get("humanGating").filter(|it| !it.value.is_boolean());
                gating.map(|it| it.one_of("gating", &gates));
                self.optional(&review, "spec");
            }
        }
    }

    fn situation(&mut self, node: &Located<'a>) {
        node.only("key", &SITUATION);
        words(node.need("events"), "event", &EVENTS);
        node.get("correlation-window").map(|it| it.duration());
        node.need("trigger").map(|it| it.one_of("trigger", &["create-case", "emit-event"]));
        node.get("trigger-mode").map(|it| it.one_of("mode", &["fire-once", "repeating"]));
        self.optional(node, "correlation-key");
        let Some(chain) = node.need("chain-mode") else { return };
        match &chain.only("chain mode", &["streak", "count", "rate"]).entries()[..] {
            [("rate", rate)] if rate.value.is_object() => {
                rate.only("key of `rate`", &["threshold", "window-size"]);
                rate.need("threshold").inspect(check_share);
                rate.get("window-size").map(|it| tally(&it, 1));
            }
            [("rate", rate)] => check_share(rate),
            [(_, count)] => drop(tally(count, 1)),
            _ if !chain.value.is_object() => {}
            _ => chain.error("expected one of `streak`, `count` and `rate`"),
        }
    }

    fn cbr(&mut self, node: &Located<'a>) {
        let features =
            list(node.only("key of `cbr`", &["features", "outcome-signals"]), "features");
        check_names(&features);
        for feature in features {
            feature.only("key", &["name", "source", "similarity"]);
            let ways = ["categorical", "numeric"];
            feature.get("similarity").map(|it| it.one_of("similarity", &ways));
            let Some(source) = feature.need("source") else { continue };
            match source.text().map(|text| text.strip_prefix("spec.")) {
                Some(Some(path)) => {
                    let path: Vec<_> =
                        path.split('.').map(|it| Segment::Field(it.into())).collect();
                    check_field(self.fields, &path, &source);
                }
                Some(None) => source.error("expected a field, such as `spec.name`"),
                None => {}
            }
        }
        for (_, signal) in node.get("outcome-signals").map(|it| it.entries()).unwrap_or_default() {
            self.test(&signal);
        }
    }
}

fn list<'a>(node: &Located<'a>, key: &str) -> Vec<Located<'a>> {
    node.get(key).map(|it| it.items()).unwrap_or_default()
}

fn words(list: Option<Located>, what: &str, known: &[&str]) {
    for word in list.map(|it| it.items()).unwrap_or_default() {
        word.one_of(what, known);
    }
}

/// The host counts in 32 bits.
fn tally(node: &Located, least: u64) -> Option<u64> {
    let count = node.count(least)?;
    let fits = u32::try_from(count).is_ok().then_some(count);
    fits.or_else(|| node.refuse(format!("expected at most {}", u32::MAX), None))
}

fn check_share(node: &Located) {
    if !node.value.as_f64().is_some_and(|share| (0.0..=1.0).contains(&share)) {
        node.error("expected a share from 0 to 1");
    }
}

fn check_names(entries: &[Located]) {
    let mut seen = BTreeSet::new();
    for node in entries.iter().filter_map(|entry| entry.need("name")) {
        if let Some(name) = node.text().filter(|name| !seen.insert(*name)) {
            node.error(format!("the name `{name}` is used twice"));
        }
    }
}
