//! Law 1. Loading has already set the facts against the exports.

use delonix_model::{Form, PresenceSource, StackGroup, Status};

use crate::subject::TestedKind;
use crate::world::World;
use crate::{Trial, TrialResult, describe};

const PLACEHOLDERS: [&str; 6] =
    ["todo", "tbd", "fixme", "not supported", "not implemented", "no reason"];

pub async fn agree(subject: &TestedKind) -> Trial<String> {
    reasons(subject)?;
    for (index, example) in
        subject.schema.json()["examples"].as_array().into_iter().flatten().enumerate()
    {
        if let Some(wrong) = crate::samples::findings(&subject.schema, example).first() {
            return Err(TrialResult::failed(format!(
                "example {} does not fit the schema: {}",
                index + 1,
                wrong.message
            )));
        }
    }
    let named = match &subject.facts().form {
        Form::Sunset { successor, .. } => std::slice::from_ref(successor),
        Form::Sugar(kinds) | Form::Compat(kinds) => kinds,
        Form::Primary(_) | Form::Aggregate => &[],
    };
    let mut catalogue = subject.catalogue.clone();
    for kind in named {
        if catalogue
            .find(kind)
            .await
            .map_err(|errors| TrialResult::failed(describe(&errors)))?
            .is_none()
        {
            return Err(TrialResult::failed(format!(
                "the facts name the Kind {kind}, which is not loaded"
            )));
        }
    }
    answers(subject).await?;
    Ok(String::new())
}

fn reasons(subject: &TestedKind) -> Trial {
    let ungrouped = match &subject.facts().stack_group {
        StackGroup::Ungrouped(reason) => Some(reason.as_str()),
        StackGroup::Keys(_) => None,
    };
    let limit = subject.facts().reach().limit();
    for reason in limit.iter().chain(&ungrouped) {
        let plain = reason.trim().trim_end_matches('.').to_lowercase();
        if !plain.contains(' ')
            || PLACEHOLDERS
                .iter()
                .any(|word| plain == *word || plain.starts_with(&format!("{word}:")))
        {
            return Err(TrialResult::failed(format!("the reason {reason:?} does not say why")));
        }
    }
    match limit.is_some() && limit == ungrouped {
        true => Err(TrialResult::failed(
            "its lifecycle and its lack of a Stack group give the same reason",
        )),
        false => Ok(()),
    }
}

/// Sets the facts against what a resource answers. If none can be made, law 3 says so.
async fn answers(subject: &TestedKind) -> Trial {
    let (Some(behaviour), Some(spec)) =
        (subject.facts().form.behaviour(), subject.samples.specs.first())
    else {
        return Ok(());
    };
    let world = World::new(subject)?;
    let Ok(plan) = world.converge(Some(spec)).await else { return Ok(()) };
    let (kind, declared) = (&subject.facts().kind, &subject.facts().extras.outputs);
    for resource in plan.resources().filter(|it| it.key.kind == *kind) {
        if let Some(name) = resource.outputs.keys().find(|name| !declared.contains_key(*name)) {
            return Err(world
                .broken(format!("it gives the output `{name}`, which its facts do not declare")));
        }
    }
    let is_declarative = behaviour.presence == PresenceSource::Declarative;
    let contradicts = |status: &Status| (*status == Status::Declarative) != is_declarative;
    match plan
        .presence()
        .await
        .iter()
        .any(|(key, status)| key.kind == *kind && status.as_ref().is_ok_and(contradicts))
    {
        true => Err(world.broken("`presence` and the facts disagree on whether it is declarative")),
        false => Ok(()),
    }
}
