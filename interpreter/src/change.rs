//! Creating, updating, suspending and removing.

use std::collections::BTreeSet;
use std::time::Duration;

use delonix_plugin::{
    Definition, Field, FieldShape, Id, Pipeline, SUSPENDED, Sending, child_pointer,
};
use delonix_sdk::prelude::*;

use crate::execute::{self, Mode, entry};
use crate::run::{Run, Verdict, endpoints, merge};
use crate::{AnySpec, read, setting};

/// The waits, in milliseconds, for a server that is slow to show what it has just made.
const READ_BACK_WAITS: [u64; 6] = [100, 200, 400, 800, 1500, 2000];

pub fn converge(definition: &Definition, change: &Change<AnySpec>) -> Result<Observed<AnySpec>> {
    let mut run = Run::new(definition, &change.target, endpoints(definition)?);
    let applied = Value::from(change.target.applied.clone());
    let merged = Value::from(change.merged()?);
    prepare(&definition.spec, &mut run.spec, &applied, &merged);
    run.diff = definition.fields().map(|(name, _)| (name.clone(), diff(change, name))).collect();
    let update = definition.update.as_ref().unwrap_or(&definition.provision);
    match change.action {
        Action::Create if definition.header.is_setting => {
            keep_found(&definition.provision, &mut run)?
        }
        _ if update.erases() => keep_others(&definition.spec, &mut run.spec, &applied, &merged),
        Action::Update | Action::Adopt if update.send == Some(Sending::Changed) => {
            keep_changed(&mut run)
        }
        _ => {}
    }

    let is_suspended = change.spec().0[SUSPENDED] == true;
    let flips = is_suspended != was_suspended(definition, change);
    let suspension = definition.suspension.as_ref().filter(|_| flips);
    let main = main_steps(change, &run, suspension.is_some())?;
    if let Some(main) = main {
        check_removals(definition, main, change)?;
        check_ignored(definition, main, change)?;
    }
    let due = [
        suspension.filter(|_| !is_suspended).map(|[_, resume]| resume),
        main,
        suspension.filter(|_| is_suspended).map(|[suspend, _]| suspend),
    ];
    for pipeline in due.into_iter().flatten() {
        perform(pipeline, &mut run, Mode::Change)?;
        if run.id().is_none() && suspension.is_some() {
            let spec = run.spec.clone();
            run = find(&run)?;
            run.spec = spec;
        }
    }
    if definition.outputs.contains(SUSPENDED) && definition.suspension.is_some() {
        run.add_outputs([(SUSPENDED.into(), is_suspended.into())].into_iter().collect());
    }
    if suspension.is_none() && has_seen_all(&run) { run.observed() } else { find(&run)?.observed() }
}

pub fn remove(definition: &Definition, target: &Target<AnySpec>) -> Result<()> {
    let mut run = Run::new(definition, target, endpoints(definition)?);
    if run.id().is_none() && definition.id == Id::Assigned {
        let Some(found) = read::again(&run)? else { return Ok(()) };
        run = found;
    }
    if definition.header.is_setting && definition.deprovision.steps.is_empty() {
        let update = definition.update.as_ref().unwrap_or(&definition.provision);
        let found = read::again(&run)?.map(|it| it.fields).unwrap_or_default();
        setting::reset(&mut run, found);
        keep_found(update, &mut run)?;
        return perform(update, &mut run, Mode::Remove);
    }
    perform(&definition.deprovision, &mut run, Mode::Remove)?;
    if definition.header.is_setting {
        return Ok(());
    }
    // A server says "not found" to a wrong URL too.
    match &run.responses.refusal {
        Some(refusal) if matches!(read::again(&run), Ok(Some(_))) => {
            Err(Error::failed(format!("it is still there, although {refusal}"))
                .help("check the URL in `deprovision`"))
        }
        _ => Ok(()),
    }
}

fn perform(pipeline: &Pipeline, run: &mut Run, mode: Mode) -> Result<()> {
    execute::steps(&pipeline.steps, vec![run], mode);
    run.error.take().map_or(Ok(()), Err)
}

