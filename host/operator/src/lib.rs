//! The engine of delonix-host, driven by Kubernetes.
//!
//! Each Kind is a custom resource, and each namespace a stack with a `watch` loop of its own. The
//! objects stand for the manifests, and their status for the state.

pub mod access;
mod advice;
mod api;
mod cluster;
mod condition;
mod connection;
pub mod definition;
mod entries;
mod events;
mod lease;
mod lowering;
mod names;
mod namespace;
mod object;
mod share;
mod store;
mod tenant;
mod vault;
mod writes;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use delonix_engine::cases::{Notice, Topic};
use delonix_model::{Code, Diagnostic, Errors, locked};
use delonix_project::{Catalogue, Project};
use delonix_watch::{Settings, WatchStatus};
use tokio::sync::watch;

use self::api::Api;
use self::cluster::Cluster;
use self::lease::LeaderLease;
pub use self::share::Share;

pub struct Operator {
    pub project: Arc<Project>,
    pub catalogue: Catalogue,
    pub share: Share,
    pub settings: Settings,
    /// Where its Lease is; by default, its own namespace.
    pub lease_namespace: Option<String>,
    pub lease_duration: Duration,
    pub tell: Box<dyn Fn(&Notice) + Send + Sync>,
    /// One for each namespace, while it leads.
    pub statuses: Arc<Mutex<Vec<Arc<Mutex<WatchStatus>>>>>,
}

impl Operator {
    /// Leads whenever it can, until `stop` is true.
    pub async fn run(mut self, mut stop: watch::Receiver<bool>) -> Result<(), Errors> {
        let api = connection::client().await.map(Api).map_err(|error| {
            Diagnostic::new(Code::BadConfig, format!("cannot reach a cluster: {error}"))
                .help("set KUBECONFIG, or run in a Pod")
        })?;
        let served = definition::served(&mut self.catalogue).await?;
        let (mut lease, operator) = (LeaderLease::new(api.clone(), &self)?, Arc::new(self));
        loop {
            let fence = tokio::select! {
                fence = lease.acquire() => fence,
                _ = stop.wait_for(|stop| *stop) => break,
            };
            (operator.tell)(&Notice::new(
                Topic::Leading,
                format!("holds the Lease {}", operator.share.name()),
            ));
            let cluster = Cluster::new(operator.clone(), api.clone(), served.clone(), fence);
            // Dropping the cluster's work cancels every change under way.
            tokio::select! {
                () = cluster.run(stop.clone()) => {}
                () = lease.hold() => {
                    (operator.tell)(&Notice::new(Topic::Warning, "lost its Lease, and stands by"));
                    locked(&operator.statuses).clear();
                    continue;
                }
            }
            lease.release().await;
            break;
        }
        (operator.tell)(&Notice::new(Topic::Stopped, "stopped"));
        Ok(())
    }
}
