//! Advances the engines' epochs while a guest runs, and sleeps while none does.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use delonix_model::{Fault, FaultClass};
use wasmtime::Engine;

const TICK: Duration = Duration::from_millis(20);

pub struct Ticker {
    engines: Vec<Engine>,
    running: Arc<AtomicUsize>,
    thread: OnceLock<std::io::Result<Thread>>,
}

/// Keeps the epoch advancing.
pub struct Ticking<'a>(&'a AtomicUsize);

impl Ticker {
    pub fn new(engines: Vec<Engine>) -> Self {
        Self { engines, running: Arc::default(), thread: OnceLock::new() }
    }

    pub fn start(&self) -> Result<Ticking<'_>, Fault> {
        let thread = self.thread.get_or_init(|| self.spawn()).as_ref();
        let thread = thread.map_err(|error| {
            Fault::new(FaultClass::Failed, format!("could not start a thread: {error}"))
        })?;
        if self.running.fetch_add(1, SeqCst) == 0 {
            thread.unpark();
        }
        Ok(Ticking(&self.running))
    }

    fn spawn(&self) -> std::io::Result<Thread> {
        let engines = self.engines.clone();
        let running = Arc::downgrade(&self.running);
        let tick = move || {
            while let Some(guests) = running.upgrade().map(|count| count.load(SeqCst)) {
                if guests == 0 {
                    thread::park();
                } else {
                    thread::sleep(TICK);
                    engines.iter().for_each(Engine::increment_epoch);
                }
            }
        };
        Ok(thread::Builder::new().name("epoch".into()).spawn(tick)?.thread().clone())
    }
}

impl Drop for Ticker {
    fn drop(&mut self) {
        // The thread must find the count gone when it wakes.
        self.running = Arc::default();
        if let Some(Ok(thread)) = self.thread.get() {
            thread.unpark();
        }
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}
