//! The Kind `KubernetesObject`.

mod api;
mod builtin;
mod owned;
mod quantity;
mod readiness;
mod scalar;
mod spec;
mod types;

use std::time::Duration;

use delonix_sdk::ErrorClass;
use delonix_sdk::prelude::*;

use self::api::Discovery;
use self::owned::{Comparison, empty_places};
use self::spec::{KubernetesObject, SECRET_DATA, STAMP};

/// The pauses, in milliseconds, while the server takes up a type that was just defined.
const PAUSES: [u64; 8] = [50, 100, 250, 500, 1000, 2000, 3000, 3000];

impl Kind for KubernetesObject {
    const FACTS: Facts =
        Facts::primary("KubernetesObject", "kubernetesobjects", "kubernetes.delonix.io/v1alpha1")
            .also_accepts(&["delonix.io/v1"])
            .short(&["kobj"])
            .domain("kubernetes")
            .identity(Identity::Assigned)
            .outputs(&[
                ("name", "The object's name."),
                ("completed", "Whether it has the condition Complete, as a Job gets."),
                ("created", "When the server made it."),
                ("uid", "The uid that the server gave it."),
            ]);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        let mut spec = document.spec.clone();
        spec.normalise(|field| document.is_known(field))?;
        let wanted = Wanted::new(&spec).after(spec.prerequisites());
        let wanted = wanted.output("name", spec.metadata.name.as_str());
        let is_named = document.is_known("apiVersion")
            && (!spec.is_definition()
                || document.is_known("spec/group") && document.is_known("spec/names/kind"));
        Ok(if is_named { wanted.id(spec.id()) } else { wanted })
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        read(target)?.map_or_else(|| finished(target), |(_, live)| observe(target, live).map(Some))
    }

    fn actual_batch(targets: &[Target<Self>]) -> Vec<Result<Option<Observed<Self>>>> {
        let mut discovery = Discovery::default();
        let paths = Vec::from_iter(targets.iter().map(|it| locate(it, &mut discovery)));
        let requests = paths.iter().flatten().flatten().map(|path| api::get(path));
        let mut answers = http::send_all(requests).into_iter();
        let look = |(target, path): (_, Result<Option<String>>)| {
            let Some(answer) = path?.and_then(|_| answers.next()) else { return Ok(None) };
            let live = api::found(answer?)?.filter(|live| !is_as_good_as_gone(target, live));
            live.map_or_else(|| finished(target), |live| observe(target, live).map(Some))
        };
        targets.iter().zip(paths).map(look).collect()
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        let (spec, target) = (change.spec(), &change.target);
        // What has appeared since the plan is not ours to overwrite.
        let force = change.action != Action::Create;
        let path = await_type(spec)?;
        if change.action != Action::Create {
            api::switch_strategy(&path, spec)?;
        }
        if change.action == Action::Update && !change.diffs.is_empty() {
            api::dismiss_earlier_managers(&path, &target.stack)?;
        }
        let live = api::apply(&path, spec, &target.stack, force)?;
        if is_terminating(&live) {
            let error = Error::transient("it is being deleted");
            return Err(error.help("apply again once it is gone; its finalizers may hold it up"));
        }
        Ok(compare(target, spec, live)?.0)
    }

    fn presence(target: &Target<Self>) -> Result<Status> {
        Ok(match read(target)? {
            Some((_, live)) => readiness::of(&target.spec, &live),
            None if finished(target)?.is_none() => Status::Absent,
            None if target.outputs.get("completed") == Some(&json!(true)) => {
                Status::Ready("Complete, and cleared away".into())
            }
            None => Status::Pending(
                "cleared away, and not seen to complete; to run it again, `delete` it and apply"
                    .into(),
            ),
        })
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        let Some((path, live)) = read(target)? else { return Ok(()) };
        match owner(&live).filter(|stack| *stack != target.stack) {
            Some(stack) => Err(Error::conflict(format!("the stack `{stack}` owns it"))),
            None => check_successor(target).and_then(|()| api::delete(&path, &live)),
        }
    }
}

