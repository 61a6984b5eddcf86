//! Asking the Kinds what is wanted and what is there, and the planner what to do about it.

mod admit;
mod claims;
mod desire;
mod fill;
mod foresight;
mod groups;
mod guards;
mod import;
mod index;
mod item;
mod link;
mod matching;
mod memo;
mod moved_from;
mod moves;
mod observe;
mod owners;
mod renames;
mod review;
mod secrets;
mod select;
mod target;
mod turns;
mod upgrade;
mod visibility;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use delonix_plan::{Code, Diagnostic, Errors, Key, Record};
use delonix_sandbox::World;

use self::foresight::{Foresight, SHORT_CHAIN};
pub(crate) use self::groups::Group;
use self::index::{ById, ByLabel, Names};
pub(crate) use self::item::{Item, Stage};
use self::memo::Memo;
use self::moves::Moves;
pub(crate) use self::secrets::{learn_marked, marked_pointers, names_and_keys};
pub(crate) use self::turns::Turn;
pub(crate) use self::visibility::now;
use crate::kinds::{Kind, Kinds};
use crate::manifests::Manifests;
use crate::project::Project;
use crate::state::{Sealed, Snapshot};

/// The most resources that are asked about together, so that questions and answers take little memory.
const AT_ONCE: usize = 4000;

/// How far a survey goes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Depth {
    /// The documents are checked, and no machine is read.
    Documents,
    Machine,
}

/// Every resource that is declared or remembered. They refer to each other by index.
pub(crate) struct Survey {
    pub project: Arc<Project>,
    pub stack: String,
    pub items: Vec<Item>,
    /// Bad input: with any, nothing is changed.
    pub errors: Errors,
    pub warnings: Errors,
    /// Items whose record is newer in memory than in the state.
    pub upgraded: Vec<usize>,
    pub world: Arc<World>,
    pub store: Arc<Sealed>,
    /// It is a pass of `watch`.
    pub is_watching: bool,
    /// The run does without the state's key.
    keyless: bool,
    /// By the name of a secret, the items that may store it.
    keepers: HashMap<String, Vec<usize>>,
    /// The items whose Kinds export `admit`.
    policies: Vec<usize>,
    /// The item that `import` is about, with the id as it was written.
    imported: Option<(usize, String)>,
    prune: bool,
    depth: Depth,
    /// Some documents did not load, so a name that is missing may be one of theirs.
    incomplete: bool,
    pub files_read: BTreeSet<String>,
    any_given: bool,
    names: Names,
    labels: ByLabel,
    /// Who holds an id by the state: in this stack, and in others.
    holders: ById<Vec<usize>>,
    other_stacks: ById<String>,
    /// Whose document asks for an id.
    claimants: ById<usize>,
    moves: Moves,
    memo: Memo,
    /// The items that have a record and no document.
    undeclared: Vec<usize>,
    /// Changes have begun.
    is_applying: bool,
    /// With an item's index, makes the token of its create.
    nonce: String,
}

impl Survey {
    pub async fn new(
        project: Arc<Project>,
        kinds: &mut Kinds,
        store: Arc<Sealed>,
        manifests: Manifests,
        snapshot: Snapshot,
        prune: bool,
    ) -> Result<Self, Errors> {
        let mut nonce = [0; 12];
        getrandom::fill(&mut nonce).map_err(|error| {
            Diagnostic::new(Code::Unreadable, format!("no randomness: {error}"))
        })?;
        let mut survey = Self {
            world: kinds.world.clone(),
            store,
            is_watching: false,
            keyless: project.options.no_secrets,
            keepers: HashMap::new(),
            policies: Vec::new(),
            warnings: Vec::new(),
            imported: None,
            project,
            stack: kinds.world.stack.clone(),
            items: Vec::with_capacity(manifests.documents.len()),
            incomplete: !manifests.errors.is_empty(),
            errors: manifests.errors,
            upgraded: Vec::new(),
            prune,
            depth: Depth::Documents,
            files_read: manifests.files,
            any_given: manifests.any_given,
            names: Names::default(),
            labels: ByLabel::default(),
            holders: ById::default(),
            other_stacks: ById::default(),
            claimants: ById::default(),
            moves: Moves::default(),
            memo: Memo::default(),
            undeclared: Vec::new(),
            is_applying: false,
            nonce: hex::encode(kinds.nonce.unwrap_or(nonce)),
        };
        for declared in manifests.documents {
            survey.add(Item::new(
                declared.key.clone(),
                Some(declared.kind.clone()),
                Some(declared),
            ));
        }
        for (key, mut record) in snapshot.records {
            let index = match survey.names.exact(&key) {
                Some(index) => index,
                None => {
                    let kind = kinds.find(&key.kind).await?;
                    let is_foreign = manifests.doomed.as_ref().is_some_and(|it| !it.contains(&key));
                    survey.undeclared.push(survey.items.len());
                    survey.add(Item {
                        is_foreign,
                        left_out: is_foreign,
                        ..Item::new(key, kind, None)
                    })
                }
            };
            if let Some(kind) = &survey.items[index].kind
                && !kind.endpoints.is_empty()
                && (record.endpoints.is_empty() || record.scope != kind.scope(None))
                && kind.is_home_of(&record)
            {
                record = kind.at_home(&record);
                survey.upgraded.push(index);
            }
            if let Some(id) = record.id.as_ref().filter(|_| survey.items[index].is_foreign) {
                // What needs it by its id must still find it.
                survey.claimants.insert(&record.scope, id, index);
            }
            survey.learn_secrets(index, &record);
            survey.remember(index, Some(record));
        }
        for claim in snapshot.claims {
            survey.other_stacks.insert(&claim.scope, &claim.id, claim.stack);
        }
        Ok(survey)
    }

