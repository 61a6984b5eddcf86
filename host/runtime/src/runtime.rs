//! The engine that compiles and runs all Kinds.

use std::path::PathBuf;
use std::sync::Arc;

use delonix_model::{Fault, FaultClass};
use wasmtime::component::{self, HasSelf, InstancePre, Linker};
use wasmtime::{Config, Engine, OptLevel, Strategy};

use crate::cache::CompileCache;
use crate::call_state::CallState;
use crate::inspect::Surface;
use crate::limits::RuntimeLimits;
use crate::ticker::{Ticker, Ticking};
use crate::{compiler, inspect, wasi_calls, wit};

/// The parts of the cache that hold each compiler's code.
const BASELINE: &str = "baseline";
const OPTIMISED: &str = "code";

/// Compiles and runs Kinds. Clones share everything.
#[derive(Clone)]
pub struct Runtime(Arc<Shared>);

/// One interface of the contract, and how to add its host calls to a linker.
pub struct Interface {
    pub name: &'static str,
    pub link: fn(&mut Linker<CallState>) -> wasmtime::Result<()>,
}

struct Shared {
    interfaces: Vec<Interface>,
    engine: Engine,
    baseline_engine: Option<Engine>,
    cache: Option<CompileCache>,
    limits: RuntimeLimits,
    ticker: Ticker,
}

impl Runtime {
    /// The caller must keep `cache` from the Kinds, as one of the host's own files.
    pub fn new(
        cache: Option<PathBuf>,
        limits: RuntimeLimits,
        interfaces: Vec<Interface>,
    ) -> Result<Self, Fault> {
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
        // Cranelift still makes the trampolines.
        config.strategy(Strategy::Winch).cranelift_opt_level(OptLevel::None);
        // Elsewhere, Wasmtime does not give Winch its highest tier of support.
        let baseline_engine = Engine::new(&config).ok().filter(|_| cfg!(target_arch = "x86_64"));
        let cache = cache.and_then(|root| CompileCache::open(&root, &engine));
        let ticker = Ticker::new([&engine].into_iter().chain(&baseline_engine).cloned().collect());
        Ok(Self(Arc::new(Shared { interfaces, engine, baseline_engine, cache, limits, ticker })))
    }

    pub(crate) fn surface(&self, compiled: &component::Component) -> Result<Surface, Fault> {
        inspect::surface(compiled, |name| self.0.interfaces.iter().any(|it| it.name == name))
    }

    pub(crate) fn limits(&self) -> &RuntimeLimits {
        &self.0.limits
    }

    pub(crate) fn cache(&self) -> Option<&CompileCache> {
        self.0.cache.as_ref()
    }

    pub(crate) fn tick(&self) -> Result<Ticking<'_>, Fault> {
        self.0.ticker.start()
    }

    /// What fits in `limits.compute` with a warm cache must also fit with an empty one.
    pub(crate) fn slowness(&self, engine: &Engine) -> u32 {
        if Engine::same(engine, &self.0.engine) { 1 } else { 4 }
    }

    /// Code that is quick to make, unless an earlier run has left better.
    pub(crate) fn baseline(&self, digest: &str, bytes: &[u8]) -> Option<InstancePre<CallState>> {
        let is_needed = !self.cache().is_some_and(|cache| cache.has(digest, OPTIMISED));
        let engine = self.0.baseline_engine.as_ref().filter(|_| is_needed)?;
        let code = self.code(engine, BASELINE, digest, bytes);
        code.inspect_err(|fault| tracing::info!("no baseline code: {}", fault.message)).ok()
    }

    /// Code that runs fast.
    pub(crate) fn optimised(
        &self,
        digest: &str,
        bytes: &[u8],
    ) -> Result<InstancePre<CallState>, Fault> {
        self.code(&self.0.engine, OPTIMISED, digest, bytes)
    }

    /// From the cache if it is there.
    #[expect(unsafe_code, reason = "wasmtime cannot check native code")]
    fn code(
        &self,
        engine: &Engine,
        part: &str,
        digest: &str,
        bytes: &[u8],
    ) -> Result<InstancePre<CallState>, Fault> {
        if let Some(native) = self.cache().and_then(|cache| cache.get(digest, part))
            // SAFETY: these bytes came from `serialize`. Only this user can write to the cache,
            // and the checksum shows them unchanged.
            && let Ok(cached) = unsafe { component::Component::deserialize(engine, native) }
        {
            return self.link(&cached);
        }
        let compiled = compiler::compile(engine, digest, bytes, self.0.limits.compile)?;
        let code = self.link(&compiled)?;
        if let Some(cache) = self.cache()
            && let Ok(native) = compiled.serialize()
        {
            cache.put(digest, part, &native);
        }
        Ok(code)
    }

    fn link(&self, compiled: &component::Component) -> Result<InstancePre<CallState>, Fault> {
        let surface = self.surface(compiled)?;
        let link = || {
            let mut linker = Linker::new(compiled.engine());
            wit::types::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
            wit::context::add_to_linker::<_, HasSelf<_>>(&mut linker, |state| state)?;
            for interface in &self.0.interfaces {
                (interface.link)(&mut linker)?;
            }
            if surface.wasi {
                wasi_calls::add_to_linker(&mut linker)?;
            }
            linker.instantiate_pre(compiled)
        };
        link().map_err(|error| inspect::misfit(&error))
    }
}
