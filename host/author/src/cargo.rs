//! A cargo that can build for WebAssembly.

use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use delonix_model::{Code, Diagnostic};

use crate::embedded;

pub const TARGET: &str = "wasm32-unknown-unknown";

/// The user's own, if it has the target. Else the one that `scripts/guest-cargo` finds or sets up.
pub fn command(dir: &Path) -> Result<Command, Diagnostic> {
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.args(["--print", "target-libdir", "--target", TARGET]).current_dir(dir);
    if printed_path(&mut rustc).is_ok_and(|libraries| libraries.is_dir()) {
        return Ok(Command::new("cargo"));
    }
    another_cargo(dir).map_err(|_| {
        Diagnostic::new(Code::BuildFailed, format!("no Rust toolchain here can build for {TARGET}"))
            .help(format!("run `rustup target add {TARGET}`"))
    })
}

fn another_cargo(dir: &Path) -> io::Result<Command> {
    let scripts = tempfile::tempdir()?;
    let folder = scripts.path().join("scripts");
    fs::create_dir(&folder)?;
    for (name, text) in embedded::below("carried/scripts") {
        fs::write(folder.join(name), text)?;
        fs::set_permissions(folder.join(name), Permissions::from_mode(0o700))?;
    }
    let mut script = Command::new(folder.join("guest-cargo"));
    let bin = printed_path(script.arg("--bin-dir").current_dir(dir).stderr(Stdio::inherit()))?;

    let path = env::var_os("PATH").unwrap_or_default();
    let path = env::join_paths([bin.clone()].into_iter().chain(env::split_paths(&path)));
    let mut cargo = Command::new("cargo");
    cargo.env("PATH", path.map_err(io::Error::other)?).env("RUSTC", bin.join("rustc"));
    // Another toolchain's libraries must not shadow this one's.
    cargo.env_remove("LD_LIBRARY_PATH");
    Ok(cargo)
}

fn printed_path(command: &mut Command) -> io::Result<PathBuf> {
    let output = command.output()?;
    match output.status.success() {
        true => Ok(OsStr::from_bytes(output.stdout.trim_ascii_end()).into()),
        false => Err(io::Error::other(output.status.to_string())),
    }
}
