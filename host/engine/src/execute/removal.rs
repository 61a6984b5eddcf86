//! One removal: a last look before it, and after it a wait until the resource is gone.

use std::time::Duration;

use delonix_model::{
    ArcStr, Attempt, Code, Fault, FaultClass, Kind, Observed, Record, Remedy, Target,
};
use delonix_plan::{Action, delete};
use tokio::time::{Instant, sleep};

/// How long a server may go on showing what it has removed, unless `lifecycle.timeout` says.
const LINGERING: Duration = Duration::from_secs(60);
/// Some servers refuse to speak of what is gone, so this many errors in a row count as that.
const REFUSALS: usize = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

pub(super) struct Removal {
    pub target: Target,
    /// The id that was checked against all others' just before.
    pub checked_id: Option<ArcStr>,
    /// Someone has named it, so its data may go with it.
    pub is_named: bool,
    /// Its Kind has found it since it was made.
    pub was_seen: bool,
    /// Its Kind only puts it back as it was.
    pub stays: bool,
}

impl Removal {
    pub async fn run(
        mut self,
        kind: &Kind,
        record: &Record,
        timeout: Option<Duration>,
    ) -> Attempt<()> {
        match self.is_still_ours(kind, record).await {
            Ok(true) => {}
            looked => return Attempt { result: looked.map(drop), wrote: false },
        }
        let attempt = kind.handle.remove(self.target.clone(), timeout).await;
        if attempt.result.is_err() || !kind.is_fallible || self.stays {
            return attempt;
        }
        let target = Target { interrupted: true, ..self.target };
        Attempt { result: await_gone(kind, target, timeout.unwrap_or(LINGERING)).await, ..attempt }
    }

    /// Time has passed since the plan.
    async fn is_still_ours(&mut self, kind: &Kind, record: &Record) -> Result<bool, Fault> {
        let mut found = look(kind, &self.target).await?;
        if found.is_none() && kind.is_fallible {
            found = look(kind, &self.target).await?;
        }
        // Its id may be another's by now, and a YAML Kind would send the DELETE all the same.
        let was_seen = self.was_seen && !self.target.interrupted;
        if found.is_none() && was_seen && kind.is_interpreted && kind.goes_by_fields {
            return Ok(false);
        }
        let verdict = delete(&self.target.stack, kind.schema.marks(), record, found.as_ref());
        let conflict = |reason: String| Err(Fault::new(FaultClass::Conflict, reason));
        if verdict.action != Action::Delete {
            return conflict(verdict.explanation());
        } else if verdict.on_paper {
            return Ok(false);
        } else if let Some(loss) = verdict.loss.filter(|_| !self.is_named) {
            return conflict(format!("it has changed since the plan, and {loss}"));
        }
        // A create that was cut short never heard the id and the outputs, which `remove` goes by.
        if let Some(found) = found.filter(|_| record.applied.is_none()) {
            if let Some(id) = found.id.as_ref().filter(|_| found.id != self.checked_id) {
                return conflict(format!("{id} has appeared in its place since the plan"));
            }
            let target = &mut self.target;
            (target.id, target.outputs) = (target.id.take().or(found.id), found.outputs);
        }
        Ok(true)
    }
}

pub(super) async fn look(kind: &Kind, target: &Target) -> Result<Option<Observed>, Fault> {
    Ok(kind.handle.actual(vec![target.clone()]).await.pop().transpose()?.flatten())
}

/// Some servers remove things in their own time, and all say "not found" to a wrong URL.
async fn await_gone(kind: &Kind, target: Target, patience: Duration) -> Result<(), Fault> {
    let (deadline, mut pause) = (Instant::now() + patience, FIRST_PAUSE);
    let is_it =
        |found: &Observed| found.id.is_none() || target.id.is_none() || found.id == target.id;
    let mut refusals = 0;
    let mut lingers = |seen: Result<Option<Observed>, Fault>| {
        let is_refusal = seen.as_ref().is_err_and(|fault| fault.class != FaultClass::Transient);
        refusals = if is_refusal { refusals + 1 } else { 0 };
        seen.map_or(refusals < REFUSALS, |found| found.as_ref().is_some_and(is_it))
    };
    while lingers(look(kind, &target).await) {
        if Instant::now() >= deadline {
            let patience = humantime::format_duration(patience);
            let message = format!("its server still shows it, {patience} after its removal");
            return Err(Fault::failed(Code::ChangeFailed, message).advise(
                Remedy::Forget,
                format!(
                    "run again to go on waiting, or raise `lifecycle.timeout`; if the server keeps \
                 showing what it has deleted, `forget {}`",
                    target.key
                ),
            ));
        }
        sleep(pause).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
    Ok(())
}
