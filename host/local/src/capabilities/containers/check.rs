//! Whether a Kind's values are well formed. Nothing here looks at the machine or the grant.

use std::collections::HashSet;
use std::net::Ipv4Addr;
use std::path::{Component, Path};

use delonix_linux::node::invalid;
use delonix_model::{Fault, clip};
use delonix_runtime::wit::containers::{ContainerSpec, Limits, Mount, MountSource, PodSpec};

use super::extras::{self, ContainerExtras, MountExtras};

const MOST_ITEMS: usize = 256;
const LABEL_BYTES: usize = 256 << 10;
/// Linux starts no program with a longer argument or variable.
const LONGEST_ARGUMENT: usize = (128 << 10) - 1;
const ARGUMENT_BYTES: usize = 1 << 20;
const LONGEST_TEXT: usize = 1 << 20;
/// runc itself needs about this much to start a container.
const LEAST_MEMORY: u64 = 6 << 20;
const MOST_BYTES: u64 = 1 << 60;

fn require(holds: bool, problem: impl FnOnce() -> String) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(invalid(problem())) }
}

pub fn word(what: &str, text: &str, longest: usize, marks: &str) -> Result<(), Fault> {
    let fits = text.len() <= longest
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c));
    require(fits, || {
        format!(
            "`{}` cannot be {what}: use at most {longest} letters, digits and `{marks}`, and start \
             with a letter or a digit",
            clip(text)
        )
    })
}

fn few(what: &str, count: usize) -> Result<(), Fault> {
    require(count <= MOST_ITEMS, || format!("has {count} {what}, and the most is {MOST_ITEMS}"))
}

fn distinct<'a>(
    what: &str,
    mut names: impl ExactSizeIterator<Item = &'a Path>,
) -> Result<(), Fault> {
    few(what, names.len())?;
    let mut seen = HashSet::new();
    match names.find(|name| !seen.insert(*name)) {
        Some(name) => Err(invalid(format!("has two {what} `{}`", clip(&name.to_string_lossy())))),
        None => Ok(()),
    }
}

pub fn pod_name(name: &str) -> Result<(), Fault> {
    word("a pod's name", name, 200, "-_./")
}

pub fn container_name(name: &str) -> Result<(), Fault> {
    word("a container's name", name, 63, "-_.")
}

pub fn labels(labels: &[(String, String)]) -> Result<(), Fault> {
    let size: usize = labels.iter().map(|(key, value)| key.len() + value.len() + 8).sum();
    require(size <= LABEL_BYTES, || "has more than 256 KiB of labels".into())
}

pub fn limits(limits: &Limits) -> Result<(), Fault> {
    let memory = limits.memory_bytes.is_none_or(|it| (LEAST_MEMORY..=MOST_BYTES).contains(&it));
    require(memory, || "a memory limit must be from 6 MiB to 1 EiB".into())?;
    let cpus = limits.milli_cpus.is_none_or(|it| it >= 10);
    require(cpus, || "a limit of processors must be at least 0.01".into())
}

/// To tmpfs, a size of 0 is no limit.
fn size(bytes: Option<u64>) -> Result<(), Fault> {
    let fits = bytes.is_none_or(|it| (1..=MOST_BYTES).contains(&it));
    require(fits, || "the size of a directory in memory must be from 1 byte to 1 EiB".into())
}

pub fn pod(pod: &PodSpec) -> Result<(), Fault> {
    pod_name(&pod.name)?;
    word("a hostname", &pod.hostname, 64, "-_.")?;
    let names: Vec<_> =
        pod.hosts.iter().flat_map(|entry| &entry.names).chain(&pod.dns_search).collect();
    few("names of hosts and domains", names.len())?;
    few("hosts and DNS servers", pod.hosts.len() + pod.dns_servers.len())?;
    names.iter().try_for_each(|name| word("the name of a host or a domain", name, 253, "-_."))?;
    let hosts = pod.hosts.iter().map(|entry| &entry.address);
    for address in hosts.chain(&pod.address).chain(&pod.dns_servers) {
        let problem = || format!("`{}` is not an IPv4 address", clip(address));
        require(address.parse::<Ipv4Addr>().is_ok(), problem)?;
    }
    distinct("scratch directories named", pod.scratch.iter().map(|it| it.name.as_ref()))?;
    for scratch in &pod.scratch {
        word("a scratch directory's name", &scratch.name, 63, "-_.")?;
        size(scratch.bytes)?;
    }
    labels(&pod.labels)
}

pub fn members(containers: &[ContainerSpec]) -> Result<(), Fault> {
    distinct("containers named", containers.iter().map(|it| it.name.as_ref()))
}