type Object = KubernetesObject;

/// What we last sent, or else what we would send.
fn sent(target: &Target<Object>) -> Result<Object> {
    let applied = target.applied.clone().map(|it| serde_json::from_value(it.into())).transpose()?;
    Ok(applied.unwrap_or_else(|| target.spec.clone()))
}

/// `None` if the cluster has no such type, and so no such object.
fn locate(target: &Target<Object>, discovery: &mut Discovery) -> Result<Option<String>> {
    let spec = &target.spec;
    // Only something that comes first could still define it.
    let must_be_served = target.is_declared() && target.inputs.is_empty();
    if must_be_served && discovery.path(spec, &spec.api_version)?.is_none() {
        return discovery.versions(spec.group()).and_then(|_| Err(api::unserved(spec)));
    }
    discovery.find(&sent(target)?)
}

fn read(target: &Target<Object>) -> Result<Option<(String, Value)>> {
    let Some(path) = locate(target, &mut Discovery::default())? else { return Ok(None) };
    Ok(api::found(api::get(&path).send()?)?.map(|live| (path, live)))
}

/// A Job that the cluster has cleared away stands as it was applied, so that it does not run again.
/// That ends when its document changes, or its namespace has been made anew.
fn finished(target: &Target<Object>) -> Result<Option<Observed<Object>>> {
    let (spec, output) = (&target.spec, |name| target.outputs.get(name).and_then(Value::as_str));
    if !builtin::is_cleared_away(spec) || target.interrupted {
        return Ok(None);
    }
    let (Some(created), Some(namespace)) = (output("created"), &spec.metadata.namespace) else {
        return Ok(None);
    };
    let response = api::get(&format!("/api/v1/namespaces/{}", http::segment(namespace))).send()?;
    let is_older = |it: Value| it["metadata"]["creationTimestamp"].as_str() <= Some(created);
    let has_lasted = response.status == 403 || api::found(response)?.is_some_and(is_older);
    let observed = Observed::new(spec.clone()).id(spec.id()).owner(&target.stack);
    let outputs = target.outputs.iter();
    let observed = outputs.fold(observed, |it, (name, value)| it.output(name, value.clone()));
    Ok((has_lasted && sent(target)?.fields()? == spec.fields()?).then_some(observed))
}

/// Fails on what the successor would fail on, unless the rest of the run could change that.
fn check_successor(target: &Target<Object>) -> Result<()> {
    let Some(successor) = &target.successor else { return Ok(()) };
    let Some(path) = Discovery::default().path(successor, &successor.api_version)? else {
        return Ok(());
    };
    let response = api::dry_run(&path, successor, &target.stack)?;
    if api::is_immutable(&response) {
        // It has the old object's name.
        return Ok(());
    }
    let namespace = json!(successor.metadata.namespace);
    let may_come = target.inputs.iter().any(|it| it.outputs.get("name") == Some(&namespace));
    let lacks_namespace = response.status == 404 && !may_come;
    // The old object may hold the port or the address that the new one is to have.
    let is_invalid = |error: &Error| {
        error.class() == ErrorClass::Invalid && !error.to_string().contains("already allocated")
    };
    match api::answer(response) {
        Err(error) if lacks_namespace || is_invalid(&error) => Err(error),
        _ => Ok(()),
    }
}

fn await_type(spec: &Object) -> Result<String> {
    let mut pauses = PAUSES.into_iter().map(Duration::from_millis);
    loop {
        if let Some(path) = Discovery::default().path(spec, &spec.api_version)? {
            return Ok(path);
        }
        context::sleep(pauses.next().ok_or_else(|| api::unserved(spec))?);
    }
}

