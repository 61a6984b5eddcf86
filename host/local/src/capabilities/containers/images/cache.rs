//! The cache on disk. An image is built in `work/`, and moves whole to `contents/`; only then does
//! a file in `names/` lead to it. So a reader needs no lock. Layers stay in `blobs/` as they came,
//! whole or in part, so that no pull fetches again what an earlier one has.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use delonix_linux::node::{failed, require_root};
use delonix_linux::notes::{list, store, unless_absent};
use delonix_model::{Fault, digest_of};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::name::ImageName;
use super::{Image, ImageConfig};

/// Between two looks at another pull of the same image.
pub const PAUSE: Duration = Duration::from_millis(50);
const NAMES: &str = "names";
const CONTENTS: &str = "contents";
const BLOBS: &str = "blobs";
const WORK: &str = "work";
const CONFIG: &str = "config.json";
const ROOT: &str = "root";

/// What a reference stood for when it was last pulled.
#[derive(Deserialize, Serialize)]
pub struct CachedImage {
    pub digest: String,
    /// The digest of this machine's manifest.
    pub contents: String,
    /// It is in no registry.
    pub imported: bool,
    /// As in [`Image`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

/// A file in `names/`.
#[derive(Deserialize, Serialize)]
pub struct NamedImage<T = CachedImage> {
    /// Empty if it was stored before names were.
    #[serde(default)]
    pub name: String,
    #[serde(flatten)]
    pub image: T,
}

/// An image in the making.
pub struct Work {
    pub root: PathBuf,
    folder: PathBuf,
    /// Locked for as long as its maker lives.
    handle: File,
}

impl Work {
    fn publish(&self, config: &ImageConfig, place: &Path) -> io::Result<()> {
        fs::write(self.folder.join(CONFIG), serde_json::to_vec(config)?)?;
        // Far quicker than syncing each file.
        rustix::fs::syncfs(&self.handle)?;
        fs::rename(&self.folder, place)?;
        File::open(place.parent().unwrap_or(place))?.sync_all()
    }
}

pub struct ImageCache {
    dir: PathBuf,
}

impl ImageCache {
    pub fn new(node_dir: &Path) -> Self {
        Self { dir: node_dir.join("images") }
    }

    pub fn entry(&self, key: &str) -> Result<Option<CachedImage>, Fault> {
        read(&self.path(NAMES, &digest_of(key)))
    }

    pub fn image(&self, name: &ImageName, entry: &CachedImage) -> Result<Option<Image>, Fault> {
        let place = self.path(CONTENTS, &entry.contents);
        Ok(read(&place.join(CONFIG))?.map(|config| Image {
            digest: entry.digest.clone(),
            pinned: name.pinned(&entry.digest),
            root: place.join(ROOT),
            config,
            source: entry.source.clone(),
        }))
    }

    /// Makes a name, and its pinned form, lead to contents that are there.
    pub fn name(&self, name: &ImageName, entry: &CachedImage) -> Result<Image, Fault> {
        let _turn = self.take_turn().map_err(unwritable)?;
        for key in [name.pinned(&entry.digest), name.key()] {
            let path = self.path(NAMES, &digest_of(&key));
            let text = serde_json::to_vec(&NamedImage { name: key, image: entry })
                .map_err(|error| unwritable(error.into()))?;
            if fs::read(&path).ok().as_ref() != Some(&text) {
                store(&path, &text)?;
            }
        }
        self.image(name, entry)?.ok_or_else(|| unwritable(io::ErrorKind::NotFound.into()))
    }

    /// Has `build` make the contents, unless they are there or another pull makes them meanwhile.
    pub fn fill(
        &self,
        contents: &str,
        pause: &dyn Fn() -> Result<(), Fault>,
        build: impl FnOnce(&Work) -> Result<ImageConfig, Fault>,
    ) -> Result<(), Fault> {
        let (place, folder) = (self.path(CONTENTS, contents), self.path(WORK, contents));
        let work = loop {
            let turn = self.take_turn().map_err(unwritable)?;
            if place.exists() {
                return Ok(());
            }
            if !folder.exists() {
                break begin(folder).map_err(unwritable)?;
            }
            drop(turn);
            pause()?;
        };
        let built = build(&work).and_then(|config| {
            let _turn = self.take_turn().map_err(unwritable)?;
            work.publish(&config, &place).map_err(unwritable)
        });
        // What this cannot remove, the next pull will.
        built.inspect_err(|_| drop(fs::remove_dir_all(&work.folder)))
    }

