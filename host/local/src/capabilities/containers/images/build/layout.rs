//! From the OCI layout that buildah has written to an image in the cache.

use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use delonix_model::{Fault, is_digest};
use delonix_net::registry::{Descriptor, Manifest};
use serde::Deserialize;

use super::super::cache::ImageCache;
use super::super::layer::{LIMITS, Unpacker};
use super::super::name::ImageName;
use super::super::{ImageConfig, bad};

#[derive(Deserialize)]
struct BuiltConfig {
    config: Option<ImageConfig>,
}

/// Gives the digest of its manifest.
pub fn unpack(
    layout: &Path,
    cache: &ImageCache,
    name: &ImageName,
    pause: &dyn Fn() -> Result<(), Fault>,
) -> Result<String, Fault> {
    let (digest, config, layers) = read(layout).map_err(|error| bad(name, error))?;
    cache.fill(&digest, pause, |work| {
        let mut unpacker = Unpacker::new(&work.root, LIMITS).map_err(|error| bad(name, error))?;
        for layer in &layers {
            pause()?;
            let file = blob(layout, layer).and_then(File::open);
            let applied = file.and_then(|file| unpacker.apply(BufReader::new(file), &|| false));
            applied.map_err(|error| bad(name, format_args!("layer {}: {error}", layer.digest)))?;
        }
        Ok(config)
    })?;
    Ok(digest)
}

fn read(layout: &Path) -> io::Result<(String, ImageConfig, Vec<Descriptor>)> {
    let odd = || io::Error::other("buildah did not write one image");
    let index = serde_json::from_slice(&fs::read(layout.join("index.json"))?)?;
    let Manifest::Index { manifests } = index else { return Err(odd()) };
    let [only] = &manifests[..] else { return Err(odd()) };
    let manifest = serde_json::from_slice(&fs::read(blob(layout, only)?)?)?;
    let Manifest::Image { config, layers } = manifest else { return Err(odd()) };
    let built: BuiltConfig = serde_json::from_slice(&fs::read(blob(layout, &config)?)?)?;
    Ok((only.digest.clone(), built.config.unwrap_or_default(), layers))
}

fn blob(layout: &Path, Descriptor { digest, .. }: &Descriptor) -> io::Result<PathBuf> {
    match is_digest(digest) {
        true => Ok(layout.join("blobs").join(digest.replace(':', "/"))),
        false => Err(io::Error::other("it has a digest that is not SHA-256")),
    }
}
