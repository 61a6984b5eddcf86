//! Wiring a project to the engine.

mod again;
mod dependencies;
mod machines;
mod names;
mod output;
mod upkeep;

use std::sync::Arc;

use delonix_engine::{Goal, History, Materials, Mode, Plan, Request, Stack, blocking};
use delonix_linux::LinuxHost;
use delonix_local::capabilities::http::Endpoints;
use delonix_local::capabilities::programs::DeclaredPrograms;
use delonix_local::capabilities::sql::SqlServers;
use delonix_local::{GrantedPaths, Offers, RunContext};
use delonix_manifest::{Manifests, Scope, Sources};
use delonix_model::{Code, Diagnostic, Errors, Facts, Kind, Kinds, refuse_any};
use delonix_state::{HOST, LockPurpose, Sealed, Snapshot, StackRecords, Store, lock_after_passes};
use tokio::task::{JoinHandle, spawn_blocking};

pub use self::dependencies::Dependencies;
use self::machines::StoredWhereabouts;
use crate::catalogue::Catalogue;
use crate::fleet::Fleet;
use crate::inputs::Inputs;
use crate::kinds::BoundKinds;
use crate::project::{Options, Project};

/// The stack that the last apply took from a Stack document, for commands that read no manifest.
const UNNAMED_STACK: &str = "unnamed-stack";

/// One stack of one project, with its Kinds and its state.
pub struct Session {
    pub project: Arc<Project>,
    pub stack: Arc<Stack>,
    pub(crate) kinds: BoundKinds,
    pub fleet: Fleet,
    sources: Sources,
    /// The manifests of the last plan, if another may follow it: for outputs, for further
    /// machines, or after a prune.
    unfinished: Option<Manifests>,
    /// What the state said of the machines' addresses when they were looked for.
    whereabouts: Vec<StoredWhereabouts>,
}

impl Session {
    /// Manifests are read for `Goal::Manifests`, and wherever `-f` names some.
    pub async fn open(options: Options, inputs: &Inputs, goal: Goal) -> Result<Self, Errors> {
        let project = Arc::new(Project::open(options)?);
        let catalogue = Catalogue::open(project.clone()).await?;
        let dependencies = Dependencies::new(catalogue, project.stores()?.open()?);
        Self::assemble(project, dependencies, inputs, goal).await
    }

    /// With the stock Kinds alone, and no manifests.
    pub(crate) async fn of_stock(project: Arc<Project>) -> Result<Self, Errors> {
        let catalogue = Catalogue::stock(project.clone())?;
        let dependencies = Dependencies::new(catalogue, project.stores()?.open()?);
        Self::assemble(project, dependencies, &Inputs::default(), Goal::Remembered).await
    }

    pub async fn assemble(
        project: Arc<Project>,
        dependencies: Dependencies,
        inputs: &Inputs,
        goal: Goal,
    ) -> Result<Self, Errors> {
        let Dependencies {
            mut catalogue,
            store,
            probe,
            root,
            stand_in,
            sql_stand_in,
            stack,
            node,
            nonce,
        } = dependencies;
        let (http, sql) = project.endpoints(&catalogue.default_endpoints())?;
        let mut host_files = project.host_files()?;
        let node = Arc::new(node.unwrap_or_else(|| LinuxHost::new(&project.data_dir)));
        host_files.protect(&node.dir);
        catalogue.files().for_each(|file| host_files.protect(file));
        inputs.protect(&project, &mut host_files);
        let reads = goal == Goal::Manifests || !inputs.paths.is_empty();
        let sources =
            if reads { inputs.read(&project, &mut host_files) } else { Sources::default() };

        let scope = Arc::new(Scope {
            dir: project.dir.clone(),
            vars: project.vars.clone(),
            limits: project.config.limits.input(),
            serves_strangers: project.serves_strangers,
            host_files: Arc::new(host_files),
            scrubber: Arc::default(),
            files_read: project.files_read.clone(),
            templates: Default::default(),
            reads: project.config.reads.clone(),
            machines: None,
        });
        project.vars.sensitive_values().for_each(|value| scope.scrubber.add_all(value));

        let named = stack.or(project.named_stack()?);
        let name_note = named.is_none().then(|| with_environment(UNNAMED_STACK.into(), &project));
        let name = match &name_note {
            None => named,
            Some(_) if sources.errors.is_empty() && !sources.is_empty() => {
                let implied = implied_name(&sources, &scope, &mut catalogue).await?;
                implied.map(|name| with_environment(name, &project))
            }
            Some(note) => store.get(HOST, note)?,
        };
        let name = name.unwrap_or_else(|| with_environment("default".into(), &project));
        let key = (!project.options.no_secrets).then(|| project.key_source());
        let store = Arc::new(Sealed::new(store, &name, key, scope.scrubber.clone()));
        let run = RunContext {
            secrets: store.clone(),
            scrubber: scope.scrubber.clone(),
            project: project.dir.clone(),
            is_away: false,
            data_root: project.data_dir.clone(),
            host_files: scope.host_files.clone(),
            records: Arc::new(StackRecords { store: store.clone(), stack: name.clone() }),
            stack: name.clone(),
            settings: Arc::default(),
            root,
            probe,
            node,
        };
        run.settings.insert(Endpoints { all: http, stand_in });
        run.settings.insert(SqlServers { all: sql, stand_in: sql_stand_in });
        run.settings.insert(DeclaredPrograms(project.config.programs.clone()));
        run.settings.insert(GrantedPaths::of(project.config.grants.values()));
        let stack = Arc::new(Stack {
            state: Arc::new(project.state()?),
            data_dir: project.data_dir.clone(),
            policies: project.config.policies.clone(),
            keyless: project.options.no_secrets,
            flags: project.flags_for(&name),
            name,
            scope,
            store,
            name_note,
            nonce,
        });
        Ok(Self {
            // They get their machines once those have said who they are.
            kinds: BoundKinds::new(catalogue, run, &Fleet::default()),
            fleet: Fleet::of(&project, &stack.scope.scrubber)?,
            project,
            stack,
            sources,
            unfinished: None,
            whereabouts: Vec::new(),
        })
    }