    /// The file of a layer, with what has come of it so far. No other pull has it until it is closed.
    pub fn blob(&self, digest: &str, pause: &dyn Fn() -> Result<(), Fault>) -> Result<File, Fault> {
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        let file = options.open(self.path(BLOBS, digest)).map_err(unwritable)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => pause()?,
                Err(TryLockError::Error(error)) => return Err(unwritable(error)),
            }
        }
    }

    pub fn names(&self) -> Result<Vec<(PathBuf, NamedImage)>, Fault> {
        let is_whole = |path: &PathBuf| {
            path.file_name().is_some_and(|it| !it.as_encoded_bytes().contains(&b'.'))
        };
        let paths = list(&self.dir.join(NAMES))?.into_iter().filter(is_whole);
        paths.filter_map(|path| Some(read(&path).transpose()?.map(|named| (path, named)))).collect()
    }

    pub fn contents(&self, digest: &str) -> PathBuf {
        self.path(CONTENTS, digest)
    }

    pub fn lock_contents(&self, lock: fn(&File) -> io::Result<()>) -> Result<Option<File>, Fault> {
        let path = self.dir.join(CONTENTS);
        unless_absent("lock", &path, File::open(&path).and_then(|file| lock(&file).map(|()| file)))
    }

    /// Removes these contents, and each layer that no pull has open. Names go first, and contents by way of `work/`.
    pub fn remove(&self, digests: &[&str]) -> Result<(), Fault> {
        let turn = self.take_turn().map_err(unwritable)?;
        for (path, _) in self.names()?.iter().filter(|it| digests.contains(&&*it.1.image.contents))
        {
            fs::remove_file(path).map_err(unwritable)?;
        }
        for contents in digests {
            let place = self.path(CONTENTS, contents);
            unless_absent("remove", &place, fs::rename(&place, self.path(WORK, contents)))?;
        }
        for blob in list(&self.dir.join(BLOBS))? {
            if let Some(_idle) = File::open(&blob).ok().filter(|it| it.try_lock().is_ok()) {
                fs::remove_file(blob).map_err(unwritable)?;
            }
        }
        drop(turn);
        self.take_turn().map(drop).map_err(unwritable)
    }

    /// Locks the cache's layout, and clears away what killed pulls have left.
    fn take_turn(&self) -> io::Result<File> {
        self.dir.ancestors().nth(2).map_or(Ok(()), fs::create_dir_all)?;
        for part in [NAMES, CONTENTS, BLOBS, WORK] {
            // Private, since images hold setuid programs.
            DirBuilder::new().recursive(true).mode(0o700).create(self.dir.join(part))?;
        }
        let turn = File::open(&self.dir)?;
        turn.lock()?;
        for folder in fs::read_dir(self.dir.join(WORK))? {
            let folder = folder?.path();
            if File::open(&folder).is_ok_and(|handle| handle.try_lock().is_ok()) && folder.exists()
            {
                fs::remove_dir_all(&folder)?;
            }
        }
        Ok(turn)
    }

    fn path(&self, part: &str, digest: &str) -> PathBuf {
        self.dir.join(part).join(digest.trim_start_matches("sha256:"))
    }
}

fn begin(folder: PathBuf) -> io::Result<Work> {
    fs::create_dir(&folder)?;
    let handle = File::open(&folder)?;
    handle.lock()?;
    Ok(Work { root: folder.join(ROOT), folder, handle })
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<Option<T>, Fault> {
    match fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        Err(error) => {
            if error.kind() == io::ErrorKind::PermissionDenied {
                require_root("read the image cache")?;
            }
            Err(failed(format_args!("read {}", path.display()), error))
        }
    }
}

fn unwritable(error: io::Error) -> Fault {
    failed("write to the image cache", error)
}
