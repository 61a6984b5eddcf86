//! The fields that say which resource is meant, whether or not their author marked them.

use std::sync::LazyLock;

use delonix_expr::Segment;

use crate::call::{Call, Url};
use crate::expr::{Expr, Root, TextPiece, is_id};
use crate::field::{Field, FieldShape};
use crate::pipeline::Pipeline;
use crate::step::{Step, StepAction};

static ID: LazyLock<[Segment; 1]> = LazyLock::new(|| [Segment::Field("id".into())]);

type Lookup<'a> = (Root, &'a [Segment]);

/// Makes immutable each field by which the steps find the resource: with another value they would
/// find another, and leave the first behind. True if any was not marked.
pub(crate) fn infer(spec: &mut Field, actual: &Pipeline, deprovision: &Pipeline) -> bool {
    let mut reading = flatten(&actual.steps);
    let verdict = reading.iter().rposition(|step| matches!(step.action, StepAction::Compare(_)));
    reading.truncate(verdict.map_or(0, |at| at + 1));
    let finds = Vec::from_iter(reading.into_iter().flat_map(address));
    let removes = Vec::from_iter(flatten(&deprovision.steps).into_iter().flat_map(address));

    // What only `actual-state` uses may be a side matter, unless the removal goes by what it found.
    let removes_what_is_found =
        !removes.iter().any(|(root, _)| *root == Root::Spec) || removes.iter().any(is_id);
    let is_found_by_fields = !finds.iter().any(|(root, _)| *root == Root::Own);
    let mut is_changed = false;
    for lookup @ (_, path) in finds.iter().filter(|(root, _)| *root == Root::Spec) {
        if removes.contains(lookup) || removes_what_is_found && is_found_by_fields {
            is_changed |= freeze(spec, path);
        }
    }
    is_changed
}

/// Less the steps that only stand in for an id that is not known yet.
fn flatten(steps: &[Step]) -> Vec<&Step> {
    let mut flat = Vec::new();
    for step in steps {
        let asks_for_id = step.when.iter().flat_map(|it| it.lookups()).any(|it| is_id(&it));
        match &step.action {
            StepAction::Group { steps, .. } if !asks_for_id || uses_id(steps) => {
                flat.extend(flatten(steps));
            }
            _ if !asks_for_id || address(step).iter().any(is_id) => flat.push(step),
            _ => {}
        }
    }
    flat
}

fn uses_id(steps: &[Step]) -> bool {
    flatten(steps).into_iter().flat_map(address).any(|it| is_id(&it))
}

/// The references that decide what a step is about.
fn address(step: &Step) -> Vec<Lookup<'_>> {
    let mut lookups = match &step.action {
        StepAction::Call(call) => address_of_call(call),
        StepAction::Find(find) => {
            let key =
                find.key.iter().filter(|_| find.id.is_none()).flat_map(|part| part.value.lookups());
            let id = find.id.iter().map(|_| (Root::Own, &ID[..]));
            find.list
                .iter()
                .chain(&find.get)
                .flat_map(address_of_call)
                .chain(key)
                .chain(id)
                .collect()
        }
        StepAction::Extract { path, .. } => path.lookups(),
        StepAction::Compare(tests) => tests[0].iter().flat_map(|absent| absent.lookups()).collect(),
        _ => Vec::new(),
    };
    // Of `self`, only what the server gave.
    lookups.retain(|lookup| match lookup {
        (Root::Own, [Segment::Field(name), ..]) => name == "outputs" || is_id(lookup),
        _ => true,
    });
    lookups
}

fn address_of_call(call: &Call) -> Vec<Lookup<'_>> {
    let mut lookups = [&call.query, &call.body].map(Expr::lookups).concat();
    if let Url::Below(pieces) = &call.url {
        lookups.extend(pieces.iter().flat_map(TextPiece::lookups));
    }
    lookups
}

fn freeze(field: &mut Field, path: &[Segment]) -> bool {
    if field.immutable || field.sensitive {
        return false;
    }
    if let (FieldShape::Object(fields), [Segment::Field(name), rest @ ..]) =
        (&mut field.shape, path)
        && let Some(inner) = fields.get_mut(name)
    {
        return freeze(inner, rest);
    }
    // A list or a map in a request is a filter, and no name.
    field.immutable = matches!(field.shape, FieldShape::Scalar(name) if name != "boolean");
    field.immutable
}
