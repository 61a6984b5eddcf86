//! The mount that a Volume asks for.

use std::str::FromStr;

use delonix_sdk::mounts::{Mount, Nfs, Source};
use delonix_sdk::prelude::*;

use crate::spec::{TMPFS, Volume};
use crate::usage;

const VERSIONS: [&str; 5] = ["3", "4", "4.0", "4.1", "4.2"];

/// `None` for a plain directory. The spec is in its normal form.
pub fn of(volume: &Volume) -> Result<Option<Mount>> {
    let source = match &volume.nfs {
        Some(export) => Source::Nfs(Nfs::new(&export.server, &export.share)),
        // `desired` has refused a bad quota, unless it is not known yet.
        None if volume.driver == TMPFS => {
            let size = volume.quota.as_deref().and_then(|quota| usage::quota_bytes(quota).ok());
            Source::Tmpfs(size)
        }
        None => return Ok(None),
    };
    let mut mount = Mount::new(source);
    let options = volume.mount_options.iter().flat_map(|text| text.split(',')).map(str::trim);
    for option in options.filter(|option| !option.is_empty()) {
        set(&mut mount, option).ok_or_else(|| unsupported(option))?;
    }
    Ok(Some(mount))
}

/// Why the directory is not as `mount` would leave it.
pub fn drift(path: &str, mount: &Mount) -> Result<Option<&'static str>> {
    Ok(match mounts::get(path)? {
        Some(found) if found.is(mount) => None,
        Some(found) if found.ours.is_some() => Some("its mount's size or options have changed"),
        _ => Some("it is not mounted"),
    })
}

fn set(mount: &mut Mount, option: &str) -> Option<()> {
    match (option, &mut mount.source) {
        ("defaults" | "nosuid" | "nodev", _) => {}
        ("ro" | "rw", _) => mount.read_only = option == "ro",
        ("noexec" | "exec", _) => mount.no_exec = option == "noexec",
        ("noatime" | "relatime", _) => mount.no_atime = option == "noatime",
        (_, Source::Nfs(nfs)) => set_for_nfs(nfs, option)?,
        _ => return None,
    }
    Some(())
}

fn set_for_nfs(nfs: &mut Nfs, option: &str) -> Option<()> {
    match option.split_once('=').unwrap_or((option, "")) {
        ("tcp", "") | ("proto", "tcp") => {}
        ("soft" | "hard", "") => nfs.soft = option == "soft",
        ("nolock" | "lock", "") => nfs.no_lock = option == "nolock",
        ("vers" | "nfsvers", version) if VERSIONS.contains(&version) => {
            nfs.version = Some(version.into())
        }
        ("port", value) => set_number(&mut nfs.port, value)?,
        ("timeo", value) => set_number(&mut nfs.timeout, value)?,
        ("retrans", value) => set_number(&mut nfs.retries, value)?,
        ("rsize", value) => set_number(&mut nfs.read_size, value)?,
        ("wsize", value) => set_number(&mut nfs.write_size, value)?,
        _ => return None,
    }
    Some(())
}

fn set_number<T: FromStr>(place: &mut Option<T>, text: &str) -> Option<()> {
    text.parse().ok().map(|number| *place = Some(number))
}

fn unsupported(option: &str) -> Error {
    Error::invalid(format!("the mount option {option:?} is not supported"))
        .field("mountOptions")
        .help(
            "use ro, noexec or noatime; with NFS also soft, nolock, vers= (3 to 4.2), \
         and a number for port=, timeo=, retrans=, rsize= or wsize=",
        )
}
