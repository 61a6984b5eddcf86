//! One namespace's loop: its objects go to a `Watcher`, and what that finds goes to their status.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use delonix_engine::Request;
use delonix_engine::cases::{How, Notice, Topic};
use delonix_model::{Errors, Key, LifecycleSupport, locked};
use delonix_project::Dependencies;
use delonix_watch::{Revision, SubmittedStack, Update, WatchStatus, Watcher};
use futures::FutureExt;
use serde_json::json;
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, sleep, sleep_until};

use crate::api::{Result, concurrently};
use crate::condition::{ReadyCondition, ReadyVerdict};
use crate::lowering::{Family, Objects};
use crate::names::{ADOPT, RELEASE, REPLACE};
use crate::namespace::Namespace;
use crate::object::Object;
use crate::store::InStatus;
use crate::{Operator, advice, events, lowering};

/// So that objects that are applied together are planned together.
const GATHER: Duration = Duration::from_millis(100);
/// What is wrong may be mended where no watch sees it, as a missing Secret is.
const RETRY: Duration = Duration::from_secs(3);

struct Tenant {
    namespace: Arc<Namespace>,
    stack: SubmittedStack,
    status: Arc<Mutex<WatchStatus>>,
    revision: Option<Arc<Revision>>,
    /// The generation that the revision has of each object.
    generations: HashMap<Key, i64>,
    /// What is known without a look at the resource.
    verdicts: BTreeMap<Key, (&'static str, String)>,
    families: HashMap<Key, Family>,
    /// When to revise, though nothing is new.
    retry: Option<Instant>,
}

pub async fn run(operator: Arc<Operator>, namespace: Arc<Namespace>, stop: watch::Receiver<bool>) {
    let stores = InStatus(namespace.clone());
    let dependencies = Dependencies {
        stack: Some(namespace.stack.clone()),
        ..Dependencies::new(operator.catalogue.clone(), Arc::new(stores.clone()))
    };
    let stack =
        match SubmittedStack::new(operator.project.clone(), dependencies, Arc::new(stores)).await {
            Ok(stack) => stack,
            Err(errors) => {
                return errors
                    .iter()
                    .for_each(|it| (operator.tell)(&Notice::of_error(Topic::LoadFailed, it)));
            }
        };
    let ((notices, mut noticed), teller) = (mpsc::unbounded_channel(), operator.clone());
    let watcher = Watcher::new(operator.settings, stop, move |notice| {
        let notice = advice::reworded(notice.clone());
        if notice.event != Topic::Stopped {
            (teller.tell)(&notice);
        }
        _ = notices.send(notice);
    });
    let (status, mut changes) = (watcher.status(), watcher.changes());
    locked(&status).how_to_release = Some(advice::for_held());
    locked(&status).reword = Some(advice::reworded);
    locked(&operator.statuses).push(status.clone());
    let mut tenant = Tenant {
        namespace: namespace.clone(),
        stack,
        status,
        revision: None,
        generations: HashMap::new(),
        verdicts: BTreeMap::new(),
        families: HashMap::new(),
        retry: None,
    };
    let (updates, received) = mpsc::channel(1);
    let serve = async {
        loop {
            let mut posts = Vec::new();
            while let Ok(notice) = noticed.try_recv() {
                posts.push(events::post(&namespace, notice));
            }
            tenant.turn(&updates).await;
            if let Err(error) = concurrently(posts).await {
                tracing::debug!("an event is lost: {}", error.message);
            }
            let retry = tenant.retry;
            tokio::select! {
                () = namespace.wake.notified() => sleep(GATHER).await,
                Ok(()) = changes.changed() => {}
                () = sleep_until(retry.unwrap_or_else(Instant::now)), if retry.is_some() => namespace.has_news.store(true, SeqCst),
            }
        }
    };
    // The watcher must go on while a turn waits for the API.
    let mut watching = tokio::task::JoinSet::new();
    watching.spawn(watcher.run(received));
    tokio::select! {
        _ = watching.join_next() => {}
        () = serve => {}
    }
    _ = tenant.report().await;
}

impl Tenant {
    async fn turn(&mut self, updates: &mpsc::Sender<Update>) {
        let mut errors = Errors::new();
        if self.namespace.has_news.swap(false, SeqCst) {
            self.retry = None;
            match self.revise().await.map(Arc::new) {
                Ok(revision) => {
                    self.revision = Some(revision.clone());
                    _ = updates.send(Update::Revision(revision)).await;
                }
                Err(found) => errors = found,
            }
        }
        errors.extend(self.report().await.err());
        if let Some(error) = errors.first() {
            tracing::warn!("in the namespace {}: {}", self.namespace.name, error.message);
        }
        if !errors.is_empty() || !self.verdicts.is_empty() {
            self.retry.get_or_insert(Instant::now() + RETRY);
        }
    }

