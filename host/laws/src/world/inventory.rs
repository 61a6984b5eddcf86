//! All that a world holds, so that what is left over or made twice can be named.

use std::fs;
use std::path::Path;

use delonix_local::capabilities::leases;
use delonix_state::{SECRETS, Space};

use super::{STACK, World};
use crate::{Trial, describe};

impl World<'_> {
    /// The names of all that Kinds have made, sorted.
    pub async fn inventory(&self) -> Trial<Vec<String>> {
        let mut found = Vec::new();
        list(&self.project.dir, "", &mut found);
        list(&self.scratch.join("root"), "/", &mut found);
        found.retain(|name| !name.starts_with(".delonix"));
        let mut catalogue = self.subject.catalogue.clone();
        let entries = catalogue.all().await.map_err(|errors| self.broken(describe(&errors)))?;
        // A Kind in YAML keeps nothing here.
        for entry in entries.iter().filter(|entry| !entry.is_yaml()) {
            let kind = &entry.facts().kind;
            list(&self.project.data_dir.join(STACK).join(kind), "(private)/", &mut found);
            found.extend(self.entries(kind, "record")?);
        }
        found.extend(self.entries(SECRETS, "secret")?);
        found.extend(self.entries(leases::SPACE, "pool or lease")?);
        if let Some(machine) = &self.machine {
            found.extend(machine.inventory().map_err(|fault| self.broken(fault.message))?);
        }
        found.extend(self.site.inventory());
        found.sort();
        Ok(found)
    }

    fn entries(&self, name: &str, noun: &str) -> Trial<Vec<String>> {
        let all = self.store.list(Space { stack: STACK, name }, "");
        let all = all.map_err(|error| self.broken(error.to_string()))?;
        Ok(all.into_iter().map(|(key, _)| format!("the {noun} `{key}`")).collect())
    }

    /// Compares by number, since a name may hold a token that differs between worlds.
    pub async fn holds_as_much_as(&self, expected: &[String]) -> Trial {
        let found = self.inventory().await?;
        let only_in = |one: &[String], other: &[String]| {
            one.iter().filter(|name| !other.contains(name)).cloned().collect::<Vec<_>>().join(", ")
        };
        match found.len().cmp(&expected.len()) {
            std::cmp::Ordering::Equal => Ok(()),
            std::cmp::Ordering::Less => {
                Err(self.broken(format!("missing: {}", only_in(expected, &found))))
            }
            std::cmp::Ordering::Greater => {
                Err(self.broken(format!("left over or made twice: {}", only_in(&found, expected))))
            }
        }
    }
}

fn list(dir: &Path, prefix: &str, found: &mut Vec<String>) {
    for entry in fs::read_dir(dir).into_iter().flatten().flatten() {
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            list(&entry.path(), &format!("{name}/"), found);
        }
        found.push(name);
    }
}