    pub fn stack(&self) -> &str {
        &self.stack.name
    }

    /// Fails on bad input, and where no plan could be trusted. With `request.write`, it takes the lock.
    pub async fn plan(&mut self, request: &Request) -> Result<Plan, Errors> {
        let plan = match self.reach_for(request, Mode::Run).await {
            Ok(()) => self.make_plan(request, request.write).await,
            Err(errors) => Err(errors),
        };
        self.worded(plan)
    }

    /// Errors as they are to be shown.
    fn worded(&self, plan: Result<Plan, Errors>) -> Result<Plan, Errors> {
        let offers = self.kinds.run.settings.get_or_default::<Offers>();
        plan.map_err(|errors| self.stack.scrub([offers.join(errors), self.fleet.unseen()].concat()))
    }

    async fn make_plan(&mut self, request: &Request, locks: bool) -> Result<Plan, Errors> {
        let ahead = self.read_ahead(request.offline, locks);
        let manifests = self.manifests(request).await;
        let ahead = ahead.await.ok().flatten();
        let mut manifests = manifests?;
        manifests.warnings.extend(self.warnings().await?);
        let mut snapshot = match ahead {
            Some(snapshot) => snapshot?,
            None => self.read_state(&manifests, locks).await?,
        };
        self.drop_outlived(&mut snapshot, request);
        let cases = if request.offline { Vec::new() } else { self.cases().await? };
        let is_first = snapshot.records.is_empty() && !request.offline;
        if is_first && manifests.errors.is_empty() && request.goal == Goal::Manifests {
            self.check_implied_name(&manifests).await?;
        }
        let goes_on = !manifests.late.is_empty() || !self.fleet.is_empty();
        self.unfinished = (goes_on || request.prune && request.write).then(|| manifests.clone());
        let (stack, kinds) = (self.stack.clone(), &mut self.kinds);
        let materials = Materials { stack, kinds, manifests, snapshot, cases };
        let mut plan = delonix_engine::plan(materials, request, Mode::Run).await?;
        plan.warnings.extend(self.fleet.silent_beside(plan.items().iter().map(|it| &it.key)));
        self.occupy(&plan, request, request.write).await?;
        Ok(plan)
    }

    /// About the project's Kinds and their grants.
    pub async fn warnings(&mut self) -> Result<Errors, Errors> {
        self.kinds.catalogue.warnings().await
    }

    /// An edit of the Stack documents can change the stack's name, and all would be made again.
    async fn check_implied_name(&self, manifests: &Manifests) -> Result<(), Diagnostic> {
        let (Some(key), new) = (self.stack.name_note.clone(), self.stack()) else { return Ok(()) };
        let noted = self.stack.with_store(move |store, _| store.get(HOST, &key)).await?;
        let Some(old) = noted.filter(|old| old != new) else { return Ok(()) };
        let (state, name) = (self.stack.state.open(), old.clone());
        let records = blocking(move || state.read(&name)).await?.records;
        let mut files = records.iter().filter_map(|(_, record)| record.file.as_deref());
        let Some(file) = files.find(|&file| manifests.files.contains(file)) else {
            return Ok(());
        };
        let message = format!("{file} was applied as the stack `{old}`, and would now be `{new}`");
        Err(Diagnostic::new(Code::Conflict, message).help(format!(
            "to go on with what it has, set `stack: {old}` in delonix.yaml; to make it all again, set `stack: {new}`"
        )))
    }

