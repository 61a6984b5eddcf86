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
        && is_reset(run, |name| !target.spec.0[name].is_null())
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

/// Gives the fields that were applied the values of a reset.
pub fn reset(run: &mut Run) {
    let Some(spec) = run.spec.as_object_mut() else { return };
    run.diff = json!({});
    for (name, field) in run.definition.fields().filter(|(_, field)| !field.immutable) {
        let was_set = spec.remove(name).is_some();
        spec.extend(
            field.reset_value().filter(|_| was_set).map(|reset| (name.clone(), reset.clone())),
        );
        run.diff[name] = json!({ "added": [], "removed": [], "changed": was_set });
    }
}
