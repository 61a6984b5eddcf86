//! A component's bytes, which are compiled once, and only if they are to run.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use delonix_model::{Fault, digest_of};
use tokio::sync::OnceCell;
use wasmtime::component::InstancePre;

use crate::call_state::CallState;
use crate::job::blocking;
use crate::runtime::Runtime;

pub struct Program {
    pub runtime: Runtime,
    pub bytes: Cow<'static, [u8]>,
    digest: OnceLock<String>,
    code: OnceCell<InstancePre<CallState>>,
}

impl Program {
    pub fn new(runtime: Runtime, bytes: Cow<'static, [u8]>) -> Arc<Self> {
        Arc::new(Self { runtime, bytes, digest: OnceLock::new(), code: OnceCell::new() })
    }

    /// Its own digest, if there are no definitions.
    pub fn digest_with(&self, definitions: &[String]) -> String {
        let own = self.digest.get_or_init(|| digest_of(&self.bytes)).clone();
        definitions.iter().fold(own, |so_far, next| digest_of(so_far + next))
    }

    pub async fn code(self: &Arc<Self>) -> Result<&InstancePre<CallState>, Fault> {
        let prepare = || {
            let this = Arc::clone(self);
            blocking(move || this.runtime.prepare(&this.digest_with(&[]), &this.bytes))
        };
        self.code.get_or_try_init(prepare).await
    }
}
