//! Posting events to an endpoint, in order, and never in the way of a pass.

use std::sync::Arc;
use std::time::Duration;

use delonix_sandbox::World;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use super::{Edition, Notice, Topic};

/// Events beyond these are dropped while the endpoint is slow. The log has them all.
const QUEUE: usize = 1000;
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
const LAST_CALL: Duration = Duration::from_secs(3);

/// Where `watch` posts its events, each as one JSON object.
#[derive(Clone, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WebhookConfig {
    /// The name of one of the `endpoints`.
    pub endpoint: String,
    /// Below the endpoint's URL.
    #[serde(default)]
    pub path: String,
    /// Only these events; by default, all.
    pub events: Option<Vec<Topic>>,
}

/// It holds no edition, or a long queue would keep every old set of documents in memory.
type Post = (Arc<World>, WebhookConfig, Vec<u8>);

pub struct Webhook {
    queue: mpsc::Sender<Post>,
    task: JoinHandle<()>,
}

impl Webhook {
    pub fn start() -> Self {
        let (queue, mut queued) = mpsc::channel::<Post>(QUEUE);
        let task = tokio::spawn(async move {
            while let Some((world, config, body)) = queued.recv().await {
                deliver(&world, &config, body).await;
            }
        });
        Self { queue, task }
    }

    pub fn post(&self, edition: &Edition, notice: &Notice) {
        let Some(config) = &edition.session.project.config.webhook else { return };
        if config.events.as_ref().is_none_or(|events| events.contains(&notice.event)) {
            let body = serde_json::to_vec(notice).unwrap_or_default();
            _ = self.queue.try_send((edition.session.kinds.world.clone(), config.clone(), body));
        }
    }

    pub async fn finish(self) {
        drop(self.queue);
        _ = tokio::time::timeout(LAST_CALL, self.task).await;
    }
}

async fn deliver(world: &Arc<World>, config: &WebhookConfig, body: Vec<u8>) {
    let (WebhookConfig { endpoint, path, .. }, mut pauses) = (config, PAUSES.into_iter());
    while let Err(fault) =
        delonix_sandbox::http::post_json(world, endpoint, path, body.clone()).await
    {
        match pauses.next() {
            Some(pause) => tokio::time::sleep(pause).await,
            None => {
                return tracing::warn!(
                    "an event did not reach the webhook: {}",
                    world.scrubber.scrub(&fault.message)
                );
            }
        }
    }
}
