//! The controller, as the agent's Kinds reach it.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, mpsc};

use delonix_linux::node::{failed, invalid};
use delonix_model::{Fault, Records, Scrubber, SecretValues, Secrets, locked};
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
pub struct RemoteState(pub Arc<Controller>, pub u64);

impl RemoteState {
    pub fn ask<T: DeserializeOwned>(&self, request: Callback) -> Result<T, Fault> {
        let (Self(controller, binding), (reply, replied)) = (self, mpsc::channel());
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
        self.ask(Callback::Get { space: space.into(), key: key.into() })
    }

    fn list(&self, space: &str, prefix: &str) -> Result<Vec<(String, String)>, Fault> {
        self.ask(Callback::List { space: space.into(), prefix: prefix.into() })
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
        let values: Option<SecretValues> = self.ask(Callback::Secret { name: name.into() })?;
        values.iter().flatten().for_each(|(_, it)| self.0.scrubber.add(it));
        Ok(values)
    }

    fn set(&self, _: &str, _: Option<SecretValues>) -> Result<(), Fault> {
        Err(invalid("cannot store a secret from a machine"))
    }
}
