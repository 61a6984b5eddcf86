//! Tells `watch` when a path changes that a Kind has looked at, by inotify(7).

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::ffi::OsStr;
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use delonix_model::locked;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;
use tokio::io::unix::AsyncFd;

/// Half of the least that a kernel allows a user, whose other programs need some too.
const MOST_DIRECTORIES: usize = 4096;
/// Events gather for so long, so that a busy directory costs little.
const GATHER: Duration = Duration::from_millis(100);
/// A path that changes again within this time is busy.
const BUSY: Duration = Duration::from_secs(5);
/// By statfs(2), those that only this kernel changes: ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs.
const LOCAL_FILE_SYSTEMS: [u32; 7] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0xf2f5_2010, 0x0102_1994, 0x794c_7630];

const NAMES: WatchFlags = WatchFlags::CREATE
    .union(WatchFlags::DELETE)
    .union(WatchFlags::MOVE)
    .union(WatchFlags::ATTRIB)
    .union(WatchFlags::ONLYDIR)
    .union(WatchFlags::MASK_ADD);
const CONTENTS: WatchFlags = NAMES.union(WatchFlags::MODIFY).union(WatchFlags::CLOSE_WRITE);

/// Which of a Kind's paths have changed. The greater is the more urgent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum PathChange {
    /// Only busy ones, such as a log.
    Repeated,
    /// At least one that was not busy.
    Fresh,
}

/// The paths that the Kinds of a stack have looked at. Clones share everything.
#[derive(Clone)]
pub struct PathWatch {
    inotify: Arc<AsyncFd<OwnedFd>>,
    watched: Arc<Mutex<Watched>>,
}

#[derive(Default)]
struct Watched {
    /// By watch descriptor. A bind mount gives a directory a second name.
    directories: HashMap<i32, BTreeSet<PathBuf>>,
    kinds: HashMap<String, KindPaths>,
    /// When each busy path last changed.
    busy: HashMap<PathBuf, Instant>,
}

#[derive(Default)]
struct KindPaths {
    /// With their parents.
    paths: BTreeSet<PathBuf>,
    /// It has also read something that can change with no event.
    is_partial: bool,
}

/// One Kind's share of a [`PathWatch`].
#[derive(Clone)]
pub struct KindWatch {
    pub all: PathWatch,
    pub kind: String,
}

impl PathWatch {
    #[expect(unsafe_code, reason = "tokio cannot tell that a descriptor stays open")]
    pub fn new() -> io::Result<Self> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?;
        // SAFETY: an `OwnedFd` is open and the same until it is dropped.
        let inotify = unsafe { AsyncFd::register(inotify) }?;
        Ok(Self { inotify: inotify.into(), watched: Arc::default() })
    }

    /// Whether the Kind has read only paths whose change would be told.
    pub fn covers(&self, kind: &str) -> bool {
        locked(&self.watched).kinds.get(kind).is_some_and(|it| !it.is_partial)
    }

    /// Waits for events, and gives the Kinds that they concern. Nothing is lost if it is dropped.
    pub async fn changed(&self) -> BTreeMap<String, PathChange> {
        let Ok(mut ready) = self.inotify.readable().await else {
            return std::future::pending().await;
        };
        tokio::time::sleep(GATHER).await;
        let (mut buffer, mut names, mut is_lost) =
            ([MaybeUninit::uninit(); 4096], HashSet::new(), false);
        let mut events = inotify::Reader::new(self.inotify.get_ref(), &mut buffer);
        let Watched { directories, kinds, busy } = &mut *locked(&self.watched);
        while let Ok(event) = events.next() {
            if event.events().contains(ReadFlags::IGNORED) {
                directories.remove(&event.wd());
            }
            is_lost |= event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT);
            names.insert((event.wd(), event.file_name().unwrap_or_default().to_owned()));
        }
        busy.retain(|_, since| since.elapsed() < BUSY);
        let mut changed = BTreeMap::from_iter(
            kinds.keys().filter(|_| is_lost).map(|it| (it.clone(), PathChange::Repeated)),
        );
        for (descriptor, name) in names {
            for directory in directories.get(&descriptor).into_iter().flatten() {
                let path = directory.join(OsStr::from_bytes(name.to_bytes()));
                let was_busy = busy.contains_key(&path);
                for (kind, _) in kinds.iter().filter(|(_, own)| own.paths.contains(&path)) {
                    busy.insert(path.clone(), Instant::now());
                    let change = changed.entry(kind.clone()).or_insert(PathChange::Repeated);
                    *change = if was_busy { *change } else { PathChange::Fresh };
                }
            }
        }
        ready.clear_ready();
        changed
    }
}

impl KindWatch {
    /// Notes a path that the Kind is about to look at. `is_beside_last`: its parents are watched already.
    pub fn add(&self, path: &Path, is_beside_last: bool) {
        let Watched { directories, kinds, .. } = &mut *locked(&self.all.watched);
        let own = kinds.entry(self.kind.clone()).or_default();
        own.paths.insert(path.into());
        if is_beside_last {
            return;
        }
        // From the top, so that a directory which is made meanwhile is not missed.
        let parents = Vec::from_iter(path.ancestors().skip(1));
        for (height, &directory) in parents.iter().enumerate().rev() {
            own.paths.insert(directory.into());
            let events = if height == 0 { CONTENTS } else { NAMES };
            let added = match directories.len() {
                ..MOST_DIRECTORIES => {
                    inotify::add_watch(self.all.inotify.get_ref(), directory, events)
                }
                _ => Err(Errno::NOSPC),
            };
            match added {
                Ok(descriptor) => {
                    directories.entry(descriptor).or_default().insert(directory.into());
                    own.is_partial |= height == 0 && !is_local(directory);
                }
                Err(Errno::NOENT | Errno::NOTDIR) => return,
                Err(_) => own.is_partial = true,
            }
        }
    }

    /// The Kind reads something that can change with no event.
    pub fn mark_partial(&self) {
        locked(&self.all.watched).kinds.entry(self.kind.clone()).or_default().is_partial = true;
    }
}

fn is_local(directory: &Path) -> bool {
    rustix::fs::statfs(directory).is_ok_and(|it| LOCAL_FILE_SYSTEMS.contains(&(it.f_type as u32)))
}