    fn add(&mut self, item: Item) -> usize {
        self.names.add(&item, self.items.len());
        self.labels.add(&item, self.items.len());
        if self.project.serves_strangers && item.key.namespace.is_some() {
            self.names.home.clone_from(&item.key.namespace);
        }
        if item.kind.as_ref().is_some_and(|kind| kind.entry.grant.secrets.may_write(&item.key.name))
        {
            self.keepers.entry(item.key.name.clone()).or_default().push(self.items.len());
        }
        self.items.push(item);
        self.items.len() - 1
    }

    /// Sets an item's record, and gives the one before.
    pub fn remember(&mut self, index: usize, record: Option<Record>) -> Option<Record> {
        let item = &mut self.items[index];
        item.was_sensitive.extend(record.iter().flat_map(|record| record.sensitive.clone()));
        let old = std::mem::replace(&mut item.record, record);
        if item.declared.is_none() {
            self.labels.relabel(item, index);
        }
        if let Some(Record { id: Some(id), scope, .. }) = &old {
            self.holders.entry(scope, id).retain(|&holder| holder != index);
        }
        if let Some(Record { id: Some(id), scope, .. }) = &self.items[index].record {
            self.holders.entry(scope, id).push(index);
        }
        old
    }

    /// Gives every item its verdict.
    pub async fn run(&mut self, depth: Depth) {
        self.upgrade().await;
        self.disown_duplicates();
        self.follow_named_moves();
        self.link_named();
        if self.is_watching {
            self.isolate_errors();
        }
        self.depth = if self.errors.is_empty() { depth } else { Depth::Documents };
        let mut declared = self.indices(|item| item.declared.is_some());
        for index in
            Vec::from_iter(declared.extract_if(.., |at| self.items[*at].turn == Turn::Resting))
        {
            self.rest(index);
        }

        // A document waits for the outputs that it uses. Most are known from other documents, so
        // all that can be desired is, and the machine is then read in few and large batches.
        let mut waiters = vec![Vec::new(); self.items.len()];
        let mut awaited = vec![0; self.items.len()];
        let (mut ready, mut unobserved, mut rounds) = (declared.clone(), Vec::new(), 0);
        let (mut foresight, mut links) = (Foresight::default(), 0);
        while !(ready.is_empty() && unobserved.is_empty()) {
            let advanced = if ready.is_empty() {
                // A guard is told what the documents that it guards say, so it comes last.
                let is_guard = |index: &mut usize| self.items[*index].is_guard();
                let mut batch = Vec::from_iter(unobserved.extract_if(.., |it| !is_guard(it)));
                if batch.is_empty() {
                    batch = std::mem::take(&mut unobserved);
                }
                self.link(&batch);
                self.observe(&batch).await;
                rounds += 1;
                batch
            } else {
                if links == SHORT_CHAIN {
                    foresight = self.foresee().await;
                }
                links += 1;
                let (desired, postponed) = self.desire(&ready, &mut foresight).await;
                for (index, sources) in postponed {
                    awaited[index] = sources.len();
                    sources.into_iter().for_each(|source| waiters[source].push(index));
                }
                unobserved.extend(&desired);
                desired
            };
            ready = advanced
                .into_iter()
                .flat_map(|index| std::mem::take(&mut waiters[index]))
                .collect();
            ready.retain(|&index| {
                awaited[index] -= 1;
                awaited[index] == 0
            });
        }
        // A Kind may have been told of its dependencies before all about them was known.
        let relinked = if rounds > 1 { self.link(&declared) } else { Vec::new() };
        let misinformed = |index: &usize| {
            let item = &self.items[*index];
            relinked.binary_search(index).is_ok()
                || item.after.iter().any(|&source| self.items[source].surprised)
        };
        let again: Vec<_> = declared.iter().copied().filter(misinformed).collect();
        self.observe(&again).await;
        self.foretell(&declared).await;

        self.observe_orphans().await;
        self.check_shifted_data();
        self.check_renamed_data().await;
        self.find_policies();
        self.admit(&declared).await;
        self.review();
    }

