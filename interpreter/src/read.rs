//! `actual-state`.

use delonix_plugin::{Definition, Field, Id};
use delonix_sdk::prelude::*;

use crate::execute::{self, Mode};
use crate::run::{ResponseSummary, Run, Verdict, endpoints};
use crate::{AnySpec, setting};

pub fn all(
    definition: &Definition,
    targets: &[Target<AnySpec>],
) -> Result<Vec<Result<Option<Observed<AnySpec>>>>> {
    let auth = endpoints(definition)?;
    let mut runs: Vec<_> =
        targets.iter().map(|it| Run::new(definition, it, auth.clone())).collect();
    execute::steps(&definition.actual.steps, runs.iter_mut().collect(), Mode::Read);
    Ok(runs
        .into_iter()
        .map(|run| conclude(run)?.filter(|run| !setting::is_absent(run)).map(report).transpose())
        .collect())
}

/// A create of several requests may have stopped half way. What it has not set yet must not make
/// the resource look like a stranger's.
fn report(mut run: Run) -> Result<Observed<AnySpec>> {
    let (definition, target) = (run.definition, run.target);
    // A field that is taken out, and is as `clearWith` would leave it, is gone.
    for (name, field) in definition.fields().filter(|(name, _)| target.spec.0[name].is_null()) {
        drop_if_clear(&mut run, name, field);
    }
    if !target.interrupted {
        return run.observed();
    }
    if definition.id == Id::Assigned && target.id.is_some() {
        // Only we can have stored this id.
        return Ok(run.observed()?.owner(&target.stack));
    }
    definition.fields().for_each(|(name, field)| drop_if_clear(&mut run, name, field));
    run.observed()
}

fn drop_if_clear(run: &mut Run, name: &str, field: &Field) {
    let found = field.clear_with.as_ref().zip(run.fields.get(name));
    if found.is_some_and(|(clear, it)| field.is_same(clear, it)) {
        run.fields.remove(name);
    }
}

/// Reads the resource that an earlier run is about, by what that run has learnt.
pub fn again<'a>(earlier: &Run<'a>) -> Result<Option<Run<'a>>> {
    let mut run = earlier.clone();
    run.spec = run.target.spec.0.clone();
    run.slots.fill(None);
    (run.verdict, run.fields, run.responses) = (None, Fields::new(), ResponseSummary::default());
    execute::steps(&earlier.definition.actual.steps, vec![&mut run], Mode::Read);
    conclude(run)
}

/// `None` if the resource is absent.
pub fn conclude(run: Run) -> Result<Option<Run>> {
    let reads_fields = !run.definition.actual.fields().is_empty();
    match (&run.error, &run.verdict, &run.responses.empty_body) {
        (Some(error), ..) => Err(error.clone()),
        (_, Some(Verdict::Absent), _) => Ok(None),
        (_, _, Some(error)) if reads_fields => Err(error.clone()),
        (_, Some(_), _) if reads_fields && run.fields.is_empty() => match &run.responses {
            ResponseSummary { error_in_body: Some(error), .. } => Err(error.clone()),
            ResponseSummary { was_null: true, .. } => {
                Err(Error::failed("the server answered with `null`"))
            }
            _ => Ok(Some(run)),
        },
        (_, Some(_), _) => Ok(Some(run)),
        (_, None, _) => {
            Err(run.responses.skipped.clone().unwrap_or(run.failure("no `compare-state` ran")))
        }
    }
}
