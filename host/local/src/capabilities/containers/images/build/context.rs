//! What a build is given. Buildah sees only a copy, which holds what the Kind may read.

use std::fs::{self, File, Permissions};
use std::io::{self, Read, Seek};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use delonix_linux::node::{failed, invalid};
use delonix_model::Fault;
use delonix_runtime::wit::containers::BuildSpec;
use serde_json::json;
use sha2::{Digest, Sha256};

use super::dir::BuildDir;
use super::ignore::IgnoreRules;
use crate::capabilities::files::{Files, WalkedEntry};

const CONTAINERFILES: [&str; 3] = ["Containerfile", "Delonixfile", "Dockerfile"];
const IGNORE_FILES: [&str; 2] = [".containerignore", ".dockerignore"];
const LARGEST_TEXT: u64 = 1 << 20;

pub struct BuildContext<'a> {
    files: &'a Files,
    spec: &'a BuildSpec,
    containerfile: String,
    ignored: IgnoreRules,
}

impl<'a> BuildContext<'a> {
    /// `None` if the directory or its Containerfile is not there.
    pub fn open(files: &'a Files, spec: &'a BuildSpec) -> Result<Option<Self>, Fault> {
        let names = spec.file.as_deref().map_or(CONTAINERFILES.into(), |file| vec![file]);
        let Some(containerfile) = first_text(files, &spec.context, &names)? else {
            return Ok(None);
        };
        // Second, since its denial would offer the directory above the context.
        if !files.readable(&spec.context, true)?.exists() {
            return Ok(None);
        }
        let ignored = first_text(files, &spec.context, &IGNORE_FILES)?.unwrap_or_default();
        Ok(Some(Self { files, spec, containerfile, ignored: IgnoreRules::parse(&ignored)? }))
    }

    /// Of names, modes and contents, and not of times or owners. It copies them to `build_dir`.
    pub fn digest(
        &self,
        build_dir: Option<&BuildDir>,
        is_cancelled: &dyn Fn() -> bool,
    ) -> Result<String, Fault> {
        if let Some(build_dir) = build_dir {
            let written = fs::write(build_dir.containerfile(), &self.containerfile);
            let made = written.and_then(|()| fs::create_dir(build_dir.context()));
            made.map_err(|error| failed("copy the context", error))?;
        }
        let BuildSpec { context, stage, arguments, .. } = self.spec;
        let order = json!([self.containerfile, stage, arguments]).to_string();
        let mut digest = Sha256::new_with_prefix(order);
        self.files.walk(context, |path, mut entry| {
            if is_cancelled() {
                return Err(io::Error::other("the run was cancelled"));
            }
            if self.ignored.leaves_out(path) {
                return Ok(self.ignored.has_exceptions());
            }
            if let Some(build_dir) = build_dir {
                copy(&mut entry, &build_dir.context().join(path))?;
            }
            digest.update(Sha256::digest(path.as_os_str().as_bytes()));
            digest.update(digest_of_entry(entry)?);
            Ok(true)
        })?;
        Ok(format!("sha256:{}", hex::encode(digest.finalize())))
    }
}

fn first_text(files: &Files, context: &str, names: &[&str]) -> Result<Option<String>, Fault> {
    for name in names {
        let path = Path::new(context).join(name);
        let Some(file) = files.open_to_read(&path.to_string_lossy())? else { continue };
        let text = io::read_to_string(file.take(LARGEST_TEXT + 1));
        let text = text.map_err(|error| failed(format_args!("read {}", path.display()), error))?;
        if text.len() as u64 > LARGEST_TEXT {
            return Err(invalid(format!("{} is larger than 1 MiB", path.display())));
        }
        return Ok(Some(text));
    }
    Ok(None)
}

/// A file's entry then stands for its copy.
fn copy(entry: &mut WalkedEntry, to: &Path) -> io::Result<()> {
    // An exception may bring back what is in a directory that was left out.
    to.parent().map_or(Ok(()), fs::create_dir_all)?;
    match entry {
        WalkedEntry::Link(target) => symlink(target, to),
        WalkedEntry::Directory(mode) => {
            fs::create_dir(to)?;
            fs::set_permissions(to, Permissions::from_mode(*mode))
        }
        WalkedEntry::File(mode, file) => {
            let mut copied = File::create_new(to)?;
            io::copy(file, &mut copied)?;
            *file = copied;
            file.rewind()?;
            file.set_permissions(Permissions::from_mode(*mode))
        }
    }
}

fn digest_of_entry(entry: WalkedEntry) -> io::Result<impl AsRef<[u8]>> {
    let mut digest = Sha256::new();
    match entry {
        WalkedEntry::Link(target) => {
            digest.update([b"link ", target.as_os_str().as_bytes()].concat())
        }
        WalkedEntry::Directory(mode) => digest.update(format!("directory {mode}")),
        WalkedEntry::File(mode, mut file) => {
            digest.update(format!("file {mode} "));
            io::copy(&mut file, &mut digest)?;
        }
    }
    Ok(digest.finalize())
}
