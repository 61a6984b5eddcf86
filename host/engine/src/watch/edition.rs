//! One set of documents, with the Kinds and settings that it loaded with.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use delonix_plan::{Code, Diagnostic, Errors, Key, Policies};

use super::files::Stamp;
use crate::cases::idle_signals;
use crate::discretion::scrub;
use crate::locked;
use crate::manifests::Manifests;
use crate::session::{Request, Session};
use crate::state::{Store, Stores};
use crate::survey::{Depth, Survey};

pub struct Edition {
    pub(super) session: Session,
    pub(super) stores: Arc<dyn Stores>,
    /// `None`: what was last applied stands for the documents.
    manifests: Option<Manifests>,
    pub(super) request: Request,
    pub(super) members: HashMap<Key, Member>,
    /// By the name of a Kind that some come after.
    groups: HashMap<String, Group>,
    /// By Kind.
    pub(super) policies: BTreeMap<String, Policies>,
    /// What did not load. Those resources are left alone.
    pub errors: Errors,
    pub warnings: Errors,
    /// Whether an orphan can be trusted to be one.
    pub(super) may_prune: bool,
    /// More than documents may have changed, so that every resource is due.
    pub renews_all: bool,
    pub(super) basis: Mutex<Basis>,
    /// A pass of an older edition has since made something that this one does not know.
    pub(super) is_outrun: AtomicBool,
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
struct Group {
    members: Vec<Key>,
    users: Vec<Key>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Toward {
    Needs,
    Users,
}

pub enum Basis {
    Trusted,
    Files(Stamp),
    Superseded,
}

impl Edition {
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

    pub(super) async fn of(
        mut session: Session,
        stores: Arc<dyn Stores>,
        request: Request,
        mut manifests: Option<Manifests>,
    ) -> Result<Self, Errors> {
        let mut taken = |part: fn(&mut Manifests) -> &mut Errors| {
            manifests.as_mut().map(part).map(std::mem::take).unwrap_or_default()
        };
        let (errors, mut warnings) = (taken(|it| &mut it.errors), taken(|it| &mut it.warnings));
        warnings.extend(session.kinds.catalogue.warnings().await?);
        let mut edition = Self {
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
            basis: Mutex::new(Basis::Trusted),
            is_outrun: false.into(),
        };
        let (session, mut survey) = edition.survey(edition.stores.open()?).await?;
        // Its Kinds now include those that only the state names.
        edition.session = session;
        survey.run(Depth::Documents).await;
        edition.errors.extend(survey.errors.iter().cloned());
        survey.isolate_errors();
        survey.narrow(&edition.request.target, &edition.request.exclude)?;
        if edition.request.prune && edition.errors.is_empty() {
            let doubts = survey.unsafe_prune();
            edition.may_prune = doubts.is_empty();
            edition.warnings.extend(doubts);
        }
        edition.warnings.append(&mut survey.warnings);
        edition.take_members(&survey);
        edition
            .warnings
            .extend(edition.policies.iter().flat_map(|(kind, it)| idle_signals(kind, it)));
        for errors in [&mut edition.errors, &mut edition.warnings] {
            *errors = scrub(std::mem::take(errors), &survey.world.scrubber);
        }
        Ok(edition)
    }

    /// Tells whether a resource's document is the same in another edition.
    pub fn digest(&self, key: &Key) -> Option<u64> {
        self.members.get(key)?.digest
    }

    pub fn stack(&self) -> &str {
        self.session.stack()
    }

    /// The documents beside the state as it is now, with a session on that state.
    pub(super) async fn survey(&self, store: Arc<dyn Store>) -> Result<(Session, Survey), Errors> {
        let mut session = self.session.fork(store);
        let survey = session.survey_again(self.manifests.as_ref(), self.request.prune).await?;
        Ok((session, survey))
    }

    fn take_members(&mut self, survey: &Survey) {
        for item in survey.shown() {
            let recorded = item.record.iter().flat_map(|it| &it.edges).filter(|_| item.is_orphan());
            let declared = item.after.iter().map(|&source| &survey.items[source].key);
            let error = item.problem.as_ref().filter(|_| item.declared.is_some());
            let member = Member {
                digest: item.declared.as_ref().map(|declared| declared.fingerprint()),
                needs: declared.chain(recorded).cloned().collect(),
                after_kinds: item.after_kinds().into(),
                error: error.and_then(|it| scrub(vec![*it.clone()], &survey.world.scrubber).pop()),
                ..Member::default()
            };
            for kind in &member.after_kinds {
                self.groups.entry(kind.clone()).or_default().users.push(item.key.clone());
            }
            self.members.insert(item.key.clone(), member);
            if !self.policies.contains_key(&item.key.kind) {
                self.policies.insert(item.key.kind.clone(), survey.policies_of(item));
            }
        }
        let keys: Vec<_> = self.members.keys().cloned().collect();
        for key in &keys {
            self.groups.get_mut(&key.kind).into_iter().for_each(|it| it.members.push(key.clone()));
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
    pub(super) fn reach(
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
            for &toward in directions {
                let (named, kinds) = match toward {
                    Toward::Needs => (&member.needs, &member.after_kinds[..]),
                    Toward::Users => (&member.users, std::slice::from_ref(&key.kind)),
                };
                let groups = kinds.iter().filter(|&kind| entered.insert((kind, toward)));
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
    pub(super) fn users_of(&self, keys: &[&Key]) -> impl Iterator<Item = &Key> {
        let kinds = BTreeSet::from_iter(keys.iter().map(|key| &key.kind));
        let grouped = kinds.into_iter().filter_map(|kind| self.groups.get(kind));
        let named = keys.iter().filter_map(|key| self.members.get(key));
        named.flat_map(|it| &it.users).chain(grouped.flat_map(|it| &it.users))
    }

    /// Whether a resource that it lacks is no longer declared.
    pub(super) fn is_whole(&self) -> bool {
        self.manifests.is_some() && self.errors.is_empty() && !self.is_stale()
    }

    /// Whether newer documents have come, or are being written.
    pub(super) fn is_stale(&self) -> bool {
        match &*locked(&self.basis) {
            Basis::Trusted => false,
            Basis::Files(stamp) => stamp.again() != *stamp,
            Basis::Superseded => true,
        }
    }
}
