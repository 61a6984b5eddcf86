//! The image that stands in for any that an example names.

use std::error::Error;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use delonix_linux::node::program;
use delonix_local::capabilities::containers::images;
use tempfile::TempDir;

const NEEDS: &str =
    "a stand-in for the image needs a static busybox on PATH (Debian's busybox-static)";

/// It listens on port 80, for examples that wait for a port.
const COMMAND: [&str; 3] = ["sh", "-c", "httpd -h /bin; exec sleep 86400"];

/// Puts a busybox in the cache at `node_dir`, so that a pull of `reference` asks no registry.
pub fn stand_in(node_dir: &Path, reference: &str) -> Result<(), String> {
    if reference.contains('@') {
        return Err(format!("nothing can stand in for {reference}, which names a digest"));
    }
    let root = busybox().map_err(|_| NEEDS)?;
    // If the reference is a bad one, the pull says so.
    _ = images::import(node_dir, reference, root.path(), &COMMAND);
    Ok(())
}

fn busybox() -> Result<TempDir, Box<dyn Error>> {
    let find = |name| program(name, name).map_err(|fault| fault.message);
    let busybox = find("busybox")?.canonicalize()?;
    let (folder, name) = busybox.parent().zip(busybox.file_name()).ok_or(NEEDS)?;
    // Only a static one runs with its own folder as the root.
    let mut list = Command::new(find("unshare")?);
    list.arg("--root").arg(folder).arg(Path::new("/").join(name)).arg("--list");
    let applets = Some(list.output()?).filter(|it| it.status.success()).ok_or(NEEDS)?.stdout;

    let root = TempDir::new_in("/dev/shm").or_else(|_| TempDir::new())?;
    let bin = root.path().join("bin");
    fs::create_dir(&bin)?;
    fs::copy(&busybox, bin.join("busybox"))?;
    for applet in String::from_utf8(applets)?.lines().filter(|it| *it != "busybox") {
        symlink("busybox", bin.join(applet))?;
    }
    Ok(root)
}
