//! The state's lock, shared by the passes that run at one time, and given up when the last ends.

use std::sync::{Arc, Weak};
use std::time::Duration;

use delonix_engine::blocking;
use delonix_model::{Code, Diagnostic};
use delonix_state::{LockPurpose, Store};
use tokio::sync::Mutex;

use crate::Revision;

const RETRY: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct LockSharing(Mutex<Weak<SharedLock>>);

pub struct SharedLock {
    pub store: Arc<dyn Store>,
    place: String,
}

impl LockSharing {
    /// Waits for as long as another run holds the lock.
    pub async fn take(&self, revision: &Revision) -> Result<Arc<SharedLock>, Diagnostic> {
        let mut shared = self.0.lock().await;
        let place = format!("{} {}", revision.stack(), revision.stores.name());
        if let Some(lease) = shared.upgrade().filter(|lease| lease.place == place) {
            return Ok(lease);
        }
        loop {
            let (store, stack) = (revision.stores.open()?, revision.stack().to_owned());
            match blocking(move || store.lock(&stack, LockPurpose::Pass).map(|()| store)).await {
                Ok(store) => {
                    let lease = Arc::new(SharedLock { store, place });
                    *shared = Arc::downgrade(&lease);
                    return Ok(lease);
                }
                Err(error) if error.code == Code::Locked => tokio::time::sleep(RETRY).await,
                Err(error) => return Err(error),
            }
        }
    }
}

impl Drop for SharedLock {
    /// A host call that was given up on may still have the store.
    fn drop(&mut self) {
        self.store.unlock();
    }
}
