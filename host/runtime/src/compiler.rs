//! Compiling a component, within a time limit.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use delonix_model::{Code, Fault, locked};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::{inspect, limits};

/// The target of log lines that are shown without `-v`, and are no warnings.
pub const NOTICE: &str = "delonix::notice";
const NOTICEABLE: Duration = Duration::from_secs(2);

/// The digests of those that were given up on, and are still being compiled.
static ABANDONED: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());

/// Blocks. Cranelift cannot be interrupted, so it has threads of its own, which nothing waits for.
pub fn compile(
    engine: &Engine,
    digest: &str,
    bytes: &[u8],
    limit: Duration,
) -> Result<Component, Fault> {
    if locked(&ABANDONED).contains(digest) {
        return Err(limits::compiled_too_long(limit));
    }
    let failed = |why: String| Fault::failed(Code::BadComponent, format!("did not compile: {why}"));
    let pool = rayon::ThreadPoolBuilder::new().panic_handler(drop).build();
    let (tell, compiled) = mpsc::channel();
    let (engine, own_digest, bytes) = (engine.clone(), digest.to_owned(), bytes.to_vec());
    pool.map_err(|error| failed(error.to_string()))?.spawn(move || {
        let component = Component::from_binary(&engine, &bytes);
        let mut abandoned = locked(&ABANDONED);
        abandoned.remove(&own_digest);
        _ = tell.send(component);
    });
    let ended = compiled.recv_timeout(limit.min(NOTICEABLE)).or_else(|error| match error {
        RecvTimeoutError::Timeout if limit > NOTICEABLE => {
            announced(|| compiled.recv_timeout(limit - NOTICEABLE))
        }
        error => Err(error),
    });
    let mut abandoned = locked(&ABANDONED);
    match ended.or_else(|_| compiled.try_recv()) {
        Ok(component) => component.map_err(|error| inspect::invalid(&error)),
        Err(mpsc::TryRecvError::Disconnected) => Err(failed("the compiler has a bug".into())),
        Err(mpsc::TryRecvError::Empty) => {
            abandoned.insert(digest.into());
            Err(limits::compiled_too_long(limit))
        }
    }
}

/// One line stands for all that are slow at the same time.
fn announced<T>(wait: impl FnOnce() -> T) -> T {
    static SLOW: AtomicUsize = AtomicUsize::new(0);
    if SLOW.fetch_add(1, SeqCst) == 0 {
        tracing::info!(target: NOTICE, "compiling a Kind for its first use; later runs take it from the cache");
    }
    let ended = wait();
    SLOW.fetch_sub(1, SeqCst);
    ended
}
