//! One leader for each share.
//!
//! No clock is compared with another machine's: a Lease has run out once it has been seen to stay
//! the same for its duration.

use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use delonix_model::{Code, Diagnostic, locked};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout_at};

use crate::Operator;
use crate::api::{self, Api, Collection, Result};

const API_VERSION: &str = "coordination.k8s.io/v1";

pub struct LeaderLease {
    leases: Collection,
    name: String,
    identity: String,
    duration: Duration,
    /// Its version as last seen, and since when.
    seen: Option<(Value, Instant)>,
    fence: Fence,
}

/// Until when this process may write. That is well before another may take over.
#[derive(Clone)]
pub struct Fence(Arc<Mutex<Instant>>);

impl Fence {
    fn end(&self) -> Instant {
        *locked(&self.0)
    }

    pub fn check(&self) -> Result<()> {
        let is_held = Instant::now() < self.end();
        is_held
            .then_some(())
            .ok_or_else(|| Diagnostic::new(Code::StateUnusable, "the Lease is lost"))
    }
}

impl LeaderLease {
    pub fn new(api: Api, operator: &Operator) -> Result<Self> {
        let namespace = operator.lease_namespace.as_deref().unwrap_or(api.0.default_namespace());
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        Ok(Self {
            leases: api.collection(API_VERSION, Some(namespace), "leases"),
            name: operator.share.name(),
            identity: format!("{host}_{}", api::random_word()?),
            duration: operator.lease_duration.max(Duration::from_secs(1)),
            seen: None,
            fence: Fence(Mutex::new(Instant::now()).into()),
        })
    }

    pub async fn acquire(&mut self) -> Fence {
        // What still runs from an earlier term stays fenced off.
        self.fence = Fence(Mutex::new(Instant::now()).into());
        let mut told = None;
        loop {
            match self.try_to_take().await {
                Ok(true) => return self.fence.clone(),
                Ok(false) => {}
                Err(error) if told.as_ref() == Some(&error) => {}
                Err(error) => {
                    tracing::warn!("cannot take the Lease: {}", told.insert(error).message)
                }
            }
            sleep(self.duration / 8).await;
        }
    }

    /// Renews it, and returns once it is lost.
    pub async fn hold(&mut self) {
        loop {
            let end = self.fence.end();
            let renew = async {
                sleep(self.duration / 8).await;
                self.try_to_take().await
            };
            if matches!(timeout_at(end, renew).await, Err(_) | Ok(Ok(false))) {
                *locked(&self.fence.0) = Instant::now();
                return;
            }
        }
    }

    /// So that the next leader need not wait.
    pub async fn release(&mut self) {
        *locked(&self.fence.0) = Instant::now();
        if let Ok(Some(mut lease)) = self.leases.get(&self.name).await
            && lease["spec"]["holderIdentity"] == *self.identity
        {
            lease["spec"]["holderIdentity"] = Value::Null;
            _ = self.leases.put(&lease).await;
        }
    }

    async fn try_to_take(&mut self) -> Result<bool> {
        let began = Instant::now();
        let new = || json!({"apiVersion": API_VERSION, "kind": "Lease", "metadata": {"name": self.name}, "spec": {}});
        let mut lease = self.leases.get(&self.name).await?.unwrap_or_else(new);
        let version = lease["metadata"]["resourceVersion"].clone();
        self.seen.take_if(|seen| seen.0 != version);
        let unchanged_for = self.seen.get_or_insert((version, Instant::now())).1.elapsed();

        let spec = &mut lease["spec"];
        let holder = spec["holderIdentity"].as_str().filter(|holder| !holder.is_empty());
        let time = humantime::format_rfc3339_micros(SystemTime::now().max(SystemTime::UNIX_EPOCH))
            .to_string();
        if holder != Some(&self.identity) {
            let theirs =
                spec["leaseDurationSeconds"].as_u64().map_or(self.duration, Duration::from_secs);
            if holder.is_some() && unchanged_for < theirs {
                return Ok(false);
            }
            spec["leaseTransitions"] =
                spec["leaseTransitions"].as_u64().map_or(0, |count| count + 1).into();
            spec["holderIdentity"] = self.identity.clone().into();
            spec["acquireTime"] = time.clone().into();
        }
        spec["renewTime"] = time.into();
        spec["leaseDurationSeconds"] = (self.duration.as_secs_f64().ceil() as u64).into();
        let is_taken = self.leases.put(&lease).await?.is_some();
        if is_taken {
            *locked(&self.fence.0) = began + self.duration * 2 / 3;
        }
        Ok(is_taken)
    }
}