    /// Asks again about those that are well as things stand, and whose dependencies are to change.
    async fn foretell(&mut self, declared: &[usize]) {
        let follows = |item: &Item| {
            !item.after.is_empty() && item.kind.as_ref().is_some_and(|kind| kind.follows_inputs())
        };
        let mut calm =
            Vec::from_iter(declared.iter().copied().filter(|&it| follows(&self.items[it])));
        // By item: how many of its dependencies were to change when it was last asked.
        let mut told = HashMap::new();
        loop {
            calm.retain(|&index| self.items[index].lasting().is_some());
            let has_news = |&index: &usize| {
                let due =
                    self.items[index].after.iter().filter_map(|&it| self.items[it].due()).count();
                told.insert(index, due).unwrap_or(0) != due
            };
            let batch = Vec::from_iter(calm.iter().copied().filter(has_news));
            if batch.is_empty() {
                return;
            }
            self.observe(&batch).await;
        }
    }

    /// Plans items again, now that what they depend on has changed.
    pub async fn replan(&mut self, batch: &[usize]) {
        self.memo.forget_secrets();
        let (desired, _) = self.desire(batch, &mut Foresight::default()).await;
        self.admit(&desired).await;
        self.link(&desired);
        self.observe(&desired).await;
        // What would have stopped the run beforehand now stops one resource.
        self.isolate_errors();
    }

    /// The items that a report lists.
    pub fn shown(&self) -> impl Iterator<Item = &Item> + Clone {
        self.items.iter().filter(|item| item.moved_to.is_none() && !item.left_out)
    }

    pub fn indices(&self, wanted: impl Fn(&Item) -> bool) -> Vec<usize> {
        (0..self.items.len()).filter(|&index| wanted(&self.items[index])).collect()
    }

    /// The item of this name; for a name that has moved away, the one that it is now.
    pub fn index_of(&self, key: &Key) -> Option<usize> {
        self.names.exact(key).map(|index| self.items[index].moved_to.unwrap_or(index))
    }

    /// The item that a name on the command line means.
    pub fn lookup(&self, written: &Key) -> Result<usize, Diagnostic> {
        self.names.find(written, None).ok_or_else(|| {
            self.suggest(
                written,
                Diagnostic::new(Code::Usage, format!("there is no resource {written}")),
            )
        })
    }

    fn suggest(&self, written: &Key, error: Diagnostic) -> Diagnostic {
        // Bounded, or many mistakes among many resources would take quadratic time.
        let is_shown = !self.incomplete && self.errors.len() < 20;
        let sample = self.items.iter().take(if is_shown { 20_000 } else { 0 });
        let known: Vec<_> = sample.map(|item| item.key.to_string()).collect();
        error.suggest(&written.to_string(), known.iter().map(String::as_str))
    }

    /// Calls each Kind once, all at the same time, with the questions that are for it.
    pub async fn ask<Q, A>(
        &self,
        questions: Vec<(usize, Q)>,
        call: impl AsyncFn(&Kind, Vec<Q>) -> Vec<A>,
    ) -> Vec<(usize, A)> {
        let mut by_kind: BTreeMap<&str, (&Kind, Vec<usize>, Vec<Q>)> = BTreeMap::new();
        for (index, question) in questions {
            let Item { key, kind: Some(kind), .. } = &self.items[index] else { continue };
            let group = by_kind.entry(&key.kind).or_insert_with(|| (kind, Vec::new(), Vec::new()));
            group.1.push(index);
            group.2.push(question);
        }
        let calls = by_kind.into_values().map(async |(kind, indices, questions)| {
            indices.into_iter().zip(call(kind, questions).await)
        });
        futures::future::join_all(calls).await.into_iter().flatten().collect()
    }
}