/// `None` if nothing but `suspended` is to change.
fn main_steps<'a>(
    change: &Change<AnySpec>,
    run: &Run<'a>,
    flips: bool,
) -> Result<Option<&'a Pipeline>> {
    let Definition { provision, update, suspension, .. } = run.definition;
    if change.action == Action::Create {
        return Ok(Some(provision));
    }
    let is_ordinary = |field: &str| suspension.is_none() || field != SUSPENDED;
    // The host passes on the differing fields, but not what `drifted-when` said.
    let has_drifted = || {
        let found = read::again(run)?;
        Ok::<_, Error>(found.is_none_or(|found| found.verdict != Some(Verdict::Present)))
    };
    let is_fixed = run.definition.fields().all(|(_, field)| field.immutable);
    let would_double = update.is_none()
        && (run.definition.id == Id::Assigned && provision.creates()
            || change.target.interrupted && is_fixed && provision.posts());
    let is_due = change.diffs.iter().any(|diff| is_ordinary(&diff.field))
        || change.target.interrupted && !would_double
        || !flips && has_drifted()?;
    if is_due && would_double {
        let error =
            Error::invalid("its Kind has no `update`, and `provision` would make a second one");
        return Err(error.help("add `update` to the Kind, or mark its fields `immutable: true`"));
    }
    Ok(is_due.then(|| update.as_ref().unwrap_or(provision)))
}

/// No read can tell that a field which is never read back has kept its value.
fn check_removals(
    definition: &Definition,
    main: &Pipeline,
    change: &Change<AnySpec>,
) -> Result<()> {
    let read = definition.actual.fields();
    let stays = |(name, field): &(&String, &Field)| {
        field.clear_with.is_none()
            && !read.contains(name.as_str())
            && *name != SUSPENDED
            && change.diffs.iter().any(|diff| diff.field == **name && diff.to.is_null())
    };
    match definition.fields().find(stays).filter(|_| main.only_patches()) {
        Some((name, _)) => {
            Err(Error::invalid(format!("`{name}` was taken out, and a PATCH would leave it"))
                .help("give the field a `clearWith` in its Kind, or list it in `lifecycle.ignore`"))
        }
        None => Ok(()),
    }
}

/// An ignored field is sent as the server has it, so a PUT would erase what is never read back.
fn check_ignored(definition: &Definition, main: &Pipeline, change: &Change<AnySpec>) -> Result<()> {
    fn holds_unread(schema: &Value) -> bool {
        let mut inner = schema["properties"].as_object().into_iter().flat_map(|it| it.values());
        schema["writeOnly"] == true && schema["x-delonix-hot"] == true || inner.any(holds_unread)
    }
    let is_erased = |name: &&str| {
        let whole = definition.schema();
        // The keys of a map have no schemas of their own.
        let field = name.split('.').fold(&whole, |it, key| it["properties"].get(key).unwrap_or(it));
        name.split('.').next().is_some_and(|top| main.replaces(top)) && holds_unread(field)
    };
    let ignored = change.target.metadata.get("lifecycle").and_then(|it| it["ignore"].as_array());
    let mut ignored = ignored.into_iter().flatten().filter_map(Value::as_str);
    match ignored.find(is_erased).filter(|_| change.action != Action::Create) {
        Some(name) => Err(Error::invalid(format!(
            "`{name}` is ignored and cannot be read back whole, so this update would erase it"
        ))
        .help(
            "declare it, and take it out of `lifecycle.ignore`; or, if the server keeps what an \
             update leaves out, give its Kind's `update` `send: declared`",
        )),
        None => Ok(()),
    }
}

/// Where the server does not tell, an output remembers it: that is stored only after a success.
fn was_suspended(definition: &Definition, change: &Change<AnySpec>) -> bool {
    let known = match definition.actual.fields().contains(SUSPENDED) {
        true => change.current.as_ref(),
        false => Some(&change.target.outputs),
    };
    known.and_then(|known| known.get(SUSPENDED)).is_some_and(|value| *value == true)
}

fn has_seen_all(run: &Run) -> bool {
    let actual = &run.definition.actual;
    let fields = actual.fields();
    !fields.is_empty()
        && run.id().is_some()
        && fields.iter().all(|name| run.fields.contains_key(*name))
        && actual.outputs().iter().all(|name| run.outputs.contains_key(*name))
}

fn find<'a>(run: &Run<'a>) -> Result<Run<'a>> {
    let mut waits = READ_BACK_WAITS.into_iter();
    loop {
        if let Some(found) = read::again(run)? {
            return Ok(found);
        }
        let Some(wait) = waits.next().filter(|_| may_appear(run)) else {
            // The server took the write, so the host must not believe that nothing was made.
            if let Some(id) = run.id().filter(|_| run.responses.refusal.is_none()) {
                context::checkpoint(&crate::run::full_id(&run.definition.header.kind, id))?;
            }
            return Err(Error::failed(match &run.responses.refusal {
                Some(refusal) => format!("{refusal}; `actual-state` does not find it after that"),
                None => "`actual-state` does not find it after its change".into(),
            }));
        };
        context::sleep(Duration::from_millis(wait));
    }
}

/// After a refusal there is nothing to wait for.
fn may_appear(run: &Run) -> bool {
    run.responses.refusal.is_none() || run.responses.unexpected.is_empty()
}

