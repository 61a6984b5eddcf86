//! A VM's files: its disk, its host key, and what it boots with.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use delonix_linux::node::{self, failed, invalid};
use delonix_linux::{LinuxHost, notes};
use delonix_model::Fault;
use delonix_runtime::wit::vms::Seed;
use serde_json::{Value, json};

use super::ledger::VmFolder;

pub const OVERLAY: &str = "disk.qcow2";
/// Copies of base disks. Each VM has a hard link to its own.
const BASES: &str = "vm-bases";

fn tool(name: &str, package: &str, folder: &Path, arguments: &[&str]) -> Result<Vec<u8>, Fault> {
    node::run(Command::new(node::program(name, package)?).current_dir(folder).args(arguments), &[])
}

fn qemu_img(folder: &VmFolder, arguments: &[&str]) -> Result<Vec<u8>, Fault> {
    tool("qemu-img", "qemu-utils", &folder.path, arguments)
}

/// Durable, and whole or not at all. Holes stay holes.
pub fn copy(source: &OwnedFd, to: &Path) -> Result<(), Fault> {
    let (from, draft) = (
        format!("/proc/{}/fd/{}", std::process::id(), source.as_raw_fd()),
        to.with_extension("new"),
    );
    let options = ["--reflink=auto", "--no-preserve=mode", "--", &from, &draft.to_string_lossy()];
    tool("cp", "coreutils", "/".as_ref(), &options)?;
    publish(&draft, to)
}

fn publish(draft: &Path, to: &Path) -> Result<(), Fault> {
    let publish = || {
        File::open(draft)?.sync_all()?;
        fs::rename(draft, to)?;
        File::open(to.parent().unwrap_or(to))?.sync_all()
    };
    publish().map_err(|error| failed(format_args!("write {}", to.display()), error))
}

/// Makes the overlay, unless it is there.
pub fn make(
    node: &LinuxHost,
    folder: &VmFolder,
    source: impl FnOnce() -> Result<OwnedFd, Fault>,
) -> Result<(), Fault> {
    if is_made(folder) {
        return Ok(());
    }
    let (source, base) = (source()?, folder.path.join("base"));
    let cannot = |error| failed("copy the base disk", error);
    let it = rustix::fs::fstat(&source).map_err(|error| cannot(io::Error::from(error)))?;
    let turn = node.lock(BASES)?;
    let shared = node
        .folder(BASES)?
        .join(format!("{}-{}-{}-{}", it.st_dev, it.st_ino, it.st_ctime, it.st_ctime_nsec));
    if !shared.exists() {
        copy(&source, &shared)?;
    }
    notes::erase(&base)?;
    fs::hard_link(&shared, &base).map_err(cannot)?;
    drop(turn);
    qemu_img(
        folder,
        &["create", "-q", "-f", "qcow2", "-F", format_at(&base)?, "-b", "base", "disk.new"],
    )?;
    publish(&folder.path.join("disk.new"), &folder.path.join(OVERLAY))
}

pub fn is_made(folder: &VmFolder) -> bool {
    folder.path.join(OVERLAY).exists()
}

pub fn format_at(path: &Path) -> Result<&'static str, Fault> {
    let mut header = Vec::new();
    File::open(path)
        .and_then(|file| file.take(80).read_to_end(&mut header))
        .map_err(|error| failed("read the base disk", error))?;
    format_of(&header)
}

