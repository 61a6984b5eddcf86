//! Posting events to an endpoint, in order, and never in the way of a pass.

use std::sync::Arc;
use std::time::Duration;

use delonix_engine::cases::Notice;
use delonix_local::RunContext;
use delonix_project::WebhookConfig;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::Revision;

/// Events beyond these are dropped while the endpoint is slow. The log has them all.
const QUEUE: usize = 1000;
const PAUSES: [Duration; 2] = [Duration::from_secs(1), Duration::from_secs(4)];
const LAST_CALL: Duration = Duration::from_secs(3);

/// It holds no revision, or a long queue would keep every old set of documents in memory.
type Post = (Arc<RunContext>, WebhookConfig, Vec<u8>);

pub struct Webhook {
    queue: mpsc::Sender<Post>,
    task: JoinHandle<()>,
}

impl Webhook {
    pub fn start() -> Self {
        let (queue, mut queued) = mpsc::channel::<Post>(QUEUE);
        let task = tokio::spawn(async move {
            while let Some((run, config, body)) = queued.recv().await {
                deliver(&run, &config, body).await;
            }
        });
        Self { queue, task }
    }

    pub fn post(&self, revision: &Revision, notice: &Notice) {
        let Some(config) = &revision.session.project.config.webhook else { return };
        if config.events.as_ref().is_none_or(|events| events.contains(&notice.event)) {
            let body = serde_json::to_vec(notice).unwrap_or_default();
            _ = self.queue.try_send((revision.session.run_context().clone(), config.clone(), body));
        }
    }

    pub async fn finish(self) {
        drop(self.queue);
        _ = tokio::time::timeout(LAST_CALL, self.task).await;
    }
}

async fn deliver(run: &Arc<RunContext>, config: &WebhookConfig, body: Vec<u8>) {
    let (WebhookConfig { endpoint, path, .. }, mut pauses) = (config, PAUSES.into_iter());
    while let Err(fault) =
        delonix_local::capabilities::http::post_json(run, endpoint, path, body.clone()).await
    {
        match pauses.next() {
            Some(pause) => tokio::time::sleep(pause).await,
            None => {
                return tracing::warn!(
                    "an event did not reach the webhook: {}",
                    run.scrubber.scrub(&fault.message)
                );
            }
        }
    }
}
