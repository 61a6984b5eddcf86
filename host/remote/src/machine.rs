//! One of the project's machines, and the connection that it has at present.

use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use delonix_model::{Code, Fault, FaultClass, Key, clip, locked};
use tokio::sync::Semaphore;

use crate::config::MachineConfig;
use crate::connection::AgentConnection;
use crate::facts::MachineIdentity;
use crate::launch::{Dialer, MachineCommand};

const LONGEST_PAUSE: Duration = Duration::from_secs(300);

/// The machines may lie behind one jump host, whose sshd lets only ten sign in at a time.
static STARTING: Semaphore = Semaphore::const_new(10);

pub struct RemoteMachine {
    pub name: String,
    pub config: MachineConfig,
    /// The resources whose outputs say where it is.
    pub makers: Vec<Key>,
    /// Who it was at the first try: by its own word, or else by the state.
    identity: OnceLock<Option<MachineIdentity>>,
    dialer: Arc<Dialer>,
    link: Mutex<MachineLink>,
}

/// Why there is no address to try.
#[derive(Clone, PartialEq)]
pub enum NoAddress {
    /// An apply is yet to make it.
    Unmade,
    Unusable(String),
}

enum MachineLink {
    Untried,
    Lacking(NoAddress),
    Up(Arc<AgentConnection>),
    Down {
        why: String,
        since: Instant,
        pause: Duration,
    },
    /// It has answered at last, and its documents must be read again, with its facts.
    Newcomer,
}

impl RemoteMachine {
    pub fn new(name: String, config: MachineConfig, dialer: Arc<Dialer>) -> Self {
        let (makers, identity) = Default::default();
        Self { name, config, makers, identity, dialer, link: MachineLink::Untried.into() }
    }

    /// The same machine as these resources give it, not connected yet.
    pub fn at(&self, address: Result<MachineConfig, NoAddress>, makers: Vec<Key>) -> Self {
        let (config, link) = match address {
            Ok(config) => (config, MachineLink::Untried),
            Err(why) => (self.config.clone(), MachineLink::Lacking(why)),
        };
        Self {
            makers,
            link: link.into(),
            ..Self::new(self.name.clone(), config, self.dialer.clone())
        }
    }

    /// Connects, unless it is connected or has just failed to. `remembered` is what the state has.
    pub async fn reach(&self, remembered: Option<MachineIdentity>) {
        let pause = match &*locked(&self.link) {
            MachineLink::Lacking(why) => {
                _ = self.identity.set(remembered.filter(|_| *why != NoAddress::Unmade));
                return;
            }
            MachineLink::Newcomer => return,
            MachineLink::Up(connection) if connection.end.get().is_none() => return,
            MachineLink::Down { since, pause, .. } if since.elapsed() < *pause => return,
            MachineLink::Down { pause, .. } => LONGEST_PAUSE.min(*pause * 2),
            MachineLink::Untried | MachineLink::Up(_) => Duration::from_secs(1),
        };
        let _turn = STARTING.acquire().await;
        let opened = AgentConnection::open(&self.name, &self.config, &self.dialer).await;
        let first = self
            .identity
            .get_or_init(|| opened.as_ref().ok().map(|it| it.identity.clone()).or(remembered));
        let down = |why: &str| MachineLink::Down { why: clip(why), since: Instant::now(), pause };
        *locked(&self.link) = match (opened, first) {
            (Ok(connection), Some(first)) if connection.identity.id == first.id => {
                MachineLink::Up(connection)
            }
            (Ok(_), Some(_)) => down("its name now leads to another machine"),
            (Ok(_), None) => MachineLink::Newcomer,
            (Err(error), _) => down(&error.to_string()),
        };
    }

    /// `None` if it has never answered.
    pub fn identity(&self) -> Option<&MachineIdentity> {
        self.identity.get()?.as_ref()
    }

    pub fn was_tried(&self) -> bool {
        self.identity.get().is_some()
    }

    pub fn is_unmade(&self) -> bool {
        matches!(*locked(&self.link), MachineLink::Lacking(NoAddress::Unmade))
    }

    pub fn is_down(&self) -> bool {
        matches!(*locked(&self.link), MachineLink::Down { .. })
    }

    pub fn is_newcomer(&self) -> bool {
        matches!(*locked(&self.link), MachineLink::Newcomer)
    }

    /// The state that a stack's name belongs to there, if it is connected.
    pub fn owner_of(&self, stack: &str) -> Option<String> {
        locked(&self.connection().ok()?.claims).get(stack).cloned()
    }

    /// Gives a stack's name there to `owner`, or with `None` frees it.
    pub async fn claim(&self, stack: &str, owner: Option<&str>) -> Result<(), Fault> {
        self.connection()?.claim(stack, owner).await.map_err(|why| self.unreachable(&why))
    }

    /// What runs these words there, on a connection of its own. Only `ssh` can give it a terminal.
    pub fn command(&self, words: &[String], terminal: bool) -> std::io::Result<MachineCommand> {
        let line =
            shlex::try_join(words.iter().map(String::as_str)).map_err(std::io::Error::other)?;
        MachineCommand::new(&self.config, &self.dialer, &format!("exec {line}"), terminal)
    }

    /// As records name it. Empty if it has never answered.
    pub fn id(&self) -> &str {
        self.identity().map_or("", |it| &it.id)
    }

    /// Why it does not answer.
    pub fn problem(&self) -> Option<String> {
        match &*locked(&self.link) {
            MachineLink::Untried => None,
            MachineLink::Up(connection) => connection.end.get().cloned(),
            MachineLink::Down { why, .. } | MachineLink::Lacking(NoAddress::Unusable(why)) => {
                Some(why.clone())
            }
            MachineLink::Lacking(NoAddress::Unmade) => Some("it is yet to be made".into()),
            MachineLink::Newcomer => Some("its documents were read without its facts".into()),
        }
    }

    pub(crate) fn connection(&self) -> Result<Arc<AgentConnection>, Fault> {
        if let MachineLink::Up(connection) = &*locked(&self.link) {
            return Ok(connection.clone());
        }
        Err(match self.problem() {
            Some(why) => self.unreachable(&why),
            None => Fault::new(FaultClass::Transient, "only a plan asks its machine"),
        })
    }

    pub(crate) fn unreachable(&self, why: &str) -> Fault {
        Fault::failed(
            Code::Unreachable,
            format!("the machine {} does not answer: {why}", self.name),
        )
        .with_help("all that is on it is left as it is, and the next apply finishes the job")
    }
}
