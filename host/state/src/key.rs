//! The key that seals sensitive values: XChaCha20-Poly1305, under a key derived with HMAC-SHA256.

use std::fs;
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use chacha20poly1305::aead::Aead;
use chacha20poly1305::{KeyInit, XChaCha20Poly1305};
use delonix_linux::notes;
use ring::hmac;

/// Starts every sealed text, and names its format.
pub const SEALED: &str = "$sealed1:";
/// The extension of the file of earlier keys, each in hex on a line.
pub const RETIRED: &str = "old";
const NONCE: usize = 24;

/// Where the key comes from.
#[derive(Clone)]
pub enum KeySource {
    /// `stateKey`: its text, or why it has none.
    Given(Result<String, String>),
    /// A file that is made when first needed.
    Kept(PathBuf),
}

pub struct StateKey {
    material: String,
    cipher: XChaCha20Poly1305,
}

impl StateKey {
    /// The error says why there is none.
    pub fn load(source: &KeySource, may_create: bool) -> Result<Self, String> {
        let material = match source {
            KeySource::Given(text) => text.clone()?,
            KeySource::Kept(path) => match read(path) {
                Ok(text) if may_create && is_blank(&text) => create(path)?,
                Err(error) if may_create && error.kind() == ErrorKind::NotFound => create(path)?,
                read => read.map_err(|error| format!("cannot read {}: {error}", path.display()))?,
            },
        };
        Self::new(&material)
    }

    pub fn new(material: &str) -> Result<Self, String> {
        if is_blank(material) {
            return Err("the key is empty".into());
        }
        let material = material.trim().to_owned();
        let cipher = XChaCha20Poly1305::new_from_slice(derive(&material, "seal").as_ref())
            .map_err(|error| error.to_string())?;
        Ok(Self { material, cipher })
    }

    /// The one with this fingerprint, among those that a kept key has replaced.
    pub fn retired(source: &KeySource, fingerprint: &str) -> Option<Self> {
        let KeySource::Kept(path) = source else { return None };
        let all = read(&path.with_added_extension(RETIRED)).ok()?;
        let mut keys = all.lines().filter_map(|line| {
            let material = String::from_utf8(hex::decode(line).ok()?).ok()?;
            Self::new(&material).ok()
        });
        keys.find(|it| it.fingerprint() == fingerprint)
    }

    /// Puts a new key in a kept one's place. The old one is retired first, so that all still opens.
    pub fn renew(path: &Path) -> Result<Self, String> {
        let source = KeySource::Kept(path.into());
        let (old, retired) = (Self::load(&source, false)?, path.with_added_extension(RETIRED));
        let earlier = match read(&retired) {
            Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
            text => text.map_err(|error| format!("cannot read {}: {error}", retired.display()))?,
        };
        let new = random_material().map_err(|error| error.to_string())?;
        let all = format!("{earlier}{}\n", hex::encode(old.material));
        notes::store(&retired, all.as_bytes())
            .and_then(|()| notes::store(path, new.as_bytes()))
            .map_err(|it| it.message)?;
        Self::load(&source, false)
    }

    pub fn material(&self) -> &str {
        &self.material
    }

    pub fn fingerprint(&self) -> String {
        format!("{:.16}", hex::encode(derive(&self.material, "fingerprint")))
    }

    pub fn digest(&self, text: &str) -> String {
        hex::encode(derive(&self.material, &format!("digest {text}")))
    }

    pub fn seal(&self, plain: &str) -> Option<String> {
        let mut nonce = [0; NONCE];
        getrandom::fill(&mut nonce).ok()?;
        let sealed = self.cipher.encrypt(&nonce.into(), plain.as_bytes()).ok()?;
        Some(format!("{SEALED}{}", STANDARD.encode([&nonce[..], &sealed].concat())))
    }

    pub fn open(&self, sealed: &str) -> Option<String> {
        let bytes = STANDARD.decode(sealed.strip_prefix(SEALED)?).ok()?;
        let (nonce, sealed) = bytes.split_first_chunk::<NONCE>()?;
        String::from_utf8(self.cipher.decrypt(&(*nonce).into(), sealed).ok()?).ok()
    }
}

fn derive(material: &str, purpose: &str) -> hmac::Tag {
    let key = hmac::Key::new(hmac::HMAC_SHA256, material.as_bytes());
    hmac::sign(&key, format!("delonix-host {purpose}").as_bytes())
}

/// As a crash may leave a file that was never synced: with nothing, or with zeros.
fn is_blank(text: &str) -> bool {
    text.chars().all(|it| it == '\0' || it.is_whitespace())
}

fn read(path: &Path) -> io::Result<String> {
    const LARGEST: u64 = 1 << 20;
    match fs::metadata(path)? {
        found if found.len() > LARGEST => Err(io::Error::other("it is larger than 1 MiB")),
        _ => io::read_to_string(io::Read::take(fs::File::open(path)?, LARGEST)),
    }
}

fn random_material() -> io::Result<String> {
    let mut random = [0; 32];
    getrandom::fill(&mut random).map_err(|error| io::Error::other(error.to_string()))?;
    Ok(format!("{}\n", hex::encode(random)))
}

/// Durable before anything is sealed with it. Written in place, so a crash leaves no stray copy.
fn create(path: &Path) -> Result<String, String> {
    let folder = path.parent().unwrap_or(path);
    let make = || {
        crate::folder::make_folder(folder)?;
        let file =
            fs::File::options().write(true).create(true).truncate(false).mode(0o600).open(path)?;
        // Runs on two states of one project do not share a lock, and must end with one key.
        file.lock()?;
        if is_blank(&read(path)?) {
            file.set_permissions(fs::Permissions::from_mode(0o600))?;
            file.set_len(0)?;
            file.write_all_at(random_material()?.as_bytes(), 0)?;
        }
        file.sync_all()?;
        fs::File::open(folder)?.sync_all()?;
        read(path)
    };
    make().map_err(|error| format!("cannot make {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(text: &str) -> StateKey {
        StateKey::new(text).unwrap()
    }

    #[test]
    fn only_the_same_key_opens_only_an_unchanged_text() {
        let sealed = key("one").seal("plain").unwrap();
        assert_eq!(key("one\n").open(&sealed).as_deref(), Some("plain"));
        assert_ne!(key("one").seal("plain").unwrap(), sealed);
        assert_eq!(key("two").open(&sealed), None);
        assert_eq!(key("one").open(&sealed.replacen(':', ":AAAA", 1)), None);
    }
}