fn observe(target: &Target<Object>, live: Value) -> Result<Observed<Object>> {
    let (sent, is_terminating, is_stamped) =
        (sent(target)?, is_terminating(&live), owner(&live).is_some());
    let immutable = builtin::immutable_fields(&sent, &live);
    let (mut observed, lost) = compare(target, &sent, live)?;
    // Of an object that is being adopted, an apply changes only what differs in the server's form.
    if target.applied.is_some() {
        observed = immutable.iter().fold(observed, |it, field| it.cold(*field));
    }
    if sent.group() != target.spec.group() {
        observed = observed.cold("apiVersion");
    }
    let (before, now) = (empty_places(&sent.fields()?), empty_places(&target.spec.fields()?));
    let mut unsent = before.iter().chain(&now).filter(|it| before.contains(it) != now.contains(it));
    let drift = match lost.as_slice() {
        _ if is_terminating => Some("it is being deleted".into()),
        _ if target.applied.is_none() => None,
        [field] => Some(format!("someone else has changed `{field}`")),
        [field, more @ ..] => {
            Some(format!("someone else has changed `{field}` and {} more", more.len()))
        }
        [] if !is_stamped => Some(format!("its annotation {STAMP} is gone")),
        [] => unsent.find(|it| !target.ignores(it)).map(|field| format!("`{field}` has changed")),
    };
    let observed = drift.into_iter().fold(observed, Observed::drift);
    Ok(loss(&sent).into_iter().fold(observed, Observed::loss))
}

/// Our part of the live object, and the fields of it that are no longer ours.
fn compare(
    target: &Target<Object>,
    sent: &Object,
    mut live: Value,
) -> Result<(Observed<Object>, Vec<String>)> {
    if sent.is("", "Secret") {
        rename(&mut live, "data", SECRET_DATA);
        let entries = live.get_mut("metadata").and_then(|it| it.get_mut("managedFields"));
        for entry in entries.and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(fields) = entry.get_mut("fieldsV1") {
                rename(fields, "f:data", &format!("f:{SECRET_DATA}"));
            }
        }
    }
    let owned = owned::fields_of(&api::manager(&target.stack), &live);
    let mut fields = sent.fields()?;
    let managers = live["metadata"]["managedFields"].as_array().into_iter().flatten();
    let shares = Vec::from_iter(managers.map(|it| &it["fieldsV1"]));
    owned::drop_released(&mut fields, &target.spec.fields()?.into(), &shares);
    let is_ignored = |field: &str| target.ignores(field);
    let mut comparison = Comparison::new(&is_ignored);
    let observed = Observed::from_fields(comparison.view(&fields, &live, owned.as_ref()))
        .id(sent.id())
        .output("name", sent.metadata.name.as_str())
        .output("completed", readiness::is_complete(&live))
        .output("created", live["metadata"]["creationTimestamp"].clone())
        .output("uid", live["metadata"]["uid"].clone());
    Ok((owner(&live).into_iter().fold(observed, Observed::owner), comparison.lost))
}

fn rename(map: &mut Value, old: &str, new: &str) {
    if let Some(map) = map.as_object_mut()
        && let Some(value) = map.remove(old)
    {
        map.insert(new.into(), value);
    }
}

fn owner(live: &Value) -> Option<&str> {
    live["metadata"]["annotations"][STAMP].as_str()
}

fn is_terminating(live: &Value) -> bool {
    !live["metadata"]["deletionTimestamp"].is_null()
}

/// The cluster finishes a deletion by itself, so only a replace waits for the finalizers.
fn is_as_good_as_gone(target: &Target<Object>, live: &Value) -> bool {
    is_terminating(live)
        && target.interrupted
        && !target.is_declared()
        && target.successor.is_none()
}

fn loss(object: &Object) -> Option<&'static str> {
    match (object.group(), object.kind.as_str()) {
        ("", "Namespace") => Some("everything in the namespace will be deleted"),
        ("", "PersistentVolumeClaim") => Some("its data may be deleted"),
        _ => object.is_definition().then_some("every object of its type will be deleted"),
    }
}

export_kind!(KubernetesObject);
