//! The images that containers run from: pulled from a registry, checked, and unpacked into a
//! cache that all the stacks of a machine share.

mod build;
mod cache;
mod layer;
mod login;
mod name;
mod platform;
pub(super) mod prune;
mod registry;
#[cfg(test)]
mod tests;
mod tree;

use std::fmt::Display;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use delonix_linux::LinuxHost;
use delonix_linux::node::{failed, require_root};
use delonix_model::{Code, Fault, SecretValues, digest_of};
use delonix_net::registry::Descriptor;
use delonix_runtime::Cancel;
use serde::{Deserialize, Deserializer, Serialize};

use self::cache::{CachedImage, ImageCache};
use self::layer::{LIMITS, Unpacker};
use self::name::ImageName;
use self::registry::{Build, ImageRegistry};

#[derive(Clone, Debug)]
pub struct Image {
    /// That of the manifest or index that the reference stood for.
    pub digest: String,
    /// `REGISTRY/NAME@DIGEST`.
    pub pinned: String,
    /// Its files, which must only be read.
    pub root: PathBuf,
    pub config: ImageConfig,
    /// If it was built here: the digest of what it was built from.
    pub source: Option<String>,
}

/// How an image asks to be run. What it does not set is empty.
#[derive(Clone, Debug, Default, Deserialize, Serialize)]
#[serde(rename_all = "PascalCase", default)]
pub struct ImageConfig {
    #[serde(deserialize_with = "or_empty")]
    pub entrypoint: Vec<String>,
    #[serde(deserialize_with = "or_empty")]
    pub cmd: Vec<String>,
    #[serde(deserialize_with = "or_empty")]
    pub env: Vec<String>,
    #[serde(deserialize_with = "or_empty")]
    pub user: String,
    #[serde(deserialize_with = "or_empty")]
    pub working_dir: String,
    #[serde(deserialize_with = "or_empty")]
    pub stop_signal: String,
}

/// Builders write null for what is unset.
fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    from: D,
) -> Result<T, D::Error> {
    Option::deserialize(from).map(Option::unwrap_or_default)
}

/// Such as `docker.io` or `localhost:5000`.
pub fn registry_of(reference: &str) -> Result<String, Fault> {
    Ok(ImageName::parse(reference)?.reference.registry().into())
}

/// Looks in the cache. It writes nothing, and asks no registry.
pub fn find(node: &LinuxHost, reference: &str) -> Result<Option<Image>, Fault> {
    let (cache, name) = (ImageCache::new(&node.dir), ImageName::parse(reference)?);
    cache.entry(&name.key())?.map_or(Ok(None), |entry| cache.image(&name, &entry))
}

/// Keeps `image prune` out until the file is dropped.
pub(super) fn hold(node: &LinuxHost) -> Result<Option<File>, Fault> {
    ImageCache::new(&node.dir).lock_contents(File::lock_shared)
}

/// Asks the registry what a tag stands for, and fetches that unless the cache has it.
pub fn pull(
    node: &LinuxHost,
    reference: &str,
    login: Option<&SecretValues>,
    cancel: Cancel,
) -> Result<Image, Fault> {
    let (cache, name) = (ImageCache::new(&node.dir), ImageName::parse(reference)?);
    require_root("unpack images")?;
    if let Some(entry) = cache.entry(&name.key())?
        && (entry.imported || name.reference.digest().is_some())
        && let Some(image) = cache.image(&name, &entry)?
    {
        return Ok(image);
    }
    let login = login::of(login, name.reference.registry())?;
    let entry = node.enter(|| {
        let registry = ImageRegistry::open(&name, login, cancel)?;
        let Build { digest, contents, config, layers } = registry.build()?;
        cache.fill(&contents, &|| registry.pause(), |work| {
            let config = registry.config(&config)?;
            let fetch = |layer: &Descriptor| {
                registry.download(layer, cache.blob(&layer.digest, &|| registry.pause())?)
            };
            let mut unpacker =
                Unpacker::new(&work.root, LIMITS).map_err(|error| bad(&name, error))?;
            for layer in &layers {
                let blob = BufReader::new(fetch(layer)?);
                let unpacked = unpacker.apply(blob, &|| registry.is_cancelled());
                unpacked
                    .map_err(|error| bad(&name, format_args!("layer {}: {error}", layer.digest)))?;
            }
            Ok(config)
        })?;
        Ok(CachedImage { digest, contents, imported: false, source: None })
    })?;
    cache.name(&name, &entry)
}

/// Makes an image of a directory, for a node with no registry. Pulling it then succeeds at once.
pub fn import(
    node_dir: &Path,
    reference: &str,
    directory: &Path,
    cmd: &[&str],
) -> Result<(), Fault> {
    let (cache, name) = (ImageCache::new(node_dir), ImageName::parse(reference)?);
    let pack = || -> io::Result<Vec<u8>> {
        let mut archive = tar::Builder::new(Vec::new());
        archive.follow_symlinks(false);
        archive.append_dir_all(".", directory)?;
        archive.into_inner()
    };
    let layer =
        pack().map_err(|error| failed(format_args!("read {}", directory.display()), error))?;
    let digest = digest_of(format!("{} {cmd:?}", digest_of(&layer)));
    let pause = || {
        std::thread::sleep(cache::PAUSE);
        Ok(())
    };
    cache.fill(&digest, &pause, |work| {
        let unpacked =
            Unpacker::new(&work.root, LIMITS).and_then(|mut it| it.apply(&layer[..], &|| false));
        unpacked.map_err(|error| bad(&name, error))?;
        Ok(ImageConfig {
            cmd: cmd.iter().map(|&word| word.into()).collect(),
            ..ImageConfig::default()
        })
    })?;
    cache
        .name(
            &name,
            &CachedImage { contents: digest.clone(), digest, imported: true, source: None },
        )
        .map(drop)
}

/// What the registry sent cannot be used.
fn bad(name: &ImageName, why: impl Display) -> Fault {
    Fault::failed(Code::BadImage, format!("cannot use the image {name}: {why}"))
}
