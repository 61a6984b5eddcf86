//! The calls to a Kind, wherever it runs.

use std::time::Duration;

use async_trait::async_trait;

use crate::{
    Admission, Awaited, Change, Document, Fault, Found, Key, Lowered, Observed, Operation,
    OperationAnswer, Status, Stored, StoredVersion, Target, Wanted,
};

/// One answer for each question, in order. A bad one fails alone.
pub type Answers<T> = Vec<Result<T, Fault>>;

/// A Kind that is bound to its grant, its machine and one stack. `wit/` describes each call.
///
/// Dropping a call's future cancels it. Only `converge`, `remove` and an operation that writes can change anything.
#[async_trait]
pub trait KindHandle: Send + Sync {
    async fn desired(&self, documents: Vec<Document>) -> Answers<Wanted>;

    async fn actual(&self, targets: Vec<Target>) -> Answers<Option<Observed>>;

    async fn presence(&self, targets: Vec<Target>) -> Answers<Status>;

    async fn upgrade(&self, old: Vec<(StoredVersion, Stored)>) -> Answers<Stored>;

    /// An error means that the policy could not answer.
    async fn admit(&self, policy: Document, documents: Vec<Document>) -> Answers<Admission>;

    /// Each fault comes with the document at fault, where that is known.
    async fn lower(
        &self,
        documents: Vec<Document>,
        catalogue: String,
    ) -> Result<Vec<Lowered>, Vec<(Option<Key>, Fault)>>;

    async fn operate(&self, target: Target, operation: Operation)
    -> Result<OperationAnswer, Fault>;

    /// All that exists. Those that cannot be read fail alone.
    async fn list(&self, awaited: Vec<Awaited>) -> Result<Answers<Found>, Fault>;

    /// `timeout` takes the place of `limits.change`.
    async fn converge(
        &self,
        change: Change,
        timeout: Option<Duration>,
        checkpoint: Checkpoint,
    ) -> Attempt<Observed>;

    async fn remove(&self, target: Target, timeout: Option<Duration>) -> Attempt<()>;

    /// Fails unless its grant lets it be given the secret.
    fn check_secret(&self, name: &str) -> Result<(), Fault>;

    fn may_store_secret(&self, name: &str) -> bool;
}

/// The outcome of a change.
#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub struct Attempt<T> {
    pub result: Result<T, Fault>,
    /// Some write happened, or may have.
    pub wrote: bool,
}

/// What a change has achieved so far, and a kill must not lose.
pub enum Progress<'a> {
    Id(&'a str),
    /// The server has answered a POST with 202, and will carry it out in its own time.
    Accepted,
    /// A request goes to the endpoint that the Kind calls by this name.
    Endpoint(&'a str),
}

/// Makes progress durable. It may block.
pub type Checkpoint = Box<dyn Fn(Progress) -> Result<(), String> + Send>;
