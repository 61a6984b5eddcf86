//! One of the project's machines, and the connection that it has at present.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use delonix_model::{Code, Fault, FaultClass, Scrubber, clip, locked};
use tokio::sync::Semaphore;

use crate::config::MachineConfig;
use crate::connection::AgentConnection;
use crate::facts::MachineIdentity;

const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// The machines may lie behind one jump host, whose sshd lets only ten sign in at a time.
static STARTING: Semaphore = Semaphore::const_new(10);

pub struct RemoteMachine {
    pub name: String,
    pub config: MachineConfig,
    /// Who it was at the first try: by its own word, or else by the state.
    pub identity: OnceLock<Option<MachineIdentity>>,
    project: PathBuf,
    scrubber: Arc<Scrubber>,
    link: Mutex<MachineLink>,
}

enum MachineLink {
    Untried,
    Up(Arc<AgentConnection>),
    Down { why: String, since: Instant, pause: Duration },
}

impl RemoteMachine {
    pub fn new(
        name: String,
        config: MachineConfig,
        project: PathBuf,
        scrubber: Arc<Scrubber>,
    ) -> Self {
        Self {
            name,
            config,
            identity: OnceLock::new(),
            project,
            scrubber,
            link: MachineLink::Untried.into(),
        }
    }

    /// Connects, unless it is connected or has just failed to. `remembered` is what the state has.
    pub async fn reach(&self, remembered: Option<MachineIdentity>) {
        let pause = match &*locked(&self.link) {
            MachineLink::Up(connection) if connection.end.get().is_none() => return,
            MachineLink::Down { since, pause, .. } if since.elapsed() < *pause => return,
            MachineLink::Down { pause, .. } => LONGEST_PAUSE.min(*pause * 2),
            MachineLink::Untried | MachineLink::Up(_) => Duration::from_secs(1),
        };
        let _turn = STARTING.acquire().await;
        let opened =
            AgentConnection::open(&self.name, &self.config, &self.project, self.scrubber.clone())
                .await;
        let first = self
            .identity
            .get_or_init(|| opened.as_ref().ok().map(|it| it.identity.clone()).or(remembered));
        let down = |why: &str| MachineLink::Down { why: clip(why), since: Instant::now(), pause };
        *locked(&self.link) = match (opened, first) {
            (Ok(connection), Some(first)) if connection.identity.id == first.id => {
                MachineLink::Up(connection)
            }
            (Ok(_), Some(_)) => down("its name now leads to another machine"),
            (Ok(_), None) => {
                down("its documents were read without its facts, so start this command again")
            }
            (Err(error), _) => down(&error.to_string()),
        };
    }

    /// As records name it. Empty if it has never answered.
    pub fn id(&self) -> &str {
        self.identity.get().and_then(Option::as_ref).map_or("", |it| &it.id)
    }

    /// Why it does not answer.
    pub fn problem(&self) -> Option<String> {
        match &*locked(&self.link) {
            MachineLink::Untried => None,
            MachineLink::Up(connection) => connection.end.get().cloned(),
            MachineLink::Down { why, .. } => Some(why.clone()),
        }
    }

    pub(crate) fn connection(&self) -> Result<Arc<AgentConnection>, Fault> {
        match &*locked(&self.link) {
            MachineLink::Untried => {
                Err(Fault::new(FaultClass::Transient, "only a plan asks its machine"))
            }
            MachineLink::Up(connection) => Ok(connection.clone()),
            MachineLink::Down { why, .. } => Err(self.silent(why)),
        }
    }

    pub(crate) fn silent(&self, why: &str) -> Fault {
        Fault::failed(
            Code::Unreachable,
            format!("the machine {} does not answer: {why}", self.name),
        )
        .with_help("all that is on it is left as it is, and the next apply finishes the job")
    }
}
