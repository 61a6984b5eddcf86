//! The commands of a transaction.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::frame::{Family, Hook, TABLE};

/// Commands for one table.
pub struct NftScript<'a> {
    pub family: Family,
    pub commands: &'a mut Vec<Value>,
}

impl NftScript<'_> {
    /// To add a table that exists clears its flags.
    pub fn table(&mut self, verb: &str) {
        self.commands.push(json!({ verb: { "table": { "family": self.family, "name": TABLE } } }));
    }

    fn push(&mut self, verb: &str, noun: &str, mut object: Value) {
        (object["family"], object["table"]) = (self.family.name().into(), TABLE.into());
        self.commands.push(json!({ verb: { noun: object } }));
    }

    pub fn chain(&mut self, verb: &str, name: &str) {
        self.push(verb, "chain", json!({ "name": name }));
    }

    pub fn add_rule(&mut self, chain: &str, expr: &[Value], comment: Option<&str>) {
        let mut rule = json!({ "chain": chain, "expr": expr });
        if let Some(comment) = comment {
            rule["comment"] = comment.into();
        }
        self.push("add", "rule", rule);
    }

    pub fn delete_rule(&mut self, chain: &str, handle: u64) {
        self.push("delete", "rule", json!({ "chain": chain, "handle": handle }));
    }

    /// Makes the base chains anew, and leaves the sets' rules where they are.
    pub fn frame(&mut self, found: &BTreeMap<String, Hook>) {
        self.table("add");
        for base in self.family.bases() {
            if let Some(hook) = found.get(base.name) {
                self.chain("flush", base.name);
                // Only the policy of a chain can be changed in place.
                if (Hook { policy: base.hook.policy.clone(), ..hook.clone() }) != base.hook {
                    self.chain("delete", base.name);
                }
            }
            let mut chain = json!(base.hook);
            chain["name"] = base.name.into();
            self.push("add", "chain", chain);
            base.stages.iter().for_each(|stage| self.chain("add", stage));
            base.rules().iter().for_each(|rule| self.add_rule(base.name, rule, None));
        }
    }
}
