//! Loading the project whenever its files have changed and settled.
//!
//! The files are polled. That also sees a swapped link, as in a ConfigMap, and an edit over NFS.

use std::collections::BTreeSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use delonix_plan::{Code, Diagnostic, Errors};
use tokio::sync::mpsc::Sender;
use tokio::time::{Instant, sleep};

use super::edition::Basis;
use super::{Edition, Update};
use crate::history::History;
use crate::project::{CONFIG_FILE, LOCK_FILE};
use crate::{
    Catalogue, Goal, Inputs, Lockfile, Options, Project, Request, Rig, Session, blocking, locked,
};

const POLL: Duration = Duration::from_millis(250);
/// How long the files must stay as they are.
const SETTLE: Duration = Duration::from_millis(750);
/// After this long without settling, the last good set is acted on again.
const PATIENCE: Duration = Duration::from_secs(30);
/// What failed to load is tried again, since the cause may not be in a file.
const RETRY: Duration = Duration::from_secs(15);

/// Where the documents come from.
#[derive(Clone)]
pub struct Feed {
    pub options: Options,
    pub inputs: Inputs,
    pub request: Request,
    pub from_state: bool,
}

/// How some files stand.
#[derive(Clone)]
pub struct Stamp {
    watched: Arc<Watched>,
    digest: u64,
}

struct Watched {
    files: BTreeSet<PathBuf>,
    manifests: Option<(Arc<Project>, Inputs)>,
}

/// The state's latest run. Until it has ended, it may write more.
#[derive(Clone, Copy, PartialEq)]
struct Progress {
    serial: u64,
    has_ended: bool,
}

impl PartialEq for Stamp {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Stamp {
    fn of(watched: Arc<Watched>) -> Self {
        let mut hasher = DefaultHasher::new();
        let listed = watched.manifests.iter().flat_map(|(project, it)| it.paths(project).0);
        listed
            .collect::<BTreeSet<_>>()
            .union(&watched.files)
            .for_each(|it| note(it, 2, &mut hasher));
        Self { digest: hasher.finish(), watched }
    }

    pub fn again(&self) -> Self {
        Self::of(self.watched.clone())
    }
}

/// A directory stands for what is in it, to this depth.
fn note(path: &Path, depth: usize, hasher: &mut DefaultHasher) {
    let Ok(it) = path.metadata() else { return };
    if !it.is_dir() {
        (path, it.ino(), it.size(), it.ctime(), it.ctime_nsec()).hash(hasher);
    } else if let (Some(depth), Ok(entries)) = (depth.checked_sub(1), path.read_dir()) {
        let entries =
            entries.flatten().filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"."));
        BTreeSet::from_iter(entries.map(|it| it.path()))
            .iter()
            .for_each(|it| note(it, depth, hasher));
    }
}

/// Waits until `read` has given one value for [`SETTLE`]. `restless` is called if that takes long.
async fn settle<T: PartialEq>(mut read: impl FnMut() -> T, restless: impl Fn()) -> T {
    let (mut value, began) = (read(), Instant::now());
    let mut since = began;
    while since.elapsed() < SETTLE {
        sleep(POLL).await;
        let newer = read();
        if newer != value {
            (value, since) = (newer, Instant::now());
        }
        if began.elapsed() >= PATIENCE {
            restless();
        }
    }
    value
}

/// Another stack would find all that this one made in its way.
fn same_stack(old: Option<&Edition>, new: Edition) -> Result<Edition, Errors> {
    // A document that does not load may be the one that names the stack.
    let is_renamed = |old: &&Edition| old.stack() != new.stack() && new.errors.is_empty();
    let Some(old) = old.filter(is_renamed) else { return Ok(new) };
    let message =
        format!("the stack is now `{}`, and this process keeps `{}`", new.stack(), old.stack());
    Err(Diagnostic::new(Code::BadConfig, message)
        .help("if that is meant, start `watch` again")
        .into())
}

