//! The project's machines, as documents see them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use delonix_expr::{Failure, Reference, Resolved, Segment, descend, escaped, follow, suggest};
use delonix_model::{Key, Labels, ROOTS, Selector};
use serde_json::{Value, json};

pub struct Machine {
    pub name: String,
    /// For selectors: its own, its name, and `name`.
    labels: Labels,
    pub(crate) has_facts: bool,
    /// Nothing on it can be planned before an apply makes it.
    is_unmade: bool,
    /// What `${machine}` is.
    pub(crate) value: Value,
}

pub struct Machines {
    by_name: BTreeMap<String, Arc<Machine>>,
    /// What `${machines}` is. While any is unmade, it is in template form.
    value: Value,
    /// The names of those.
    pub unmade: Vec<String>,
    /// The inventory's. Such a label is no typo, even if no machine has it.
    groups: BTreeSet<String>,
}

/// What is known of a machine before any document is read.
pub struct Description {
    pub name: String,
    pub labels: Labels,
    pub vars: Value,
    /// `None` if it has never answered.
    pub facts: Option<Value>,
    pub is_unmade: bool,
}

impl Machines {
    /// A machine with no facts gets `stand_in` in its own documents, which cannot be applied anyway.
    /// Others must not see that.
    pub fn new(all: Vec<Description>, groups: BTreeSet<String>, stand_in: &Value) -> Self {
        let (mut by_name, mut listing, mut unmade) = (BTreeMap::new(), json!({}), Vec::new());
        for Description { name, labels, vars, facts, is_unmade } in all {
            let mut value = json!({"name": name, "labels": labels, "vars": vars});
            listing[&name] = value.clone();
            if let Some(facts) = &facts {
                listing[&name]["facts"] = facts.clone();
            }
            unmade.extend(is_unmade.then(|| name.clone()));
            let implied = [(name.clone(), "true".into()), ("name".into(), name.clone())];
            let labels = implied.into_iter().chain(labels).collect();
            let has_facts = facts.is_some();
            value["facts"] = facts.unwrap_or_else(|| stand_in.clone());
            let machine = Machine { name: name.clone(), labels, has_facts, is_unmade, value };
            by_name.insert(name, Arc::new(machine));
        }
        if !unmade.is_empty() {
            listing = escaped(listing);
        }
        for name in &unmade {
            // As the output of something there, they postpone whatever uses them.
            let facts = Reference::new("ref", &[&format!("Machine/facts@{name}"), "all"]);
            listing[name]["facts"] = facts.to_string().into();
        }
        Self { by_name, value: listing, unmade, groups }
    }

    /// A part of `${machines}`.
    pub(crate) fn part(&self, path: &[Segment]) -> Result<Resolved, Failure> {
        match self.unmade.is_empty() {
            true => follow(&self.value, path).cloned().map(Resolved::Value),
            false => descend(&self.value, path, ROOTS),
        }
    }

    pub fn is_on_unmade(&self, key: &Key) -> bool {
        key.machine().and_then(|name| self.get(name)).is_some_and(|it| it.is_unmade)
    }

    pub(crate) fn vars(&self) -> impl Iterator<Item = &Value> {
        self.by_name.values().map(|it| &it.value["vars"])
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Machine> {
        self.by_name.get(name).map(|it| &**it)
    }

    /// Those that a name, `all` or a selector means. To mean none is taken for a typo, since
    /// `--prune` would then clear the machines that were meant.
    pub fn select(&self, written: &str) -> Result<Vec<&Arc<Machine>>, String> {
        if let Some(named) = self.by_name.get(written) {
            let is_group = self
                .by_name
                .values()
                .any(|it| it.name != written && it.labels.contains_key(written));
            return if is_group {
                Err(format!("`{written}` is both a machine and a label; rename one"))
            } else {
                Ok(vec![named])
            };
        }
        let selector = (written != "all").then(|| written.parse::<Selector>()).transpose()?;
        let known = BTreeSet::from_iter(
            self.by_name
                .values()
                .flat_map(|it| it.labels.keys())
                .chain(&self.groups)
                .map(String::as_str),
        );
        if let Some(word) =
            selector.iter().flat_map(Selector::labels).find(|it| !known.contains(it))
        {
            let hint = match word.contains(':') {
                true => Some("; a selector has commas between its parts".into()),
                false => suggest(word, known).map(|near| format!("; did you mean `{near}`?")),
            };
            return Err(format!(
                "no machine has the name or the label `{word}`{}",
                hint.unwrap_or_default()
            ));
        }
        // A typo here would take in the very machines that were to be spared.
        let is_held = |label: &str, value: &str| {
            self.by_name.values().any(|it| it.labels.get(label).is_some_and(|it| it == value))
        };
        if let Some((label, value)) = selector
            .iter()
            .flat_map(Selector::exclusions)
            .find(|(label, value)| !is_held(label, value))
        {
            return Err(format!("no machine has the label `{label}={value}`"));
        }
        let is_meant =
            |it: &&Arc<Machine>| selector.iter().all(|wanted| wanted.matches(&it.labels));
        match Vec::from_iter(self.by_name.values().filter(is_meant)) {
            meant if self.groups.contains(written) => Ok(meant),
            none if none.is_empty() && written.contains(',') => Err(format!(
                "no machine fits all of `{written}`; to mean any of them, give each by itself"
            )),
            none if none.is_empty() => {
                Err(format!("no machine has the name or the labels `{written}`"))
            }
            meant => Ok(meant),
        }
    }
}

pub const NO_MACHINES: &str = "delonix.yaml declares no `machines`";
