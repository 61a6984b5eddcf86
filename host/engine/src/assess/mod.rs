//! The second stage: asking the Kinds what is wanted and what is there, and the planner what to do.

mod admit;
mod awaited;
mod by_label;
mod depose;
mod desire;
mod edges;
mod fill;
mod groups;
mod guards;
mod import;
mod item;
mod lookups;
mod matching;
mod memo;
mod moved_from;
mod moves;
mod observe;
mod outcome;
mod overlay;
mod owners;
mod publish;
mod recording;
mod resolve;
mod rounds;
mod secrets;
mod speculation;
mod target;
mod turns;
mod upgrade;
mod visibility;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use delonix_model::{Code, Diagnostic, Errors, Key, Kind, KindHandle, Record, ThinVec, refuse_any};
use delonix_plan::Verdict;
use futures::future::BoxFuture;
use tokio::task::JoinSet;

pub use self::awaited::Whereabouts;
use self::by_label::ByLabel;
pub use self::desire::ONE_DOCUMENT;
pub use self::groups::Group;
pub use self::item::{Item, Stage, Turn};
use self::memo::Memo;
use self::moves::Moves;
pub use self::outcome::Learnt;
pub use self::overlay::Overlay;
pub use self::recording::identified;
pub(crate) use self::resolve::Resolver;
use crate::link::{ById, Graph, Linked, Resource};
use crate::request::{Goal, Request};
use crate::stack::Stack;

/// The most resources that are asked about together, so that questions and answers take little memory.
static AT_ONCE: LazyLock<usize> = LazyLock::new(|| {
    500 * std::thread::available_parallelism().map_or(1, usize::from).clamp(2, 16)
});

/// How far an assessment goes.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// The documents are checked, and no machine is read.
    Documents,
    Machine,
}

/// Says of each resource whether a pass of `watch` is to look at it.
pub type TurnOf<'a> = dyn Fn(&Key) -> Turn + Sync + 'a;

/// What is to be assessed.
pub(crate) struct Selection<'a> {
    pub request: &'a Request,
    pub depth: Depth,
    /// The resources that wait for `release`, each with its case.
    pub held: Vec<(usize, u64)>,
    /// For a pass of `watch`, in which each resource fails alone.
    pub turn_of: Option<&'a TurnOf<'a>>,
}

/// The verdict on every resource, with what its Kind has said.
///
/// Other stages can only read it. An apply plans again in an [`overlay::Overlay`] of its own.
pub struct Assessment {
    graph: Graph,
    items: Vec<Item>,
    /// What has come up, and is not yet handed on.
    errors: Errors,
    warnings: Errors,
    /// Items whose record is newer in memory than in the state.
    upgraded: Vec<usize>,
    rehomed: Vec<usize>,
    /// It is a pass of `watch`.
    is_watching: bool,
    /// The machine is set against the state, and not the manifests.
    is_drift: bool,
    /// The items whose Kinds export `admit`.
    policies: Vec<usize>,
    /// The item that `import` is about, with the id as it was written.
    imported: Option<(usize, String)>,
    depth: Depth,
    labels: ByLabel,
    /// Who holds an id by the state.
    holders: ById<ThinVec<usize>>,
    /// Whose document asks for an id.
    claimants: ById<usize>,
    /// Which lookup has found an id.
    looked_up: ById<usize>,
    /// By a file's id, a document that edits a part of it.
    edited: ById<usize>,
    moves: Moves,
    memo: Memo,
    /// Changes have begun.
    is_applying: bool,
    /// With an item's index, makes the token of its create.
    nonce: String,
}

/// An assessment, with what came up in making it.
pub(crate) struct Assessed {
    pub assessment: Assessment,
    /// Bad input, as opposed to one resource's failure.
    pub errors: Errors,
    pub warnings: Errors,
}

