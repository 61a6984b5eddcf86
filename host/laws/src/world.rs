//! A throwaway world: a scratch project with a fresh state, in which the real pipeline runs.

mod inventory;
mod killable_store;

use std::fs;
use std::path::PathBuf;
use std::sync::Arc;

use delonix_engine::{Execution, Goal, Plan, Report, Request, Row, Shown};
use delonix_linux::LinuxHost;
use delonix_model::{Code, Diagnostic, Errors, Fields, Key, Kind, Record};
use delonix_plan::Action;
use delonix_project::{Dependencies, Options, Project, Session};
use delonix_runtime::Probe;
use delonix_state as state;
use delonix_state::{Sqlite, Store};
use serde_json::Value;
use tempfile::TempDir;

use self::killable_store::KillableStore;
use crate::http::{Site, WorldCleanup};
use crate::machine::{CallGuard, TestMachine, TestNamespaces};
use crate::recorder::Recorder;
use crate::samples::NAME;
use crate::subject::TestedKind;
use crate::{Trial, TrialResult, describe};

const STACK: &str = "test";
const MANIFEST: &str = ".delonix/manifest.json";

pub struct World<'a> {
    pub subject: &'a TestedKind,
    pub recorder: Arc<Recorder>,
    pub store: Arc<dyn Store>,
    pub site: Arc<Site>,
    project: Arc<Project>,
    /// Declared in every run, beside the document under test.
    companions: Vec<Value>,
    scratch: PathBuf,
    /// It is cleared before the directory is removed.
    machine: Option<TestMachine>,
    directory: Arc<TempDir>,
}

impl<'a> World<'a> {
    pub fn new(subject: &'a TestedKind) -> Trial<Self> {
        let unusable =
            |error: std::io::Error| TrialResult::failed(format!("no scratch directory: {error}"));
        // Nothing here outlives the test, so syncing to a disk would only cost time.
        let directory =
            TempDir::new_in("/dev/shm").or_else(|_| TempDir::new()).map_err(unusable)?;
        let scratch = directory.path().canonicalize().map_err(unusable)?;
        for folder in ["project/.delonix", "root"] {
            fs::create_dir_all(scratch.join(folder)).map_err(unusable)?;
        }
        let options = Options {
            dir: scratch.join("project"),
            stack: Some(STACK.into()),
            ..Options::default()
        };
        let mut project =
            Project::open(options).map_err(|errors| TrialResult::failed(describe(&errors)))?;
        project.data_dir = scratch.join("data");
        project.config.manifests = Some(vec![MANIFEST.into()]);
        project.config.programs.clone_from(&subject.catalogue.project().config.programs);

        let machine = subject.isolation.clone().and_then(|isolation| {
            let machine = TestMachine::new(isolation, &scratch, &project.data_dir);
            Ok((isolation, machine.map_err(|fault| fault.message)?))
        });
        let (namespaces, machine) = match machine {
            Ok((isolation, machine)) => (
                TestNamespaces::On { isolation, node_dir: LinuxHost::new(&project.data_dir).dir },
                Some(machine),
            ),
            Err(reason) => (TestNamespaces::Nowhere(reason), None),
        };
        let (secrets, evidence) = (subject.samples.secrets.clone(), subject.evidence.clone());
        let guard = CallGuard { may_change_system: subject.may_change_system, namespaces };
        let recorder = Arc::new(Recorder::new(secrets, evidence, guard));
        let state = Sqlite::new(scratch.join("project/.delonix/state.db"));
        state
            .lock(STACK, state::LockPurpose::Run)
            .map_err(|error| TrialResult::failed(error.to_string()))?;
        let store = Arc::new(KillableStore { state, recorder: recorder.clone() });
        let (project, companions) = (Arc::new(project), subject.companions());
        let (site, directory) = (subject.servers.new_site(), Arc::new(directory));
        Ok(Self {
            subject,
            recorder,
            store,
            site,
            project,
            companions,
            scratch,
            machine,
            directory,
        })
    }

    /// A world in which `spec` has been applied.
    pub async fn holding(subject: &'a TestedKind, spec: &Fields) -> Trial<Self> {
        let world = Self::new(subject)?;
        world.converge(Some(spec)).await?;
        Ok(world)
    }

    /// A world that holds only what the examples need beside them.
    pub async fn holding_nothing(subject: &'a TestedKind) -> Trial<Self> {
        let world = Self::new(subject)?;
        if !world.companions.is_empty() {
            world.check_succeeded(&world.try_apply(None, false).await)?;
        }
        Ok(world)
    }

    pub fn declare_too(&mut self, documents: &[Value]) {
        self.companions.extend_from_slice(documents);
    }

    /// Where a path of the Kind's really lies.
    pub fn path(&self, path: &str) -> PathBuf {
        match path.strip_prefix('/') {
            Some(absolute) => self.scratch.join("root").join(absolute.trim_start_matches('/')),
            None => self.project.dir.join(path),
        }
    }

    /// A failure, with the calls that led to it.
    pub fn broken(&self, message: impl Into<String>) -> TrialResult {
        let message = message.into().replace(&*self.scratch.to_string_lossy(), "SCRATCH");
        TrialResult { calls: self.recorder.trace(), ..TrialResult::failed(message) }
    }

