//! Runs the Kinds that are written in YAML. The host gives each instance one definition.

mod answer;
mod change;
mod describe;
mod desire;
mod exact;
mod execute;
mod exports;
mod fetch;
mod find;
mod list;
mod paging;
mod read;
mod request;
mod run;
mod setting;
mod upgrade;

use std::sync::OnceLock;

use delonix_plugin::Definition;
use delonix_sdk::prelude::*;

/// The spec of whichever Kind this instance is.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
struct AnySpec(Value);

impl Spec for AnySpec {}

impl Kind for AnySpec {
    /// The real facts come from the definition.
    const FACTS: Facts = Facts::primary("", "", "").identity(Identity::Assigned);

    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        desire::wanted(definition()?, document)
    }

    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
        Self::actual_batch(std::slice::from_ref(target)).pop().ok_or_else(unanswered)?
    }

    fn actual_batch(targets: &[Target<Self>]) -> Vec<Result<Option<Observed<Self>>>> {
        let found = definition().and_then(|definition| read::all(definition, targets));
        found.unwrap_or_else(|error| targets.iter().map(|_| Err(error.clone())).collect())
    }

    fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
        change::converge(definition()?, change)
    }

    fn remove(target: &Target<Self>) -> Result<()> {
        change::remove(definition()?, target)
    }
}

fn definition() -> Result<&'static Definition> {
    static DEFINITION: OnceLock<Result<Definition>> = OnceLock::new();
    let read = || {
        let documents = context::definitions()?;
        let (own, shared) =
            documents.split_first().ok_or_else(|| Error::failed("it was given no definition"))?;
        Definition::read(own, shared).map_err(|problems| {
            let messages: Vec<_> = problems.into_iter().map(|problem| problem.message).collect();
            Error::failed(messages.join("; "))
        })
    };
    DEFINITION.get_or_init(read).as_ref().map_err(Error::clone)
}

fn unanswered() -> Error {
    Error::failed("the interpreter lost an answer")
}
