use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{
    Change, Document, Facts, Observed, PresenceSource, Result, Spec, Status, Target, Wanted,
};

/// A type of resource, implemented on its spec.
///
/// The host may be killed at any instant, and the next run calls the same method again. So every
/// step of `converge` and `remove` must be safe to repeat.
pub trait Kind: Spec + Serialize + DeserializeOwned + JsonSchema {
    /// Its names, its form and its limits.
    const FACTS: Facts;

    /// Validates a document and puts it in its normal form. It may read granted files, must be
    /// deterministic, and must leave its own answer unchanged.
    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        Ok(Wanted::new(&document.spec))
    }

    /// Looks the resource up. `None` means known to be absent; "could not tell" is an error.
    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>>;

    /// Looks many up at once, for an API that can list. One answer per target, in order.
    fn actual_batch(targets: &[Target<Self>]) -> Vec<Result<Option<Observed<Self>>>> {
        targets.iter().map(Self::actual).collect()
    }

    /// Creates or changes the resource. It is also called to finish an interrupted change, perhaps
    /// with no diffs.
    fn converge(change: &Change<Self>) -> Result<Observed<Self>>;

    /// Says whether the resource is ready. By default it is once `actual` finds it with no drift.
    fn presence(target: &Target<Self>) -> Result<Status> {
        if Self::FACTS.presence == PresenceSource::Declarative {
            return Ok(Status::Declarative);
        }
        Ok(match Self::actual(target)?.map(|observed| observed.drift) {
            None => Status::Absent,
            Some(None) => Status::Ready("present".into()),
            Some(Some(drift)) => Status::Pending(drift),
        })
    }

    /// Removes the resource, and succeeds when it is already gone.
    fn remove(target: &Target<Self>) -> Result<()>;
}
