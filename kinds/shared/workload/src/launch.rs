//! A container as it would be started now, with its Secrets, ConfigMaps and Volumes filled in.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::path::Path;

use delonix_sdk::containers::{ContainerSpec, Mount, MountSource};
use delonix_sdk::files::EntryType;
use delonix_sdk::prelude::*;
use delonix_sdk::{ErrorClass, Input};

use crate::Instance;
use crate::model::{Fact, Item, Member, Mounted, Source, Store, StoreKind, namespace};
use crate::values::Mode;
use crate::wiring::{Wiring, host_name};

pub struct Launch {
    pub spec: ContainerSpec,
    /// What other resources gave it.
    pub inputs: Value,
    /// The first thing that it needs and that is not there, which `spec` goes without.
    pub lacks: Option<String>,
    /// The Secrets that it names.
    pub secrets: Vec<String>,
}

pub fn input<'a>(inputs: &'a [Input], kind: &str, name: &str) -> Option<&'a Fields> {
    let found = inputs.iter().find(|input| input.key.kind == kind && input.key.name == name);
    found.map(|input| &input.outputs)
}

/// The one of the user's namespace, else the one with none. Others may be among the inputs too.
pub fn volume<'a>(inputs: &'a [Input], name: &str, user: &Key) -> Option<&'a str> {
    let named = inputs.iter().filter(|it| it.key.kind == "Volume" && it.key.name == name);
    let nearest =
        named.min_by_key(|it| (it.key.namespace != user.namespace, it.key.namespace.is_some()));
    nearest?.outputs.get("path")?.as_str()
}

/// What is at a path: `Some(None)` if nothing is. `None` if the `files` grant does not cover it,
/// as with a Volume's path.
pub fn look(path: &str) -> Result<Option<Option<EntryType>>> {
    match files::stat(path) {
        Err(error) if error.class() == ErrorClass::Denied => Ok(None),
        entry => Ok(Some(entry?.map(|entry| entry.entry_type))),
    }
}

impl Launch {
    pub fn of(member: &Member, instance: &Instance, wiring: Option<&Wiring>) -> Result<Self> {
        let Instance { key, workload, .. } = instance;
        let mut launch =
            Self { spec: member.spec.clone(), inputs: json!({}), lacks: None, secrets: Vec::new() };
        let (mut imported, mut named) = (BTreeMap::new(), BTreeMap::new());
        for (store, prefix) in &member.env_from {
            let values = launch.values(store, instance)?.into_iter();
            imported.extend(values.map(|(name, value)| (format!("{prefix}{name}"), value)));
        }
        for (name, (store, key)) in &member.env_keys {
            match launch.values(store, instance)?.remove(key) {
                Some(value) => drop(named.insert(name.clone(), value)),
                None if store.optional => {}
                None => launch.lack(format!("{store} has no key `{key}`")),
            }
        }
        for (name, fact) in &member.env_facts {
            let address = |it: Option<Ipv4Addr>| it.unwrap_or(Ipv4Addr::LOCALHOST).to_string();
            let value = match fact {
                Fact::Name => host_name(key),
                Fact::Namespace => namespace(key).into(),
                Fact::Address => address(wiring.map(Wiring::address)),
                Fact::Gateway => address(wiring.and_then(Wiring::gateway)),
            };
            named.insert(name.clone(), value);
        }
        for mount in &member.mounts {
            launch.mount(mount, instance)?;
        }
        let not_overridden =
            imported.iter().filter(|(name, _)| !member.spec.env.contains_key(*name));
        let env = BTreeMap::from_iter(not_overridden.chain(&named));
        launch.inputs = json!([env, launch.spec.mounts.iter().map(describe).collect::<Value>()]);
        member.expansion.expand(&mut launch.spec, named, imported);

        let supervision = &mut launch.spec.supervision;
        supervision.grace_ms = workload.grace().as_millis() as u32;
        if !member.is_init {
            supervision.restart = workload.restart.policy();
        }
        if workload.main_members().next().is_some_and(|first| first.spec.name == member.spec.name)
            && supervision.readiness.is_none()
        {
            supervision.readiness = workload.readiness.as_ref().map(|it| it.probe());
        }
        Ok(launch)
    }

    /// All that can change without a replace, but takes a restart.
    pub fn configuration(&self) -> Value {
        let ContainerSpec { image, entrypoint, command, env, user, workdir, security, .. } =
            &self.spec;
        let capabilities = [&security.add_capabilities, &security.drop_capabilities];
        let switches = [security.read_only_root, security.unconfined, security.privileged];
        json!([image, entrypoint, command, env, user, workdir, capabilities, switches, self.inputs])
    }

