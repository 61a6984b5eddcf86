//! What a session runs on.

use std::path::PathBuf;
use std::sync::Arc;

use delonix_linux::LinuxHost;
use delonix_local::capabilities::http::StandIn;
use delonix_local::capabilities::sql::SqlStandIn;
use delonix_runtime::Probe;
use delonix_state::Store;

use crate::catalogue::Catalogue;

/// What a session runs on. `kind test` brings its own.
pub struct Dependencies {
    pub catalogue: Catalogue,
    pub store: Arc<dyn Store>,
    pub probe: Option<Arc<dyn Probe>>,
    /// See [`delonix_local::RunContext::root`].
    pub root: Option<PathBuf>,
    pub stand_in: Option<Arc<dyn StandIn>>,
    pub sql_stand_in: Option<SqlStandIn>,
    /// Takes the place of the project's name for the stack.
    pub stack: Option<String>,
    /// Takes the place of this machine.
    pub node: Option<LinuxHost>,
    /// Takes the place of chance in the tokens of creates, so that a recording can be replayed.
    pub nonce: Option<[u8; 12]>,
}

impl Dependencies {
    /// On this machine, as it is.
    pub fn new(catalogue: Catalogue, store: Arc<dyn Store>) -> Self {
        Self {
            catalogue,
            store,
            probe: None,
            root: None,
            stand_in: None,
            sql_stand_in: None,
            stack: None,
            node: None,
            nonce: None,
        }
    }
}
