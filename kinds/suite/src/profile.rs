//! Splitting the registry into processes.

use std::collections::{BTreeMap, BTreeSet};

use delonix_sdk::prelude::*;

use crate::check;
use crate::registry::Registry;

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Profile {
    Monolith,
    #[default]
    Realm,
    Namespace,
    Group,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Group {
    /// Realms, with all their namespaces.
    realms: Vec<String>,
    /// Single namespaces.
    namespaces: Vec<String>,
}

#[derive(Default)]
pub struct Process<'a> {
    /// That of its Deployment.
    pub name: String,
    pub realms: BTreeSet<&'a str>,
    pub namespaces: BTreeSet<&'a str>,
    pub adapters: BTreeSet<&'a str>,
}

type Groups = BTreeMap<String, Group>;

impl Profile {
    pub fn split<'a>(
        self,
        suite: &str,
        registry: &'a Registry,
        groups: &Groups,
    ) -> Result<Vec<Process<'a>>> {
        if self == Self::Group {
            check_groups(groups, registry)?;
        }
        let mut processes = BTreeMap::<String, Process>::new();
        for (realm, parts) in &registry.realms {
            // A realm that serves nothing, such as a worker, must still run somewhere.
            let idle = parts.namespaces.is_empty().then_some(None);
            for namespace in parts.namespaces.iter().map(Some).chain(idle) {
                let name = match self {
                    Self::Monolith => suite.into(),
                    Self::Realm => format!("{suite}-{realm}"),
                    Self::Namespace => format!("{suite}-{}", namespace.unwrap_or(realm)),
                    Self::Group => format!("{suite}-{}", group_of(groups, realm, namespace)?),
                };
                check::name(&name).map_err(check::at("profile"))?;
                let process = processes.entry(name).or_default();
                process.realms.insert(realm);
                process.namespaces.extend(namespace.map(String::as_str));
                process.adapters.extend(parts.adapters.iter().map(String::as_str));
            }
        }
        Ok(processes.into_iter().map(|(name, process)| Process { name, ..process }).collect())
    }
}

fn group_of<'a>(groups: &'a Groups, realm: &String, namespace: Option<&String>) -> Result<&'a str> {
    let mut holders = groups.iter().filter(|(_, group)| {
        group.realms.contains(realm) || namespace.is_some_and(|it| group.namespaces.contains(it))
    });
    let what =
        namespace.map_or(format!("the realm `{realm}`"), |it| format!("the namespace `{it}`"));
    match (holders.next(), holders.next()) {
        (Some((only, _)), None) => Ok(only),
        (None, _) => Err(Error::invalid(format!("{what} is in no group"))
            .field(if groups.is_empty() { "profile" } else { "groups" })
            .help("list it in one of `groups`, or nothing would run it")),
        (Some((first, _)), Some((second, _))) => {
            Err(Error::invalid(format!("{what} is in the groups `{first}` and `{second}`"))
                .field(format!("groups.{second}"))
                .help("take it out of one"))
        }
    }
}

fn check_groups(groups: &Groups, registry: &Registry) -> Result<()> {
    for (name, Group { realms, namespaces }) in groups {
        let field = format!("groups.{name}");
        check::name(name).map_err(check::at(&field))?;
        if realms.is_empty() && namespaces.is_empty() {
            return Err(Error::invalid(format!("the group `{name}` is empty")).field(field));
        }
        let unknown = |what: &str, index: usize, name: &str| {
            Err(Error::invalid(format!("the registry has no {what} `{name}`"))
                .field(format!("{field}.{what}s[{index}]")))
        };
        if let Some((index, it)) =
            realms.iter().enumerate().find(|(_, it)| !registry.realms.contains_key(*it))
        {
            return unknown("realm", index, it);
        }
        if let Some((index, it)) =
            namespaces.iter().enumerate().find(|(_, it)| !registry.serves(it))
        {
            return unknown("namespace", index, it);
        }
    }
    Ok(())
}
