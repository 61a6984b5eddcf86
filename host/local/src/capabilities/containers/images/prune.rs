//! What the cache holds, and letting go of what is not used.

use std::collections::BTreeMap;
use std::fs::File;

use delonix_linux::LinuxHost;
use delonix_linux::node::require_root;
use delonix_model::Fault;
use serde::Serialize;
use walkdir::WalkDir;

use super::cache::{ImageCache, NamedImage};
use crate::capabilities::containers::ledger::PodFolder;

#[derive(Default, Serialize)]
pub struct ListedImage {
    /// Its tags.
    pub names: Vec<String>,
    pub digest: String,
    /// Unpacked.
    pub bytes: u64,
    /// Of any stack, running or not.
    pub containers: usize,
    #[serde(skip)]
    contents: String,
}

pub fn list_images(node: &LinuxHost) -> Result<Vec<ListedImage>, Fault> {
    require_root("read the image cache")?;
    let mut uses = BTreeMap::<_, usize>::new();
    for pod in PodFolder::all(node)? {
        for container in pod.containers()?.iter().filter_map(|it| it.read().transpose()) {
            *uses.entry(container?.image_digest).or_default() += 1;
        }
    }
    let (cache, mut images) = (ImageCache::new(&node.dir), BTreeMap::<_, ListedImage>::new());
    for (_, NamedImage { name, image }) in cache.names()? {
        let listed = images.entry(image.contents.clone()).or_default();
        listed.containers += uses.remove(&image.digest).unwrap_or_default();
        listed.names.extend(Some(name).filter(|it| !it.is_empty() && !it.contains('@')));
        (listed.digest, listed.contents) = (image.digest, image.contents);
    }
    let mut images = Vec::from_iter(images.into_values());
    for image in &mut images {
        let files = WalkDir::new(cache.contents(&image.contents)).into_iter().flatten();
        image.bytes = files.filter_map(|it| it.metadata().ok()).map(|it| it.len()).sum();
        image.names.sort();
    }
    images.sort_by(|one, other| one.names.cmp(&other.names));
    Ok(images)
}

/// Gives those that it has deleted.
pub fn prune_images(node: &LinuxHost) -> Result<Vec<ListedImage>, Fault> {
    require_root("prune the image cache")?;
    super::build::clear(node)?;
    let cache = ImageCache::new(&node.dir);
    let Some(_no_starts) = cache.lock_contents(File::lock)? else { return Ok(Vec::new()) };
    let mut images = list_images(node)?;
    images.retain(|it| it.containers == 0);
    cache.remove(&Vec::from_iter(images.iter().map(|it| &*it.contents)))?;
    Ok(images)
}
