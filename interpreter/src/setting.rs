//! Settings, which always exist. One counts as absent while it is nobody's and is as a reset leaves it.

use delonix_sdk::prelude::*;

use crate::run::Run;

pub fn is_absent(run: &Run) -> bool {
    let target = run.target;
    let is_kept = target.is_declared() && target.successor.is_none();
    let is_ours = is_kept && (target.applied.is_some() || target.interrupted);
    run.definition.header.is_setting
        && !is_ours
        && !target.is_lookup()
        && is_reset(run, |name| !target.spec.0[name].is_null() && !is_left_to_others(run, name))
}

/// Whether it is being removed, and this map holds none of our keys.
fn is_left_to_others(run: &Run, name: &str) -> bool {
    let found = run.fields.get(name).and_then(Value::as_object);
    let Some((found, ours)) = found.zip(run.target.spec.0[name].as_object()) else { return false };
    let mut left = found.clone();
    take_out(&mut left, ours);
    !run.target.is_declared() && left == *found
}

/// Whether the fields that `matter` were found with the values of a reset.
pub fn is_reset(run: &Run, matters: impl Fn(&str) -> bool) -> bool {
    run.definition.fields().filter(|(name, field)| !field.immutable && matters(name)).all(
        |(name, field)| match (run.fields.get(name), field.reset_value()) {
            (None | Some(Value::Null), _) | (_, None) => true,
            (Some(found), Some(reset)) => field.is_same(found, reset),
        },
    )
}

/// Gives the fields that were applied the values of a reset. A map keeps the keys of others.
pub fn reset(run: &mut Run, mut found: Fields) {
    let Some(spec) = run.spec.as_object_mut() else { return };
    run.diff = json!({});
    for (name, field) in run.definition.fields().filter(|(_, field)| !field.immutable) {
        let ours = spec.remove(name);
        let (was_set, mut value) = (ours.is_some(), field.reset_value().cloned());
        if let (true, Some(Value::Object(ours)), Some(Value::Object(mut left))) =
            (field.is_map(), ours, found.remove(name))
        {
            take_out(&mut left, &ours);
            value = if left.is_empty() { value } else { Some(left.into()) };
        }
        spec.extend(value.filter(|_| was_set).map(|value| (name.clone(), value)));
        run.diff[name] = json!({ "added": [], "removed": [], "changed": was_set });
    }
}

fn take_out(all: &mut Fields, ours: &Fields) {
    all.retain(|key, value| match (value, ours.get(key)) {
        (Value::Object(all), Some(Value::Object(ours))) => {
            take_out(all, ours);
            !all.is_empty()
        }
        (_, ours) => ours.is_none(),
    });
}
