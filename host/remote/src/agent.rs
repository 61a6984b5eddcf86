//! The far end: `delonix-host agent`, which serves one connection on its standard input and output.

mod cache;
mod claims;
mod controller;

use std::collections::HashMap;
use std::io::{self, ErrorKind};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use delonix_linux::node::failed;
use delonix_linux::{HostFiles, LinuxHost};
use delonix_local::RunContext;
use delonix_local::capabilities::http::{Endpoints, Relay};
use delonix_local::capabilities::programs::DeclaredPrograms;
use delonix_model::{Fault, Kind, Progress};
use delonix_runtime::{Component, Runtime};
use tempfile::TempDir;
use tokio::io::{AsyncWriteExt, BufReader};
use tokio::sync::{OnceCell, mpsc};
use tokio::task::{AbortHandle, spawn_blocking};

use self::cache::AgentCache;
use self::controller::{Controller, RemoteState};
use crate::facts::{MachineFacts, MachineIdentity};
use crate::sources;
use crate::wire::{self, Callback, FromAgent, KindCall, Terms, ToAgent, VERSION};

struct Agent {
    cache: Arc<AgentCache>,
    data: PathBuf,
    controller: Arc<Controller>,
    runtime: Option<Runtime>,
    /// By digest and Kind. They outlast a run, as under `watch`.
    components: HashMap<(String, String), Arc<OnceCell<Component>>>,
    nodes: HashMap<u64, Weak<LinuxHost>>,
    bindings: HashMap<u64, Arc<AgentBinding>>,
    calls: HashMap<u64, AbortHandle>,
}

/// One Kind in one run. It is loaded at its first call.
struct AgentBinding {
    terms: Terms,
    run: Arc<RunContext>,
    runtime: Runtime,
    cache: Arc<AgentCache>,
    state: RemoteState,
    component: Arc<OnceCell<Component>>,
    kind: OnceCell<Kind>,
    _sources: TempDir,
}

/// Serves until its input ends. What is then under way is cut short, as by a kill.
pub async fn serve(cache: &Path, data: PathBuf) -> io::Result<()> {
    let stream = |it: &dyn AsFd| {
        it.as_fd().try_clone_to_owned().map(|it| tokio::fs::File::from_std(it.into()))
    };
    let (mut input, mut output) = (BufReader::new(stream(&io::stdin())?), stream(&io::stdout())?);
    let (outgoing, mut frames) = mpsc::unbounded_channel::<Vec<u8>>();
    tokio::spawn(async move {
        while let Some(frame) = frames.recv().await
            && output.write_all(&frame).await.is_ok()
            && output.flush().await.is_ok()
        {}
    });
    let (cache, controller) =
        (Arc::new(AgentCache::open(cache)?), Arc::new(Controller::new(outgoing)));
    let node = LinuxHost::new(&data);
    let identity = MachineIdentity { id: node.id(), facts: MachineFacts::gather().await }.into();
    let claims = claims::all(&node).map_err(|it| io::Error::other(it.message))?;
    let components = cache.components();
    controller
        .send(&FromAgent::Hello { version: VERSION.into(), identity, components, claims }, &[]);

    let (runtime, components, nodes, bindings, calls) = Default::default();
    let mut agent = Agent { cache, data, controller, runtime, components, nodes, bindings, calls };
    let end = loop {
        match wire::read(&mut input, u32::MAX)
            .await
            .and_then(|(message, body)| agent.take_in(message, body))
        {
            Ok(()) => {}
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => break Ok(()),
            Err(error) => break Err(error),
        }
    };
    // Calls that are under way still hold it.
    _ = std::fs::remove_dir_all(agent.cache.sources.path());
    end
}

impl Agent {
    fn take_in(&mut self, message: ToAgent, body: Vec<u8>) -> io::Result<()> {
        let bound = |binding| self.bindings.get(&binding).cloned().ok_or(ErrorKind::InvalidInput);
        match message {
            ToAgent::Component { digest } => self.cache.put_component(&digest, &body)?,
            ToAgent::Bind { binding, terms } => {
                let bound = self.bind(binding, *terms)?;
                self.bindings.insert(binding, bound.into());
            }
            ToAgent::Unbind { binding } => _ = self.bindings.remove(&binding),
            ToAgent::Source { binding, path, mode, entry } => {
                sources::store(&bound(binding)?.run.project, &path, mode, &entry, &body)?
            }
            ToAgent::Call { call, binding, request, secrets } => {
                let (bound, controller) = (bound(binding)?, self.controller.clone());
                secrets.iter().for_each(|it| controller.scrubber.add(it));
                let task = tokio::spawn(async move {
                    controller
                        .send(&FromAgent::Answer { call }, &bound.answer(call, *request).await)
                });
                self.calls.retain(|_, task| !task.is_finished());
                self.calls.insert(call, task.abort_handle());
            }
            ToAgent::Claim { call, stack, owner } => {
                let done = claims::set(&LinuxHost::new(&self.data), &stack, owner);
                self.controller.send(&FromAgent::Answer { call }, &wire::json(&done));
            }
            ToAgent::Cancel { call } => {
                self.calls.remove(&call).iter().for_each(AbortHandle::abort)
            }
            ToAgent::Reply { ask } => self.controller.take_reply(ask, body),
        }
        Ok(())
    }

