//! The controller's end of one connection, on which many calls are under way at once.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Duration;

use delonix_model::{Fault, Scrubber, clip, locked};
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::process::{Child, ChildStderr, ChildStdout};
use tokio::sync::{Semaphore, mpsc, oneshot};
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use crate::callback::{self, Allowance};
use crate::config::MachineConfig;
use crate::facts::MachineIdentity;
use crate::launch::{Dialer, Launch, read_line};
use crate::wire::{self, FromAgent, KindCall, LARGEST_PART, ToAgent, VERSION};

/// It covers the sending of the agent.
const LONGEST_START: Duration = Duration::from_secs(600);
const LARGEST_HELLO: u32 = 1 << 20;
const MOST_WARNINGS: usize = 1000;
/// Each takes a thread while it is served.
const MOST_ASKS: usize = 8;
const LONGEST_CLAIM: Duration = Duration::from_secs(60);

/// The agent ends when this is dropped.
pub struct AgentConnection {
    pub identity: MachineIdentity,
    /// The digests of the components that the agent has.
    pub components: tokio::sync::Mutex<HashSet<String>>,
    /// By the name of a stack, the state that it belongs to there.
    pub claims: Mutex<BTreeMap<String, String>>,
    outgoing: mpsc::Sender<Vec<u8>>,
    asks: Arc<Semaphore>,
    calls: Mutex<HashMap<u64, PendingCall>>,
    numbers: AtomicU64,
    /// Why it has ended.
    pub end: OnceLock<String>,
    _child: Child,
}

struct PendingCall {
    allowance: Option<Arc<Allowance>>,
    answer: oneshot::Sender<Vec<u8>>,
}

/// Cancels a call that is given up on.
struct CancelOnDrop<'a>(&'a AgentConnection, u64);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        if locked(&self.0.calls).remove(&self.1).is_some() {
            self.0.try_send(&ToAgent::Cancel { call: self.1 });
        }
    }
}

impl AgentConnection {
    /// Starts the agent, and waits for its greeting.
    pub async fn open(
        name: &str,
        config: &MachineConfig,
        dialer: &Dialer,
    ) -> io::Result<Arc<Self>> {
        let (launch, mut child) = Launch::begin(config, dialer).await?;
        let pipes = child.stdin.take().zip(child.stdout.take()).zip(child.stderr.take());
        let ((mut input, output), errors) = pipes.ok_or(ErrorKind::BrokenPipe)?;
        let mut output = BufReader::new(output);
        let complaints = tokio::spawn(relay(name.into(), errors, dialer.scrubber.clone()));
        let greeting = async {
            launch.hand_over(&mut input, &mut output).await?;
            wire::read(&mut output, LARGEST_HELLO).await
        };
        let (identity, components, claims) = match timeout(LONGEST_START, greeting).await? {
            Ok((FromAgent::Hello { version, identity, components, claims }, _))
                if version == VERSION && is_id(&identity.id) =>
            {
                (*identity, components, claims)
            }
            Ok(_) => {
                return Err(io::Error::other(format!("its agent is not delonix-host {VERSION}")));
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::UnexpectedEof | ErrorKind::BrokenPipe) =>
            {
                let said = timeout(Duration::from_secs(5), complaints)
                    .await
                    .ok()
                    .and_then(Result::ok)
                    .flatten();
                return Err(io::Error::other(said.unwrap_or("the connection has ended".into())));
            }
            Err(error) => return Err(error),
        };
        let (outgoing, mut frames) = mpsc::channel::<Vec<u8>>(64);
        tokio::spawn(async move {
            while let Some(frame) = frames.recv().await
                && input.write_all(&frame).await.is_ok()
            {}
        });
        let connection = Arc::new(Self {
            identity,
            components: HashSet::from_iter(components).into(),
            claims: claims.into(),
            outgoing,
            asks: Semaphore::new(MOST_ASKS).into(),
            calls: Mutex::default(),
            numbers: AtomicU64::new(0),
            end: OnceLock::new(),
            _child: child,
        });
        tokio::spawn(listen(Arc::downgrade(&connection), output));
        Ok(connection)
    }

    pub fn number(&self) -> u64 {
        self.numbers.fetch_add(1, Relaxed)
    }

    /// A failure shows at the next call.
    pub async fn send(&self, message: &ToAgent, body: &[u8]) {
        _ = self.outgoing.send(wire::frame(message, body)).await;
    }

    /// Drops the message if the queue is full, so it is for what only spares the agent some work.
    pub fn try_send(&self, message: &ToAgent) {
        _ = self.outgoing.try_send(wire::frame(message, &[]));
    }

