//! Law 4: what a change of each field does.

use delonix_engine::Plan;
use delonix_model::{Errors, LifecycleSupport, locked};
use delonix_plan::Action;

use super::life::is_own;
use crate::samples::{Variation, fits, properties};
use crate::subject::TestedKind;
use crate::world::{World, reason, word};
use crate::{Trial, TrialResult};

/// The most values that are tried for one field.
const ATTEMPTS: usize = 8;

pub async fn change(subject: &TestedKind) -> Trial<String> {
    if subject.lowers() {
        return Err(TrialResult::skipped("its fields are those of the Kinds that it lowers to"));
    }
    let (mut changed, mut untried) = (Vec::new(), Vec::new());
    for (field, _) in properties(subject.schema.json()) {
        match working_variation(subject, field).await? {
            Some(_) => changed.push(field.as_str()),
            None => untried.push(field.as_str()),
        }
        take_out(subject, field).await.map_err(|it| it.during(format!("taking `{field}` out")))?;
    }
    let lacking = format!("no example has a second value that works for {}", untried.join(", "));
    match (changed.is_empty(), untried.is_empty()) {
        (true, true) => Err(TrialResult::skipped("it has no fields")),
        (true, false) => Err(TrialResult::skipped(lacking)),
        (false, true) => Ok(format!("changed {}", changed.join(", "))),
        (false, false) => Ok(format!("changed {}; {lacking}", changed.join(", "))),
    }
}

/// A hot field that is taken out of a sample must leave the resource, which the engine checks.
async fn take_out(subject: &TestedKind, field: &str) -> Trial {
    let Some(from) = subject.samples.specs.iter().find(|spec| spec.contains_key(field)) else {
        return Ok(());
    };
    let mut to = from.clone();
    to.remove(field);
    if !is_marked_hot(subject, field) || !fits(&subject.schema, &to.clone().into()) {
        return Ok(());
    }
    let world = World::new(subject)?;
    if world
        .try_plan(Some(&to), false)
        .await
        .ok()
        .is_none_or(|it| blames_input(&it.report().errors))
    {
        return Ok(());
    }
    world.converge(Some(from)).await?;
    let rows = world.plan(Some(&to)).await?.report().rows;
    if rows.iter().any(|row| is_own(subject, &row.key) && row.action == Action::Update) {
        let applied = world.try_apply(Some(&to), false).await;
        if !blames_input(&applied.errors) {
            world.check_succeeded(&applied)?;
            world.check_empty(&world.plan(Some(&to)).await?.report())?;
        }
    }
    Ok(())
}

fn blames_input(errors: &Errors) -> bool {
    errors.iter().any(|error| error.code.blames_the_input())
}

/// The first change of the field that the Kind accepts, having held it to the law.
pub async fn working_variation(subject: &TestedKind, field: &str) -> Trial<Option<Variation>> {
    let known = locked(&subject.variations).get(field).cloned();
    if let Some(known) = known.filter(|_| subject.servers.may_cut_short()) {
        return Ok(known);
    }
    let found = search(subject, field).await?;
    locked(&subject.variations).insert(field.into(), found.clone());
    Ok(found)
}

async fn search(subject: &TestedKind, field: &str) -> Trial<Option<Variation>> {
    // A made-up command, user or port fails in any container or on any machine, whatever the Kind does.
    let may_guess = !subject.may_change_system && !subject.entry.component.imports("containers");
    let variations = subject.samples.variations(&subject.schema, field).into_iter();
    for mut variation in variations.filter(|it| may_guess || !it.is_guess).take(ATTEMPTS) {
        let doing = format!(
            "changing `{field}` to {}",
            variation.to.get(field).cloned().unwrap_or_default()
        );
        if holds(subject, field, &mut variation).await.map_err(|it| it.during(doing))? {
            return Ok(Some(variation));
        }
    }
    Ok(None)
}

/// False if the variation is no valid change.
async fn holds(
    subject: &TestedKind,
    field: &str,
    Variation { from, to, is_guess, calls }: &mut Variation,
) -> Trial<bool> {
    let world = World::new(subject)?;
    let is_refused = |errors: &Errors| *is_guess && blames_input(errors);
    if world.try_plan(Some(to), false).await.ok().is_none_or(|it| is_refused(&it.report().errors)) {
        return Ok(false);
    }
    let id_before = own_id(subject, &world.converge(Some(from)).await?);
    let plan = world.plan(Some(to)).await?;
    let Some(row) = plan.report().rows.into_iter().find(|row| is_own(subject, &row.key)) else {
        return Ok(false);
    };
    let is_hot = row.diffs.iter().all(|diff| is_marked_hot(subject, &diff.field));
    let expected = match subject.facts().reach() {
        _ if row.action == Action::Noop => return unnoticed(&world, field, &plan).await,
        LifecycleSupport::EnsurePresent(_) => Action::Unconverged,
        _ if is_hot => Action::Update,
        _ => Action::Replace,
    };
    if row.action != expected {
        return Err(world.broken(format!(
            "it plans as {}, not {}{}",
            word(row.action),
            word(expected),
            reason(&row)
        )));
    } else if expected == Action::Unconverged {
        return Ok(true);
    }
    let applied = world.try_apply(Some(to), false).await;
    if is_refused(&applied.errors) {
        return Ok(false);
    }
    world.check_succeeded(&applied)?;
    *calls = world.recorder.calls_of_last_change();
    let after = world.plan(Some(to)).await?;
    world.check_empty(&after.report())?;
    let id_after = own_id(subject, &after);
    if is_hot && id_after != id_before {
        return Err(world.broken(format!("the id went from {id_before:?} to {id_after:?}")));
    }
    if is_hot || subject.tears_down() {
        world.converge(Some(from)).await.map_err(|it| it.during("and back again"))?;
    }
    Ok(true)
}

/// A change that plans as none is fine only if `desired` sees it as the same value.
async fn unnoticed(world: &World<'_>, field: &str, plan: &Plan) -> Trial<bool> {
    let own = plan.resources().find(|it| is_own(world.subject, it.key));
    let values = own.and_then(|it| {
        Some((it.wanted.fields.open().remove(field)?, it.applied?.open().remove(field)?))
    });
    let marks = world.subject.schema.marks().child(field);
    let normal = |value| delonix_expr::normalise(&value, &marks.normal);
    match values.is_some_and(|(wanted, applied)| normal(wanted) != normal(applied) && !marks.set) {
        true => Err(world.broken(
            "it plans as no change: `actual` echoes the spec, and does not read the field",
        )),
        false => Ok(false),
    }
}

pub fn is_marked_hot(subject: &TestedKind, field: &str) -> bool {
    field.split('.').fold(subject.schema.marks(), |marks, key| marks.child(key)).hot
}

fn own_id(subject: &TestedKind, plan: &Plan) -> String {
    plan.resources()
        .find(|it| is_own(subject, it.key))
        .and_then(|it| it.id)
        .unwrap_or_default()
        .into()
}
