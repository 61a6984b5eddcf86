//! The one place where the stages up to a plan are put in order.

use std::sync::Arc;

use delonix_manifest::Manifests;
use delonix_model::{Errors, Key, Kinds, refuse_any};
use delonix_state::Snapshot;

use crate::assess::{Assessment, Depth, Selection, Turn, TurnOf, assess};
use crate::cases::{Case, held, with_cases};
use crate::check::{OnBadInput, Plan, check, strayed, unsafe_removal};
use crate::link::{Linked, link};
use crate::request::{Goal, Request};
use crate::stack::Stack;

/// What a plan is made from.
pub struct Materials<'a> {
    pub stack: Arc<Stack>,
    pub kinds: &'a mut dyn Kinds,
    pub manifests: Manifests,
    pub snapshot: Snapshot,
    /// The open ones.
    pub cases: Vec<Case>,
}

/// Whom a plan is for.
#[derive(Clone, Copy)]
pub enum Mode<'a> {
    /// A command on the whole stack. Any bad input refuses it.
    Run,
    /// The same for a few documents, whatever has become of the rest of the stack.
    Part,
    /// `watch` or the operator, taking in new documents. No machine is read, and each fails alone.
    Revision,
    /// One pass of `watch` or the operator, over the resources that are due. Each fails alone.
    Pass(&'a TurnOf<'a>),
}

/// Changes nothing. Fails on bad input, and where no plan could be trusted.
pub async fn plan(
    materials: Materials<'_>,
    request: &Request,
    mode: Mode<'_>,
) -> Result<Plan, Errors> {
    let Materials { stack, kinds, mut manifests, snapshot, cases } =
        with_late_documents(materials, request, mode).await?;
    let warnings = std::mem::take(&mut manifests.warnings);
    let linked = link(stack, kinds, manifests, snapshot, request).await?;

    let prune_doubts = match mode {
        Mode::Run if linked.errors.is_empty() => {
            refuse_any(strayed(&linked))?;
            refuse_any(unsafe_removal(&linked, request))?;
            Errors::new()
        }
        Mode::Revision => unsafe_removal(&linked, request),
        Mode::Run | Mode::Part | Mode::Pass(_) => Errors::new(),
    };
    let (with_cases, mut held) =
        (Vec::from_iter(with_cases(&linked, &cases)), held(&linked, &cases));
    held.retain(|_| request.goal == Goal::Manifests);
    let (depth, turn_of, on_error) = match mode {
        Mode::Run | Mode::Part if request.offline => (Depth::Documents, None, OnBadInput::Refuse),
        Mode::Run | Mode::Part => (Depth::Machine, None, OnBadInput::Refuse),
        Mode::Revision => (Depth::Documents, None, OnBadInput::Isolate),
        Mode::Pass(turn_of) => (Depth::Machine, Some(turn_of), OnBadInput::Isolate),
    };
    let assessed = assess(linked, Selection { request, depth, held, turn_of }).await?;

    let mut plan = check(assessed, request, on_error).await?;
    plan.warnings.splice(..0, warnings);
    (plan.with_cases, plan.prune_doubts) = (with_cases, prune_doubts);
    Ok(plan)
}

/// The outputs as far as a plan would know them. It makes none of a plan's checks.
pub async fn foresee(
    materials: Materials<'_>,
    request: &Request,
    mode: Mode<'_>,
) -> Result<Assessment, Errors> {
    let Materials { stack, kinds, manifests, snapshot, .. } =
        with_late_documents(materials, request, mode).await?;
    probe(&stack, kinds, &manifests, &snapshot, request, mode).await
}

/// Loads each late document whose outputs can be known.
async fn with_late_documents<'a>(
    materials: Materials<'a>,
    request: &Request,
    mode: Mode<'_>,
) -> Result<Materials<'a>, Errors> {
    let Materials { stack, kinds, mut manifests, snapshot, cases } = materials;
    let mut has_advanced = true;
    while has_advanced && !manifests.late.is_empty() {
        let outputs = probe(&stack, kinds, &manifests, &snapshot, request, mode).await?;
        (manifests, has_advanced) = manifests.resume(&stack.scope, kinds, &outputs).await?;
    }
    Ok(Materials { stack, kinds, manifests, snapshot, cases })
}

/// Assesses the documents that are there, to learn the outputs that the late ones wait for.
async fn probe(
    stack: &Arc<Stack>,
    kinds: &mut dyn Kinds,
    manifests: &Manifests,
    snapshot: &Snapshot,
    request: &Request,
    mode: Mode<'_>,
) -> Result<Assessment, Errors> {
    let request = &Request { import: None, prune: false, ..request.clone() };
    let linked = link(stack.clone(), kinds, manifests.clone(), snapshot.clone(), request).await?;
    // Every pass of `watch` must see the same copies, so it goes by what was applied.
    let at_rest: &TurnOf = &|_| Turn::Resting;
    let turn_of = matches!(mode, Mode::Revision | Mode::Pass(_)).then_some(at_rest);
    let depth = if request.offline { Depth::Documents } else { Depth::Machine };
    Ok(assess(linked, Selection { request, depth, held: Vec::new(), turn_of }).await?.assessment)
}

/// The full names of remembered resources, from names as people write them. It calls no Kind.
pub async fn full_names(
    stack: Arc<Stack>,
    kinds: &mut dyn Kinds,
    snapshot: Snapshot,
    written: &[Key],
) -> Result<Vec<Key>, Errors> {
    let Linked { graph, resources, .. } =
        link(stack, kinds, Manifests::default(), snapshot, &Request::default()).await?;
    let keys = || resources.iter().map(|(resource, _)| &resource.key);
    let full = |written| Ok(resources[graph.lookup(written, keys())?].0.key.clone());
    written.iter().map(full).collect()
}