    /// The Kind that a name picks, ready to be called.
    pub async fn kind(&mut self, name: &str) -> Result<Arc<Kind>, Errors> {
        Ok(self.kinds.find(name).await?.ok_or_else(|| self.kinds.unknown(name))?)
    }

    /// What the state has of this stack, and the ids that others hold.
    pub async fn snapshot(&self) -> Result<Snapshot, Diagnostic> {
        self.stack.with_store(|store, stack| store.read(stack)).await
    }

    /// The facts of the Kind that a name, plural or short name picks.
    pub async fn facts(&mut self, name: &str) -> Result<Facts, Errors> {
        let catalogue = &mut self.kinds.catalogue;
        Ok(catalogue.find(name).await?.ok_or_else(|| catalogue.unknown(name))?.facts().clone())
    }

    /// Reads the state while the manifests load. `None` if the lock would create the state, or is
    /// not free: whether to go on then depends on the manifests.
    fn read_ahead(
        &self,
        offline: bool,
        locks: bool,
    ) -> JoinHandle<Option<Result<Snapshot, Diagnostic>>> {
        let (store, stack) = (self.stack.store.clone(), self.stack().to_owned());
        spawn_blocking(move || {
            if offline {
                return Some(Ok(Snapshot::default()));
            } else if locks {
                History { store: &*store, stack: &stack }.serial().ok().filter(|&runs| runs > 0)?;
                store.lock(&stack, LockPurpose::Run).ok()?;
            }
            Some(store.read(&stack))
        })
    }

    /// For `write`, takes the lock first.
    async fn read_state(&self, manifests: &Manifests, write: bool) -> Result<Snapshot, Diagnostic> {
        let (store, stack) = (self.stack.store.clone(), self.stack().to_owned());
        let locks = write && manifests.errors.is_empty();
        let declares = manifests.any_given;
        blocking(move || {
            // With nothing declared and nothing owned, there is no call to create a state.
            if locks && (declares || !store.read(&stack)?.records.is_empty()) {
                lock_after_passes(&*store, &stack)?;
            }
            store.read(&stack)
        })
        .await
    }

    /// The documents that the files give. They can be taken once, unless a machine is yet to be made.
    pub async fn manifests(&mut self, request: &Request) -> Result<Manifests, Errors> {
        self.reach(request).await?;
        let sources = match self.fleet.has_unmade() {
            true => self.sources.clone(),
            false => std::mem::take(&mut self.sources),
        };
        if request.goal != Goal::Manifests {
            refuse_any(sources.errors)?;
            return Ok(Manifests { files: sources.files, ..Manifests::default() });
        }
        if sources.files.is_empty() && sources.errors.is_empty() && !request.prune {
            return Err(Diagnostic::new(Code::NoManifests, "found no manifests")
                .help("name them with -f, or under `manifests` in delonix.yaml; -R looks into subfolders")
                .into());
        }
        let mut manifests = Manifests::load(&self.stack.scope, &mut self.kinds, sources).await?;
        if !manifests.any_given && manifests.errors.is_empty() && !request.prune {
            let none = |place| Diagnostic::new(Code::NoManifests, format!("{place} no documents"));
            // The standard input has no name. Empty, it mostly means that its writer failed.
            if manifests.files.contains("") {
                return Err(none("the standard input has").into());
            }
            let help = "a saved plan is given with --plan";
            manifests.warnings.push(none("the manifests have").help(help));
        }
        Ok(manifests)
    }
}

/// The name of the only document whose Kind gives a stack its name.
async fn implied_name(
    sources: &Sources,
    scope: &Scope,
    catalogue: &mut Catalogue,
) -> Result<Option<String>, Errors> {
    let mut naming = Vec::new();
    for kind in sources.kinds() {
        if catalogue.find(kind).await?.is_some_and(|entry| entry.facts().extras.names_stack) {
            naming.push(kind);
        }
    }
    Ok(sources.only_name(&naming, scope))
}

/// An environment has a stack of its own.
fn with_environment(stack: String, project: &Project) -> String {
    match &project.options.env {
        Some(environment) => format!("{stack}-{environment}"),
        None => stack,
    }
}
