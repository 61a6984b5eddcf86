//! What a plan refuses, so that an apply does not stop half way.

use delonix_sdk::Input;
use delonix_sdk::files::{Access, EntryType};
use delonix_sdk::prelude::*;

use crate::launch::look;
use crate::model::{Member, NO_NETWORK, Source};
use crate::{Instance, wiring};

impl Instance<'_> {
    pub fn check(&self) -> Result<()> {
        let Self { workload, inputs, .. } = self;
        if workload.network.as_deref() == Some(NO_NETWORK)
            && !(workload.ports.is_empty() && workload.aliases.is_empty())
        {
            let what = if workload.ports.is_empty() { "has an alias" } else { "publishes a port" };
            return Err(Error::conflict(format!("it {what}, and is on no Network"))
                .help("declare a Network, and give its name as `network`"));
        }
        let specs = Vec::from_iter(self.launches(None)?.into_iter().map(|it| it.spec));
        workload.members.iter().try_for_each(|member| check_keys(member, self))?;
        containers::check(&wiring::pod_spec(self, None), &specs)?;
        for mount in workload.members.iter().flat_map(|member| &member.mounts) {
            if let Source::Path(path, expected) = &mount.source {
                check_path(path, *expected, inputs)?;
            }
        }
        wiring::check(self)
    }
}

/// A store's document tells its keys before it is applied.
fn check_keys(member: &Member, instance: &Instance) -> Result<()> {
    for (store, key) in member.env_keys.values().filter(|(store, _)| !store.optional) {
        let found = instance.inputs.iter().find(|it| it.key == store.key(&instance.key));
        let keys = found.and_then(|it| it.outputs.get("keys")?.as_array());
        if let Some(keys) = keys.filter(|keys| !keys.iter().any(|known| known == key)) {
            return Err(Error::conflict(format!("{store} has no key `{key}`"))
                .help(format!("its keys are {}", json!(keys))));
        }
    }
    Ok(())
}

fn check_path(path: &str, expected: Option<EntryType>, inputs: &[Input]) -> Result<()> {
    match (look(path)?, expected) {
        (Some(None), _) => {
            // A dependency makes it, or makes something in it.
            let directory = format!("{}/", files::resolve(path, Access::Read)?.absolute);
            let mut made = inputs.iter().filter_map(|input| input.outputs.get("path")?.as_str());
            if made.any(|made| format!("{made}/").starts_with(&directory)) {
                return Ok(());
            }
            Err(Error::conflict(format!("it mounts {path}, which does not exist"))
                .help("make it, or declare a Directory or a File with that path"))
        }
        (Some(Some(EntryType::File)), Some(EntryType::Directory)) => {
            Err(Error::conflict(format!("it mounts {path}, which is not a directory")))
        }
        (Some(Some(EntryType::Directory)), Some(EntryType::File)) => {
            Err(Error::conflict(format!("it mounts {path}, which is not a file")))
        }
        _ => Ok(()),
    }
}
