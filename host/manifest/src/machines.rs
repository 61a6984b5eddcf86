//! The project's machines, as documents see them.

use std::collections::BTreeMap;
use std::sync::Arc;

use delonix_expr::suggest;
use delonix_model::{Labels, Selector};
use serde_json::{Value, json};

pub struct Machine {
    pub name: String,
    pub labels: Labels,
    /// What `${machine}` is.
    pub(crate) value: Value,
}

pub struct Machines {
    by_name: BTreeMap<String, Arc<Machine>>,
    /// What `${machines}` is.
    pub(crate) value: Value,
}

/// What is known of a machine before any document is read.
pub struct Description {
    pub name: String,
    pub labels: Labels,
    pub vars: Value,
    /// `None` if it has never answered.
    pub facts: Option<Value>,
}

impl Machines {
    /// A machine with no facts gets `stand_in` in its own documents, which cannot be applied anyway.
    /// Others must not see that.
    pub fn new(all: Vec<Description>, stand_in: &Value) -> Self {
        let mut machines = Self { by_name: BTreeMap::new(), value: json!({}) };
        for Description { name, labels, vars, facts } in all {
            let mut value = json!({"name": name, "labels": labels, "vars": vars});
            machines.value[&name] = value.clone();
            facts.iter().for_each(|it| machines.value[&name]["facts"] = it.clone());
            value["facts"] = facts.unwrap_or_else(|| stand_in.clone());
            machines.by_name.insert(name.clone(), Arc::new(Machine { name, labels, value }));
        }
        machines
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Machine> {
        self.by_name.get(name).map(|it| &**it)
    }

    /// Those that a name, `all` or a selector means. To mean none is taken for a slip, since
    /// `--prune` would then clear the machines that were meant.
    pub fn select(&self, written: &str) -> Result<Vec<&Arc<Machine>>, String> {
        if let Some(named) = self.by_name.get(written) {
            return Ok(vec![named]);
        }
        let selector = (written != "all").then(|| written.parse::<Selector>()).transpose()?;
        let is_meant =
            |it: &&Arc<Machine>| selector.iter().all(|wanted| wanted.matches(&it.labels));
        let meant = Vec::from_iter(self.by_name.values().filter(is_meant));
        match suggest(written, self.by_name.keys().map(String::as_str)) {
            _ if !meant.is_empty() => Ok(meant),
            Some(near) => Err(format!("there is no machine `{written}`; did you mean `{near}`?")),
            None => Err(format!("no machine has the name or the labels `{written}`")),
        }
    }
}

pub const NO_MACHINES: &str = "delonix.yaml declares no `machines`";
