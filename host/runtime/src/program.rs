//! A component's bytes, which are compiled only if they are to run.
//!
//! The baseline compiler is many times quicker than the optimising one, and its code is slower. So
//! it serves until a run is long enough to be worth the wait, which in a CI job may be never. It is
//! given only the built-in components: a stranger's code never meets a second compiler's bugs.

use std::borrow::Cow;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use delonix_model::{Fault, digest_of};
use tokio::sync::OnceCell;
use wasmtime::component::InstancePre;

use crate::call_state::CallState;
use crate::job::blocking;
use crate::runtime::Runtime;

/// A run that makes more calls is long enough to gain from optimised code.
const BASELINE_CALLS: usize = 64;

pub struct Program {
    pub runtime: Runtime,
    /// Borrowed if it is built into the host.
    pub bytes: Cow<'static, [u8]>,
    digest: OnceLock<String>,
    calls: AtomicUsize,
    baseline: OnceCell<Option<InstancePre<CallState>>>,
    optimised: OnceCell<InstancePre<CallState>>,
}

impl Program {
    pub fn new(runtime: Runtime, bytes: Cow<'static, [u8]>) -> Arc<Self> {
        let (digest, calls, baseline, optimised) = Default::default();
        Arc::new(Self { runtime, bytes, digest, calls, baseline, optimised })
    }

    /// Its own digest, if there are no definitions.
    pub fn digest_with(&self, definitions: &[String]) -> String {
        let own = self.digest.get_or_init(|| digest_of(&self.bytes)).clone();
        definitions.iter().fold(own, |so_far, next| digest_of(so_far + next))
    }

    /// The code for one call.
    pub async fn code(self: &Arc<Self>) -> Result<&InstancePre<CallState>, Fault> {
        let is_built_in = matches!(self.bytes, Cow::Borrowed(_));
        if is_built_in && self.calls.fetch_add(1, Relaxed) < BASELINE_CALLS {
            let prepare =
                || self.prepare(|runtime, digest, bytes| Ok(runtime.baseline(digest, bytes)));
            if let Some(code) = self.baseline.get_or_try_init(prepare).await? {
                return Ok(code);
            }
        }
        self.optimised.get_or_try_init(|| self.prepare(Runtime::optimised)).await
    }

    async fn prepare<T: Send + 'static>(
        self: &Arc<Self>,
        compile: fn(&Runtime, &str, &[u8]) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let this = Arc::clone(self);
        blocking(move || compile(&this.runtime, &this.digest_with(&[]), &this.bytes)).await
    }
}