/// Changes nothing outside the process. Fails only if the request cannot be understood.
pub(crate) async fn assess(linked: Linked, selection: Selection<'_>) -> Result<Assessed, Errors> {
    let Selection { request, depth, held, turn_of } = selection;
    let mut assessment = Assessment::new(linked, request.goal == Goal::Remembered)?;
    for (index, case) in held {
        let item = &mut assessment.items[index];
        (item.turn, item.rare.case) = (Turn::Held, Some(case));
    }
    if let Some(turn_of) = turn_of {
        assessment.watch(turn_of);
        assessment.set_aside_misfits();
    }
    if let Some((written, id)) = &request.import {
        refuse_any(std::mem::take(&mut assessment.errors))?;
        assessment.suppose(assessment.lookup(written)?, id)?;
    }
    match request.goal {
        Goal::Remembered => assessment.compare_with_state(request.kind.as_deref()).await,
        Goal::Manifests | Goal::Nothing => assessment.run(depth).await,
    }
    let errors = std::mem::take(&mut assessment.errors);
    let warnings = std::mem::take(&mut assessment.warnings);
    Ok(Assessed { assessment, errors, warnings })
}

impl Assessment {
    fn new(linked: Linked, is_drift: bool) -> Result<Self, Diagnostic> {
        let Linked { graph, resources, errors, upgraded, rehomed } = linked;
        let mut nonce = [0; 12];
        getrandom::fill(&mut nonce).map_err(|error| {
            Diagnostic::new(Code::Unreadable, format!("no randomness: {error}"))
        })?;
        let mut this = Self {
            nonce: hex::encode(graph.stack.nonce.unwrap_or(nonce)),
            graph,
            items: Vec::with_capacity(resources.len()),
            errors,
            warnings: Errors::new(),
            upgraded,
            rehomed,
            is_watching: false,
            is_drift,
            policies: Vec::new(),
            imported: None,
            depth: Depth::Documents,
            labels: ByLabel::default(),
            holders: ById::default(),
            claimants: ById::default(),
            looked_up: ById::default(),
            edited: ById::default(),
            moves: Moves::default(),
            memo: Memo::default(),
            is_applying: false,
        };
        for (index, (resource, record)) in resources.into_iter().enumerate() {
            this.items.push(Item::new(resource));
            this.labels.add(&this.items[index], index);
            let Some(record) = record else { continue };
            if let Some(id) = record.id.as_ref().filter(|_| this.items[index].is_foreign) {
                // What needs it by its id must still find it.
                this.claimants.insert(&record.scope, id, index);
            }
            this.learn_secrets(index, &record);
            this.set_record(index, Some(record));
        }
        Ok(this)
    }

    /// Sets an item's record, and gives the one before.
    fn remember(&mut self, index: usize, record: Option<Record>) -> Option<Record> {
        self.set_record(index, record.map(Box::new)).map(|old| *old)
    }

    fn set_record(&mut self, index: usize, record: Option<Box<Record>>) -> Option<Box<Record>> {
        let item = &mut self.items[index];
        item.was_sensitive.extend(record.iter().flat_map(|record| record.sensitive.clone()));
        let old = std::mem::replace(&mut item.record, record);
        if item.declared.is_none() {
            self.labels.relabel(item, index);
        }
        if let Some(Record { id: Some(id), scope, .. }) = old.as_deref() {
            self.holders.entry(scope, id).retain(|&holder| holder != index);
        }
        if let Some(Record { id: Some(id), scope, .. }) = self.items[index].record.as_deref() {
            let holders = self.holders.entry(scope, id);
            // A second holder is rare.
            holders.reserve_exact(1);
            holders.push(index);
        }
        old
    }

    /// The same, where each resource that an error is about is left alone.
    pub(crate) fn with_failures(mut self, errors: Errors) -> Self {
        self.errors = errors;
        self.isolate_errors();
        self
    }

    /// The same, narrowed to the items for which `is_out` does not hold.
    pub(crate) fn without(mut self, is_out: impl Fn(usize) -> bool) -> Self {
        for (_, item) in self.items.iter_mut().enumerate().filter(|(index, _)| is_out(*index)) {
            (item.left_out, item.problem, item.verdict) = (true, None, Verdict::default().into());
            item.is_postponed = false;
        }
        self
    }

    /// The same, where those items are left to a later plan.
    pub(crate) fn postponing(self, is_later: &[bool]) -> Self {
        let mut this = self.without(|index| is_later[index]);
        for (item, &is_later) in this.items.iter_mut().zip(is_later) {
            item.is_postponed = is_later;
        }
        this
    }

    pub fn stack(&self) -> &Arc<Stack> {
        &self.graph.stack
    }

    pub(crate) fn graph(&self) -> &Graph {
        &self.graph
    }

    pub fn items(&self) -> &[Item] {
        &self.items
    }

