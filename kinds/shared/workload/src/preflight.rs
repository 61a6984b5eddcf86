//! What a plan refuses, so that an apply does not stop half way.

use delonix_sdk::Input;
use delonix_sdk::files::{Access, EntryType};
use delonix_sdk::prelude::*;

use crate::launch::{Launch, input, look};
use crate::model::{Member, NO_NETWORK, Source, Workload};
use crate::wiring;

pub fn check(workload: &Workload, key: &Key, inputs: &[Input]) -> Result<()> {
    if workload.network.as_deref() == Some(NO_NETWORK)
        && !(workload.ports.is_empty() && workload.aliases.is_empty())
    {
        let what = if workload.ports.is_empty() { "has an alias" } else { "publishes a port" };
        return Err(Error::conflict(format!("it {what}, and is on no Network"))
            .help("declare a Network, and give its name as `network`"));
    }
    let mut specs = Vec::new();
    for member in &workload.members {
        specs.push(Launch::of(member, key, inputs)?.spec);
        check_keys(member, inputs)?;
    }
    containers::check(&wiring::pod_spec(workload, key, None), &specs)?;
    for mount in workload.members.iter().flat_map(|member| &member.mounts) {
        if let Source::Path(path, expected) = &mount.source {
            check_path(path, *expected, inputs)?;
        }
    }
    wiring::check(workload, key, inputs)
}

/// A Secret's document tells its keys before it is stored.
fn check_keys(member: &Member, inputs: &[Input]) -> Result<()> {
    for (secret, key) in member.env_keys.values().filter(|(secret, _)| !secret.optional) {
        let keys = input(inputs, "Secret", &secret.name).and_then(|it| it.get("keys")?.as_array());
        if let Some(keys) = keys.filter(|keys| !keys.iter().any(|known| known == key)) {
            let message = format!("the Secret `{}` has no key `{key}`", secret.name);
            return Err(Error::conflict(message).help(format!("its keys are {}", json!(keys))));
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
