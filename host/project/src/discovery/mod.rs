//! `discover`: manifests for all that exists and no stack owns.

mod links;
mod names;
mod spec;

use std::collections::HashSet;
use std::sync::Arc;

use delonix_engine::Request;
use delonix_model::{
    ArcStr, Awaited, Code, Diagnostic, Document, Errors, Fields, Found, Key, Kind, Packed, Scrubber,
};
use delonix_plan::Rules;
use delonix_state::Snapshot;
use futures::future::join_all;
use serde_json::{Value, json};

pub use self::names::slug;
use crate::session::Session;

#[derive(Default)]
pub struct Discovery {
    /// Sorted by Kind and name.
    pub documents: Vec<Value>,
    /// What was left out, and why.
    pub warnings: Errors,
    /// What could not be read.
    pub errors: Errors,
}

/// Something that exists: newly found, or this stack's already.
struct Existing {
    kind: Arc<Kind>,
    id: ArcStr,
    /// With plain values, and no reference.
    spec: Fields,
    outputs: Fields,
    named_by: Vec<String>,
    /// The fields that its document cannot say as they are.
    ignore: Vec<String>,
    /// Its name in the state.
    owned_as: Option<String>,
}

/// `names` are of Kinds and packages. It changes nothing, and takes no lock.
pub async fn discover(
    session: &mut Session,
    names: &[String],
    endpoint: Option<&str>,
    machine: Option<&str>,
) -> Result<Discovery, Errors> {
    if machine.is_some() {
        session.reach(&Request::default()).await?;
    }
    let (mut discovery, snapshot) = (Discovery::default(), session.snapshot().await?);
    let on_machine = |kind: Arc<Kind>| {
        let key = Key::new(&kind.facts.kind, None, "-").on(machine);
        let problem = || {
            format!("{} cannot run on a machine named `{}`", key.kind, machine.unwrap_or_default())
        };
        kind.of_key(&key).ok_or_else(|| Diagnostic::new(Code::Usage, problem()))
    };
    let kinds: Vec<_> = kinds(session, names, endpoint)
        .await?
        .into_iter()
        .map(on_machine)
        .collect::<Result<_, _>>()?;
    let scrubber = session.stack.scope.scrubber.clone();
    let listings =
        join_all(kinds.iter().map(|kind| kind.handle.list(awaited(kind, &snapshot)))).await;
    let mut all = Vec::new();
    for (kind, listing) in kinds.iter().zip(listings) {
        let mut found = Vec::new();
        for item in listing.unwrap_or_else(|fault| vec![Err(fault)]) {
            match item {
                Ok(item) => found.push(item),
                Err(fault) => {
                    let message =
                        format!("{} could not be listed whole: {}", kind.facts.kind, fault.message);
                    discovery.errors.push(Diagnostic {
                        help: fault.help,
                        ..Diagnostic::new(fault.code.unwrap_or(Code::Unobservable), message)
                    });
                }
            }
        }
        all.extend(describe(kind, found, &snapshot, &scrubber, &mut discovery.warnings).await);
    }
    for (key, record) in snapshot.records.iter().filter(|(key, record)| {
        !record.unowned && key.namespace.is_none() && key.machine() == machine
    }) {
        let Ok(kind) = session.kind(&key.kind).await else { continue };
        let (spec, outputs, id) =
            (record.written().open(), record.outputs.open(), record.id.clone().unwrap_or_default());
        let (kind, named_by, ignore) = (kind.of_record(record), Vec::new(), Vec::new());
        all.push(Existing {
            kind,
            id,
            spec,
            outputs,
            named_by,
            ignore,
            owned_as: Some(key.own_name().into()),
        });
    }
    let links = links::link(&all);
    let names = names::name(&all, &links, endpoint);
    let mut new = Vec::from_iter((0..all.len()).filter(|&at| all[at].owned_as.is_none()));
    new.sort_by_key(|&at| (&all[at].kind.facts.kind, &names[at]));
    let document = |at: usize| {
        let Existing { kind, spec, ignore, .. } = &all[at];
        let mut spec = delonix_expr::escaped(spec.clone().into());
        for link in &links[at] {
            let reference = format!(
                "${{ref.{}/{}.{}}}",
                all[link.to].kind.facts.kind, names[link.to], link.output
            );
            spec.pointer_mut(&link.pointer)
                .into_iter()
                .for_each(|value| *value = reference.as_str().into());
        }
        let mut metadata = json!({ "name": names[at] });
        endpoint.into_iter().for_each(|name| metadata["endpoint"] = name.into());
        machine.into_iter().for_each(|name| metadata["machines"] = json!([name]));
        if !ignore.is_empty() {
            metadata["lifecycle"] = json!({ "ignore": ignore });
        }
        json!({ "apiVersion": kind.facts.api_versions.first(), "kind": kind.facts.kind, "metadata": metadata, "spec": spec })
    };
    let Discovery { warnings, errors, .. } = discovery;
    let documents = new.into_iter().map(document).collect();
    Ok(Discovery {
        documents,
        warnings: session.stack.scrub(warnings),
        errors: session.stack.scrub(errors),
    })
}

