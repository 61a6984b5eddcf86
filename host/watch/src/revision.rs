//! One set of documents, with the Kinds and settings that it loaded with.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use delonix_engine::cases::idle_signals;
use delonix_engine::{Mode, Plan, Request};
use delonix_local::PathWatch;
use delonix_manifest::Manifests;
use delonix_model::{Code, Diagnostic, Errors, Key, Policies, locked};
use delonix_project::Session;
use delonix_state::{Store, Stores};

use crate::digest::FilesDigest;

pub struct Revision {
    pub(crate) session: Session,
    pub(crate) stores: Arc<dyn Stores>,
    /// `None`: what was last applied stands for the documents.
    manifests: Option<Manifests>,
    pub(crate) request: Request,
    pub(crate) members: HashMap<Key, Member>,
    /// By [`Key::family`], for each Kind that some come after.
    groups: HashMap<String, KindMembers>,
    /// By Kind.
    pub(crate) policies: BTreeMap<String, Policies>,
    /// What did not load. Those resources are left alone.
    pub errors: Errors,
    pub warnings: Errors,
    /// Whether an orphan can be trusted to be one.
    pub(crate) may_prune: bool,
    /// More than documents may have changed, so that every resource is due.
    pub renews_all: bool,
    pub(crate) freshness: Mutex<Freshness>,
    /// A pass of an older revision has since made something that this one does not know.
    pub(crate) is_outrun: AtomicBool,
}

/// One resource.
#[derive(Default)]
pub struct Member {
    /// Of its document. `None` for an orphan.
    pub digest: Option<u64>,
    pub needs: Vec<Key>,
    pub users: Vec<Key>,
    /// The Kinds whose every resource it needs too.
    pub after_kinds: Vec<String>,
    /// Why it cannot be applied.
    pub error: Option<Diagnostic>,
    /// The Kinds of all that it is linked to. A slow Kind delays only the passes of its lanes.
    pub lane: Arc<BTreeSet<String>>,
}

#[derive(Default)]
struct KindMembers {
    members: Vec<Key>,
    users: Vec<Key>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Toward {
    Needs,
    Users,
}

pub enum Freshness {
    Trusted,
    Files(FilesDigest),
    Superseded,
}

impl Revision {
    /// Checks the session's manifests against the state, or with `from_state` takes the state's word.
    pub async fn load(
        mut session: Session,
        stores: Arc<dyn Stores>,
        request: Request,
        from_state: bool,
    ) -> Result<Self, Errors> {
        let manifests = if from_state { None } else { Some(session.manifests(&request).await?) };
        if manifests.as_ref().is_some_and(|it| !it.any_given && it.errors.is_empty()) {
            let error = Diagnostic::new(Code::NoManifests, "found no documents");
            return Err(error
                .help("to remove everything that the stack owns, use `destroy`")
                .into());
        }
        Self::of(session, stores, request, manifests).await
    }

    pub(crate) async fn of(
        mut session: Session,
        stores: Arc<dyn Stores>,
        request: Request,
        mut manifests: Option<Manifests>,
    ) -> Result<Self, Errors> {
        let mut taken = |part: fn(&mut Manifests) -> &mut Errors| {
            manifests.as_mut().map(part).map(std::mem::take).unwrap_or_default()
        };
        let (errors, mut warnings) = (taken(|it| &mut it.errors), taken(|it| &mut it.warnings));
        warnings.extend(session.warnings().await?);
        let mut revision = Self {
            session,
            stores,
            manifests,
            request,
            members: HashMap::new(),
            groups: HashMap::new(),
            policies: BTreeMap::new(),
            errors,
            warnings,
            may_prune: false,
            renews_all: true,
            freshness: Mutex::new(Freshness::Trusted),
            is_outrun: false.into(),
        };
        let (session, plan) = revision.plan(revision.stores.open()?, Mode::Revision).await?;
        // Its Kinds now include those that only the state names.
        revision.session = session;
        revision.errors.extend(plan.errors.iter().cloned());
        if revision.request.prune && revision.errors.is_empty() {
            revision.may_prune = plan.prune_doubts.is_empty();
            revision.warnings.extend(plan.prune_doubts.iter().cloned());
        }
        revision.warnings.extend(plan.warnings.iter().cloned());
        revision.warnings.extend(plan.unplanned());
        revision.take_members(&plan);
        revision
            .warnings
            .extend(revision.policies.iter().flat_map(|(kind, it)| idle_signals(kind, it)));
        for errors in [&mut revision.errors, &mut revision.warnings] {
            *errors = plan.stack().scrub(std::mem::take(errors));
        }
        Ok(revision)
    }

    /// Tells whether a resource's document is the same in another revision.
    pub fn digest(&self, key: &Key) -> Option<u64> {
        self.members.get(key)?.digest
    }

    pub fn stack(&self) -> &str {
        self.session.stack()
    }

    pub(crate) fn path_watch(&self) -> Option<Arc<PathWatch>> {
        self.session.run_context().settings.get()
    }

    /// Each with why it does not answer.
    pub(crate) fn machines(&self) -> BTreeMap<String, Option<String>> {
        self.session.fleet.machines.iter().map(|it| (it.name.clone(), it.problem())).collect()
    }