/// Makes of a wanted value the one to send: a field that was taken out becomes its `clearWith`,
/// and a map keeps the keys that are not ours, which `merged` holds.
fn prepare(field: &Field, wanted: &mut Value, applied: &Value, merged: &Value) {
    let (FieldShape::Object(fields), Value::Object(wanted)) = (&field.shape, wanted) else {
        return;
    };
    for (name, field) in fields {
        let (applied, merged) = (&applied[name], &merged[name]);
        let is_taken_out = !wanted.contains_key(name) && !applied.is_null();
        let is_map = field.is_map();
        let is_shared = is_map && merged.as_object().is_some_and(|left| !left.is_empty());
        match (&field.clear_with, &field.shape, merged) {
            (Some(clear), ..) if is_taken_out && !is_shared => {
                wanted.insert(name.clone(), clear.clone());
            }
            (_, _, Value::Object(merged))
                if is_map && (is_taken_out || wanted.contains_key(name)) =>
            {
                let mut whole = merged.clone();
                merge(
                    &mut whole,
                    wanted.get(name).and_then(Value::as_object).cloned().unwrap_or_default(),
                );
                wanted.insert(name.clone(), whole.into());
            }
            (_, FieldShape::Object(_), _) if is_taken_out => {
                let mut cleared = json!({});
                prepare(field, &mut cleared, applied, merged);
                wanted.extend((cleared != json!({})).then(|| (name.clone(), cleared)));
            }
            _ => {
                wanted.get_mut(name).into_iter().for_each(|it| prepare(field, it, applied, merged))
            }
        }
    }
}

/// Adds the fields that no manifest has set, as the server has them.
fn keep_others(field: &Field, wanted: &mut Value, applied: &Value, merged: &Value) {
    let (FieldShape::Object(fields), Value::Object(wanted)) = (&field.shape, wanted) else {
        return;
    };
    for (name, field) in fields.iter().filter(|(name, _)| !merged[name].is_null()) {
        match wanted.get_mut(name) {
            Some(inner) => keep_others(field, inner, &applied[name], &merged[name]),
            None if applied[name].is_null() => {
                _ = wanted.insert(name.clone(), merged[name].clone())
            }
            None => {}
        }
    }
}

/// The same for a setting's create or reset, where the host gives no current fields.
fn keep_found(pipeline: &Pipeline, run: &mut Run) -> Result<()> {
    if pipeline.erases()
        && let Some(found) = read::again(run)?
    {
        keep_others(&run.definition.spec, &mut run.spec, &Value::Null, &found.fields.into());
    }
    Ok(())
}

fn keep_changed(run: &mut Run) {
    let Some(spec) = run.spec.as_object_mut() else { return };
    for (name, field) in run.definition.fields() {
        if !field.required && !field.immutable && run.diff[name]["changed"] != true {
            spec.remove(name);
        }
    }
}

/// What `${diff.FIELD…}` reads.
fn diff(change: &Change<AnySpec>, name: &str) -> Value {
    let pointer = child_pointer("", name);
    let (mut added, mut removed) = (Vec::new(), Vec::new());
    if change.action == Action::Create {
        added = members(&change.spec().0[name]);
    }
    for diff in &change.diffs {
        if diff.pointer == pointer {
            let (from, to) = (members(&diff.from), members(&diff.to));
            added.extend(without(&to, &from));
            removed.extend(without(&from, &to));
        } else if let Some(rest) = diff.pointer.strip_prefix(&format!("{pointer}/")) {
            let key =
                rest.split('/').next().unwrap_or_default().replace("~1", "/").replace("~0", "~");
            let (list, entry) = match &change.spec().0[name][&key] {
                Value::Null => (&mut removed, entry(&key, &diff.from)),
                value => (&mut added, entry(&key, value)),
            };
            if list.last().is_none_or(|last| last["key"] != key) {
                list.push(entry);
            }
        }
    }
    // After a create that stopped half way, a read leaves out what may not have been set yet.
    let may_be_unset = change.target.interrupted && change.target.applied.is_none();
    let changed = change.changed(&pointer[1..])
        || may_be_unset && change.spec().0.pointer(&pointer).is_some_and(|it| !it.is_null());
    json!({ "added": added, "removed": removed, "changed": changed })
}

fn members(value: &Value) -> Vec<Value> {
    match value {
        Value::Array(items) => items.clone(),
        Value::Object(map) => map.iter().map(|(key, value)| entry(key, value)).collect(),
        _ => Vec::new(),
    }
}

fn without(all: &[Value], others: &[Value]) -> Vec<Value> {
    let mut seen: BTreeSet<_> = others.iter().map(Value::to_string).collect();
    all.iter().filter(|item| seen.insert(item.to_string())).cloned().collect()
}