    /// The digests of the single files that it mounts.
    pub fn files(&self) -> Result<Value> {
        let mut digests = Vec::new();
        for mount in &self.spec.mounts {
            if let MountSource::Path(path) = &mount.source
                && look(path)? == Some(Some(EntryType::File))
            {
                digests.push(files::digest(path)?);
            }
        }
        Ok(digests.into())
    }

    fn lack(&mut self, what: String) {
        self.lacks.get_or_insert(what);
    }

    fn values(&mut self, store: &Store, instance: &Instance) -> Result<BTreeMap<String, String>> {
        let values = match store.kind {
            StoreKind::Secret => {
                self.secrets
                    .extend((!self.secrets.contains(&store.name)).then(|| store.name.clone()));
                secrets::get(&store.name)?
            }
            StoreKind::ConfigMap => {
                let found = instance.inputs.iter().find(|it| it.key == store.key(&instance.key));
                found.and_then(|it| BTreeMap::deserialize(it.outputs.get("data")?).ok())
            }
        };
        if values.is_none() && !store.optional {
            self.lack(format!("{store} is not there"));
        }
        Ok(values.unwrap_or_default())
    }

    fn mount(&mut self, mounted: &Mounted, instance: &Instance) -> Result<()> {
        let source = match &mounted.source {
            Source::Path(path, _) => MountSource::Path(path.clone()),
            Source::Scratch(name) => MountSource::Scratch(name.clone()),
            Source::Tmpfs(bytes) => MountSource::Tmpfs(*bytes),
            Source::Volume(name) => {
                let Some(path) = volume(instance.inputs, name, &instance.key) else {
                    self.lack(format!("the Volume `{name}` is not there"));
                    return Ok(());
                };
                MountSource::Path(path.into())
            }
            Source::Files(store, items, mode) => {
                let values = self.values(store, instance)?;
                let of_key =
                    |key: &String| Item { key: key.clone(), path: key.clone(), mode: None };
                let items = items.clone().unwrap_or_else(|| values.keys().map(of_key).collect());
                self.files_of(store, &values, &items, *mode, mounted);
                return Ok(());
            }
        };
        let mut mount = Mount::new(source, &mounted.target, mounted.read_only);
        mount.sub_path = mounted.sub_path.clone();
        self.spec.mounts.push(mount);
        Ok(())
    }

    fn files_of(
        &mut self,
        store: &Store,
        values: &BTreeMap<String, String>,
        items: &[Item],
        mode: Option<Mode>,
        mounted: &Mounted,
    ) {
        let (part, before) =
            (Path::new(mounted.sub_path.as_deref().unwrap_or_default()), self.spec.mounts.len());
        let mut is_directory = true;
        for Item { key, path, mode: own } in items {
            let Ok(rest) = Path::new(path).strip_prefix(part) else { continue };
            match values.get(key) {
                _ if key.contains('/')
                    || path.split('/').any(|step| matches!(step, "" | "." | "..")) =>
                {
                    self.lack(format!("the key {key:?} of {store} names no file"));
                }
                Some(value) => {
                    let target = format!("{}/{}", mounted.target, rest.display());
                    let mut mount = Mount::new(
                        MountSource::Text(value.clone()),
                        target.trim_end_matches('/'),
                        true,
                    );
                    mount.mode = own.or(mode).map(|it| it.0);
                    self.spec.mounts.push(mount);
                    is_directory &= !rest.as_os_str().is_empty();
                }
                None if store.optional => {}
                None => self.lack(format!("{store} has no key `{key}`")),
            }
        }
        if mounted.sub_path.is_some() && self.spec.mounts.len() == before && !store.optional {
            self.lack(format!("{store} gives no file {}", part.display()));
        }
        // It hides what the image has there, such as a default configuration.
        if is_directory && store.kind == StoreKind::ConfigMap {
            self.spec.mounts.push(Mount::new(
                MountSource::Tmpfs(Some(1 << 20)),
                &mounted.target,
                false,
            ));
        }
    }
}

fn describe(mount: &Mount) -> Value {
    let source = match &mount.source {
        MountSource::Path(path) => json!({ "path": path }),
        MountSource::Scratch(name) => json!({ "scratch": name }),
        MountSource::Tmpfs(bytes) => json!({ "tmpfs": bytes }),
        MountSource::Text(text) => json!({ "text": text }),
    };
    json!([source, mount.target, mount.read_only])
}