    /// Plans the documents against the state as it is now, and gives the session that did so.
    pub(crate) async fn plan(
        &self,
        store: Arc<dyn Store>,
        mode: Mode<'_>,
    ) -> Result<(Session, Plan), Errors> {
        let mut session = self.session.fork(store)?;
        let plan = session.plan_loaded(self.manifests.as_ref(), &self.request, mode).await?;
        Ok((session, plan))
    }

    /// Asks for a new revision if outputs have changed which copies or machines there are.
    pub(crate) async fn follow_outputs(&self, store: Arc<dyn Store>) -> Result<(), Errors> {
        if self.session.have_machines_changed().await? {
            self.is_outrun.store(true, std::sync::atomic::Ordering::SeqCst);
        } else if self.manifests.as_ref().is_some_and(|it| !it.late.is_empty()) {
            let (_, plan) = self.plan(store, Mode::Revision).await?;
            let digests =
                plan.shown().filter_map(|it| Some((&it.key, it.declared.as_ref()?.fingerprint())));
            let known = self.members.iter().filter_map(|(key, it)| Some((key, it.digest?)));
            let has_changed = HashMap::<_, _>::from_iter(digests) != HashMap::from_iter(known);
            self.is_outrun.fetch_or(has_changed, std::sync::atomic::Ordering::SeqCst);
        }
        Ok(())
    }

    fn take_members(&mut self, plan: &Plan) {
        for item in plan.shown() {
            let recorded = item.record.iter().flat_map(|it| &it.edges).filter(|_| item.is_orphan());
            let declared = item.after.iter().map(|&source| &plan[source].key);
            // A machine that is down now is tried again, with no new documents.
            let error = item
                .problem
                .as_ref()
                .filter(|it| item.declared.is_some() && it.code != Code::Unreachable);
            let member = Member {
                digest: item.declared.as_ref().map(|declared| declared.fingerprint()),
                needs: declared.chain(recorded).cloned().collect(),
                after_kinds: item.after_kinds().into(),
                error: error.and_then(|it| plan.stack().scrub(vec![*it.clone()]).pop()),
                ..Member::default()
            };
            for kind in &member.after_kinds {
                self.groups.entry(kind.clone()).or_default().users.push(item.key.clone());
            }
            self.members.insert(item.key.clone(), member);
            if !self.policies.contains_key(&item.key.kind) {
                self.policies.insert(item.key.kind.clone(), plan.policies_of(item));
            }
        }
        let keys: Vec<_> = self.members.keys().cloned().collect();
        for key in &keys {
            self.groups
                .get_mut(&*key.family())
                .into_iter()
                .for_each(|it| it.members.push(key.clone()));
            for source in self.members.get(key).map(|it| it.needs.clone()).unwrap_or_default() {
                self.members.get_mut(&source).into_iter().for_each(|it| it.users.push(key.clone()));
            }
        }
        for key in keys {
            if self.members.get(&key).is_some_and(|it| it.lane.is_empty()) {
                let linked =
                    Vec::from_iter(self.reach([key], &[Toward::Needs, Toward::Users]).into_keys());
                let lane = Arc::new(BTreeSet::from_iter(linked.iter().map(|it| it.kind.clone())));
                for key in linked {
                    self.members.get_mut(&key).into_iter().for_each(|it| it.lane = lane.clone());
                }
            }
        }
    }

    /// These resources, and all that the edges lead to from them, each with the one that led there.
    pub(crate) fn reach(
        &self,
        from: impl IntoIterator<Item = Key>,
        directions: &[Toward],
    ) -> HashMap<Key, Key> {
        let (mut reached, mut entered) = (HashMap::new(), HashSet::new());
        let mut unvisited = VecDeque::from_iter(from.into_iter().map(|key| (key.clone(), key)));
        while let Some((key, start)) = unvisited.pop_front() {
            let Some((key, member)) = self.members.get_key_value(&key) else { continue };
            if reached.contains_key(key) {
                continue;
            }
            let family = [key.family().into_owned()];
            for &toward in directions {
                let (named, kinds) = match toward {
                    Toward::Needs => (&member.needs, &member.after_kinds[..]),
                    Toward::Users => (&member.users, &family[..]),
                };
                let groups = kinds.iter().filter(|&kind| entered.insert((kind.clone(), toward)));
                let grouped = groups.filter_map(|kind| self.groups.get(kind)).flat_map(|group| {
                    if toward == Toward::Needs { &group.members } else { &group.users }
                });
                unvisited.extend(named.iter().chain(grouped).map(|it| (it.clone(), start.clone())));
            }
            reached.insert(key.clone(), start);
        }
        reached
    }

    /// What depends directly on any of these.
    pub(crate) fn users_of(&self, keys: &[&Key]) -> impl Iterator<Item = &Key> {
        let families = BTreeSet::from_iter(keys.iter().map(|key| key.family()));
        let grouped = families.into_iter().filter_map(|family| self.groups.get(&*family));
        let named = keys.iter().filter_map(|key| self.members.get(key));
        named.flat_map(|it| &it.users).chain(grouped.flat_map(|it| &it.users))
    }

    /// Whether a resource that it lacks is no longer declared.
    pub(crate) fn is_whole(&self) -> bool {
        self.manifests.is_some() && self.errors.is_empty() && !self.is_stale()
    }

    /// Whether newer documents have come, or are being written.
    pub(crate) fn is_stale(&self) -> bool {
        match &*locked(&self.freshness) {
            Freshness::Trusted => false,
            Freshness::Files(stamp) => stamp.again() != *stamp,
            Freshness::Superseded => true,
        }
    }
}
