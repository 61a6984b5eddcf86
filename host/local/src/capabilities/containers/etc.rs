//! The files in /etc that tell a pod's containers about names. Their values have been checked.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use delonix_linux::node::failed;
use delonix_model::Fault;
use delonix_runtime::wit::containers::PodSpec;

pub const FILES: [&str; 3] = ["hostname", "hosts", "resolv.conf"];

pub fn write(folder: &Path, pod: &PodSpec) -> Result<(), Fault> {
    let texts = [format!("{}\n", pod.hostname), hosts(pod), resolv_conf(pod)];
    let mut files = FILES.iter().zip(texts);
    fs::create_dir_all(folder)
        .and_then(|()| files.try_for_each(|(name, text)| overwrite(&folder.join(name), &text)))
        .map_err(|error| failed(format_args!("write in {}", folder.display()), error))
}

fn hosts(pod: &PodSpec) -> String {
    let own = pod.address.as_deref().unwrap_or("127.0.1.1");
    let mut text = format!("127.0.0.1 localhost\n::1 localhost\n{own} {}\n", pod.hostname);
    text.extend(pod.hosts.iter().map(|it| format!("{} {}\n", it.address, it.names.join(" "))));
    text
}

fn resolv_conf(pod: &PodSpec) -> String {
    if pod.host_network && pod.dns_servers.is_empty() {
        return fs::read_to_string("/etc/resolv.conf").unwrap_or_default();
    }
    let servers = pod.dns_servers.iter().map(|address| format!("nameserver {address}\n"));
    let search =
        (!pod.dns_search.is_empty()).then(|| format!("search {}\n", pod.dns_search.join(" ")));
    servers.chain(search).collect()
}

/// In place, since running containers have this very file mounted.
fn overwrite(path: &Path, text: &str) -> io::Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    let mut file = File::options().write(true).create(true).truncate(false).open(path)?;
    file.set_permissions(Permissions::from_mode(0o644))?;
    file.write_all(text.as_bytes())?;
    file.set_len(text.len() as u64)
}
