//! Caddy's whole config, with one HTTPRoute put in or taken out. Each object of ours has an `@id`
//! that starts with `delonix`, and no other is changed. It depends on nothing but its arguments.

mod certificates;
mod routes;

use std::collections::{BTreeMap, BTreeSet};

use delonix_sdk::prelude::*;

use crate::site::{Owner, Site};

const SERVERS: [&str; 3] = ["apps", "http", "servers"];
/// A server that listens nowhere, and so keeps the [`Ledger`] for as long as Caddy keeps the rest.
const LEDGER: &str = "delonix-ledger";

/// What all HTTPRoutes share, those of other stacks too.
#[derive(Default, Serialize, Deserialize)]
struct Ledger {
    /// The paths of the lists and objects that were made only to hold ours.
    made: BTreeSet<Vec<String>>,
    /// For each host that Caddy certifies, the routes that ask for it.
    certified: BTreeMap<String, BTreeSet<String>>,
}

struct Config {
    root: Value,
    ledger: Ledger,
}

pub fn holds(config: &Value, owner: &Owner) -> bool {
    routes::all(config).any(|route| id(route).starts_with(&owner.route))
}

pub fn rewrite(current: &Value, owner: &Owner, site: Option<&Site>) -> Result<Value> {
    let ledger = &current["apps"]["http"]["servers"][LEDGER]["routes"][0]["handle"][0]["ledger"];
    let ledger = Ledger::deserialize(ledger).unwrap_or_default();
    let mut config = Config { root: current.clone(), ledger };
    config.withdraw_routes(owner);
    config.withdraw_certificates(owner);
    if let Some(site) = site {
        config.add_routes(owner, site)?;
        config.add_certificates(owner, site)?;
    }
    config.add_not_found();
    config.close()
}

fn id(object: &Value) -> &str {
    object["@id"].as_str().unwrap_or_default()
}

fn is_ours(object: &Value) -> bool {
    id(object).starts_with("delonix:") || id(object).starts_with("delonix-")
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl Config {
    fn find(&mut self, path: &[impl AsRef<str>]) -> Option<&mut Value> {
        path.iter().try_fold(&mut self.root, |value, step| value.get_mut(step.as_ref()))
    }

    fn retain(&mut self, list: &[&str], keep: impl FnMut(&Value) -> bool) {
        if let Some(Value::Array(items)) = self.find(list) {
            items.retain(keep);
        }
    }

    /// What is at a path. What is missing is made, with `empty` at the end.
    fn make(&mut self, path: &[&str], empty: Value) -> Result<&mut Value> {
        let (mut value, mut trail) = (&mut self.root, Vec::new());
        for step in path {
            if value.is_null() {
                *value = json!({});
                self.ledger.made.insert(trail.clone());
            }
            trail.push((*step).to_owned());
            let object = value.as_object_mut().ok_or_else(|| misshapen(path))?;
            value = object.entry(*step).or_insert(Value::Null);
        }
        if value.is_null() {
            *value = empty;
            self.ledger.made.insert(trail);
        }
        Ok(value)
    }

    fn list(&mut self, path: &[&str]) -> Result<&mut Vec<Value>> {
        self.make(path, json!([]))?.as_array_mut().ok_or_else(|| misshapen(path))
    }

    fn object(&mut self, path: &[&str]) -> Result<&mut Fields> {
        self.make(path, json!({}))?.as_object_mut().ok_or_else(|| misshapen(path))
    }

    /// Takes away what nothing needs any more, and keeps the ledger while any route of ours is left.
    fn close(mut self) -> Result<Value> {
        if let Some(Value::Object(servers)) = self.find(&SERVERS) {
            servers.remove(LEDGER);
        }
        for path in std::mem::take(&mut self.ledger.made).into_iter().rev() {
            match self.find(&path) {
                Some(value) if *value == json!({}) || *value == json!([]) => self.delete(&path),
                Some(_) => _ = self.ledger.made.insert(path),
                None => {}
            }
        }
        if routes::all(&self.root).any(is_ours) {
            let routes = json!([{ "handle": [{ "handler": "vars", "ledger": self.ledger }] }]);
            let server =
                json!({ "@id": LEDGER, "automatic_https": { "disable": true }, "routes": routes });
            self.object(&SERVERS)?.insert(LEDGER.into(), server);
        }
        Ok(self.root)
    }

    fn delete(&mut self, path: &[String]) {
        let Some((last, parent)) = path.split_last() else { return self.root = Value::Null };
        if let Some(Value::Object(parent)) = self.find(parent) {
            parent.remove(last);
        }
    }
}

fn misshapen(path: &[&str]) -> Error {
    Error::failed(format!("Caddy's config has an unknown shape at {}", path.join("/")))
}
