//! What the watches have shown, for one term as leader.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use delonix_model::{Key, locked};
use futures::{StreamExt, stream};
use kube::api::DynamicObject;
use kube::runtime::WatchStreamExt;
use kube::runtime::watcher::{self, Event};
use tokio::sync::{Notify, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{MissedTickBehavior, interval};

use crate::api::{self, Api};
use crate::definition::Served;
use crate::entries::Entries;
use crate::lease::Fence;
use crate::namespace::{Namespace, Namespaces};
use crate::object::Object;
use crate::{Operator, tenant};

/// A namespace that has no objects for this long loses its loop, until it has one again.
const IDLE: Duration = Duration::from_secs(10);

pub struct Cluster {
    operator: Arc<Operator>,
    api: Api,
    served: Vec<Arc<Served>>,
    fence: Fence,
    namespaces: Arc<Namespaces>,
    forbidden: Arc<Mutex<BTreeSet<String>>>,
}

impl Cluster {
    pub fn new(operator: Arc<Operator>, api: Api, served: Vec<Arc<Served>>, fence: Fence) -> Self {
        Self { operator, api, served, fence, namespaces: Arc::default(), forbidden: Arc::default() }
    }

    /// Nothing is reconciled until each Kind has been listed, or is known not to be served.
    pub async fn run(&self, mut stop: watch::Receiver<bool>) {
        let watch = |(at, served): (usize, &Arc<Served>)| {
            let objects =
                kube::Api::<DynamicObject>::all_with(self.api.0.clone(), &served.resource());
            watcher::watcher(objects, watcher::Config::default())
                .default_backoff()
                .map(move |event| (at, event))
                .boxed()
        };
        let mut events = stream::select_all(self.served.iter().enumerate().map(watch));
        let mut unlisted: HashSet<usize> = (0..self.served.len()).collect();
        let (mut relisted, mut told) =
            (vec![HashSet::new(); self.served.len()], vec![String::new(); self.served.len()]);
        let (mut tenants, mut started, theirs) = (JoinSet::new(), HashMap::new(), stop.clone());
        let (mut sweeps, mut empty) = (interval(IDLE), HashSet::new());
        sweeps.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let (at, event) = tokio::select! {
                Some(event) = events.next() => event,
                _ = sweeps.tick() => {
                    self.sweep(&mut empty, &mut started);
                    while tenants.try_join_next().is_some() {}
                    // A loop that has ended by itself is begun again.
                    started.retain(|_, tenant| !tenant.is_finished());
                    if unlisted.is_empty() {
                        self.start_loops(&mut tenants, &mut started, &theirs);
                    }
                    continue;
                }
                _ = stop.wait_for(|stop| *stop) => break,
            };
            let served = &self.served[at];
            if let Ok(Event::Apply(found) | Event::InitApply(found)) = &event {
                empty.remove(found.metadata.namespace.as_deref().unwrap_or_default());
            }
            match event {
                Ok(Event::Init) => relisted[at].clear(),
                Ok(Event::InitApply(found)) => {
                    relisted[at].extend(found.metadata.uid.clone());
                    self.take(served, found);
                }
                Ok(Event::Apply(found)) => self.take(served, found),
                Ok(Event::Delete(found)) => self.forget(&Object::new(served.clone(), found)),
                Ok(Event::InitDone) => {
                    self.keep_only(served, &std::mem::take(&mut relisted[at]));
                    unlisted.remove(&at);
                    told[at].clear();
                    locked(&self.forbidden).remove(&served.facts.kind);
                }
                Err(error) => {
                    let is_news = std::mem::replace(&mut told[at], error.to_string()) != told[at];
                    if self.is_unserved(served, &error, is_news).await {
                        unlisted.remove(&at);
                    }
                }
            }
            if unlisted.is_empty() && started.len() < locked(&self.namespaces).len() {
                self.start_loops(&mut tenants, &mut started, &theirs);
            }
        }
        while tenants.join_next().await.is_some() {}
    }

    fn start_loops(
        &self,
        tenants: &mut JoinSet<()>,
        started: &mut HashMap<String, AbortHandle>,
        stop: &watch::Receiver<bool>,
    ) {
        // The objects of other namespaces are known only for what they own.
        let namespaces = locked(&self.namespaces);
        for (name, namespace) in
            namespaces.iter().filter(|it| self.operator.share.has_namespace(it.0))
        {
            let run = || tenant::run(self.operator.clone(), namespace.clone(), stop.clone());
            started.entry(name.clone()).or_insert_with(|| tenants.spawn(run()));
        }
    }

    /// Drops the namespaces that have been `empty` since the sweep before.
    fn sweep(&self, empty: &mut HashSet<String>, started: &mut HashMap<String, AbortHandle>) {
        let mut namespaces = locked(&self.namespaces);
        for namespace in empty.drain().filter_map(|name| namespaces.remove(&name)) {
            started.remove(&namespace.name).inspect(AbortHandle::abort);
            locked(&self.operator.statuses)
                .retain(|status| locked(status).stack.as_ref() != Some(&namespace.stack));
        }
        let bare = namespaces.values().filter(|it| locked(&it.objects).is_empty());
        empty.extend(bare.map(|it| it.name.clone()));
    }

    /// A missing definition is made, if this process may do that.
    async fn is_unserved(&self, served: &Served, error: &watcher::Error, is_news: bool) -> bool {
        let code = match error {
            watcher::Error::InitialListFailed(kube::Error::Api(status)) => status.code,
            watcher::Error::WatchError(status) if status.code == 410 => 410,
            _ => 0,
        };
        if is_news {
            let (kind, definitions) = (
                &served.facts.kind,
                self.api.collection("apiextensions.k8s.io/v1", None, "customresourcedefinitions"),
            );
            match code {
                404 if definitions.apply(api::MANAGER, &served.definition()).await.is_ok() => {}
                404 => tracing::warn!(
                    "{kind} has no CustomResourceDefinition; `operator install` prints it"
                ),
                410 => tracing::debug!(
                    "the watch of {kind} has expired, so its objects are listed again"
                ),
                _ => {
                    tracing::warn!("cannot watch {kind}, and will try again: {}", api::cause(error))
                }
            }
        }
        match code {
            403 => _ = locked(&self.forbidden).insert(served.facts.kind.clone()),
            404 => _ = locked(&self.forbidden).remove(&served.facts.kind),
            _ => return false,
        }
        true
    }

    fn namespace(&self, name: &str) -> Namespace {
        let (share, prefix) =
            (self.operator.share.clone(), self.operator.project.named_stack().ok().flatten());
        Namespace {
            name: name.into(),
            stack: format!("{}.{name}", prefix.as_deref().unwrap_or("k8s")),
            api: self.api.clone(),
            entries: Entries::new(self.api.clone(), name, share.clone()),
            share,
            fence: self.fence.clone(),
            served: self.served.clone(),
            objects: Mutex::default(),
            forbidden: self.forbidden.clone(),
            has_news: true.into(),
            wake: Notify::new(),
            all: Arc::downgrade(&self.namespaces),
        }
    }

    fn take(&self, served: &Arc<Served>, found: DynamicObject) {
        let object = Object::new(served.clone(), found);
        let name = &object.written.namespace;
        let new = || Arc::new(self.namespace(name));
        let namespace = locked(&self.namespaces).entry(name.clone()).or_insert_with(new).clone();
        namespace.take(object);
    }

    fn forget(&self, object: &Object) {
        if let Some(namespace) = locked(&self.namespaces).get(&object.written.namespace) {
            locked(&namespace.objects).remove(&object.key());
            namespace.tell_news();
        }
    }

    /// Forgets what was deleted while the watch was down.
    fn keep_only(&self, served: &Arc<Served>, uids: &HashSet<String>) {
        for namespace in locked(&self.namespaces).values() {
            let is_gone = |_: &Key, it: &mut Object| {
                Arc::ptr_eq(&it.served, served) && !uids.contains(&it.written.uid)
            };
            if locked(&namespace.objects).extract_if(.., is_gone).count() > 0 {
                namespace.tell_news();
            }
        }
    }
}

#[cfg(test)]
mod tests;
