//! What answers a Kind's requests in a throwaway world. By default nothing leaves the process.

mod ledger;
mod memory;
mod script;
mod site;
mod tape;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use delonix_engine::{Execution, Goal, Request};
use delonix_local::capabilities::http::{BaseUrl, Endpoint, EndpointSettings, Http, HttpPolicy};
use delonix_local::capabilities::sql::{Sql, SqlServer};
use delonix_model::{Code, Diagnostic, Fault, FaultClass, locked};
use delonix_project::{Dependencies, Project, Session, is_database_url};
use tempfile::TempDir;

pub use self::script::{Injection, Script, Stub};
pub use self::site::Site;
use self::tape::{Recording, TapeAddress};
use crate::{Ruling, Trial, TrialResult, describe};

pub const NEEDS_A_SERVER: &str =
    "the Kind does not fit the built-in server, so it needs --endpoint NAME=URL or --replay DIR";

#[derive(Default)]
pub enum TestBackend {
    /// A REST collection in memory, fresh for each world.
    #[default]
    BuiltIn,
    /// Real servers, by the names of their endpoints.
    Live {
        /// With no URL, the project's.
        urls: Vec<(String, Option<String>)>,
        record: Option<PathBuf>,
    },
    Replay(PathBuf),
}

/// The servers of one `kind test`.
#[derive(Default)]
pub struct Servers {
    backend: TestBackend,
    /// Its endpoints lend their credentials and their policies.
    project: Option<Arc<Project>>,
    /// The project's name for each endpoint that a Kind calls otherwise.
    aliases: BTreeMap<String, String>,
    live: BTreeMap<String, Arc<Endpoint>>,
    databases: BTreeMap<String, Arc<SqlServer>>,
    current: Mutex<TrialState>,
}

/// The state of the law or case that is running.
#[derive(Default)]
struct TrialState {
    recording: Recording,
    sites: Vec<Arc<Site>>,
    /// The one world that may have something on the real servers.
    tenant: Option<(Arc<Site>, WorldCleanup)>,
    left_behind: Vec<String>,
}

/// What it takes to destroy what a world has made, once its trial has let go of it.
pub struct WorldCleanup {
    pub project: Arc<Project>,
    pub dependencies: Dependencies,
    pub _directory: Arc<TempDir>,
}

impl Servers {
    /// `grantee` is the key of the Kind's grant.
    pub fn new(
        project: Arc<Project>,
        grantee: &str,
        backend: TestBackend,
    ) -> Result<Self, Diagnostic> {
        let usage = |message| Diagnostic::new(Code::Usage, message);
        let grants = project.config.grants.values().chain(project.config.grants.get(grantee));
        let grants =
            Vec::from_iter(grants.flat_map(|grant| [grant.of::<Http>(), grant.of::<Sql>()]));
        let pairs = grants.iter().flat_map(|grant| grant.pairs());
        let aliases = pairs.map(|(own, name)| (own.to_owned(), name.to_owned())).collect();
        let mut servers = Self { project: Some(project.clone()), aliases, ..Self::default() };
        match &backend {
            TestBackend::BuiltIn => {}
            TestBackend::Live { urls, .. } => {
                for (name, url) in urls {
                    let name = servers.alias(name).to_owned();
                    if url
                        .clone()
                        .or_else(|| project.endpoint_url(&name))
                        .is_some_and(|it| is_database_url(&it))
                    {
                        servers.databases.insert(
                            name.clone(),
                            project.sql_server(&name, url.as_deref())?.into(),
                        );
                        continue;
                    }
                    let url = url.as_deref().map(BaseUrl::parse).transpose();
                    let url =
                        url.map_err(|why| usage(format!("the URL of --endpoint {name} {why}")))?;
                    let endpoint = project.endpoint(&name, url)?;
                    servers.live.insert(name, endpoint.into());
                }
            }
            TestBackend::Replay(dir) => {
                dir.read_dir().map_err(|error| delonix_linux::unreadable(dir, &error))?;
            }
        }
        Ok(Self { backend, ..servers })
    }

    /// Whether the worlds take turns on the same servers.
    pub(crate) fn are_shared(&self) -> bool {
        !matches!(self.backend, TestBackend::BuiltIn)
    }

    fn alias<'a>(&'a self, name: &'a str) -> &'a str {
        self.aliases.get(name).map_or(name, String::as_str)
    }

