//! The stack that a run is about.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use delonix_manifest::Scope;
use delonix_model::{Code, Diagnostic, Errors, Policies, Scrubber};
use delonix_state::{Location, Sealed};

/// What every stage may read. Clones share everything.
#[derive(Clone)]
pub struct Stack {
    pub name: String,
    pub scope: Arc<Scope>,
    pub store: Arc<Sealed>,
    /// Where the project keeps its state.
    pub state: Arc<Location>,
    /// Where Kinds keep their private data.
    pub data_dir: PathBuf,
    /// By Kind, from `delonix.yaml`.
    pub policies: BTreeMap<String, Policies>,
    /// The run does without the state's key.
    pub keyless: bool,
    /// What picks this stack on a command line, for the commands that a refusal offers.
    pub flags: String,
    /// The entry in which an apply notes the name, if only the manifests gave it.
    pub name_note: Option<String>,
    /// Takes the place of chance in the tokens of creates, so that a recording can be replayed.
    pub nonce: Option<[u8; 12]>,
}

impl Stack {
    pub fn scrubber(&self) -> &Scrubber {
        &self.scope.scrubber
    }

    pub fn scrub(&self, errors: Errors) -> Errors {
        delonix_model::scrub(errors, self.scrubber())
    }

    /// Works on the state, off the async threads. `work` is given the stack's name.
    pub async fn with_store<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Sealed, &str) -> Result<T, Diagnostic> + Send + 'static,
    ) -> Result<T, Diagnostic> {
        let (store, name) = (self.store.clone(), self.name.clone());
        blocking(move || work(&store, &name)).await
    }
}

/// Runs a call to the state off the async threads.
pub async fn blocking<T: Send + 'static>(
    call: impl FnOnce() -> Result<T, Diagnostic> + Send + 'static,
) -> Result<T, Diagnostic> {
    let joined = tokio::task::spawn_blocking(call).await;
    joined.map_err(|error| Diagnostic::new(Code::StateUnusable, error.to_string()))?
}
