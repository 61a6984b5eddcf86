//! The engine that compiles and runs all Kinds.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use delonix_plan::{Fault, FaultClass};
use wasmtime::component::{self, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine};

use crate::cache::Cache;
use crate::store::State;
use crate::ticker::{Ticker, Ticking};
use crate::{Component, Limits, compiler, inspect, wasi, wit};

/// Compiles and runs Kinds. Clones share everything.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

struct Shared {
    engine: Engine,
    cache: Option<Cache>,
    limits: Limits,
    ticker: Ticker,
}

impl Runtime {
    /// The caller must keep `cache` from the Kinds, with [`crate::HostFiles::protect`].
    pub fn new(cache: Option<PathBuf>, limits: Limits) -> Result<Self, Fault> {
        let mut config = Config::new();
        config.epoch_interruption(true);
        // No backtrace is shown, so the tables for one are not compiled.
        config
            .wasm_backtrace_max_frames(None)
            .generate_address_map(false)
            .native_unwind_info(false);
        let engine = Engine::new(&config).map_err(|error| {
            Fault::new(FaultClass::Failed, format!("WebAssembly cannot run here: {error:#}"))
        })?;
        let cache = cache.and_then(|root| Cache::open(&root, &engine));
        Ok(Self(Arc::new(Shared { engine, cache, limits, ticker: Ticker::default() })))
    }

    /// Checks a component against the contract, and learns its facts.
    pub async fn load(&self, bytes: Cow<'static, [u8]>) -> Result<Component, Fault> {
        Component::load(self.clone(), bytes).await
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.0.limits
    }

    pub(crate) fn cache(&self) -> Option<&Cache> {
        self.0.cache.as_ref()
    }

    pub(crate) fn tick(&self) -> Result<Ticking<'_>, Fault> {
        self.0.ticker.start(&self.0.engine)
    }

    /// Code ready to instantiate, from the cache if it is there.
    pub(crate) fn prepare(&self, digest: &str, bytes: &[u8]) -> Result<InstancePre<State>, Fault> {
        if let Some(cached) = self.cached_code(digest) {
            return self.link(&cached);
        }
        let compiled = compiler::compile(&self.0.engine, digest, bytes, self.0.limits.compile)?;
        let code = self.link(&compiled)?;
        if let Some(cache) = self.cache()
            && let Ok(native) = compiled.serialize()
        {
            cache.put(digest, "code", &native);
        }
        Ok(code)
    }

    #[expect(unsafe_code, reason = "wasmtime cannot check native code")]
    fn cached_code(&self, digest: &str) -> Option<component::Component> {
        let native = self.cache()?.get(digest, "code")?;
        // SAFETY: these bytes came from `serialize`. Only this user can write to the cache, and
        // the checksum shows them unchanged.
        unsafe { component::Component::deserialize(&self.0.engine, native) }.ok()
    }

    fn link(&self, compiled: &component::Component) -> Result<InstancePre<State>, Fault> {
        let surface = inspect::surface(compiled)?;
        let link = || {
            let mut linker = Linker::new(&self.0.engine);
            wit::AnyKind::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
            if surface.wasi {
                wasi::add_to_linker(&mut linker)?;
            }
            linker.instantiate_pre(compiled)
        };
        link().map_err(|error| inspect::misfit(&error))
    }
}