/// qemu, as root, would open any file that an image names. The offsets are those of the qcow2 header.
fn format_of(header: &[u8]) -> Result<&'static str, Fault> {
    const EXTERNAL_DATA: u8 = 1 << 2;
    let is_packed =
        [&b"\x1f\x8b"[..], b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"KDMV", b"vhdxfile", b"<<< "]
            .iter()
            .any(|it| header.starts_with(it));
    let has_backing = header.get(8..16).is_none_or(|offset| offset != [0; 8]);
    let has_data_file = header.get(7) >= Some(&3)
        && header.get(79).is_none_or(|features| features & EXTERNAL_DATA != 0);
    match header.starts_with(b"QFI\xfb") {
        false if is_packed => Err(invalid("the base disk is neither raw nor qcow2")
            .with_help("unpack it, or convert it with `qemu-img convert -O qcow2`")),
        false => Ok("raw"),
        true if has_backing || has_data_file => Err(invalid("the base disk names another file")
            .with_help("make it whole with `qemu-img convert -O qcow2`")),
        true => Ok("qcow2"),
    }
}

/// Only while the VM is off.
pub fn grow(folder: &VmFolder, bytes: u64) -> Result<(), Fault> {
    let said: Value = serde_json::from_slice(&qemu_img(
        folder,
        &["info", "-f", "qcow2", "--output=json", OVERLAY],
    )?)
    .unwrap_or_default();
    if said["virtual-size"].as_u64().is_some_and(|now| now < bytes) {
        qemu_img(
            folder,
            &["resize", "-q", "-f", "qcow2", OVERLAY, &bytes.next_multiple_of(512).to_string()],
        )?;
    }
    Ok(())
}

/// Deletes the copies that no VM links to.
pub fn forget_bases(node: &LinuxHost) -> Result<(), Fault> {
    let _turn = node.lock(BASES)?;
    let is_unused = |path: &&PathBuf| path.metadata().is_ok_and(|it| it.nlink() == 1);
    notes::list(&node.dir.join(BASES))?
        .iter()
        .filter(is_unused)
        .try_for_each(|path| notes::erase(path))
}

/// Empty until it is made.
pub fn host_key(folder: &VmFolder) -> String {
    fs::read_to_string(folder.path.join("key.pub")).unwrap_or_default().trim().into()
}

/// In the layout of cloud-init's NoCloud. What the host adds is vendor data, beside the user's own.
pub fn write_seed(folder: &VmFolder, seed: &Seed) -> Result<(), Fault> {
    let path = |name: &str| folder.path.join(name);
    if host_key(folder).is_empty() {
        ["draft", "draft.pub"].iter().try_for_each(|name| notes::erase(&path(name)))?;
        tool(
            "ssh-keygen",
            "openssh-client",
            &folder.path,
            &["-q", "-t", "ed25519", "-N", "", "-C", "", "-f", "draft"],
        )?;
        publish(&path("draft"), &path("key"))?;
        publish(&path("draft.pub"), &path("key.pub"))?;
    }
    let write = || {
        let keys = json!({ "ssh_keys": { "ed25519_private": fs::read_to_string(path("key"))?, "ed25519_public": host_key(folder) } });
        let parts = json!([
            { "type": "text/cloud-config", "content": format!("#cloud-config\n{keys}\n") },
            { "type": "text/cloud-boothook", "content": seed.boot_script },
        ]);
        let vendor = format!("#cloud-config-archive\n{parts}\n");
        fs::create_dir_all(path("seed"))?;
        let files = [
            ("meta-data", &seed.meta_data),
            ("user-data", &seed.user_data),
            ("network-config", &seed.network_config),
            ("vendor-data", &vendor),
        ];
        files.iter().try_for_each(|(name, text)| fs::write(path("seed").join(name), text))
    };
    write().map_err(|error| failed("write the seed", error))
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_image_that_names_another_file_is_refused() {
        let with = |at: usize, byte| {
            let mut header = [&b"QFI\xfb\0\0\0\x03"[..], &[0; 72]].concat();
            header[at] |= byte;
            super::format_of(&header).ok()
        };
        assert_eq!(
            [with(79, 1), with(79, 4), with(15, 200), with(0, 128)],
            [Some("qcow2"), None, None, Some("raw")]
        );
        assert!(super::format_of(b"QFI\xfb").is_err() && super::format_of(b"\xfd7zXZ\0").is_err());
    }
}