impl Feed {
    /// Runs until nobody listens.
    pub async fn run(self, updates: Sender<Update>) {
        let (mut last, mut is_sound) = (None::<Arc<Edition>>, false);
        // How the files stood for `last`.
        let mut taken = None;
        let mut stamp = self.stamp(Project::open(self.options.clone()).ok().map(Arc::new));
        loop {
            let trust =
                |basis| last.iter().zip([basis]).for_each(|(it, basis)| *locked(&it.basis) = basis);
            stamp = settle(|| stamp.again(), || trust(Basis::Trusted)).await;
            let project = Project::open(self.options.clone()).map(Arc::new);
            let progress = self.progress(last.as_deref(), None).await;
            let loaded = match &project {
                Ok(project) => self.load(project.clone()).await,
                Err(errors) => Err(errors.clone()),
            };
            let loaded =
                loaded.and_then(|new| same_stack(last.as_deref().filter(|_| is_sound), new));
            // The load may have led to more files, such as templates.
            let wider = self.stamp(project.ok());
            if stamp.again() != stamp {
                continue;
            }
            stamp = wider;
            let (update, fails) = match loaded {
                // With no good set to keep, what does load is better than nothing.
                Ok(mut edition) if edition.errors.is_empty() || !is_sound => {
                    edition.basis = Basis::Files(stamp.clone()).into();
                    edition.renews_all = taken.replace(stamp.digest) != Some(stamp.digest);
                    is_sound = edition.errors.is_empty();
                    (Update::Edition(last.insert(Arc::new(edition)).clone()), !is_sound)
                }
                Ok(Edition { errors, .. }) | Err(errors) => {
                    trust(Basis::Files(stamp.clone()));
                    (Update::Broken(errors), true)
                }
            };
            if updates.send(update).await.is_err() {
                return;
            }
            self.until_changed(&stamp, last.as_deref(), progress, fails).await;
        }
    }

    async fn until_changed(
        &self,
        stamp: &Stamp,
        last: Option<&Edition>,
        progress: Option<Progress>,
        retries: bool,
    ) {
        let began = Instant::now();
        loop {
            let looking = Instant::now();
            if stamp.again() != *stamp
                || self.progress(last, progress).await != progress
                || last.is_some_and(|it| it.is_outrun.swap(false, SeqCst))
                || retries && began.elapsed() > RETRY
            {
                return;
            }
            // However many files there are, this takes little of a core.
            sleep((looking.elapsed() * 400).clamp(POLL, 40 * POLL)).await;
        }
    }

    /// With `from_state`, every run that writes is a change of the documents.
    async fn progress(&self, last: Option<&Edition>, known: Option<Progress>) -> Option<Progress> {
        let edition = last.filter(|_| self.from_state)?;
        let (store, stack) = (edition.stores.open().ok()?, edition.stack().to_owned());
        let read = move || {
            let history = History { store: &*store, stack: &stack };
            let serial = history.serial()?;
            let ended = Progress { serial, has_ended: true };
            let has_ended = known == Some(ended)
                || history.runs()?.last().map_or(0, |run| run.serial) == serial;
            Ok(Progress { serial, has_ended })
        };
        blocking(read).await.ok()
    }

    fn stamp(&self, project: Option<Arc<Project>>) -> Stamp {
        let own = [CONFIG_FILE, LOCK_FILE].map(|name| self.options.dir.join(name));
        let variables = self.options.var_files.iter().map(|it| self.options.argument_path(it));
        let read =
            project.iter().flat_map(|it| it.files_read().into_iter().chain([it.kinds_dir.clone()]));
        let files = own.into_iter().chain(variables).chain(read).collect();
        let manifests = project.filter(|_| !self.from_state).map(|it| (it, self.inputs.clone()));
        Stamp::of(Arc::new(Watched { files, manifests }))
    }

    async fn load(&self, project: Arc<Project>) -> Result<Edition, Errors> {
        let (catalogue, broken) =
            Catalogue::of_those_that_load(project.clone(), &Lockfile::read(&project)?).await?;
        let stores = project.stores()?;
        let goal = if self.from_state { Goal::Remembered } else { Goal::Manifests };
        let session =
            Session::assemble(project, Rig::new(catalogue, stores.open()?), &self.inputs, goal);
        let edition = Edition::load(session.await?, stores, self.request.clone(), self.from_state);
        let mut edition = edition.await?;
        if self.from_state && edition.members.is_empty() {
            let message =
                format!("the stack `{}` owns nothing, so nothing is kept", edition.stack());
            edition.warnings.push(Diagnostic::new(Code::EmptyStack, message));
        }
        edition.may_prune &= broken.is_empty();
        edition.errors.splice(..0, broken);
        Ok(edition)
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn files_are_read_only_once_they_have_stayed_the_same() {
        for (writing, is_restless) in [(0, false), (5, false), (40, true)] {
            let (began, told) = (Instant::now(), Cell::new(false));
            let writing = Duration::from_secs(writing);
            let size = settle(|| began.elapsed().min(writing), || told.set(true)).await;
            assert_eq!(
                (size, began.elapsed(), told.get()),
                (writing, writing + SETTLE, is_restless)
            );
        }
    }
}
