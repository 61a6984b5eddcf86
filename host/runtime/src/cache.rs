//! Compiled code and facts, kept between runs. Whatever goes wrong here only costs a recompile.

use std::fs::DirBuilder;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;

use cap_std::fs::{Dir, MetadataExt, OpenOptions, OpenOptionsExt};
use sha2::{Digest, Sha256};
use wasmtime::Engine;

pub struct CompileCache {
    directory: Dir,
    /// Tells apart the hosts that cannot share entries.
    host: String,
}

impl CompileCache {
    pub fn open(root: &Path, engine: &Engine) -> Option<Self> {
        let path = root.join("compiled");
        let directory = private_directory(&path)
            .inspect_err(|error| tracing::info!("not caching in {}: {error}", path.display()))
            .ok()?;
        let mut hasher = DefaultHasher::new();
        (env!("CARGO_PKG_VERSION"), engine.precompile_compatibility_hash()).hash(&mut hasher);
        Some(Self { directory, host: format!("{:016x}", hasher.finish()) })
    }

    /// Whether there is an entry, which may yet be damaged.
    pub fn has(&self, digest: &str, part: &str) -> bool {
        self.directory.exists(self.name(digest, part))
    }

    /// Exactly what `put` was given, or nothing.
    pub fn get(&self, digest: &str, part: &str) -> Option<Vec<u8>> {
        let name = self.name(digest, part);
        let mut entry = self.directory.read(&name).ok()?;
        let (contents, sum) = entry.split_last_chunk()?;
        let length = (*sum == checksum(&name, contents)).then_some(contents.len())?;
        entry.truncate(length);
        Some(entry)
    }

    pub fn put(&self, digest: &str, part: &str, contents: &[u8]) {
        let name = self.name(digest, part);
        // In place and with no sync: the checksum finds what a crash or another run has torn, and
        // no temporary file can be left behind.
        let write = || {
            let mut options = OpenOptions::new();
            options.write(true).create(true).truncate(true).mode(0o600);
            let mut file = self.directory.open_with(&name, &options)?;
            file.write_all(contents)?;
            file.write_all(&checksum(&name, contents))
        };
        if let Err(error) = write() {
            tracing::info!("could not cache {name}: {error}");
            self.directory.remove_file(&name).ok();
        }
    }

    fn name(&self, digest: &str, part: &str) -> String {
        format!("{}-{}.{part}", digest.trim_start_matches("sha256:"), self.host)
    }
}

fn checksum(name: &str, contents: &[u8]) -> [u8; 32] {
    Sha256::new().chain_update(name).chain_update(contents).finalize().into()
}

/// The cache holds native code: whoever can write there can run anything as us.
fn private_directory(path: &Path) -> io::Result<Dir> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)?;
    let directory = Dir::open_ambient_dir(path, cap_std::ambient_authority())?;
    let metadata = directory.dir_metadata()?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o077 != 0 {
        return Err(io::Error::other("it is not this user's alone, with mode 0700"));
    }
    Ok(directory)
}