    async fn revise(&mut self) -> std::result::Result<Revision, Errors> {
        let all = locked(&self.namespace.objects).clone();
        let (mut documents, mut parents, mut doomed) = (Vec::new(), Vec::new(), HashSet::new());
        let (mut request, mut verdicts) =
            (Request { prune: true, ..Request::default() }, BTreeMap::new());
        for key in self.generations.keys() {
            // A new object of that name must not inherit its cases.
            if !all.contains_key(key) {
                self.stack.end_cases(key, How::Removed).await?;
            }
        }
        let users = self.users(&all);
        let unseen = locked(&self.namespace.forbidden).first().cloned();
        for (key, object) in &all {
            if !self.namespace.is_ours(object) {
                continue;
            }
            if object.allows(RELEASE) {
                self.release(key, object).await?;
            }
            match object.document() {
                _ if object.written.is_deleting && !object.status.is_damaged => {
                    let verdict = match (object.lifecycle(), users.get(key)) {
                        // It may have been meant to keep the resource.
                        (Err(problem), _) => Some(("Invalid", problem)),
                        (_, Some(user)) => Some(("StillNeeded", format!("{user} depends on it"))),
                        (_, None) => unseen.as_ref().map(|kind| {
                            let advice = "apply what `operator install` prints";
                            ("StillNeeded", format!("the operator may not list {kind}, whose objects may depend on it; {advice}"))
                        }),
                    };
                    match verdict {
                        Some(verdict) => _ = verdicts.insert(key.clone(), verdict),
                        None => _ = doomed.insert(key.clone()),
                    }
                }
                Err(problem) => _ = verdicts.insert(key.clone(), ("Invalid", problem)),
                Ok(document) if object.lowers() => parents.push((key.clone(), document)),
                Ok(document) => documents.push((key.clone(), document)),
            }
            request.adopt.extend(object.allows(ADOPT).then(|| key.clone()));
            request.replace.extend(object.allows(REPLACE).then(|| key.clone()));
        }
        let (children, mut rejected) = self.stack.lower(parents).await;
        rejected.extend(verdicts.iter().map(|(key, it)| (key.clone(), it.1.clone())));
        self.families =
            lowering::keep_children(&self.namespace, &all, children, &mut rejected).await;
        let (revision, invalid) = self.stack.revision(documents, doomed, request).await?;
        for (key, problem) in rejected.into_iter().chain(invalid) {
            verdicts.entry(key).or_insert(("Invalid", problem));
        }
        self.generations =
            all.iter().map(|(key, it)| (key.clone(), it.written.generation)).collect();
        self.verdicts = verdicts;
        Ok(revision)
    }

    /// For each resource, one that depends on it and that is not removed along with it.
    fn users(&self, all: &Objects) -> HashMap<Key, Key> {
        let may_go = |it: &Object| {
            let is_readable = !it.status.is_damaged && it.lifecycle().is_ok();
            it.written.is_deleting && is_readable && self.namespace.is_ours(it)
        };
        let mut users = HashMap::new();
        let mut staying = Vec::from_iter(all.iter().filter(|it| !may_go(it.1)));
        let mut needed_kinds = HashSet::new();
        while let Some((key, object)) = staying.pop() {
            let Some(record) = &object.status.record else { continue };
            let kinds = record.after_kinds.iter().filter(|kind| needed_kinds.insert(*kind));
            let of_kinds = kinds.flat_map(|kind| all.keys().filter(move |it| it.kind == *kind));
            for needed in record.edges.iter().chain(of_kinds) {
                if users.insert(needed.clone(), key.clone()).is_none() {
                    staying.extend(all.get_key_value(needed).filter(|it| may_go(it.1)));
                }
            }
        }
        users
    }

    async fn release(&self, key: &Key, object: &Object) -> Result<()> {
        self.stack.end_cases(key, How::Released).await?;
        let step = json!({"op": "remove", "path": format!("/metadata/annotations/{}", jsonptr::Token::new(RELEASE).encoded())});
        // This fails if the watch has yet to show that it is done.
        _ = self
            .namespace
            .collection(object)
            .patch(&object.written.name, &object.written.uid, false, vec![step])
            .await;
        Ok(())
    }

    /// Writes the conditions that have changed, and lets go of what is deleted and has nothing left.
    async fn report(&self) -> Result<()> {
        let (namespace, mut writes) = (&self.namespace, Vec::new());
        let sees_all = locked(&namespace.forbidden).is_empty();
        {
            let (objects, status) = (locked(&namespace.objects), locked(&self.status));
            let owners: HashSet<_> = objects.values().flat_map(|it| &it.written.owners).collect();
            for (key, object) in objects.iter().filter(|it| namespace.is_ours(it.1)) {
                let (it, stays) =
                    (&object.written, *object.served.facts.reach() != LifecycleSupport::Full);
                let is_empty = object.status.record.is_none() && !object.status.is_damaged;
                let has_children = object.lowers() && (!sees_all || owners.contains(&it.uid));
                if it.is_deleting && (is_empty || stays) && !has_children {
                    writes.extend(
                        object
                            .has_finalizer
                            .then(|| namespace.remove_finalizer(key.clone(), stays).boxed()),
                    );
                } else if !(is_empty || it.is_deleting || object.has_finalizer) {
                    // `kubectl replace` drops it.
                    writes.push(namespace.restore_finalizer(key.clone()).boxed());
                } else if let Some(verdict) = self.verdict(key, object, &objects, &status) {
                    let ready = ReadyCondition::after(
                        object.status.ready.as_ref(),
                        verdict.clone(),
                        it.generation,
                    );
                    if object.saved.ready != Some(ready) || object.saved != object.status {
                        writes.push(namespace.report(key.clone(), it.generation, verdict).boxed());
                    }
                }
            }
        }
        concurrently(writes).await
    }

    /// `None` until the spec as it is now has been looked at.
    fn verdict(
        &self,
        key: &Key,
        object: &Object,
        all: &Objects,
        status: &WatchStatus,
    ) -> Option<ReadyVerdict> {
        if self.generations.get(key) != Some(&object.written.generation) {
            return None;
        } else if let Some((reason, message)) = self.verdicts.get(key) {
            return Some(ReadyVerdict::unready(reason, message));
        } else if object.lowers() {
            return self.families.get(key).map(|children| lowering::verdict(children, all));
        }
        let digest = self.revision.as_ref()?.digest(key);
        let standing = status.resources.get(key).filter(|it| it.digest == digest)?;
        // Its errors as a document have been mended, and its turn is yet to come.
        ReadyVerdict::of(standing).filter(|_| !standing.is_invalid)
    }
}
