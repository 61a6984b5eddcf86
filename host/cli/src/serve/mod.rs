//! What `--listen` serves.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use delonix_engine::watch::Status;
use delonix_plan::Diagnostic;

pub type Address = SocketAddr;

pub async fn start(
    _: &Address,
    _: impl Fn() -> Vec<Arc<Mutex<Status>>> + Send + Sync + 'static,
) -> Result<(), Diagnostic> {
    Ok(())
}
