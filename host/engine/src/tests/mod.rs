//! The stages, rule by rule, on a fake Kind and a state in memory.

mod execution;
mod fake_kind;
mod ownership;
mod planning;

use std::sync::{Arc, Mutex, MutexGuard};

use delonix_manifest::{Manifests, Scope, Sources};
use delonix_model::{Code, Errors, Key, Record, Scrubber};
use delonix_state::{Location, MemoryStore, Sealed, Store};
use serde_json::{Value, json};

use self::fake_kind::{FakeKinds, FakeMachine};
use crate::{Execution, Goal, Materials, Mode, Plan, Report, Request, Stack};

/// A stack of Things, with the machine that they are on.
#[derive(Clone)]
struct TestStack {
    name: &'static str,
    store: Arc<MemoryStore>,
    machine: Arc<Mutex<FakeMachine>>,
    documents: Vec<(Key, Value)>,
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
    thing(name, json!({"place": name}))
}

fn after(name: &str, dependency: &str) -> (Key, Value) {
    thing_with(name, json!({"dependsOn": [format!("Thing/{dependency}")]}), json!({"place": name}))
}

fn prune() -> Request {
    Request { prune: true, ..Request::default() }
}

fn destroy() -> Request {
    Request { goal: Goal::Nothing, ..Request::default() }
}

fn codes(errors: &Errors) -> Vec<Code> {
    errors.iter().map(|error| error.code).collect()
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
        let documents = documents.into();
        Self { name: "ours", store: Arc::default(), machine: Arc::default(), documents }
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

    fn machine(&self) -> MutexGuard<'_, FakeMachine> {
        self.machine.lock().unwrap()
    }

    /// The changes since the last call.
    fn take_calls(&self) -> Vec<String> {
        std::mem::take(&mut self.machine().calls)
    }

    fn record(&self, name: &str) -> Option<Record> {
        let records = self.store.read(self.name).unwrap().records;
        records.into_iter().find(|(key, _)| key.name == name).map(|(_, record)| record)
    }

    async fn try_plan(&self, request: Request, mode: Mode<'_>) -> Result<Plan, Errors> {
        let (nowhere, scrubber) =
            (std::path::Path::new("/nonexistent"), Arc::<Scrubber>::default());
        let scope = Arc::new(Scope {
            dir: nowhere.into(),
            vars: Default::default(),
            limits: Default::default(),
            serves_strangers: false,
            host_files: Arc::new(delonix_linux::HostFiles::new(nowhere)),
            scrubber: scrubber.clone(),
            files_read: Arc::default(),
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

    async fn plan(&self, request: Request) -> Vec<String> {
        rows(&self.try_plan(request, Mode::Run).await.unwrap().report())
    }

    async fn apply(&self, request: Request) -> Report {
        match self.try_plan(request, Mode::Run).await {
            Ok(plan) => plan.apply(Execution::SERIAL).await.report(),
            Err(errors) => Report::failure(None, errors),
        }
    }

    /// Applies, which must succeed and leave nothing to do. Gives the rows.
    async fn converge(&self, request: Request) -> Vec<String> {
        let report = self.apply(request.clone()).await;
        assert_eq!(report.errors, []);
        let again = self.try_plan(request, Mode::Run).await.unwrap().report();
        assert!(!again.has_differences(), "{:?}", rows(&again));
        rows(&report)
    }

    /// Applies, which must be refused with this code before any change.
    async fn is_refused(&self, request: Request, code: Code) {
        let before = self.store.read(self.name).unwrap();
        assert_eq!(codes(&self.apply(request).await.errors), [code]);
        assert_eq!((self.take_calls(), self.store.read(self.name).unwrap()), (Vec::new(), before));
    }
}