    /// An endpoint with the project's policy, at an address that leads nowhere.
    fn pretend(&self, own: &str) -> Result<Arc<Endpoint>, Fault> {
        let name = self.alias(own);
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '-' };
        let host: String = name.chars().take(60).map(plain).collect();
        let base = BaseUrl::parse(&format!("https://{host}.invalid")).map_err(invalid)?;
        Ok(Arc::new(match &self.project {
            Some(project) => {
                project.endpoint(name, Some(base)).map_err(|it| invalid(it.message))?
            }
            None => Endpoint::new(HttpPolicy::open(name, base), EndpointSettings::default()),
        }))
    }

    fn endpoint(&self, own: &str) -> Result<Arc<Endpoint>, Fault> {
        let addresses = &mut locked(&self.current).recording.endpoints;
        match &self.backend {
            TestBackend::BuiltIn => self.pretend(own),
            TestBackend::Live { .. } => {
                let missing =
                    || invalid(format!("uses the endpoint `{own}`: give --endpoint {own}=URL"));
                let endpoint = self.live.get(self.alias(own)).ok_or_else(missing)?;
                addresses.insert(own.into(), TapeAddress::of(&endpoint.policy));
                Ok(endpoint.clone())
            }
            TestBackend::Replay(_) => match addresses.get(own) {
                Some(it) => {
                    Ok(Endpoint::new(it.policy(own).map_err(invalid)?, EndpointSettings::default())
                        .into())
                }
                None => self.pretend(own),
            },
        }
    }

    /// Nothing stands in for PostgreSQL.
    fn database(&self, own: &str) -> Result<Arc<SqlServer>, Fault> {
        let found = self.databases.get(self.alias(own)).cloned();
        found.ok_or_else(|| {
            Fault::new(
                FaultClass::Failed,
                format!("uses the endpoint `{own}`: give --endpoint {own}=postgres://…"),
            )
        })
    }

    /// Whether the trials need not be the same from run to run, as they must for a recording.
    pub(crate) fn may_cut_short(&self) -> bool {
        matches!(self.backend, TestBackend::Live { record: None, .. })
    }

    /// Keeps what the last world made on the real servers, until it is given to [`Self::evict`].
    pub(crate) fn spare_tenant(&self) -> Option<(Arc<Site>, WorldCleanup)> {
        locked(&self.current).tenant.take()
    }

    pub(crate) fn take_left_behind(&self) -> Vec<String> {
        std::mem::take(&mut locked(&self.current).left_behind)
    }

    pub(crate) fn new_site(self: &Arc<Self>) -> Arc<Site> {
        let mut current = locked(&self.current);
        let number = current.sites.len();
        let tape = current.recording.worlds.get(number).cloned().unwrap_or_default();
        let site = Arc::new(Site::new(self.clone(), current.recording.seed, number, tape));
        current.sites.push(site.clone());
        site
    }

    pub(crate) fn are_live(&self) -> bool {
        matches!(self.backend, TestBackend::Live { .. })
    }

    /// Clears the real servers of the world before, if `site` is of another.
    pub(crate) async fn admit(&self, site: &Arc<Site>, tenant: WorldCleanup) {
        if self.are_live() && !site.is_scripted() {
            let before = locked(&self.current).tenant.replace((site.clone(), tenant));
            self.evict(before.filter(|(old, _)| !Arc::ptr_eq(old, site))).await;
        }
    }

    pub(crate) async fn evict(&self, tenant: Option<(Arc<Site>, WorldCleanup)>) {
        let Some((site, WorldCleanup { project, dependencies, _directory })) = tenant else {
            return;
        };
        site.stop_recording();
        let destroy = async {
            let mut session =
                Session::assemble(project, dependencies, &Default::default(), Goal::Nothing)
                    .await?;
            let request = Request { goal: Goal::Nothing, write: true, ..Request::default() };
            Ok(session.plan(&request).await?.apply(Execution::SERIAL).await.report().errors)
        };
        let errors = destroy.await.unwrap_or_else(|errors| errors);
        let failure = (!errors.is_empty()).then(|| describe(&errors));
        locked(&self.current).left_behind.extend(site.inventory().into_iter().chain(failure));
    }

    pub(crate) async fn run_law(
        &self,
        law: usize,
        trial: impl Future<Output = Trial<String>>,
    ) -> Trial<String> {
        let (trial, sites) = self.run_trial(&format!("law-{law}"), trial).await;
        let failure = match trial {
            Err(it) if it.result == Ruling::Failed && law >= 3 && !self.are_shared() => it,
            trial => return trial,
        };
        // Law 3 is the test of whether the Kind speaks the built-in server's API at all.
        let was_called = sites.iter().any(|site| site.was_called());
        let misfit = sites.iter().find_map(|site| site.misfit());
        Err(match misfit.or((law == 3 && was_called).then(|| failure.message.clone())) {
            Some(why) => TrialResult::skipped(format!("{NEEDS_A_SERVER} ({why})")),
            None if was_called => failure.during("on the built-in server"),
            None => failure,
        })
    }

    pub(crate) async fn run_case(
        &self,
        name: &str,
        trial: impl Future<Output = Trial<String>>,
    ) -> Trial<String> {
        self.run_trial(&format!("case-{name}"), trial).await.0
    }

    /// Runs one law or case with its own recording, and clears the servers after it.
    async fn run_trial(
        &self,
        name: &str,
        trial: impl Future<Output = Trial<String>>,
    ) -> (Trial<String>, Vec<Arc<Site>>) {
        let recording = match &self.backend {
            TestBackend::Replay(dir) => Recording::load(dir, name),
            _ => Recording::fresh(),
        };
        match recording {
            Ok(recording) => {
                *locked(&self.current) = TrialState { recording, ..TrialState::default() }
            }
            Err(problem) => return (Err(TrialResult::failed(problem)), Vec::new()),
        }
        let mut trial = Box::pin(trial).await;
        let last = locked(&self.current).tenant.take();
        self.evict(last).await;
        let TrialState { mut recording, sites, mut left_behind, .. } =
            std::mem::take(&mut *locked(&self.current));

        // A trial expects some runs to fail, and so may take a gap in the recording for a fault.
        if let Some(missed) = sites.iter().find_map(|site| site.missed()) {
            let calls = trial.err().map(|it| it.calls).unwrap_or_default();
            let message = format!("the recording has no answer to {missed}: record it again");
            trial = Err(TrialResult { calls, ..TrialResult::failed(message) });
        }
        if let TestBackend::Live { record: Some(dir), .. } = &self.backend {
            recording.worlds = sites.iter().map(|site| site.recorded()).collect();
            trial = recording.save(dir, name).map_err(TrialResult::failed).and(trial);
        }
        left_behind.dedup();
        if !left_behind.is_empty() {
            let (Ok(message) | Err(TrialResult { message, .. })) = &mut trial;
            *message += &format!(" (left on the server: {})", left_behind.join(", "));
        }
        (trial, sites)
    }
}

fn invalid(message: String) -> Fault {
    Fault::new(FaultClass::Invalid, message)
}
