//! `list`: its steps name what exists, and `actual-state` reads each as a plan would.

use std::rc::Rc;

use delonix_plugin::{Definition, Expr, Field, FieldShape, Step, StepAction};
use delonix_sdk::prelude::*;

use crate::execute::{self, Mode};
use crate::run::{ResponseSummary, Run, endpoints};
use crate::{AnySpec, paging, read, setting};

pub fn all(definition: &Definition) -> Result<Vec<Result<Observed<AnySpec>>>> {
    let steps =
        &definition.list.as_ref().ok_or_else(|| Error::failed("its Kind has no `list`"))?.steps;
    let target = Target::blank(Key::new(&definition.header.kind, ""), AnySpec(json!({})));
    let mut runs = vec![Run::new(definition, &target, endpoints(definition)?)];
    paging::remember_listings();
    for step in steps {
        match &step.action {
            StepAction::Expand { id, spec } => {
                runs = runs.into_iter().flat_map(|run| expand(step, id, spec, run)).collect();
            }
            _ => execute::steps(std::slice::from_ref(step), runs.iter_mut().collect(), Mode::Read),
        }
    }
    for run in &mut runs {
        run.slots.fill(None);
        (run.latest, run.responses) = (None, ResponseSummary::default());
        definition.spec.fill(&mut run.spec);
    }
    execute::steps(&definition.actual.steps, runs.iter_mut().collect(), Mode::Read);
    Ok(runs.into_iter().filter_map(|run| report(run).transpose()).collect())
}

/// One run for each item that passes `when`. One that has failed stays, to be reported.
fn expand<'a>(step: &Step, id: &Expr, spec: &Expr, mut run: Run<'a>) -> Vec<Run<'a>> {
    let Some((list, slot)) = step.each.as_ref().filter(|_| run.is_going()) else {
        return vec![run];
    };
    let Some(items) = execute::guard(&mut run, |run| execute::items(list, run)) else {
        return vec![run];
    };
    let take = |run: &mut Run| {
        if !step.when.as_ref().map_or(Ok(true), |when| run.holds(when))? {
            return Ok(false);
        }
        if let Some(id) = id.text("id", run).map_err(Error::failed)? {
            run.set_id(id);
        }
        if let Some(Value::Object(fields)) = spec.owned(run).map_err(Error::failed)? {
            fields.into_iter().for_each(|(name, value)| run.spec[name] = value);
        }
        Ok(true)
    };
    let fork = |item| {
        let mut fork = run.clone();
        fork.set(*slot, Some(Rc::new(item)));
        (execute::guard(&mut fork, take) != Some(false)).then_some(fork)
    };
    items.into_iter().filter_map(fork).collect()
}

fn report(run: Run) -> Result<Option<Observed<AnySpec>>> {
    let (definition, which) = (run.definition, run.spec.clone());
    let which =
        definition.list.iter().flat_map(|it| it.expanded()).filter_map(|name| which.get(name));
    let which = Vec::from_iter(which.map(Value::to_string)).join(", ");
    let blame = |error: Error| {
        if which.is_empty() { error } else { Error::failed(format!("{which}: {error}")) }
    };
    let Some(mut run) = read::conclude(run).map_err(blame)? else { return Ok(None) };
    if definition.header.is_setting && setting::is_reset(&run, |_| true) {
        return Ok(None);
    }
    let mut fields = std::mem::take(&mut run.fields).into();
    tidy(&definition.spec, &mut fields);
    run.fields = if let Value::Object(fields) = fields { fields } else { Fields::new() };
    run.observed().map(Some).map_err(blame)
}

/// Takes out the keys that the Kind does not know, and the values that mean "not set".
fn tidy(field: &Field, value: &mut Value) {
    match (&field.shape, value) {
        (FieldShape::Object(fields), Value::Object(map)) if !fields.is_empty() => {
            map.retain(|name, value| {
                let Some(field) = fields.get(name) else { return false };
                tidy(field, value);
                !field.clear_with.as_ref().is_some_and(|clear| field.is_same(clear, value))
            });
        }
        (FieldShape::List(item), Value::Array(items)) => {
            items.iter_mut().for_each(|it| tidy(item, it))
        }
        (FieldShape::Map(item), Value::Object(map)) => {
            map.values_mut().for_each(|it| tidy(item, it))
        }
        _ => {}
    }
}
