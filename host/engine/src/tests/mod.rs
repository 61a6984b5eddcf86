//! The stages, rule by rule, on a fake Kind and a state in memory.

mod composing;
mod execution;
mod fake_kind;
mod loading;
mod moves;
mod ownership;
mod planning;
mod upgrades;

use std::sync::{Arc, Mutex, MutexGuard};

use delonix_manifest::{Manifests, Scope, Sources, Var, Vars};
use delonix_model::{Code, Errors, Key, Record, Scrubber};
use delonix_state::{Location, MemoryStore, Sealed, Store};
use serde_json::{Value, json};

use self::fake_kind::{FakeKinds, FakeMachine};
use crate::{Execution, Goal, Materials, Mode, Plan, Report, Request, Row, Shown, Stack};

/// A stack of Things, with the machine that they are on.
#[derive(Clone)]
struct TestStack {
    name: &'static str,
    store: Arc<MemoryStore>,
    machine: Arc<Mutex<FakeMachine>>,
    documents: Vec<(Key, Value)>,
    vars: Vars,
}

fn key(name: &str) -> Key {
    Key::new("Thing", None, name)
}

fn thing(name: &str, spec: Value) -> (Key, Value) {
    thing_with(name, json!({}), spec)
}

fn thing_with(name: &str, mut metadata: Value, spec: Value) -> (Key, Value) {
    metadata["name"] = name.into();
    let document = json!({"apiVersion": "example.org/v1", "kind": "Thing", "metadata": metadata, "spec": spec});
    (key(name), document)
}

/// A Thing at the place of its own name.
fn plain(name: &str) -> (Key, Value) {
    at(name, name)
}

fn at(name: &str, place: &str) -> (Key, Value) {
    thing(name, json!({"place": place}))
}

fn saying(name: &str, text: &str) -> (Key, Value) {
    thing(name, json!({"place": name, "text": text}))
}

fn with_lifecycle((key, mut document): (Key, Value), lifecycle: Value) -> (Key, Value) {
    document["metadata"]["lifecycle"] = lifecycle;
    (key, document)
}

fn after(name: &str, dependency: &str) -> (Key, Value) {
    thing_with(name, json!({"dependsOn": [format!("Thing/{dependency}")]}), json!({"place": name}))
}

fn prune() -> Request {
    Request { prune: true, ..Request::default() }
}

fn replace(name: &str) -> Request {
    Request { replace: vec![key(name)], ..Request::default() }
}

fn delete(name: &str) -> Request {
    Request { only: Some(vec![key(name)]), ..destroy() }
}

fn destroy() -> Request {
    Request { goal: Goal::Nothing, ..Request::default() }
}

fn codes(errors: &Errors) -> Vec<Code> {
    errors.iter().map(|error| error.code).collect()
}

/// Checks that one of them has the text in its message or its help.
#[track_caller]
fn assert_says(errors: &Errors, text: &str) {
    let mut texts = errors.iter().flat_map(|error| error.help.iter().chain([&error.message]));
    assert!(texts.any(|it| it.contains(text)), "no {text:?} in {errors:#?}");
}

fn row<'a>(report: &'a Report, name: &str) -> &'a Row {
    report.rows.iter().find(|row| row.key.name == name).unwrap()
}

/// Such as "create a: done", for each row that is no noop.
fn rows(report: &Report) -> Vec<String> {
    let rows = report.rows.iter().map(|row| {
        let outcome = row.outcome.map(|outcome| format!(": {outcome:?}")).unwrap_or_default();
        format!("{:?} {}{outcome}", row.action, row.key.name).to_lowercase()
    });
    rows.filter(|row| !row.starts_with("noop")).collect()
}

impl TestStack {
    fn with(documents: impl Into<Vec<(Key, Value)>>) -> Self {
        let (documents, vars) = (documents.into(), Vars::default());
        Self { name: "ours", store: Arc::default(), machine: Arc::default(), documents, vars }
    }

    /// A stack in which the documents have been applied.
    async fn holding(documents: impl Into<Vec<(Key, Value)>>) -> Self {
        let stack = Self::with(documents);
        stack.converge(Request::default()).await;
        stack.take_calls();
        stack
    }