    pub(crate) fn is_watching(&self) -> bool {
        self.is_watching
    }

    pub(crate) fn reads_machine(&self) -> bool {
        self.depth == Depth::Machine
    }

    pub(crate) fn is_drift(&self) -> bool {
        self.is_drift
    }

    /// Each as the item under whose name a record is stored, and the one that has it now.
    pub(crate) fn moves(&self) -> impl Iterator<Item = (usize, usize)> {
        self.moves.all()
    }

    /// The manifest that may still declare an orphan.
    pub(crate) fn unread_file<'a>(&self, item: &'a Item) -> Option<&'a str> {
        self.graph.unread_file(item.record.as_ref().filter(|_| item.is_orphan())?)
    }

    /// The resource of this stack that must give up its id first.
    pub(crate) fn displaced(&self, index: usize) -> Option<usize> {
        self.index_of(self.items[index].verdict.displaces.as_ref()?)
    }

    /// The items that a report lists.
    pub fn shown(&self) -> impl Iterator<Item = &Item> + Clone {
        self.items.iter().filter(|item| item.is_shown())
    }

    pub fn indices(&self, wanted: impl Fn(&Item) -> bool) -> Vec<usize> {
        (0..self.items.len()).filter(|&index| wanted(&self.items[index])).collect()
    }

    /// The item of this name; for a name that has moved away, the one that it is now.
    pub fn index_of(&self, key: &Key) -> Option<usize> {
        self.graph.names.exact(key).map(|index| self.items[index].rare.moved_to.unwrap_or(index))
    }

    /// The item that a name on the command line means.
    pub fn lookup(&self, written: &Key) -> Result<usize, Diagnostic> {
        self.graph.lookup(written, self.items.iter().map(|item| &item.key))
    }

    fn suggest(&self, written: &Key, error: Diagnostic) -> Diagnostic {
        self.graph.suggest(written, self.items.iter().map(|item| &item.key), error)
    }

    /// As [`Self::ask`], in the background, so that the Kinds work while the answers to the batch
    /// before are taken in. Dropping the set cancels the calls.
    fn start_asking<Q: Send + 'static, A: Send + 'static>(
        &self,
        questions: Vec<(usize, Q)>,
        call: for<'k> fn(&'k dyn KindHandle, Vec<Q>) -> BoxFuture<'k, Vec<A>>,
    ) -> JoinSet<Vec<(usize, A)>> {
        let calls = self.by_kind(questions).map(|(kind, indices, questions)| async move {
            indices.into_iter().zip(call(&*kind.handle, questions).await).collect()
        });
        calls.collect()
    }

    fn by_kind<Q>(
        &self,
        questions: Vec<(usize, Q)>,
    ) -> impl Iterator<Item = (Arc<Kind>, Vec<usize>, Vec<Q>)> {
        let mut by_kind = BTreeMap::new();
        for (index, question) in questions {
            let Resource { key, kind: Some(kind), .. } = &*self.items[index] else { continue };
            let group = by_kind
                .entry((&key.kind, key.machine(), &kind.chosen_endpoint))
                .or_insert_with(|| (kind.clone(), Vec::new(), Vec::new()));
            group.1.push(index);
            group.2.push(question);
        }
        by_kind.into_values()
    }

    /// Calls each Kind once, all at the same time, with the questions that are for it.
    pub(crate) async fn ask<Q, A>(
        &self,
        questions: Vec<(usize, Q)>,
        call: impl AsyncFn(&Kind, Vec<Q>) -> Vec<A>,
    ) -> Vec<(usize, A)> {
        let calls = self.by_kind(questions).map(async |(kind, indices, questions)| {
            indices.into_iter().zip(call(&kind, questions).await)
        });
        futures::future::join_all(calls).await.into_iter().flatten().collect()
    }
}

/// In the order of the items, whichever Kind answers first.
async fn answers<A: 'static>(asked: JoinSet<Vec<(usize, A)>>) -> Vec<(usize, A)> {
    let mut answers = Vec::from_iter(asked.join_all().await.into_iter().flatten());
    answers.sort_by_key(|(index, _)| *index);
    answers
}

impl std::ops::Index<usize> for Assessment {
    type Output = Item;

    fn index(&self, index: usize) -> &Item {
        &self.items[index]
    }
}
