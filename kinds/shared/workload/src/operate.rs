//! `logs`, `exec`, `start`, `stop` and `restart`.

use delonix_sdk::ControlAction;
use delonix_sdk::containers::{Container, Pod};
use delonix_sdk::prelude::*;

use crate::converge::{GRACE, Resume, bring};
use crate::model::pod_name;
use crate::{Reader, Shape, notes};

/// Implements them all for a Kind.
#[macro_export]
macro_rules! operations {
    ($kind:ty) => {
        impl delonix_sdk::Logs for $kind {
            fn logs(target: &Target<Self>, tail: Option<u32>) -> Result<String> {
                $crate::operate::logs(&target.key, tail)
            }
        }

        impl delonix_sdk::Follow for $kind {
            fn follow(
                target: &Target<Self>,
                cursor: Option<&str>,
                tail: Option<u32>,
            ) -> Result<(String, String)> {
                $crate::operate::follow(&target.key, cursor, tail)
            }
        }

        impl delonix_sdk::Exec for $kind {
            fn exec(target: &Target<Self>, part: Option<&str>) -> Result<()> {
                $crate::operate::exec(target, part)
            }
        }

        impl delonix_sdk::Control for $kind {
            fn control(target: &Target<Self>, action: delonix_sdk::ControlAction) -> Result<()> {
                $crate::operate::control(target, action)
            }
        }
    };
}

fn started(key: &Key) -> Result<Pod> {
    let pod = containers::get(&pod_name(key))?.filter(|pod| pod.ours);
    pod.ok_or_else(|| Error::failed("it has not been started").help("run `apply`"))
}

/// With several containers, each line starts with its container's name.
fn marked(pod: &Pod, name: &str, text: String) -> String {
    match pod.containers.len() {
        1 => text,
        _ => text.lines().map(|line| format!("[{name}] {line}\n")).collect(),
    }
}

/// `tail` counts for each container.
pub fn logs(key: &Key, tail: Option<u32>) -> Result<String> {
    let pod = started(key)?;
    pod.containers
        .iter()
        .map(|it| Ok(marked(&pod, &it.name, containers::logs(&pod.name, &it.name, tail)?)))
        .collect()
}

/// The cursor has a line for each container: its name, and its own cursor.
pub fn follow(key: &Key, cursor: Option<&str>, tail: Option<u32>) -> Result<(String, String)> {
    // One that is being replaced is waited for.
    let pod = match (containers::get(&pod_name(key))?, cursor) {
        (None, Some(_)) => return Ok(Default::default()),
        _ => started(key)?,
    };
    let (mut text, mut next) = (String::new(), String::new());
    for Container { name, .. } in &pod.containers {
        let own = cursor.map(|all| {
            all.lines().find_map(|it| it.strip_prefix(name)?.strip_prefix(' ')).unwrap_or_default()
        });
        let (lines, own) = containers::logs_after(&pod.name, name, own, tail)?;
        text += &marked(&pod, name, lines);
        next += &format!("{name} {own}\n");
    }
    Ok((text, next))
}

pub fn exec<S: Shape>(target: &Target<S>, part: Option<&str>) -> Result<()> {
    let members = target.spec.workload(&target.key, &Reader::default())?.members;
    let names = Vec::from_iter(members.iter().map(|it| &*it.spec.name));
    let name = names.iter().find(|name| part.is_none_or(|it| it == **name)).ok_or_else(|| {
        Error::invalid(format!("it has no container `{}`", part.unwrap_or_default()))
            .help(format!("it has {}", names.join(", ")))
    })?;
    containers::enter(&started(&target.key)?.name, name)
}

pub fn control<S: Shape>(target: &Target<S>, action: ControlAction) -> Result<()> {
    let pod = started(&target.key)?;
    match action {
        ControlAction::Start => bring(target, Resume::Ended).map(drop),
        ControlAction::Restart => bring(target, Resume::All).map(drop),
        ControlAction::Stop => {
            pod.containers.into_iter().try_for_each(|Container { name, mut labels, .. }| {
                labels.insert(notes::STOPPED.into(), String::new());
                containers::set_labels(&pod.name, Some(&name), &labels)?;
                containers::stop(&pod.name, &name, GRACE)
            })
        }
    }
}