    fn bind(&mut self, binding: u64, terms: Terms) -> io::Result<AgentBinding> {
        let settings = &terms.settings;
        let start =
            || delonix_local::runtime(Some(self.cache.dir.clone()), settings.limits.clone());
        let runtime = self
            .runtime
            .clone()
            .map_or_else(start, Ok)
            .map_err(|it| io::Error::other(it.message))?;
        self.runtime = Some(runtime.clone());
        self.nodes.retain(|_, node| node.strong_count() > 0);
        let node = self.nodes.get(&settings.number).and_then(Weak::upgrade);
        let node = node.unwrap_or_else(|| LinuxHost::new(&self.data).into());
        self.nodes.insert(settings.number, Arc::downgrade(&node));

        let (sources, state) = (
            TempDir::new_in(self.cache.sources.path())?,
            RemoteState::new(self.controller.clone(), binding),
        );
        let mut host_files = HostFiles::new(sources.path());
        self.cache
            .own_files()
            .chain([node.dir.clone()])
            .chain(settings.off_limits.clone())
            .for_each(|it| host_files.protect(&it));
        let run = Arc::new(RunContext {
            project: sources.path().into(),
            is_away: true,
            data_root: self.data.clone(),
            stack: settings.stack.clone(),
            host_files: host_files.into(),
            records: Arc::new(state.clone()),
            secrets: Arc::new(state.clone()),
            scrubber: self.controller.scrubber.clone(),
            settings: Arc::default(),
            node,
            root: None,
            probe: None,
        });
        run.settings.insert(DeclaredPrograms(settings.programs.clone()));
        run.settings.insert(settings.granted_paths.clone());
        let relay = Arc::new(Relay::new(state.clone()));
        run.settings.insert(Endpoints { stand_in: Some(relay), ..Endpoints::default() });
        let component =
            self.components.entry((terms.digest.clone(), terms.kind.clone())).or_default().clone();
        Ok(AgentBinding {
            terms,
            run,
            runtime,
            cache: self.cache.clone(),
            state,
            component,
            kind: OnceCell::new(),
            _sources: sources,
        })
    }
}

impl AgentBinding {
    async fn load(&self) -> Result<Component, Fault> {
        let bytes = self
            .cache
            .component(&self.terms.digest)
            .map_err(|error| failed("read its component", error))?;
        let first = Component::load(&self.runtime, bytes.into()).await?;
        let mut all = first.siblings().await?.into_iter().chain([first]);
        all.find(|it| it.facts().kind == self.terms.kind)
            .ok_or_else(|| failed("load its component", "it holds another Kind"))
    }

    async fn bind(&self) -> Result<Kind, Fault> {
        let component = self.component.get_or_try_init(|| self.load()).await?;
        // The controller checks the documents.
        let schema = delonix_model::Schema::new(serde_json::json!({}))
            .map_err(|why| failed("load its component", why))?;
        delonix_local::bind(component, schema.into(), &self.terms.authority, &self.run)
    }

    /// The JSON of a `Result`, which is an error if the Kind could not be called at all.
    async fn answer(&self, call: u64, request: KindCall) -> Vec<u8> {
        fn given(answer: impl serde::Serialize) -> Vec<u8> {
            wire::json(&Ok::<_, Fault>(answer))
        }
        let kind = match self.kind.get_or_try_init(|| self.bind()).await {
            Ok(kind) => &kind.handle,
            Err(fault) => return wire::json(&Err::<(), _>(fault)),
        };
        let (state, phase) = (self.state.clone(), request.phase());
        _ = spawn_blocking(move || state.begin(phase)).await;
        let state = self.state.clone();
        let checkpoint = move |progress: Progress| match progress {
            Progress::Id(id) => {
                state.ask(Callback::Checkpoint { call, id: id.into() }).map_err(|it| it.message)
            }
            Progress::Accepted | Progress::Endpoint(_) => Ok(()),
        };
        match request {
            KindCall::Desired(documents) => given(kind.desired(documents).await),
            KindCall::Actual(targets) => given(kind.actual(targets).await),
            KindCall::Presence(targets) => given(kind.presence(targets).await),
            KindCall::Upgrade(old) => given(kind.upgrade(old).await),
            KindCall::Operate(target, operation) => given(kind.operate(target, operation).await),
            KindCall::List => given(kind.list(Vec::new()).await),
            KindCall::Converge(change, timeout) => {
                given(kind.converge(change, timeout, Box::new(checkpoint)).await)
            }
            KindCall::Remove(target, timeout) => given(kind.remove(target, timeout).await),
        }
    }
}