/// `has_scratch` says whether the pod has a scratch directory of a name.
pub fn container(spec: &ContainerSpec, has_scratch: impl Fn(&str) -> bool) -> Result<(), Fault> {
    container_name(&spec.name)?;
    arguments(spec)?;
    spec.workdir.iter().try_for_each(|path| inner_path("a working directory", path))?;
    distinct("mounts at", spec.mounts.iter().map(|it| it.target.as_ref()))?;
    spec.mounts.iter().try_for_each(|it| mount(it, &has_scratch))?;
    limits(&spec.limits)?;
    let ContainerExtras { groups, fs_group, requests, .. } = extras::read(&spec.extras)?;
    few("groups", groups.len())?;
    let fits = groups.iter().chain(&fs_group).all(|it| i32::try_from(*it).is_ok());
    require(fits, || format!("a group's number is at most {}", i32::MAX))?;
    let fits =
        requests.memory_bytes.is_none_or(|it| it <= spec.limits.memory_bytes.unwrap_or(MOST_BYTES));
    require(fits, || "requests more memory than its limit".into())?;
    labels(&spec.labels)
}

/// No message shows an argument or a variable's value, which may be a secret.
fn arguments(spec: &ContainerSpec) -> Result<(), Fault> {
    let mut total = 0;
    for argument in spec.entrypoint.iter().flatten().chain(&spec.command) {
        total += argument.len() + 8;
        let fits = argument.len() <= LONGEST_ARGUMENT && !argument.contains('\0');
        require(fits, || "an argument of the command holds a NUL, or 128 KiB or more".into())?;
    }
    for (name, value) in &spec.env {
        total += name.len() + value.len() + 8;
        let is_name = !name.is_empty() && !name.contains(['=', '\0']);
        require(is_name, || "the name of a variable is empty, or holds `=` or a NUL".into())?;
        let fits = name.len() + value.len() < LONGEST_ARGUMENT && !value.contains('\0');
        require(fits, || format!("the variable {} holds a NUL, or 128 KiB or more", clip(name)))?;
    }
    require(total <= ARGUMENT_BYTES, || "has more than 1 MiB of command and variables".into())
}

fn inner_path(what: &str, path: &str) -> Result<(), Fault> {
    let fits = path.starts_with('/')
        && path.len() < 4096
        && !path.contains('\0')
        && Path::new(path).components().all(|part| part != Component::ParentDir);
    require(fits, || {
        format!("`{}` cannot be {what}: use an absolute path with no `..`", clip(path))
    })?;
    let is_kernels = ["/proc", "/sys"].iter().any(|top| Path::new(path).starts_with(top));
    require(!is_kernels, || format!("`{}` cannot be {what}: it is the kernel's", clip(path)))
}

fn mount(mount: &Mount, has_scratch: impl Fn(&str) -> bool) -> Result<(), Fault> {
    inner_path("the target of a mount", &mount.target)?;
    let is_whole = ["/", "/dev"].iter().any(|it| Path::new(&mount.target) == Path::new(it));
    require(!is_whole, || format!("nothing can be mounted over `{}`", clip(&mount.target)))?;
    let MountExtras { sub_path, mode } = extras::read(&mount.extras)?;
    require(mode.is_none_or(|it| it <= 0o777), || "the mode of a file is at most 0777".into())?;
    if let Some(path) = sub_path {
        let is_plain = Path::new(&path).components().all(|it| matches!(it, Component::Normal(_)));
        let has_parts = matches!(mount.source, MountSource::Path(_) | MountSource::Scratch(_));
        require(has_parts && is_plain && (1..4096).contains(&path.len()), || {
            format!(
                "`{}` cannot be a part of a volume: use a relative path with no `..`",
                clip(&path)
            )
        })?;
    }
    match &mount.source {
        MountSource::Path(_) => Ok(()),
        MountSource::Scratch(name) => require(has_scratch(name), || {
            format!("the pod has no scratch directory `{}`", clip(name))
        }),
        MountSource::Tmpfs(bytes) => size(*bytes),
        MountSource::Text(text) => require(text.len() <= LONGEST_TEXT, || {
            format!("the file {} is larger than 1 MiB", clip(&mount.target))
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_name_leaves_its_folder_or_its_line() {
        assert!(pod_name("default/web-1.a_b").is_ok());
        for name in ["", "..", "/a", "a+b", "a b", "a\nb", "-a", &"a".repeat(201)] {
            assert!(pod_name(name).is_err(), "{name}");
        }
        assert!(container_name("a/b").is_err());
    }

    #[test]
    fn a_mount_goes_at_an_absolute_path_that_is_not_the_kernels() {
        let at = |target: &str| {
            let (source, extras) = (MountSource::Tmpfs(None), String::new());
            mount(&Mount { source, target: target.into(), read_only: false, extras }, |_| false)
        };
        assert!(at("/data").is_ok() && at("/dev/shm").is_ok() && at("/process").is_ok());
        for target in ["data", "/", "//", "/dev/.", "/a/../proc", "//proc/sys", "/sys", "/a\0"] {
            assert!(at(target).is_err(), "{target}");
        }
    }
}
