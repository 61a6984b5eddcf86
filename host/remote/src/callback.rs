//! The calls that come back from a machine. Each must be one that a call under way there may make.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use delonix_local::RunContext;
use delonix_local::capabilities::http::Http;
use delonix_model::{
    Checkpoint, Code, Effects, Fault, FaultClass, Kind, Progress, check_name, clip, locked,
};
use delonix_runtime::{Phase, check_id, too_large};
use serde_json::{Value, json};

use crate::wire::Callback;

const LARGEST_RECORD: usize = (1 << 20) + 1024;
/// For one Kind in one run.
const MOST_STORED: usize = 256 << 20;

/// What the controller holds for one Kind on one machine.
pub struct Services {
    /// The same Kind here, under the same grant.
    pub here: Arc<Kind>,
    pub run: Arc<RunContext>,
    /// `None` if the Kind does not import that.
    pub http: Option<Http>,
    /// Follows the name of each space of records, so that a machine has only its own.
    pub suffix: String,
    pub stored: AtomicUsize,
}

/// What one call may ask for.
pub struct Allowance {
    pub binding: u64,
    pub services: Arc<Services>,
    pub phase: Phase,
    /// Those that its resources depend on, which are the only ones that it may read.
    pub secrets: Vec<String>,
    pub checkpoint: Mutex<Option<Checkpoint>>,
}

fn refusal(what: &str) -> Fault {
    let message = format!("may not {} from its machine", clip(what));
    Fault { class: FaultClass::Denied, ..Fault::failed(Code::Denied, message) }
}

impl Services {
    /// A Kind's own, or one of the host's capabilities.
    fn space(&self, asked: &str) -> Result<String, Fault> {
        match asked == self.here.facts.kind
            || asked
                .strip_prefix('/')
                .is_some_and(|it| it.split('/').all(|it| check_name(it).is_ok()))
        {
            true => Ok(format!("{asked}{}", self.suffix)),
            false => Err(refusal(&format!("use the records of {asked}"))),
        }
    }
}

/// `underway` are the calls to the Kind that asks, by their numbers. It blocks.
pub fn serve(request: Callback, underway: &[(u64, Arc<Allowance>)]) -> Result<Value, Fault> {
    let any = |test: &dyn Fn(&Allowance) -> bool| underway.iter().any(|it| test(&it.1));
    let services = &underway.first().ok_or_else(|| refusal("ask between its calls"))?.1.services;
    let RunContext { records, secrets, .. } = &*services.run;
    let may_write = any(&|it| it.phase == Phase::Change);
    let http = || services.http.as_ref().ok_or_else(|| refusal("use an endpoint"));
    // A Kind that only receives values in its spec has no call for a whole secret.
    let may_read =
        |name: &String| services.here.has(Effects::SECRETS) && any(&|it| it.secrets.contains(name));
    Ok(match request {
        Callback::Get { space, key } => json!(records.get(&services.space(&space)?, &key)?),
        Callback::List { space, prefix } => json!(records.list(&services.space(&space)?, &prefix)?),
        Callback::Swap { .. } if !may_write => {
            return Err(refusal("store a record during a plan"));
        }
        Callback::Swap { space, key, expected, value } => {
            let size = space.len() + key.len() + value.as_ref().map_or(0, String::len);
            if size > LARGEST_RECORD {
                return Err(too_large("stored a record", LARGEST_RECORD as u64));
            } else if services.stored.fetch_add(size + 256, Relaxed) > MOST_STORED {
                return Err(too_large("stored records that together are", MOST_STORED as u64));
            }
            json!(records.swap(
                &services.space(&space)?,
                &key,
                expected.as_deref(),
                value.as_deref()
            )?)
        }
        Callback::Secret { name } if may_read(&name) => {
            services.here.handle.check_secret(&name)?;
            json!(secrets.get(&name)?)
        }
        Callback::Secret { name } => {
            return Err(refusal(&format!("read the secret `{name}`"))
                .with_help("a machine gets only those that its documents depend on"));
        }
        Callback::Endpoint { name } => json!(http()?.describe(&name)?),
        Callback::Http(_) if !any(&|it| it.phase >= Phase::Observe) => {
            return Err(refusal("send a request before it is asked what is there"));
        }
        Callback::Http(request) => json!(http()?.forward(request, may_write)?),
        Callback::Checkpoint { call, id } => {
            check_id(&id)?;
            let checkpoint =
                underway.iter().find(|it| it.0 == call).map(|it| locked(&it.1.checkpoint));
            let note = checkpoint
                .as_ref()
                .and_then(|it| it.as_ref())
                .ok_or_else(|| refusal("note an id outside a change"))?;
            json!(note(Progress::Id(&id)).map_err(|why| Fault::failed(Code::StateUnusable, why))?)
        }
    })
}
