//! Ansible's inventories, as entries of `machines`.

mod ini;
mod pattern;
mod yaml;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use delonix_model::{Code, Diagnostic, Fields};
use delonix_remote::MachineConfig;
use serde_json::Value;

use super::Project;

const ALL: &str = "all";
const VARS_FOLDERS: [&str; 2] = ["group_vars", "host_vars"];
const EXTENSIONS: [&str; 4] = ["", "yml", "yaml", "json"];
const DEEPEST: usize = 64;
const MOST_HOSTS: usize = 100_000;

#[derive(Default)]
struct AnsibleInventory {
    groups: BTreeMap<String, HostGroup>,
    hosts: BTreeMap<String, InventoryHost>,
}

#[derive(Default)]
struct HostGroup {
    parents: BTreeSet<String>,
    vars: Fields,
}

#[derive(Default)]
struct InventoryHost {
    groups: BTreeSet<String>,
    vars: Fields,
}

impl AnsibleInventory {
    /// `written` may hold ranges, and end in a port.
    fn add_hosts(&mut self, group: &str, written: &str, vars: &Fields) -> Result<(), String> {
        let (names, port) =
            pattern::expand(written, MOST_HOSTS - self.hosts.len().min(MOST_HOSTS))?;
        for name in names {
            let host = self.hosts.entry(name).or_default();
            host.groups.extend((![ALL, "ungrouped"].contains(&group)).then(|| group.into()));
            host.vars.extend(port.map(|port| ("ansible_port".into(), port.into())));
            host.vars.extend(vars.clone());
        }
        Ok(())
    }

    /// How far each group lies below `all`, by its longest way there.
    fn depths(&self) -> Result<BTreeMap<&str, usize>, String> {
        let mut depths =
            BTreeMap::from_iter(self.groups.keys().map(|it| (&**it, usize::from(it != ALL))));
        for _ in 0..DEEPEST {
            let earlier = depths.clone();
            for (name, group) in &self.groups {
                depths.extend(
                    group
                        .parents
                        .iter()
                        .filter_map(|it| earlier.get(&**it))
                        .max()
                        .map(|it| (&**name, it + 1)),
                );
            }
            if depths == earlier {
                return Ok(depths);
            }
        }
        Err("its groups hold each other".into())
    }

    /// With those that hold them, in the order in which their variables are laid over each other.
    fn groups_of<'a>(
        &'a self,
        host: &'a InventoryHost,
        depths: &BTreeMap<&str, usize>,
    ) -> Vec<&'a str> {
        let (mut found, mut pending) = (BTreeSet::from([ALL]), Vec::from_iter(&host.groups));
        found.extend(host.groups.is_empty().then_some("ungrouped"));
        while let Some(name) = pending.pop() {
            pending.extend(
                self.groups
                    .get(name)
                    .filter(|_| found.insert(name))
                    .into_iter()
                    .flat_map(|it| &it.parents),
            );
        }
        let priority = |name: &str| {
            self.groups
                .get(name)?
                .vars
                .get("ansible_group_priority")?
                .to_string()
                .trim_matches('"')
                .parse::<i64>()
                .ok()
        };
        let mut groups = Vec::from_iter(found);
        groups.sort_by_key(|&name| {
            (name != ALL, depths.get(name).copied().unwrap_or(1), priority(name).unwrap_or(1))
        });
        groups
    }
}

impl Project {
    /// What no Kind may write, since it says which machines there are.
    pub(crate) fn inventory_files(&self) -> Vec<PathBuf> {
        let file = self.config.inventory.as_ref().map(|it| self.dir.join(it));
        file.iter()
            .flat_map(|file| VARS_FOLDERS.map(|it| file.with_file_name(it)))
            .chain(file.clone())
            .collect()
    }

    /// Adds the inventory's hosts to `machines`, whose own entries are laid over them.
    pub(super) fn take_inventory(&mut self) -> Result<(), Diagnostic> {
        let Some(file) = &self.config.inventory else { return Ok(()) };
        let (mut machines, groups) = self.read_inventory(&self.dir.join(file))?;
        for (name, own) in std::mem::take(&mut self.config.machines) {
            let listed = machines.remove(&name).unwrap_or_default();
            machines.insert(name, own.over(listed));
        }
        (self.config.machines, self.config.groups) = (machines, groups);
        Ok(())
    }

    /// Its hosts, and the names of its groups.
    fn read_inventory(
        &self,
        file: &Path,
    ) -> Result<(BTreeMap<String, MachineConfig>, BTreeSet<String>), Diagnostic> {
        let bad = |problem: String| {
            Diagnostic::new(Code::BadConfig, format!("in {}, {problem}", self.name_of(file)))
        };
        let inventory = match file
            .extension()
            .and_then(|it| it.to_str())
            .is_some_and(|it| EXTENSIONS.contains(&it))
        {
            true => yaml::read(&self.read_single(file)?.map(yaml::value_of).unwrap_or_default()),
            false => ini::read(self.read(file, 16 << 20)?.text()),
        };
        let (inventory, [of_groups, of_hosts]) =
            (inventory.map_err(bad)?, VARS_FOLDERS.map(|it| file.with_file_name(it)));
        let (depths, mut from_files) = (inventory.depths().map_err(bad)?, BTreeMap::new());
        for group in inventory.groups.keys().map(String::as_str).chain([ALL, "ungrouped"]) {
            from_files.insert(group, self.read_vars(&of_groups, group)?);
        }
        let (mut machines, mut templated) = (BTreeMap::new(), BTreeSet::new());
        for (name, host) in &inventory.hosts {
            let (groups, own) =
                (inventory.groups_of(host, &depths), self.read_vars(&of_hosts, name)?);
            let inline = groups.iter().filter_map(|&it| Some(&inventory.groups.get(it)?.vars));
            let layers = inline
                .chain(groups.iter().filter_map(|it| from_files.get(it)))
                .chain([&host.vars, &own]);
            let mut vars = Fields::from_iter(layers.flat_map(Fields::clone));
            let machine = connection(name, &vars)
                .map_err(|problem| bad(format!("the host {name} {problem}")))?;
            vars.retain(|name, _| !name.starts_with("ansible_"));
            templated.extend(vars.iter().filter(|it| is_templated(it.1)).map(|it| it.0.clone()));
            vars.retain(|_, value| !is_templated(value));
            let labels = groups
                .into_iter()
                .filter(|&it| it != ALL)
                .map(|it| (it.into(), "true".into()))
                .collect();
            machines.insert(name.clone(), MachineConfig { labels, vars, ..machine });
        }
        if !templated.is_empty() {
            let names = Vec::from_iter(templated).join(", ");
            tracing::warn!(
                "{} has variables whose `{{{{ }}}}` is not filled in, so they are left out: {names}; write their values out",
                self.name_of(file)
            );
        }
        Ok((machines, inventory.groups.keys().cloned().collect()))
    }