    /// Plans with the document under test having `spec`; with none, plans its removal.
    pub async fn try_plan(&self, spec: Option<&Fields>, adopt_all: bool) -> Result<Plan, Errors> {
        let own = spec.map(|spec| self.subject.document(spec));
        let documents: Vec<_> = self.companions.iter().chain(&own).collect();
        fs::write(self.project.dir.join(MANIFEST), serde_json::json!(documents).to_string())
            .map_err(|error| Diagnostic::new(Code::Unreadable, error.to_string()))?;
        let goal = if documents.is_empty() { Goal::Nothing } else { Goal::Manifests };
        own.iter().for_each(|own| self.site.learn(&own["spec"], self.subject.schema.marks()));
        self.subject.servers.admit(&self.site, self.tenant()?).await;
        let dependencies = Dependencies { nonce: self.site.next_nonce(), ..self.dependencies()? };
        let mut session =
            Session::assemble(self.project.clone(), dependencies, &Default::default(), goal)
                .await?;
        let prune = goal == Goal::Manifests;
        let facts = self.subject.facts();
        // Nothing here is anyone's data.
        let named =
            Vec::from_iter(facts.form.behaviour().map(|_| Key::new(&facts.kind, None, NAME)));
        let (replace, delete) =
            if own.is_some() { (named, Vec::new()) } else { (Vec::new(), named) };
        let request =
            Request { goal, prune, adopt_all, replace, delete, write: true, ..Request::default() };
        let plan = session.plan(&request).await?;
        for resource in plan.resources() {
            resource.id.into_iter().for_each(|id| self.recorder.heard(&format!("the id {id}")));
        }
        Ok(plan)
    }

    /// The Kind under test, to be called with no engine between.
    pub async fn kind(&self) -> Result<Arc<Kind>, Errors> {
        let mut session = Session::assemble(
            self.project.clone(),
            self.dependencies()?,
            &Default::default(),
            Goal::Nothing,
        )
        .await?;
        session.kind(&self.subject.facts().kind).await
    }

    fn dependencies(&self) -> Result<Dependencies, Diagnostic> {
        let node = self.machine.as_ref().map(TestMachine::node).transpose();
        Ok(Dependencies {
            catalogue: self.subject.catalogue.clone(),
            store: self.store.clone(),
            probe: Some(self.recorder.clone()),
            root: Some(self.scratch.join("root")),
            stand_in: Some(self.site.clone()),
            sql_stand_in: Some(self.site.clone().sql_stand_in()),
            stack: None,
            node: node.map_err(|fault| Diagnostic::new(Code::NodeFailed, fault.message))?,
            nonce: None,
        })
    }

    fn tenant(&self) -> Result<WorldCleanup, Diagnostic> {
        Ok(WorldCleanup {
            project: self.project.clone(),
            dependencies: self.dependencies()?,
            _directory: self.directory.clone(),
        })
    }

    /// A plan in which everything could be read.
    pub async fn plan(&self, spec: Option<&Fields>) -> Trial<Plan> {
        self.recorder.note("plan");
        let plan =
            self.try_plan(spec, false).await.map_err(|errors| self.broken(describe(&errors)))?;
        self.check_succeeded(&plan.report())?;
        Ok(plan)
    }

    pub async fn try_apply(&self, spec: Option<&Fields>, adopt_all: bool) -> Report {
        self.recorder.note(if spec.is_some() { "apply" } else { "destroy" });
        match self.try_plan(spec, adopt_all).await {
            // One at a time, so that the calls have the same numbers in every trial.
            Ok(plan) => plan.apply(Execution::SERIAL).await.report(),
            Err(errors) => Report::failure(None, errors),
        }
    }

    /// Applies, which must succeed and leave the next plan empty. Gives that plan.
    pub async fn converge(&self, spec: Option<&Fields>) -> Trial<Plan> {
        self.check_succeeded(&self.try_apply(spec, false).await)?;
        let plan = self.plan(spec).await?;
        self.check_empty(&plan.report()).map_err(|failure| failure.during("after an apply"))?;
        Ok(plan)
    }

    pub fn check_succeeded(&self, report: &Report) -> Trial {
        if report.errors.is_empty() { Ok(()) } else { Err(self.broken(describe(&report.errors))) }
    }

    pub fn check_empty(&self, report: &Report) -> Trial {
        let Some(row) = report.rows.iter().find(|row| row.action.is_difference()) else {
            return Ok(());
        };
        let shown = |value: &Shown| match value {
            Shown::Value(value) => value.to_string(),
            other => format!("({other:?})").to_lowercase(),
        };
        let fields = row
            .diffs
            .iter()
            .map(|it| format!("`{}` is {}, not {}", it.field, shown(&it.from), shown(&it.to)));
        let why: Vec<_> = row.reason().into_iter().chain(fields).collect();
        Err(self.broken(format!(
            "the plan is not empty: {} {} ({})",
            word(row.action),
            row.key,
            why.join(", ")
        )))
    }

    pub fn records(&self) -> Trial<Vec<(Key, Record)>> {
        let snapshot = self.store.read(STACK).map_err(|error| self.broken(error.to_string()))?;
        Ok(snapshot.records.into_iter().map(|(key, record)| (key, *record)).collect())
    }

    /// Has the state remember these resources again.
    pub fn restore_records(&self, records: Vec<(Key, Record)>) -> Trial {
        let records: Vec<_> =
            records.into_iter().map(|(key, record)| (key, Some(record))).collect();
        self.store.write(STACK, &records).map_err(|error| self.broken(error.to_string()))
    }

    /// The same world, run by another version of the Kind.
    pub fn handed_to<'b>(self, subject: &'b TestedKind) -> World<'b> {
        let Self {
            recorder, store, site, project, companions, scratch, machine, directory, ..
        } = self;
        World { subject, recorder, store, site, project, companions, scratch, machine, directory }
    }
}

/// The row's reason in parentheses, to follow a message.
pub fn reason(row: &Row) -> String {
    row.reason().map(|reason| format!(" ({reason})")).unwrap_or_default()
}

pub fn word(action: Action) -> String {
    format!("{action:?}").to_lowercase()
}
