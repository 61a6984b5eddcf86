//! Loading the project whenever its files have changed and settled.
//!
//! The files are polled. That also sees a swapped link, as in a ConfigMap, and an edit over NFS.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use delonix_engine::{Goal, History, Request, blocking};
use delonix_local::PathWatch;
use delonix_model::{Code, Diagnostic, Errors, locked};
use delonix_project::{
    CONFIG_FILE, Catalogue, Dependencies, Inputs, LOCK_FILE, Lockfile, Options, Project, Session,
};
use tokio::sync::mpsc::Sender;
use tokio::time::{Instant, sleep};

use crate::digest::{FilesDigest, WatchedFiles};
use crate::revision::Freshness;
use crate::{Revision, Update};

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

/// The state's latest run. Until it has ended, it may write more.
#[derive(Clone, Copy, PartialEq)]
struct LatestRun {
    serial: u64,
    has_ended: bool,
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
fn same_stack(old: Option<&Revision>, new: Revision) -> Result<Revision, Errors> {
    // A document that does not load may be the one that names the stack.
    let is_renamed = |old: &&Revision| old.stack() != new.stack() && new.errors.is_empty();
    let Some(old) = old.filter(is_renamed) else { return Ok(new) };
    let message =
        format!("the stack is now `{}`, and this process keeps `{}`", new.stack(), old.stack());
    Err(Diagnostic::new(Code::BadConfig, message)
        .help("if that is meant, start `watch` again")
        .into())
}

impl Feed {
    /// Runs until nobody listens.
    pub async fn run(mut self, updates: Sender<Update>) {
        // A relative path would follow the project's directory when a new one takes its name.
        self.options.dir =
            std::path::absolute(Path::new(".").join(&self.options.dir)).unwrap_or(self.options.dir);
        let (mut last, mut is_sound) = (None::<Arc<Revision>>, false);
        // How the files stood for `last`.
        let mut taken = None;
        let paths =
            PathWatch::new().inspect_err(|error| tracing::info!("no inotify: {error}")).ok();
        let mut stamp = self.stamp(Project::open(self.options.clone()).ok().map(Arc::new));
        loop {
            let trust = |freshness| {
                if let Some(last) = &last {
                    *locked(&last.freshness) = freshness;
                }
            };
            stamp = settle(|| stamp.again(), || trust(Freshness::Trusted)).await;
            let project = Project::open(self.options.clone()).map(Arc::new);
            let progress = self.progress(last.as_deref(), None).await;
            let loaded = match &project {
                Ok(project) => self.load(project.clone(), paths.clone()).await,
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
                Ok(mut revision) if revision.errors.is_empty() || !is_sound => {
                    revision.freshness = Freshness::Files(stamp.clone()).into();
                    revision.renews_all = taken.replace(stamp.digest) != Some(stamp.digest);
                    is_sound = revision.errors.is_empty();
                    (Update::Revision(last.insert(Arc::new(revision)).clone()), !is_sound)
                }
                Ok(Revision { errors, .. }) | Err(errors) => {
                    trust(Freshness::Files(stamp.clone()));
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
        stamp: &FilesDigest,
        last: Option<&Revision>,
        progress: Option<LatestRun>,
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
            sleep((looking.elapsed() * 400).clamp(2 * POLL, 40 * POLL)).await;
        }
    }

    /// With `from_state`, every run that writes is a change of the documents.
    async fn progress(
        &self,
        last: Option<&Revision>,
        known: Option<LatestRun>,
    ) -> Option<LatestRun> {
        let revision = last.filter(|_| self.from_state)?;
        let (store, stack) = (revision.stores.open().ok()?, revision.stack().to_owned());
        let read = move || {
            let history = History { store: &*store, stack: &stack };
            let serial = history.serial()?;
            let ended = LatestRun { serial, has_ended: true };
            let has_ended = known == Some(ended)
                || history.runs()?.last().map_or(0, |run| run.serial) == serial;
            Ok(LatestRun { serial, has_ended })
        };
        blocking(read).await.ok()
    }

    fn stamp(&self, project: Option<Arc<Project>>) -> FilesDigest {
        let own = [CONFIG_FILE, LOCK_FILE].map(|name| self.options.dir.join(name));
        let variables = self.options.var_files.iter().map(|it| self.options.argument_path(it));
        let read = project.iter().flat_map(|it| {
            it.files_read().into_iter().chain([it.kinds_dir.clone(), it.modules_dir()])
        });
        let files = own.into_iter().chain(variables).chain(read).collect();
        let manifests = project.filter(|_| !self.from_state).map(|it| (it, self.inputs.clone()));
        FilesDigest::of(Arc::new(WatchedFiles { files, manifests }))
    }

    async fn load(
        &self,
        project: Arc<Project>,
        paths: Option<PathWatch>,
    ) -> Result<Revision, Errors> {
        let (catalogue, broken) =
            Catalogue::of_those_that_load(project.clone(), &Lockfile::read(&project)?).await?;
        let stores = project.stores()?;
        let goal = if self.from_state { Goal::Remembered } else { Goal::Manifests };
        let session = Session::assemble(
            project,
            Dependencies::new(catalogue, stores.open()?),
            &self.inputs,
            goal,
        );
        let session = session.await?;
        paths.into_iter().for_each(|paths| session.run_context().settings.insert(paths));
        let revision = Revision::load(session, stores, self.request.clone(), self.from_state);
        let mut revision = revision.await?;
        if self.from_state && revision.members.is_empty() {
            let message =
                format!("the stack `{}` owns nothing, so nothing is kept", revision.stack());
            revision.warnings.push(Diagnostic::new(Code::EmptyStack, message));
        }
        revision.may_prune &= broken.is_empty();
        revision.errors.splice(..0, broken);
        Ok(revision)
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
