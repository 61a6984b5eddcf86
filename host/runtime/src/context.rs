//! The `context` capability: log, clock, chance, checkpoint, catalogue and definitions. It needs
//! no grant.

use std::time::{Duration, SystemTime};

use delonix_model::{Code, Fault, FaultClass, Progress};

use crate::answer;
use crate::call::{Export, HostCall, Phase};
use crate::call_state::CallState;
use crate::limits::{RANDOM_BYTES, too_large};
use crate::wit::Reply;
use crate::wit::context::{Host, Level};

fn always(name: &'static str) -> HostCall<'static> {
    HostCall::read(name, "", Phase::Describe)
}

impl Host for CallState {
    fn log(&mut self, level: Level, message: String) -> wasmtime::Result<()> {
        self.gate.pass_or_trap(always("context.log"), || {
            self.log.write(level, &message);
            Ok(())
        })
    }

    fn now_ms(&mut self) -> wasmtime::Result<u64> {
        self.gate.pass_or_trap(always("context.now-ms"), || {
            let since = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
            Ok(since.as_millis().try_into().unwrap_or(u64::MAX))
        })
    }

    fn sleep_ms(&mut self, duration: u32) -> wasmtime::Result<()> {
        let (cancel, duration) = (self.gate.cancel(), Duration::from_millis(duration.into()));
        let sleep = || cancel.block_on(async { tokio::time::sleep(duration).await });
        self.gate.pass_or_trap(always("context.sleep-ms"), sleep)
    }

    fn random(&mut self, length: u32) -> wasmtime::Result<Vec<u8>> {
        self.gate.pass_or_trap(always("context.random"), || {
            if u64::from(length) > RANDOM_BYTES {
                return Err(too_large("asked for random data", RANDOM_BYTES));
            }
            let mut bytes = vec![0; length as usize];
            getrandom::fill(&mut bytes).map_err(|error| {
                Fault::new(FaultClass::Failed, format!("could not get random data: {error}"))
            })?;
            Ok(bytes)
        })
    }

    fn checkpoint(&mut self, id: String) -> Reply<()> {
        let call = HostCall::write("context.checkpoint", &id);
        let (Export::Converge, Some(checkpoint)) = (self.gate.export(), &self.context.checkpoint)
        else {
            return Err(self.gate.wrong_phase(call));
        };
        self.gate.pass(call, || {
            answer::check_id(&id)?;
            checkpoint(Progress::Id(&id)).map_err(|cause| {
                Fault::failed(Code::StateUnusable, format!("could not record its id: {cause}"))
            })
        })
    }

    fn definitions(&mut self) -> wasmtime::Result<Vec<String>> {
        let definitions = &self.context.definitions;
        self.gate.pass_or_trap(always("context.definitions"), || Ok(definitions.to_vec()))
    }

    fn kind(&mut self) -> wasmtime::Result<Option<String>> {
        Ok(self.context.kind.clone())
    }

    fn catalogue(&mut self) -> wasmtime::Result<String> {
        let catalogue = self.context.catalogue.as_deref().filter(|text| !text.is_empty());
        self.gate.pass_or_trap(always("context.catalogue"), || Ok(catalogue.unwrap_or("[]").into()))
    }
}
