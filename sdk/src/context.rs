//! Logging, time, randomness and the catalogue. Needs no grant.

use std::time::Duration;

use serde::Deserialize;

use crate::bindings::context::{self as host, Level};
use crate::{Error, Namespaced, Result, json};

/// Logs a detail, shown with `-v`.
pub fn debug(message: impl AsRef<str>) {
    host::log(Level::Debug, message.as_ref());
}

/// Logs a note, shown with `-v`.
pub fn info(message: impl AsRef<str>) {
    host::log(Level::Info, message.as_ref());
}

/// Logs a warning, which is always shown.
pub fn warn(message: impl AsRef<str>) {
    host::log(Level::Warn, message.as_ref());
}

/// The time since the Unix epoch.
pub fn now() -> Duration {
    Duration::from_millis(host::now_ms())
}

/// Waits. The time counts towards the resource's timeout.
pub fn sleep(duration: Duration) {
    host::sleep_ms(duration.as_millis().try_into().unwrap_or(u32::MAX));
}

/// Random bytes from the operating system.
pub fn random(length: u32) -> Vec<u8> {
    host::random(length)
}

/// Makes a newly learnt id durable before returning. Only inside `converge`.
///
/// A run can stop between a create and its checkpoint. So send [`Target::token`](crate::Target::token)
/// with the create, and look for it while there is no id: then nothing is made twice.
///
/// ```
/// # use delonix_sdk::prelude::*;
/// # mod server {
/// #     use delonix_sdk::Result;
/// #     pub fn get(_: &str) -> Result<Option<(String, String)>> { todo!() }
/// #     pub fn find_by_token(_: &str) -> Result<Option<(String, String)>> { todo!() }
/// #     pub fn create(_: &str) -> Result<u64> { todo!() }
/// #     pub fn set_title(_: &str, _: &str) -> Result<()> { todo!() }
/// # }
/// # #[derive(Serialize, Deserialize, JsonSchema, Spec)]
/// # struct Ticket { title: String }
/// # impl Kind for Ticket {
/// const FACTS: Facts = Facts::primary("Ticket", "tickets", "example.org/v1")
///     .identity(Identity::Assigned);
///
/// fn actual(target: &Target<Self>) -> Result<Option<Observed<Self>>> {
///     let found = match &target.id {
///         Some(id) => server::get(id)?,
///         None => server::find_by_token(&target.token)?,
///     };
///     Ok(found.map(|(id, title)| Observed::new(Self { title }).id(id)))
/// }
///
/// fn converge(change: &Change<Self>) -> Result<Observed<Self>> {
///     let id = match &change.target.id {
///         Some(id) => id.clone(),
///         None => format!("ticket:{}", server::create(&change.target.token)?),
///     };
///     context::checkpoint(&id)?;
///     server::set_title(&id, &change.spec().title)?;
///     Ok(change.applied().id(id))
/// }
/// # fn remove(_: &Target<Self>) -> Result<()> { todo!() }
/// # }
/// ```
pub fn checkpoint(id: &str) -> Result<()> {
    host::checkpoint(id).map_err(Error)
}

/// Every loaded Kind. Filled only inside an aggregate Kind's `lower`.
pub fn catalogue() -> Result<Vec<Listing>> {
    let listings = json::parse_list(&host::catalogue())?;
    listings.into_iter().map(|listing| Ok(Listing::deserialize(listing)?)).collect()
}

/// The documents that define a Kind written in YAML, for their interpreter. Empty for any other.
#[doc(hidden)]
pub fn definitions() -> Result<Vec<crate::Value>> {
    host::definitions().iter().map(|document| json::parse(document)).collect()
}

/// A Kind in the [`catalogue`].
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Listing {
    /// Its name.
    pub kind: String,
    /// Its plural.
    pub plural: String,
    /// Its short names.
    pub short: Vec<String>,
    /// Its older names.
    pub aliases: Vec<String>,
    /// Its apiVersions, the preferred one first.
    pub api_versions: Vec<String>,
    /// Whether its resources live in namespaces.
    pub namespaced: Namespaced,
    /// How it is written inside a Stack.
    pub stack_group: StackGroup,
}

/// How a Kind is written inside a Stack.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum StackGroup {
    /// Its key under the Stack's `spec`, then any older keys.
    Keys(Vec<String>),
    /// Why it cannot be.
    Ungrouped(String),
}
