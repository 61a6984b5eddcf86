use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{
    Change, Document, Error, Facts, Observed, PresenceSource, Result, Spec, Status, Stored, Target,
    Wanted,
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
    ///
    /// ```
    /// # use delonix_sdk::prelude::*;
    /// # #[derive(Serialize, Deserialize, JsonSchema, Spec)]
    /// # struct Banner { path: String, text: String }
    /// # impl Kind for Banner {
    /// # const FACTS: Facts = Facts::primary("Banner", "banners", "example.org/v1");
    /// fn desired(mut document: Document<Self>) -> Result<Wanted<Self>> {
    ///     if document.spec.text.is_empty() {
    ///         return Err(Error::invalid("it says nothing").field("text").help("write a line"));
    ///     }
    ///     // A `${ref…}` that is known only after apply: `desired` is asked again then.
    ///     if !document.is_known("path") {
    ///         return Ok(Wanted::new(&document.spec));
    ///     }
    ///     let location = files::resolve(&document.spec.path, files::Access::Write)?;
    ///     document.spec.path.clone_from(&location.name);
    ///     Ok(Wanted::new(&document.spec).id(location.id()))
    /// }
    /// # fn actual(_: &Target<Self>) -> Result<Option<Observed<Self>>> { todo!() }
    /// # fn converge(_: &Change<Self>) -> Result<Observed<Self>> { todo!() }
    /// # fn remove(_: &Target<Self>) -> Result<()> { todo!() }
    /// # }
    /// ```
    fn desired(document: Document<Self>) -> Result<Wanted<Self>> {
        Ok(Wanted::new(&document.spec))
    }

    /// Looks the resource up. `None` means known to be absent; "could not tell" is an error.
    fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>>;

    /// With `false`, [`Self::actual_batch`] is never called. Each target is then read and answered in
    /// turn, which is quicker for a Kind that has thousands.
    const BATCHES: bool = true;

    /// Looks many up at once, for an API that can list. One answer per target, in order.
    ///
    /// ```
    /// # use delonix_sdk::prelude::*;
    /// # #[derive(Serialize, Deserialize, JsonSchema, Spec)]
    /// # struct Flag { name: String }
    /// # impl Kind for Flag {
    /// # const FACTS: Facts = Facts::primary("Flag", "flags", "example.org/v1");
    /// fn actual_batch(targets: &[Target<Self>]) -> Vec<Result<Option<Observed<Self>>>> {
    ///     let listing = files::list("flags").map(Option::unwrap_or_default);
    ///     let find = |target: &Target<Self>| {
    ///         // If the listing failed, no target is known to be absent.
    ///         let names = listing.as_ref().map_err(Error::clone)?;
    ///         let found = names.iter().find(|name| **name == target.spec.name);
    ///         Ok(found.map(|name| Observed::new(Self { name: name.clone() })))
    ///     };
    ///     targets.iter().map(find).collect()
    /// }
    /// # fn actual(_: &Target<Self>) -> Result<Option<Observed<Self>>> { todo!() }
    /// # fn converge(_: &Change<Self>) -> Result<Observed<Self>> { todo!() }
    /// # fn remove(_: &Target<Self>) -> Result<()> { todo!() }
    /// # }
    /// ```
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

    /// Takes what was stored at [`Facts::stored_version`] `from` to `from + 1`. It is called for each
    /// step up to the Kind's own, before anything else sees the resource, and may read granted files.
    /// On an error the resource is `unknown`, and the state keeps what it had.
    ///
    /// A field that only got a new name needs `#[spec(renamed_from = "old")]` and no code here.
    ///
    /// ```
    /// # use delonix_sdk::prelude::*;
    /// # #[derive(Serialize, Deserialize, JsonSchema, Spec)]
    /// # struct Timer { every: String }
    /// # impl Kind for Timer {
    /// const FACTS: Facts = Facts::primary("Timer", "timers", "example.org/v1")
    ///     .stored_version(2);
    ///
    /// fn upgrade(from: u32, stored: &mut Stored) -> Result<()> {
    ///     // Version 1 kept `every` as a number of minutes.
    ///     if from == 1 && let Some(minutes) = stored.applied.get("every").and_then(Value::as_u64) {
    ///         stored.applied.insert("every".into(), format!("{minutes}m").into());
    ///     }
    ///     Ok(())
    /// }
    /// # fn actual(_: &Target<Self>) -> Result<Option<Observed<Self>>> { todo!() }
    /// # fn converge(_: &Change<Self>) -> Result<Observed<Self>> { todo!() }
    /// # fn remove(_: &Target<Self>) -> Result<()> { todo!() }
    /// # }
    /// ```
    fn upgrade(from: u32, stored: &mut Stored) -> Result<()> {
        let _ = stored;
        Err(Error::failed(format!("the Kind has no `upgrade` for stored version {from}")))
    }
}