    /// The same state and machine, with other documents.
    fn edited(&self, documents: impl Into<Vec<(Key, Value)>>) -> Self {
        Self { documents: documents.into(), ..self.clone() }
    }

    fn with_var(mut self, name: &str, value: impl Into<Value>) -> Self {
        self.vars.0.insert(name.into(), Var::plain(value.into()));
        self
    }

    fn machine(&self) -> MutexGuard<'_, FakeMachine> {
        self.machine.lock().unwrap()
    }

    /// The changes since the last call.
    fn take_calls(&self) -> Vec<String> {
        std::mem::take(&mut self.machine().calls)
    }

    fn record(&self, name: &str) -> Option<Record> {
        let records = self.store.read(self.name).unwrap().records;
        records.into_iter().find(|(key, _)| key.name == name).map(|(_, record)| *record)
    }

    /// Changes a record behind the engine's back.
    fn rewrite(&self, name: &str, edit: impl FnOnce(&mut Record)) {
        let mut record = self.record(name).unwrap();
        edit(&mut record);
        self.store.write(self.name, &[(key(name), Some(record))]).unwrap();
    }

    async fn try_plan(&self, request: Request, mode: Mode<'_>) -> Result<Plan, Errors> {
        let (nowhere, scrubber) =
            (std::path::Path::new("/nonexistent"), Arc::<Scrubber>::default());
        let scope = Arc::new(Scope {
            dir: nowhere.into(),
            vars: self.vars.clone(),
            limits: Default::default(),
            serves_strangers: false,
            host_files: Arc::new(delonix_linux::HostFiles::new(nowhere)),
            scrubber: scrubber.clone(),
            files_read: Arc::default(),
            templates: Default::default(),
            machines: None,
            reads: vec!["theirs".into()],
        });
        let stack = Arc::new(Stack {
            name: self.name.into(),
            scope: scope.clone(),
            store: Arc::new(Sealed::new(self.store.clone(), self.name, None, scrubber)),
            state: Arc::new(Location::File(nowhere.join("state"))),
            data_dir: nowhere.into(),
            policies: Default::default(),
            keyless: false,
            flags: String::new(),
            name_note: None,
            nonce: None,
        });
        let kinds = &mut FakeKinds::new(self.machine.clone(), self.store.clone());
        let documents = if request.goal == Goal::Manifests { &self.documents[..] } else { &[] };
        let manifests = Manifests::load(&scope, kinds, Sources::given(&scope, documents)).await?;
        let snapshot = self.store.read(self.name)?;
        crate::plan(
            Materials { stack, kinds, manifests, snapshot, cases: Vec::new() },
            &request,
            mode,
        )
        .await
    }

    /// The report of a plan, which must be possible.
    async fn report(&self, request: Request) -> Report {
        self.try_plan(request, Mode::Run).await.unwrap().report()
    }

    async fn plan(&self, request: Request) -> Vec<String> {
        rows(&self.report(request).await)
    }

    async fn apply(&self, request: Request) -> Report {
        match self.try_plan(request, Mode::Run).await {
            Ok(plan) => plan.apply(Execution::SERIAL).await.report(),
            Err(errors) => Report::failure(None, errors),
        }
    }

    /// Applies, which must succeed and leave nothing to do. Gives the rows.
    async fn converge(&self, request: Request) -> Vec<String> {
        rows(&self.converged(request).await)
    }

    /// The same, giving the whole report.
    async fn converged(&self, request: Request) -> Report {
        let report = self.apply(request.clone()).await;
        assert_eq!(report.errors, []);
        let again = self.report(request).await;
        assert!(again.errors.is_empty() && !again.has_differences(), "{again:#?}");
        report
    }

    /// Applies, which must be refused with this code before any change.
    async fn is_refused(&self, request: Request, code: Code) -> Errors {
        self.take_calls();
        let before = self.store.read(self.name).unwrap();
        let errors = self.apply(request).await.errors;
        assert_eq!(codes(&errors), [code], "{errors:#?}");
        assert_eq!((self.take_calls(), self.store.read(self.name).unwrap()), (Vec::new(), before));
        errors
    }
}
