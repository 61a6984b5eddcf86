//! The gate that every host call passes. It checks the phase, counts writes and ends cancelled calls.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use delonix_model::{Code, Fault, FaultClass, clip, locked};
use rustix::time::{ClockId, clock_gettime};
use tokio::sync::watch;

use crate::call::{Effect, Export, HostCall, Phase};
use crate::probe::{Interference, Probe};
use crate::trap::stop;
use crate::wit::Reply;
use crate::{limits, question};

/// The caller's end of a gate. Dropping it cancels the call, and no write begins after that.
pub struct CancelGuard {
    held: watch::Sender<()>,
    writes: Arc<Mutex<u64>>,
}

impl CancelGuard {
    /// Cancels the call, and says whether a write happened or may have. None begins after this.
    pub fn release(self) -> bool {
        drop(self.held);
        *locked(&self.writes) > 0
    }
}

/// Says whether the caller still waits.
#[derive(Clone)]
pub struct Cancel(watch::Receiver<()>);

impl Cancel {
    fn check(&self) -> wasmtime::Result<()> {
        self.0.has_changed().map(drop).map_err(|_| stop(cancelled()))
    }

    /// Blocks on a future for as long as the caller waits.
    pub fn block_on<T>(mut self, future: impl Future<Output = T>) -> Result<T, Fault> {
        tokio::runtime::Handle::current().block_on(async {
            tokio::select! {
                biased;
                _ = self.0.changed() => Err(cancelled()),
                value = future => Ok(value),
            }
        })
    }
}

fn cancelled() -> Fault {
    Fault::failed(Code::Interrupted, "was cancelled")
}

pub struct Gate {
    export: Export,
    cancel: Cancel,
    /// Those under way, and those that were not refused.
    writes: Arc<Mutex<u64>>,
    compute: Duration,
    /// Processor time counts for so many times less.
    slowness: u32,
    /// The clock and the thread's processor clock, when the guest began.
    began: (Instant, Duration),
    in_host: Duration,
    probe: Option<Arc<dyn Probe>>,
}

impl Gate {
    pub fn new(export: Export, compute: Duration) -> (Self, CancelGuard) {
        let (held, cancel) = watch::channel(());
        let writes = Arc::default();
        let guard = CancelGuard { held, writes: Arc::clone(&writes) };
        (
            Self {
                export,
                cancel: Cancel(cancel),
                writes,
                compute,
                slowness: 1,
                began: (Instant::now(), Duration::ZERO),
                in_host: Duration::ZERO,
                probe: None,
            },
            guard,
        )
    }

    /// Starts the compute budget, on the thread that will run the guest.
    pub fn open(&mut self, probe: Option<Arc<dyn Probe>>, slowness: u32) {
        (self.probe, self.slowness) = (probe, slowness);
        self.began = (Instant::now(), thread_time());
    }

    pub fn export(&self) -> Export {
        self.export
    }

    pub fn cancel(&self) -> Cancel {
        self.cancel.clone()
    }

    /// Whether the guest may go on computing.
    pub fn tick(&self) -> wasmtime::Result<()> {
        self.cancel.check()?;
        // Each is at least the guest's processor time, which would take two system calls in every
        // host call to tell exactly.
        let outside_host = self.began.0.elapsed().saturating_sub(self.in_host);
        let spent = outside_host.min(thread_time().saturating_sub(self.began.1));
        if spent > self.compute.saturating_mul(self.slowness) {
            return Err(stop(limits::out_of_compute(self.compute)));
        }
        Ok(())
    }

    /// Makes a host call. A write that fails as invalid, denied or in conflict must have changed
    /// nothing.
    pub fn pass<T>(&mut self, call: HostCall, body: impl FnOnce() -> Result<T, Fault>) -> Reply<T> {
        Ok(self.attempt(call, body)?.map_err(question::wit_error))
    }

    /// As [`Self::pass`], for a call that is one of several in one reply.
    pub fn attempt<T>(
        &mut self,
        call: HostCall,
        body: impl FnOnce() -> Result<T, Fault>,
    ) -> wasmtime::Result<Result<T, Fault>> {
        self.attempt_telling(call, || by_class(body()))
    }

    /// As [`Self::attempt`], for a call that knows whether it changed anything.
    pub fn attempt_telling<T>(
        &mut self,
        call: HostCall,
        body: impl FnOnce() -> Told<T>,
    ) -> wasmtime::Result<Result<T, Fault>> {
        let Some(probe) = self.probe.clone() else { return self.run(call, body) };
        let interference = probe.before(self.export, call);
        let result = match interference {
            Interference::Stop => return Err(stop(cancelled())),
            Interference::Fail => self.run(call, || {
                by_class(Err(Fault::new(FaultClass::Failed, "met an injected fault")))
            })?,
            Interference::None | Interference::StopAfter => self.run(call, body)?,
        };
        probe.after(result.as_ref().err());
        if interference == Interference::StopAfter { Err(stop(cancelled())) } else { Ok(result) }
    }

