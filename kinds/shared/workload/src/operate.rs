//! `logs`, `exec`, `start`, `stop` and `restart`.

use delonix_sdk::ControlAction;
use delonix_sdk::containers::{Container, Pod};
use delonix_sdk::prelude::*;

use crate::converge::bring;
use crate::model::pod_name;
use crate::notes::Notary;
use crate::{Instance, Resume, Shape, Workload, notes};

/// Implements them all for a Kind.
#[macro_export]
macro_rules! operations {
    ($kind:ty) => {
        impl delonix_sdk::Logs for $kind {
            fn logs(target: &Target<Self>, tail: Option<u32>) -> Result<String> {
                $crate::operate::logs(&[$crate::operate::started(&target.key)?], tail)
            }
        }

        impl delonix_sdk::Follow for $kind {
            fn follow(
                target: &Target<Self>,
                cursor: Option<&str>,
                tail: Option<u32>,
            ) -> Result<(String, String)> {
                $crate::operate::follow(
                    &Vec::from_iter($crate::operate::find(&target.key)?),
                    cursor,
                    tail,
                )
            }
        }

        impl delonix_sdk::Exec for $kind {
            fn exec(target: &Target<Self>, part: Option<&str>) -> Result<()> {
                $crate::operate::exec(&$crate::Instance::of(target, &target.spec)?, part)
            }
        }

        impl delonix_sdk::Control for $kind {
            fn control(target: &Target<Self>, action: delonix_sdk::ControlAction) -> Result<()> {
                $crate::operate::control(target, action)
            }
        }
    };
}

pub fn find(key: &Key) -> Result<Option<Pod>> {
    Ok(containers::get(&pod_name(key))?.filter(|pod| pod.ours))
}

pub fn not_started() -> Error {
    Error::failed("it has not been started").help("run `apply`")
}

pub fn started(key: &Key) -> Result<Pod> {
    find(key)?.ok_or_else(not_started)
}

/// Each line starts with what tells its container from the others: a replica, a name, or both.
fn marked(pod: &Pod, container: &str, text: String) -> String {
    let replica = pod.name.splitn(3, '/').nth(2);
    match Vec::from_iter(replica.into_iter().chain((pod.containers.len() > 1).then_some(container)))
        .join("/")
    {
        mark if mark.is_empty() => text,
        mark => text.lines().map(|line| format!("[{mark}] {line}\n")).collect(),
    }
}

/// Leaves out a container that was given a Secret's earlier value, which is no longer known as a secret.
fn each(pods: &[Pod]) -> Result<Vec<(&Pod, &str)>> {
    let mut all = Vec::new();
    for (pod, container) in
        pods.iter().flat_map(|pod| pod.containers.iter().map(move |it| (pod, it)))
    {
        let noted =
            container.labels.get(notes::SECRETS).and_then(|it| Some((it, it.rsplit_once(' ')?.0)));
        match noted {
            Some((noted, names))
                if *noted
                    != Notary::of(&pod.name)?.secrets(&Vec::from_iter(names.split(' ')))? =>
            {
                context::warn(format!(
                    "the log of `{}` is not shown, since it may hold a Secret's earlier value",
                    container.name
                ));
            }
            _ => all.push((pod, &*container.name)),
        }
    }
    Ok(all)
}

/// `tail` counts for each container.
pub fn logs(pods: &[Pod], tail: Option<u32>) -> Result<String> {
    each(pods)?
        .into_iter()
        .map(|(pod, name)| Ok(marked(pod, name, containers::logs(&pod.name, name, tail)?)))
        .collect()
}

/// The cursor has a line for each container: its name, and its own cursor. One that is being replaced is waited for.
pub fn follow(pods: &[Pod], cursor: Option<&str>, tail: Option<u32>) -> Result<(String, String)> {
    if pods.is_empty() && cursor.is_none() {
        return Err(not_started());
    }
    let (mut text, mut next) = (String::new(), String::new());
    for (pod, name) in each(pods)? {
        let start = format!("{}:{name} ", pod.name);
        let own = cursor
            .map(|all| all.lines().find_map(|it| it.strip_prefix(&start)).unwrap_or_default());
        let (lines, own) = containers::logs_after(&pod.name, name, own, tail)?;
        text += &marked(pod, name, lines);
        next += &format!("{start}{own}\n");
    }
    Ok((text, next))
}

pub fn exec(instance: &Instance, part: Option<&str>) -> Result<()> {
    let names = Vec::from_iter(instance.workload.main_members().map(|it| &*it.spec.name));
    let name = names.iter().find(|name| part.is_none_or(|it| it == **name)).ok_or_else(|| {
        Error::invalid(format!("it has no container `{}`", part.unwrap_or_default()))
            .help(format!("it has {}", names.join(", ")))
    })?;
    containers::enter(&started(&instance.key)?.name, name)
}

pub fn control<S: Shape>(target: &Target<S>, action: ControlAction) -> Result<()> {
    let pod = started(&target.key)?;
    match action {
        ControlAction::Start => bring(target, Resume::Ended).map(drop),
        ControlAction::Restart => bring(target, Resume::All).map(drop),
        ControlAction::Stop => stop(&pod, &Instance::of(target, &target.spec)?.workload),
    }
}

/// It stays stopped until `start`, or a change.
pub fn stop(pod: &Pod, workload: &Workload) -> Result<()> {
    crate::readiness::main_containers(workload, pod).try_for_each(
        |(_, Container { name, labels, .. })| {
            let mut labels = labels.clone();
            labels.insert(notes::STOPPED.into(), String::new());
            containers::set_labels(&pod.name, Some(name), &labels)?;
            containers::stop(&pod.name, name, workload.grace())
        },
    )
}
