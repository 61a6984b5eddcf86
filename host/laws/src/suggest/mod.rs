//! `kind test --suggest`: writes each field on a real server, reads it back, and says which hints are missing.

mod field;
mod reading;
mod specimen;

use delonix_model::Fields;
use serde_json::json;

use self::field::FieldTrial;
pub use self::field::Suggestion;
use self::specimen::Specimen;
use crate::describe;
use crate::fixture::Fixture;
use crate::samples::properties;
use crate::subject::TestedKind;
use crate::world::World;

/// The error says why nothing could be tried, or what was left on the server.
pub async fn suggest(subject: &mut TestedKind) -> Result<Vec<Suggestion>, String> {
    let mut fixture = Fixture::default();
    let found = match fixture.set_up(subject).await {
        Ok(()) => try_fields(subject).await,
        Err(failure) => Err(failure.message),
    };
    match fixture.tear_down(subject).await {
        left if left.is_empty() => found,
        left => found.and(Err(format!("left on the server: {}", left.join(", ")))),
    }
}

async fn try_fields(subject: &TestedKind) -> Result<Vec<Suggestion>, String> {
    let world = World::new(subject).map_err(|it| it.message)?;
    let kind = world.kind().await.map_err(|errors| describe(&errors))?;
    let example = subject.samples.specs.first().cloned().unwrap_or_default();
    let is_needed = |name: &str| kind.requires(name) || kind.schema.marks().child(name).sensitive;
    let base = Fields::from_iter(example.into_iter().filter(|(name, _)| is_needed(name)));
    let first = Specimen::make(&kind, &base)
        .await
        .map_err(|it| format!("with {}: {}", json!(base), it.message))?;
    let defaults = first.read().await;
    first.remove().await;
    let defaults = defaults.map_err(|it| it.message)?;

    let (mut suggestions, mut erased) = (Vec::new(), Vec::new());
    for (field, _) in properties(kind.schema.json()) {
        let marks = kind.schema.marks().child(field);
        let is_anchor = kind.requires(field)
            && (!marks.hot
                || kind.schema.json()["properties"][field].get("x-delonix-refers-to").is_some());
        if marks.holds_sensitive() || is_anchor {
            continue;
        }
        let suggestion =
            Suggestion { field: Some(field.clone()), hints: Fields::new(), reasons: Vec::new() };
        let default = defaults.get(field).cloned().unwrap_or_default();
        let mut trial = FieldTrial {
            world: &world,
            kind: &kind,
            base: &base,
            field,
            marks: marks.clone(),
            default,
            suggestion,
            is_erased: false,
        };
        trial.run().await.map_err(|fault| format!("trying `{field}`: {}", fault.message))?;
        erased.extend(trial.is_erased.then(|| format!("`{field}`")));
        suggestions.extend(Some(trial.suggestion).filter(|it| !it.hints.is_empty()));
    }
    if !erased.is_empty() {
        let reasons = vec![format!("an update that leaves them out erases {}", erased.join(", "))];
        suggestions.insert(
            0,
            Suggestion {
                field: None,
                hints: Fields::from_iter([("write".into(), "replace".into())]),
                reasons,
            },
        );
    }
    Ok(suggestions)
}
