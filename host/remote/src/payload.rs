//! The files that make up the agent, as a machine is sent them. All that is here blocks.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};

use delonix_model::locked;
use flate2::Compression;
use flate2::write::GzEncoder;
use sha2::{Digest, Sha256};

pub const OWN_BINARY: &str = "/proc/self/exe";

fn unreadable(path: &Path) -> impl Fn(io::Error) -> io::Error {
    move |error| io::Error::other(format!("cannot read {}: {error}", path.display()))
}

fn hash(path: &Path) -> io::Result<String> {
    let (file, mut hasher) = (File::open(path).map_err(unreadable(path))?, Sha256::new());
    io::copy(&mut BufReader::with_capacity(1 << 16, file), &mut hasher)?;
    Ok(hex::encode(hasher.finalize()))
}

/// It is noted in `cache` until the file changes, since to read a whole binary takes longer than a small run.
pub fn digest(path: &Path, cache: Option<&Path>) -> io::Result<String> {
    static KNOWN: Mutex<BTreeMap<String, String>> = Mutex::new(BTreeMap::new());
    let it = fs::metadata(path).map_err(unreadable(path))?;
    let stamp =
        format!("{} {} {} {}.{} ", it.dev(), it.ino(), it.len(), it.ctime(), it.ctime_nsec());
    let mut known = locked(&KNOWN);
    if let Some(digest) = known.get(&stamp) {
        return Ok(digest.clone());
    }
    let note = cache.filter(|_| path == OWN_BINARY).map(|it| it.join("own-digest"));
    let noted = note.as_ref().and_then(|it| fs::read_to_string(it).ok()).unwrap_or_default();
    let is_digest = |text: &&str| text.len() == 64 && hex::decode(text).is_ok();
    let digest = match noted.strip_prefix(&stamp).filter(is_digest) {
        Some(digest) => digest.into(),
        None => hash(path)?,
    };
    if let Some(note) = note.filter(|_| noted != format!("{stamp}{digest}")) {
        _ = fs::write(note, format!("{stamp}{digest}"));
    }
    Ok(known.entry(stamp).or_insert(digest).clone())
}

/// A line of its name there, its digest and its packed size, and then the file in gzip. All machines share it.
pub fn packed(name: &str, path: &Path) -> io::Result<Arc<Vec<u8>>> {
    static PACKED: Mutex<BTreeMap<String, Arc<Vec<u8>>>> = Mutex::new(BTreeMap::new());
    let heading = format!("{name} {}", digest(path, None)?);
    let mut all = locked(&PACKED);
    if let Some(packed) = all.get(&heading) {
        return Ok(packed.clone());
    }
    let mut encoder = GzEncoder::new(Vec::new(), Compression::new(2));
    io::copy(&mut BufReader::with_capacity(1 << 16, File::open(path)?), &mut encoder)?;
    let (body, mut whole) = (encoder.finish()?, Vec::new());
    writeln!(whole, "{heading} {}", body.len())?;
    whole.extend(body);
    Ok(all.entry(heading).or_insert(whole.into()).clone())
}

/// The shared libraries of this binary, each with its name there. The dynamic loader comes last.
pub fn own_libraries() -> io::Result<Vec<(String, PathBuf)>> {
    // As `ldd` asks the loader, by ld.so(8).
    let mut command = Command::new(OWN_BINARY);
    command.arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1").env_remove("LD_PRELOAD");
    let listing = command.stdin(Stdio::null()).output()?.stdout;
    let library = |line: &str| {
        let (line, _address) = line.trim().rsplit_once(" (")?;
        let (name, path) = line.split_once(" => ").unwrap_or((line, line));
        let name = if name.starts_with('/') { "loader" } else { name };
        path.starts_with('/').then(|| (name.to_owned(), PathBuf::from(path)))
    };
    let mut all = Vec::from_iter(String::from_utf8_lossy(&listing).lines().filter_map(library));
    all.sort_by_key(|(name, _)| name == "loader");
    Ok(all)
}
