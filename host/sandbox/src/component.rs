//! A component that has passed its checks.

use std::borrow::Cow;
use std::sync::Arc;

use delonix_plan::{Code, Facts, Fault};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;
use wasmtime::Store;
use wasmtime::component::{Instance, InstancePre};

use crate::context::Context;
use crate::gate::{Export, stop};
use crate::limits::{self, Budget};
use crate::store::{Job, State, blocking};
use crate::wit::{about, lower, reconcile, upgrade};
use crate::{Runtime, answer, inspect};

/// A Kind's code and facts, with no authority yet. Clones share everything.
#[derive(Clone)]
pub struct Component(Arc<Loaded>);

struct Loaded {
    runtime: Runtime,
    bytes: Cow<'static, [u8]>,
    digest: String,
    summary: Summary,
    /// Most runs call few of the Kinds that they load.
    code: OnceCell<InstancePre<State>>,
}

/// What is known of a component without its code.
#[derive(Serialize, Deserialize)]
struct Summary {
    facts: Facts,
    capabilities: Vec<String>,
}

impl Component {
    pub fn facts(&self) -> &Facts {
        &self.0.summary.facts
    }

    /// `sha256:` and the hex digest of its bytes.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    /// The capabilities that it imports, such as `files`, sorted.
    pub fn capabilities(&self) -> &[String] {
        &self.0.summary.capabilities
    }

    pub(crate) async fn load(runtime: Runtime, bytes: Cow<'static, [u8]>) -> Result<Self, Fault> {
        let limit = runtime.limits().component_bytes;
        if bytes.len() as u64 > limit {
            return Err(limits::component_too_large(limit));
        }
        inspect::check_header(&bytes)?;

        let (runtime, bytes, digest, found) = blocking(move || {
            let digest = format!("sha256:{}", hex::encode(Sha256::digest(&bytes)));
            let cached = runtime.cache().and_then(|cache| cache.get(&digest, "facts"));
            let found = match cached.and_then(|json| serde_json::from_slice(&json).ok()) {
                Some(summary) => Found::Summary(Box::new(summary)),
                None => Found::Code(runtime.prepare(&digest, &bytes)?),
            };
            Ok((runtime, bytes, digest, found))
        })
        .await?;

        let (summary, code) = match found {
            Found::Summary(summary) => (*summary, None),
            Found::Code(code) => {
                let summary = summarise(&runtime, &code).await?;
                if let (Some(cache), Ok(json)) = (runtime.cache(), serde_json::to_vec(&summary)) {
                    cache.put(&digest, "facts", &json);
                }
                (summary, Some(code))
            }
        };
        let code = OnceCell::new_with(code);
        Ok(Self(Arc::new(Loaded { runtime, bytes, digest, summary, code })))
    }

    /// A call with the usual limits and no powers.
    pub(crate) async fn job(&self, export: Export) -> Result<Job, Fault> {
        let prepare = || {
            let loaded = Arc::clone(&self.0);
            blocking(move || loaded.runtime.prepare(&loaded.digest, &loaded.bytes))
        };
        Ok(job(&self.0.runtime, self.0.code.get_or_try_init(prepare).await?, export))
    }
}

enum Found {
    Summary(Box<Summary>),
    Code(InstancePre<State>),
}

fn job(runtime: &Runtime, code: &InstancePre<State>, export: Export) -> Job {
    Job {
        runtime: runtime.clone(),
        code: code.clone(),
        export,
        budget: Budget::new(runtime.limits()),
        powers: None,
        context: Context::default(),
    }
}

async fn summarise(runtime: &Runtime, code: &InstancePre<State>) -> Result<Summary, Fault> {
    let surface = inspect::surface(code.component())?;
    let inspect::Surface { reconciles, lowers, upgrades, .. } = surface;
    let describe = move |store: &mut Store<State>, instance: &Instance| {
        // Finding the exports checks their types.
        if reconciles {
            reconciler(store, instance)?;
        }
        if lowers {
            lowerer(store, instance)?;
        }
        if upgrades {
            upgrader(store, instance)?;
        }
        describer(store, instance)?.call_describe(store)
    };
    let described = job(runtime, code, Export::Describe).run(describe).await.result?;
    let facts = answer::facts(described.map_err(|error| {
        let fault = answer::fault(error);
        let message = format!("could not describe itself: {}", fault.message);
        Fault { code: Some(Code::BadFacts), message, ..fault }
    })?)?;
    inspect::check_facts(&facts, &surface)?;
    Ok(Summary { facts, capabilities: surface.capabilities })
}

/// Defines a function that finds an exported interface in an instance.
macro_rules! finder {
    ($name:ident, $interface:ident) => {
        pub(crate) fn $name(
            store: &mut Store<State>,
            instance: &Instance,
        ) -> wasmtime::Result<$interface::Guest> {
            $interface::GuestIndices::new(&instance.instance_pre(&*store))
                .and_then(|indices| indices.load(store, instance))
                .map_err(|error| stop(inspect::misfit(&error)))
        }
    };
}

finder!(describer, about);
finder!(reconciler, reconcile);
finder!(lowerer, lower);
finder!(upgrader, upgrade);
