//! Asking about the resources of an assessment. Nothing here changes it.

use delonix_model::{
    Code, Diagnostic, Errors, Fields, Key, Operation, OperationAnswer, Packed, Record, Status,
    Wanted, scrub,
};
use delonix_plan::Action;

use crate::assess::{Assessment, Item};

/// One resource as the engine knows it. Unlike a [`Report`], it may hold sensitive values.
pub struct KnownResource<'a> {
    pub key: &'a Key,
    pub id: Option<&'a str>,
    pub wanted: &'a Wanted,
    pub applied: Option<&'a Packed>,
    pub outputs: Fields,
}

impl Assessment {
    pub fn declares(&self, key: &Key) -> bool {
        self.index_of(key).is_some_and(|index| self[index].declared.is_some())
    }

    pub fn resources(&self) -> impl Iterator<Item = KnownResource<'_>> {
        self.items().iter().filter(|item| item.rare.moved_to.is_none()).map(|item| {
            let record = item.record.as_ref();
            let seen = item.observed.as_ref().and_then(|observed| observed.id.as_deref());
            KnownResource {
                key: &item.key,
                id: record.and_then(|it| it.id.as_deref()).or(seen).or(item.wanted.id.as_deref()),
                wanted: &item.wanted,
                applied: record.and_then(|record| record.applied.as_ref()),
                outputs: item.outputs().open(),
            }
        })
    }

    /// Asks how each declared resource stands now.
    pub async fn presence(&self) -> Vec<(Key, Result<Status, Diagnostic>)> {
        self.presence_of(|item| self.is_drift() || item.declared.is_some()).await
    }

    pub async fn presence_of(
        &self,
        is_asked: impl Fn(&Item) -> bool,
    ) -> Vec<(Key, Result<Status, Diagnostic>)> {
        let declared = self.indices(|item| !item.left_out && is_asked(item));
        let targets =
            declared.into_iter().map(|index| (index, self.target_as_found(index))).collect();
        let answers = self.ask(targets, async |kind, batch| kind.handle.presence(batch).await);
        let named = |(index, status): (usize, Result<_, _>)| {
            let item = &self[index];
            let unread = |fault| item.fault(fault, Code::Unobservable, "could not be read");
            let scrubbed = |text: String| self.stack().scrubber().scrub(&text).into_owned();
            let status = status.map_err(unread).map(|status| match status {
                Status::Ready(message) => Status::Ready(scrubbed(message)),
                Status::Pending(message) => Status::Pending(scrubbed(message)),
                other => other,
            });
            (item.key.clone(), status)
        };
        let mut answers = answers.await;
        answers.sort_by_key(|(index, _)| *index);
        answers.into_iter().map(named).collect()
    }

    /// Has a resource's Kind carry out an operation. What it has printed comes without any secret.
    pub async fn operate(
        &self,
        key: &Key,
        operation: Operation,
    ) -> Result<OperationAnswer, Errors> {
        let (index, scrubber) = (self.lookup(key)?, &self.stack().scope.scrubber);
        let item = &self[index];
        let Some(kind) =
            item.kind.as_ref().filter(|_| self.offers(&item.key, operation.interface()))
        else {
            let lack = match operation {
                Operation::Logs { .. } => "keeps no logs",
                Operation::Follow { .. } => "has no logs to follow",
                Operation::Exec { .. } => "runs no commands",
                Operation::Control(_) => "cannot be started or stopped",
                Operation::Rotate { .. } => "rotates no secret",
            };
            return Err(item.error(Code::Usage, format!("is of a Kind that {lack}")).into());
        };
        let (code, doing) = match operation {
            Operation::Exec { .. } => (Code::Unobservable, "could not be entered"),
            _ if operation.writes() => (Code::ChangeFailed, "could not be changed"),
            _ => (Code::Unobservable, "could not be read"),
        };
        match kind.handle.operate(self.target(index), operation).await {
            Ok(answer) => {
                Ok(OperationAnswer { text: scrubber.scrub_words(&answer.text), ..answer })
            }
            Err(fault) => Err(scrub(item.fault(fault, code, doing).into(), scrubber)),
        }
    }

    /// Whether a resource's Kind exports one of [`Operation::INTERFACES`].
    pub fn offers(&self, key: &Key, interface: &str) -> bool {
        let kind = self.index_of(key).and_then(|index| self[index].kind.as_ref());
        kind.is_some_and(|kind| kind.operations.iter().any(|it| it == interface))
    }

    /// The records that the declared resources would have, had we made them as they stand.
    pub fn as_if_applied(&self) -> Vec<(Key, Record)> {
        let declared = self.indices(|item| item.declared.is_some()).into_iter();
        let made = |at| Record { adopted: false, ..self.settled_record(at) };
        declared.map(|at| (self[at].key.clone(), made(at))).collect()
    }

    /// For `kind test` alone: has a Kind create a resource, or remove it, whatever it has observed.
    /// Records nothing.
    pub async fn force(&self, key: &Key, removes: bool) -> Result<(), Diagnostic> {
        let index = self.lookup(key)?;
        let (item, mut target) = (&self[index], self.target(index));
        let Some(kind) = &item.kind else { return Ok(()) };
        let result = if removes {
            target.applied = Some(target.fields.clone());
            kind.handle.remove(target, None).await.result
        } else {
            let verb = delonix_model::Verb::Create;
            let change = delonix_model::Change { verb, target, current: None, diffs: Vec::new() };
            kind.handle.converge(change, None, Box::new(|_| Ok(()))).await.result.map(drop)
        };
        result.map_err(|fault| item.fault(fault, Code::ChangeFailed, "could not be changed"))
    }

    /// One for each resource that waits for `release`.
    pub fn holds(&self) -> Errors {
        let held = |item: &Item| {
            let case = item.rare.case.filter(|_| item.verdict.action == Action::Held)?;
            let help = format!("`cases` says why; change its spec, or `release {}`", item.key);
            Some(item.error(Code::Held, format!("is held by case {case}")).help(help))
        };
        self.shown().filter_map(held).collect()
    }
}