    /// Makes several calls at once, unseen by any probe. None is made unless all may be.
    pub fn attempt_together<T>(
        &mut self,
        calls: &[HostCall],
        body: impl FnOnce() -> Result<Vec<Told<T>>, Fault>,
    ) -> wasmtime::Result<Vec<Result<T, Fault>>> {
        self.enter(calls)?;
        let told = self.in_host_time(body).map_err(stop)?;
        Ok(calls.iter().zip(told).map(|(call, told)| self.leave(*call, told)).collect())
    }

    /// Makes a host call that has no way to return an error.
    pub fn pass_or_trap<T>(
        &mut self,
        call: HostCall,
        body: impl FnOnce() -> Result<T, Fault>,
    ) -> wasmtime::Result<T> {
        self.run(call, || by_class(body()))?.map_err(stop)
    }

    fn run<T>(
        &mut self,
        call: HostCall,
        body: impl FnOnce() -> Told<T>,
    ) -> wasmtime::Result<Result<T, Fault>> {
        self.enter(&[call])?;
        let told = self.in_host_time(body);
        Ok(self.leave(call, told))
    }

    fn enter(&self, calls: &[HostCall]) -> wasmtime::Result<()> {
        let is_early = |call: &&HostCall| match call.effect {
            Effect::Read(from) => self.export.phase() < from,
            Effect::Write => self.export.phase() < Phase::Change,
        };
        if let Some(call) = calls.iter().find(is_early) {
            return Err(self.wrong_phase(*call));
        }
        // Under the lock, so that `CancelGuard::release` either counts a write or prevents it.
        let mut writes = locked(&self.writes);
        self.cancel.check()?;
        *writes += calls.iter().filter(|call| call.effect == Effect::Write).count() as u64;
        Ok(())
    }

    fn in_host_time<T>(&mut self, body: impl FnOnce() -> T) -> T {
        let began = Instant::now();
        let value = body();
        self.in_host += began.elapsed();
        value
    }

    fn leave<T>(&self, call: HostCall, (result, changed): Told<T>) -> Result<T, Fault> {
        if call.effect == Effect::Write && !changed {
            *locked(&self.writes) -= 1;
        }
        result
    }

    /// A trap and no error, so that the guest cannot swallow it.
    pub fn wrong_phase(&self, call: HostCall) -> wasmtime::Error {
        let (name, export) = (call.name, self.export.name());
        let on = match call.subject {
            "" => String::new(),
            subject => format!(" on {}", clip(subject)),
        };
        let rule = match call.effect {
            Effect::Write if self.export.phase() < Phase::Change => "which may not write",
            _ => "where it is not offered",
        };
        let message = format!("tried `{name}`{on} in `{export}`, {rule}");
        let fault = Fault { class: FaultClass::Denied, ..Fault::failed(Code::WrongPhase, message) };
        stop(
            fault.with_help(
                call.remedy.unwrap_or("this is a bug in the Kind, and no grant allows it"),
            ),
        )
    }
}

/// A call's result, and whether it changed something or may have.
pub type Told<T> = (Result<T, Fault>, bool);

fn by_class<T>(result: Result<T, Fault>) -> Told<T> {
    use FaultClass::{Conflict, Denied, Invalid};
    let is_refused = matches!(result, Err(Fault { class: Invalid | Denied | Conflict, .. }));
    (result, !is_refused)
}

fn thread_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spin(time: Duration) {
        let until = thread_time() + time;
        while thread_time() < until {}
    }

    #[test]
    fn host_time_is_not_the_guests() {
        let budget = Duration::from_millis(250);
        let (mut gate, _leash) = Gate::new(Export::Actual, budget);
        gate.open(None, 1);
        let slow = || {
            spin(2 * budget);
            Ok(())
        };
        gate.pass_or_trap(HostCall::read("files.digest", "big", Phase::Load), slow).unwrap();
        assert!(gate.tick().is_ok());
        spin(2 * budget);
        assert!(gate.tick().is_err());
    }

    #[test]
    fn only_a_refused_write_is_known_to_have_changed_nothing() {
        for (class, wrote) in [(FaultClass::Denied, false), (FaultClass::Failed, true)] {
            let (mut gate, guard) = Gate::new(Export::Converge, Duration::MAX);
            let reply =
                gate.pass::<()>(HostCall::write("files.write", "a"), || Err(Fault::new(class, "")));
            assert!(reply.unwrap().is_err());
            assert_eq!(guard.release(), wrote);
        }
    }

    #[test]
    fn no_call_begins_once_the_caller_has_gone() {
        let (mut gate, guard) = Gate::new(Export::Converge, Duration::MAX);
        assert!(!guard.release());
        assert!(gate.pass::<()>(HostCall::write("files.write", "a"), || panic!("it ran")).is_err());
    }
}