    /// From the first that exists of a folder or a file of that name, with any of the extensions.
    fn read_vars(&self, folder: &Path, name: &str) -> Result<Fields, Diagnostic> {
        let spellings = EXTENSIONS.map(|it| {
            folder.join(if it.is_empty() { name.into() } else { format!("{name}.{it}") })
        });
        let (mut pending, mut vars) =
            (Vec::from_iter(spellings.into_iter().find(|it| it.exists())), Fields::new());
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                let all = path
                    .read_dir()
                    .map_err(|error| delonix_linux::unreadable(&path, &error))?
                    .flatten();
                let is_meant = |it: &PathBuf| {
                    let name = it.file_name().unwrap_or_default().to_string_lossy();
                    !name.starts_with('.')
                        && !name.ends_with('~')
                        && EXTENSIONS
                            .iter()
                            .any(|known| it.extension().unwrap_or_default() == *known)
                };
                pending.extend(
                    BTreeSet::from_iter(all.map(|it| it.path()).filter(is_meant)).into_iter().rev(),
                );
                continue;
            }
            let problem = match self.read_single(&path)?.map(yaml::value_of).unwrap_or_default() {
                Value::Null => continue,
                Value::Object(more) => {
                    vars.extend(more);
                    continue;
                }
                Value::String(text) if text.starts_with("$ANSIBLE_VAULT") => {
                    "is encrypted by ansible-vault; move its values to a Secret"
                }
                _ => "is not a map of variables",
            };
            return Err(Diagnostic::new(
                Code::BadConfig,
                format!("{} {problem}", self.name_of(&path)),
            ));
        }
        Ok(vars)
    }
}

fn is_templated(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains("{{") || text.contains("{%"),
        Value::Array(items) => items.iter().any(is_templated),
        Value::Object(map) => map.values().any(is_templated),
        _ => false,
    }
}

/// To pass over a setting could lead to another machine or user, so one that cannot be kept is refused.
fn connection(name: &str, vars: &Fields) -> Result<MachineConfig, String> {
    let get = |names: &[&str]| match names
        .iter()
        .find_map(|it| vars.get_key_value(&format!("ansible_{it}")))
    {
        Some((name, value)) if is_templated(value) => {
            Err(format!("has a template in `{name}`; write the value out"))
        }
        found => Ok(found
            .filter(|it| !it.1.is_null())
            .map(|(_, it)| it.as_str().map_or_else(|| it.to_string(), Into::into))),
    };
    for setting in ["ssh_common_args", "ssh_extra_args", "ssh_args"] {
        if get(&[setting])?.is_some_and(|it| !it.is_empty()) {
            return Err(format!("sets `ansible_{setting}`; move those options to ~/.ssh/config"));
        }
    }
    let sudo = match get(&["become"])?.map(|it| it.to_lowercase()).as_deref() {
        None => None,
        Some("true" | "yes" | "on" | "1") => Some(true),
        Some("false" | "no" | "off" | "0") => Some(false),
        Some(_) => return Err("has an `ansible_become` that is not true or false".into()),
    };
    if sudo == Some(true)
        && (get(&["become_user"])?.is_some_and(|it| it != "root")
            || get(&["become_method"])?.is_some_and(|it| it != "sudo"))
    {
        return Err("becomes another user than root, or not by sudo".into());
    }
    let host = get(&["ssh_host", "host"])?.unwrap_or(name.into());
    let user = get(&["ssh_user", "user"])?.map(|it| it + "@").unwrap_or_default();
    let address = match get(&["ssh_port", "port"])? {
        Some(port) if host.contains(':') => format!("ssh://{user}[{host}]:{port}"),
        Some(port) => format!("ssh://{user}{host}:{port}"),
        None => user + &host,
    };
    let key_file = get(&["ssh_private_key_file", "private_key_file"])?;
    match get(&["connection"])?.as_deref().map(|it| it.trim_start_matches("ansible.builtin.")) {
        None | Some("ssh" | "smart") => {
            Ok(MachineConfig { ssh: Some(address), key_file, sudo, ..MachineConfig::default() })
        }
        Some("local") => {
            Ok(MachineConfig { connect: vec!["env".into()], sudo, ..MachineConfig::default() })
        }
        Some(other) => Err(format!(
            "has the connection `{other}`; declare it under `machines`, with `connect`"
        )),
    }
}