    /// Gives the answer's JSON, or why there is none.
    pub async fn call(
        &self,
        request: KindCall,
        secrets: Vec<String>,
        allowance: Allowance,
        patience: Duration,
    ) -> Result<Vec<u8>, String> {
        let (call, binding) = (self.number(), allowance.binding);
        let message = ToAgent::Call { call, binding, request: request.into(), secrets };
        self.exchange(call, message, Some(allowance.into()), patience).await
    }

    /// See [`ToAgent::Claim`].
    pub async fn claim(&self, stack: &str, owner: Option<&str>) -> Result<(), String> {
        let call = self.number();
        let message = ToAgent::Claim { call, stack: stack.into(), owner: owner.map(Into::into) };
        let answer = self.exchange(call, message, None, LONGEST_CLAIM).await?;
        let answer = serde_json::from_slice::<Result<(), Fault>>(&answer);
        answer.map_err(|_| "it sent what is no answer")?.map_err(|it| clip(&it.message))?;
        let mut claims = locked(&self.claims);
        claims.remove(stack);
        claims.extend(owner.map(|owner| (stack.into(), owner.into())));
        Ok(())
    }

    async fn exchange(
        &self,
        call: u64,
        message: ToAgent,
        allowance: Option<Arc<Allowance>>,
        patience: Duration,
    ) -> Result<Vec<u8>, String> {
        let (answer, answered) = oneshot::channel();
        locked(&self.calls).insert(call, PendingCall { allowance, answer });
        let _guard = CancelOnDrop(self, call);
        let exchange = async {
            self.end.get().is_none().then_some(())?;
            self.send(&message, &[]).await;
            answered.await.ok()
        };
        let answer = timeout(patience, exchange).await.unwrap_or_else(|_| {
            self.close(format!("it has said nothing for {} s", patience.as_secs()));
            None
        });
        answer.ok_or_else(|| self.end.get().cloned().unwrap_or_default())
    }

    fn close(&self, why: String) {
        _ = self.end.set(why);
        locked(&self.calls).clear();
    }

    async fn take_in(&self, message: FromAgent, body: Vec<u8>) -> io::Result<()> {
        match message {
            FromAgent::Answer { call } => {
                if let Some(pending) = locked(&self.calls).remove(&call) {
                    _ = pending.answer.send(body);
                }
            }
            FromAgent::Ask { ask, binding, request } => {
                let own = |(call, it): (&u64, &PendingCall)| {
                    Some((*call, it.allowance.clone().filter(|it| it.binding == binding)?))
                };
                let turn = self.asks.clone().acquire_owned().await.map_err(io::Error::other)?;
                let underway = Vec::from_iter(locked(&self.calls).iter().filter_map(own));
                let outgoing = self.outgoing.clone();
                spawn_blocking(move || {
                    let reply = wire::json(&callback::serve(request, &underway));
                    _ = outgoing.blocking_send(wire::frame(&ToAgent::Reply { ask }, &reply));
                    drop(turn);
                });
            }
            FromAgent::Hello { .. } => return Err(io::Error::other("it has begun anew")),
        }
        Ok(())
    }
}

/// It goes into the state and into messages, and must not pass for the project or an endpoint.
fn is_id(text: &str) -> bool {
    text.strip_prefix("the machine ").is_some_and(|it| it.len() == 12 && hex::decode(it).is_ok())
}

async fn listen(connection: Weak<AgentConnection>, mut output: BufReader<ChildStdout>) {
    loop {
        let frame = wire::read(&mut output, LARGEST_PART).await;
        let Some(connection) = connection.upgrade() else { return };
        let handled = match frame {
            Ok((message, body)) => connection.take_in(message, body).await,
            Err(error) => Err(error),
        };
        match handled {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => {
                return connection.close("the connection was lost".into());
            }
            Err(error) => return connection.close(error.to_string()),
        }
    }
}

/// Passes on what the agent logs, and gives the last lines that anything else has printed.
async fn relay(name: String, errors: ChildStderr, scrubber: Arc<Scrubber>) -> Option<String> {
    let (mut errors, mut last, mut warnings) = (BufReader::new(errors), Vec::new(), 0);
    while let Some(line) = read_line(&mut errors).await {
        let line = clip(&scrubber.scrub_words(&line));
        match line.strip_prefix("warning: ") {
            Some(_) if warnings == MOST_WARNINGS => {}
            Some(warning) => {
                warnings += 1;
                tracing::warn!(machine = name, "{warning}");
            }
            None if line.is_empty() => {}
            None => {
                tracing::debug!(machine = name, "{line}");
                last.drain(..last.len().saturating_sub(2));
                last.push(line.trim().to_owned());
            }
        }
    }
    (!last.is_empty()).then(|| last.join("; "))
}
