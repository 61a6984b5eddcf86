//! The controller, as the agent's Kinds reach it.

use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};

use delonix_linux::node::{failed, invalid};
use delonix_local::capabilities::http::{RelayedAnswer, RelayedEndpoint, RelayedRequest, Upstream};
use delonix_model::{Fault, Records, Scrubber, SecretValues, Secrets, locked};
use delonix_runtime::Phase;
use serde::de::DeserializeOwned;
use tokio::sync::mpsc::UnboundedSender;

use crate::wire::{self, Callback, FromAgent};

pub struct Controller {
    outgoing: UnboundedSender<Vec<u8>>,
    asks: Mutex<HashMap<u64, mpsc::Sender<Vec<u8>>>>,
    numbers: AtomicU64,
    pub scrubber: Arc<Scrubber>,
}

impl Controller {
    pub fn new(outgoing: UnboundedSender<Vec<u8>>) -> Self {
        Self { outgoing, asks: Mutex::default(), numbers: 0.into(), scrubber: Arc::default() }
    }

    pub fn send(&self, message: &FromAgent, body: &[u8]) {
        _ = self.outgoing.send(wire::frame(message, body));
    }

    pub fn take_reply(&self, ask: u64, body: Vec<u8>) {
        _ = locked(&self.asks).remove(&ask).map(|it| it.send(body));
    }
}

/// The state, for one binding. Its calls block.
#[derive(Clone)]
pub struct RemoteState {
    controller: Arc<Controller>,
    binding: u64,
    /// `None` once a change has begun.
    fetched: Arc<Mutex<Option<ReadCache>>>,
}

/// What was read since the latest call began, so that a batch takes one round trip for all its records.
#[derive(Default)]
struct ReadCache {
    spaces: HashMap<String, BTreeMap<String, String>>,
    secrets: HashMap<String, Option<SecretValues>>,
}

impl RemoteState {
    pub fn new(controller: Arc<Controller>, binding: u64) -> Self {
        Self { controller, binding, fetched: Arc::new(Mutex::new(Some(ReadCache::default()))) }
    }

    /// It blocks while a reply is awaited.
    pub fn begin(&self, phase: Phase) {
        let mut fetched = locked(&self.fetched);
        *fetched = fetched.take().filter(|_| phase != Phase::Change).map(|_| ReadCache::default());
    }

    /// `None` if the controller must be asked each time.
    fn in_space<T>(
        &self,
        space: &str,
        read: impl FnOnce(&BTreeMap<String, String>) -> T,
    ) -> Result<Option<T>, Fault> {
        let Some(ReadCache { spaces, .. }) = &mut *locked(&self.fetched) else { return Ok(None) };
        if !spaces.contains_key(space) {
            let all: Vec<_> =
                self.ask(Callback::List { space: space.into(), prefix: "".into() })?;
            spaces.insert(space.into(), all.into_iter().collect());
        }
        Ok(spaces.get(space).map(read))
    }

    pub fn ask<T: DeserializeOwned>(&self, request: Callback) -> Result<T, Fault> {
        let (Self { controller, binding, .. }, (reply, replied)) = (self, mpsc::channel());
        let ask = controller.numbers.fetch_add(1, Relaxed);
        locked(&controller.asks).insert(ask, reply);
        controller.send(&FromAgent::Ask { ask, binding: *binding, request }, &[]);
        let reply = replied.recv().map_err(|error| failed("ask the controller", error))?;
        serde_json::from_slice(&reply)
            .map_err(|error| failed("understand the controller", error))?
    }
}

impl Records for RemoteState {
    fn get(&self, space: &str, key: &str) -> Result<Option<String>, Fault> {
        let ask = || self.ask(Callback::Get { space: space.into(), key: key.into() });
        self.in_space(space, |all| all.get(key).cloned())?.map_or_else(ask, Ok)
    }

    fn list(&self, space: &str, prefix: &str) -> Result<Vec<(String, String)>, Fault> {
        let ask = || self.ask(Callback::List { space: space.into(), prefix: prefix.into() });
        let read = |all: &BTreeMap<String, String>| {
            let fitting = all.range(prefix.to_owned()..).take_while(|it| it.0.starts_with(prefix));
            fitting.map(|(key, value)| (key.clone(), value.clone())).collect()
        };
        self.in_space(space, read)?.map_or_else(ask, Ok)
    }

    fn swap(
        &self,
        space: &str,
        key: &str,
        expected: Option<&str>,
        value: Option<&str>,
    ) -> Result<bool, Fault> {
        let [expected, value] = [expected, value].map(|it| it.map(Into::into));
        self.ask(Callback::Swap { space: space.into(), key: key.into(), expected, value })
    }
}

impl Secrets for RemoteState {
    fn get(&self, name: &str) -> Result<Option<SecretValues>, Fault> {
        if let Some(known) = locked(&self.fetched).as_ref().and_then(|it| it.secrets.get(name)) {
            return Ok(known.clone());
        }
        let values: Option<SecretValues> = self.ask(Callback::Secret { name: name.into() })?;
        values.iter().flatten().for_each(|(_, it)| self.controller.scrubber.add(it));
        if let Some(fetched) = &mut *locked(&self.fetched) {
            fetched.secrets.insert(name.into(), values.clone());
        }
        Ok(values)
    }

    fn set(&self, _: &str, _: Option<SecretValues>) -> Result<(), Fault> {
        Err(invalid("cannot store a secret from a machine"))
    }
}

impl Upstream for RemoteState {
    fn describe(&self, endpoint: &str) -> Result<RelayedEndpoint, Fault> {
        self.ask(Callback::Endpoint { name: endpoint.into() })
    }

    fn forward(&self, request: RelayedRequest) -> Result<RelayedAnswer, Fault> {
        self.ask(Callback::Http(request))
    }
}