async fn kinds(
    session: &mut Session,
    names: &[String],
    endpoint: Option<&str>,
) -> Result<Vec<Arc<Kind>>, Errors> {
    let mut kinds = Vec::<Arc<Kind>>::new();
    for name in names {
        let catalogue = &mut session.kinds.catalogue;
        let mut entries = catalogue.of_package(name).await?;
        if entries.is_empty() {
            entries.push(catalogue.find(name).await?.ok_or_else(|| catalogue.unknown(name))?);
        }
        entries.retain(|entry| entry.component.lists());
        if entries.is_empty() {
            let error = Diagnostic::new(Code::Usage, format!("`{name}` cannot list what exists"));
            return Err(error
                .help("write its document, and take the resource over with `apply --adopt`")
                .into());
        }
        for entry in entries {
            let kind = session.kind(&entry.facts().kind).await?.at(endpoint);
            let kind = kind.map_err(|it| Diagnostic {
                help: it.help,
                ..Diagnostic::new(Code::EndpointDenied, it.message)
            })?;
            if kinds.iter().all(|other| other.facts.kind != kind.facts.kind) {
                kinds.push(kind);
            }
        }
    }
    Ok(kinds)
}

/// As the last apply left them.
fn awaited(kind: &Kind, snapshot: &Snapshot) -> Vec<Awaited> {
    let stored = |key: &Key| {
        let (_, record) = snapshot.records.iter().find(|(own, _)| own.answers_to(key))?;
        Some(Awaited { key: key.clone(), outputs: record.outputs.clone(), is_starting: false })
    };
    kind.awaits.iter().filter_map(stored).collect()
}

/// Those that no stack owns, each with a spec that its Kind takes, and that would plan as no change.
async fn describe(
    kind: &Arc<Kind>,
    found: Vec<Found>,
    snapshot: &Snapshot,
    scrubber: &Scrubber,
    warnings: &mut Errors,
) -> Vec<Existing> {
    let ours = snapshot
        .records
        .iter()
        .filter_map(|(_, record)| Some((record.id.as_ref()?, &record.scope)));
    let held = ours.chain(snapshot.claims.iter().map(|claim| (&claim.id, &claim.scope)));
    let held = HashSet::<_>::from_iter(
        held.filter(|(id, scope)| kind.shares_scope(id, scope)).map(|(id, _)| id),
    );
    let is_free = |it: &Found| {
        it.observed.remarks.owner.is_none()
            && it.observed.id.as_ref().is_none_or(|id| !held.contains(id))
    };
    let (found, name) = (Vec::from_iter(found.into_iter().filter(is_free)), &kind.facts.kind);

    let specs =
        Vec::from_iter(found.iter().map(|it| spec::of(&it.observed, &kind.schema, scrubber)));
    let document = |spec: &spec::DiscoveredSpec| Document {
        key: Key::new(name, None, "discovered"),
        api_version: kind.facts.api_versions.first().cloned().unwrap_or_default(),
        metadata: Fields::new(),
        spec: Packed::from(spec.fields.clone()),
        unknown: Vec::new(),
        sensitive: Vec::new(),
    };
    let answers = kind.handle.desired(specs.iter().map(document).collect()).await;
    let (mut described, mut seen) = (Vec::new(), HashSet::new());
    for ((Found { observed, named_by }, spec), wanted) in found.into_iter().zip(specs).zip(answers)
    {
        let id = observed.id.clone().or_else(|| wanted.as_ref().ok()?.id.clone());
        // Two pages of a listing may overlap.
        if id.as_ref().is_some_and(|id| held.contains(id) || !seen.insert(id.clone())) {
            continue;
        }
        let id = id.unwrap_or_else(|| name.as_str().into());
        let mut warn =
            |why: String| warnings.push(Diagnostic::new(Code::LeftOut, format!("{id}: {why}")));
        let wanted = match spec.refusal.map_or(wanted.map_err(|fault| fault.message), Err) {
            Ok(wanted) => wanted,
            Err(why) => {
                warn(format!("it is left out: {why}"));
                continue;
            }
        };
        spec.misfits.into_iter().for_each(|why| warn(format!("a field is left out: {why}")));
        let ignore = Rules::of(kind)
            .diff(&wanted.fields, &observed.fields, None)
            .into_iter()
            .map(|it| it.field)
            .collect();
        let outputs = wanted.outputs.open().into_iter().chain(observed.outputs.open()).collect();
        described.push(Existing {
            kind: kind.clone(),
            id,
            spec: spec.fields,
            outputs,
            named_by,
            ignore,
            owned_as: None,
        });
    }
    described
}
