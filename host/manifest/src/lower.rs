//! Having a Kind rewrite its documents into those of other Kinds.

use std::collections::{HashMap, HashSet};

use delonix_expr::Segment;
use delonix_model::{
    Code, Diagnostic, Document, Errors, Form, Key, Kind, Kinds, Lowered, ROOTS, raise_limit,
};
use serde_json::{Value, json};

use crate::declared::Declared;
use crate::raw::Raw;

/// Takes out the documents of the Kind to lower next: one that no other waiting Kind can add to,
/// so that it sees all of its documents at once.
pub(crate) fn next_batch(waiting: &mut Vec<Declared>) -> Vec<Declared> {
    let kinds: HashMap<&str, &Kind> =
        waiting.iter().map(|it| (it.key.kind.as_str(), &*it.kind)).collect();
    let feeds = |form: &Form, name: &str| match form {
        Form::Sugar(targets) | Form::Compat(targets) => targets.iter().any(|it| it == name),
        _ => false,
    };
    let rank = |(name, kind): (&&str, &&Kind)| {
        let may_give_any = kind.facts.form == Form::Aggregate || kind.module.is_some();
        (!may_give_any, kinds.values().any(|it| feeds(&it.facts.form, name)), name.to_string())
    };
    let Some((.., next)) = kinds.iter().map(rank).min() else { return Vec::new() };
    // A Kind may join its documents, so it sees those of one machine at a time.
    let first = waiting.iter().find(|it| it.key.kind == next).filter(|it| it.kind.module.is_none());
    let family = first.map(|it| it.key.family().into_owned());
    let is_next =
        |it: &mut Declared| it.key.kind == next && family.iter().all(|of| *of == it.key.family());
    waiting.extract_if(.., is_next).collect()
}

pub(crate) fn check_depth(batch: &[Declared], depth_limit: usize) -> Result<(), Errors> {
    if let Some(deep) = batch.iter().find(|it| it.depth as usize >= depth_limit) {
        let problem = format!("is lowered more than {depth_limit} times over");
        let error = Diagnostic::about(&deep.key, Code::InputTooLarge, problem);
        return Err(error.at(deep.origin.name()).help(raise_limit("lowering")).into());
    }
    Ok(())
}

/// Lowers documents that are all of one Kind.
pub(crate) async fn lower(
    mut batch: Vec<Declared>,
    kinds: &mut dyn Kinds,
) -> Result<Vec<Raw>, Errors> {
    let take = |it: &mut Declared| {
        let spec = std::mem::take(&mut it.spec);
        Document { key: it.key.on(None), ..it.document(spec, it.unknown(), Vec::new()) }
    };
    let documents = batch.iter_mut().map(take).collect();
    let Some(first) = batch.first() else { return Ok(Vec::new()) };
    let catalogue = match first.kind.facts().form {
        Form::Aggregate => kinds.summary(),
        _ => "[]".into(),
    };
    let origins: HashMap<Key, &Declared> = batch.iter().map(|it| (it.key.on(None), it)).collect();
    let lowered = first.kind.handle.lower(documents, catalogue).await.map_err(|rejections| {
        let report = |(key, fault): (Option<Key>, _)| {
            let origin = key.and_then(|key| origins.get(&key).copied()).unwrap_or(first);
            origin.fault(fault, Code::Rejected, "could not be lowered")
        };
        rejections.into_iter().map(report).collect::<Errors>()
    })?;

    let references = batch.iter().flat_map(|it| &it.references);
    let given: HashSet<String> = references.map(|(reference, _)| reference.to_string()).collect();
    let admit = |lowered: Lowered| {
        let Some(origin) = lowered.origins.first().and_then(|key| origins.get(key)) else {
            let problem = format!("was lowered to {}, with no origin", lowered.document.key);
            return Err(Diagnostic::about(&first.key, Code::BadAnswer, problem));
        };
        let refuse = |error: Diagnostic| error.at(origin.origin.name());
        check_target(&origin.kind, &origin.key, &lowered.document.key.kind).map_err(refuse)?;
        let at = origin.origin.lowered(lowered.at.as_deref());
        let direct = lowered.origins.iter().filter_map(|key| Some(&origins.get(key)?.key));
        let origins = direct.chain(&origin.origins).cloned().collect();
        let body = body(lowered);
        if body["metadata"].get("machines").is_some() {
            return Err(refuse(Diagnostic::about(
                &origin.key,
                Code::LoweringDenied,
                "may not choose machines for what it is lowered to",
            )));
        }
        check_references(origin, &body, &given).map_err(refuse)?;
        Ok(Raw {
            depth: origin.depth + 1,
            origins,
            premises: origin.premises.clone(),
            machine: origin.machine.clone(),
            ..Raw::new(&body, at)
        })
    };
    Ok(lowered.into_iter().map(admit).collect::<Result<_, _>>()?)
}

/// Lowering must not be a way round a grant.
fn check_target(kind: &Kind, origin: &Key, target: &str) -> Result<(), Diagnostic> {
    if let Form::Sugar(targets) | Form::Compat(targets) = &kind.facts().form
        && !targets.iter().any(|named| named == target)
    {
        let problem = format!("was lowered to a {target}, which its Kind's facts do not name");
        return Err(Diagnostic::about(origin, Code::BadAnswer, problem));
    }
    check_grant(kind, origin, target)
}

pub(crate) fn check_grant(kind: &Kind, origin: &Key, target: &str) -> Result<(), Diagnostic> {
    let granted = &kind.lowers_to;
    if granted.iter().any(|granted| granted == target || granted == "*") {
        return Ok(());
    }
    let wider: Vec<&str> = granted.iter().map(String::as_str).chain([target]).collect();
    let (kind, wider) = (&origin.kind, json!(wider));
    Err(Diagnostic::about(
        origin,
        Code::LoweringDenied,
        format!("may not be lowered to a {target}"),
    )
    .help(format!("to allow it, add to delonix.yaml\ngrants:\n  {kind}:\n    lowersTo: {wider}")))
}

/// A Kind may pass on the variables and secrets that it was given, and may not fish for others.
fn check_references(
    origin: &Declared,
    body: &Value,
    given: &HashSet<String>,
) -> Result<(), Diagnostic> {
    let key = &origin.key;
    let mut fished = None;
    delonix_expr::references(body, ROOTS, &mut |reference, _| {
        let is_free = match (reference.root.as_str(), reference.path.first()) {
            ("secret", Some(Segment::Field(name))) => origin.kind.handle.check_secret(name).is_ok(),
            (root, _) => root == "ref" || root == "each",
        };
        if !is_free && !given.contains(&reference.to_string()) {
            fished = Some(format!("may not ask for {reference}, which its document does not use"));
        }
    });
    fished.map_or(Ok(()), |problem| Err(Diagnostic::about(key, Code::LoweringDenied, problem)))
}

fn body(Lowered { document, .. }: Lowered) -> Value {
    let mut metadata = document.metadata;
    metadata.insert("name".into(), document.key.name.clone().into());
    metadata.insert("namespace".into(), document.key.namespace.clone().into());
    let parts = [
        ("apiVersion", document.api_version.into()),
        ("kind", document.key.kind.clone().into()),
        ("metadata", metadata.into()),
        ("spec", document.spec.to_value()),
    ];
    parts.into_iter().collect()
}
