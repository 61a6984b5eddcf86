//! A component that has passed its checks.

use std::borrow::Cow;
use std::sync::Arc;

use delonix_model::{Code, Facts, Fault, Module};
use serde::{Deserialize, Serialize};
use wasmtime::Store;
use wasmtime::component::Instance;

use crate::call::Export;
use crate::call_state::{CallContext, CallState};
use crate::job::{GuestCall, blocking};
use crate::limits::{self, Budget};
use crate::program::Program;
use crate::runtime::Runtime;
use crate::trap::stop;
use crate::wit::{
    about, admit, control, discover, exec, follow, logs, lower, reconcile, rotate, upgrade,
};
use crate::{answer, inspect};

/// In one component.
const MOST_KINDS: usize = 1000;

/// A Kind's code and facts, with no authority yet. Clones share everything.
#[derive(Clone)]
pub struct Component(Arc<LoadedComponent>);

struct LoadedComponent {
    code: KindCode,
    digest: String,
    summary: ComponentSummary,
    module: Option<Arc<Module>>,
}

/// A program, and what makes it one Kind of those that it can be.
#[derive(Clone)]
struct KindCode {
    program: Arc<Program>,
    definitions: Arc<[String]>,
    /// See [`CallContext::kind`].
    kind: Option<String>,
}

/// Runs the Kinds that are written in YAML, which share its compiled code. Clones share everything.
#[derive(Clone)]
pub struct Interpreter(Arc<Program>);

impl Interpreter {
    pub fn new(runtime: &Runtime, bytes: &'static [u8]) -> Self {
        Self(Program::new(runtime.clone(), bytes.into()))
    }

    /// The Kind that `definitions` describe. `digest` is its file's.
    pub async fn load(&self, digest: String, definitions: Vec<String>) -> Result<Component, Fault> {
        let code =
            KindCode { program: Arc::clone(&self.0), definitions: definitions.into(), kind: None };
        Component::assemble(code, Some(digest)).await
    }

    /// A module, which is listed and shipped as any Kind is, and never called.
    pub fn module(&self, digest: String, facts: Facts, module: Module) -> Component {
        let summary = ComponentSummary {
            facts: facts.into(),
            capabilities: Vec::new(),
            admits: false,
            operations: Vec::new(),
            lists: false,
        };
        let (program, definitions) = (Arc::clone(&self.0), [module.body.to_string()].into());
        Component(Arc::new(LoadedComponent {
            code: KindCode { program, definitions, kind: None },
            digest,
            summary,
            module: Some(module.into()),
        }))
    }
}

/// What is known of a component without its code.
#[derive(Serialize, Deserialize)]
struct ComponentSummary {
    facts: Arc<Facts>,
    capabilities: Vec<String>,
    admits: bool,
    operations: Vec<String>,
    lists: bool,
}

impl Component {
    pub fn facts(&self) -> &Arc<Facts> {
        &self.0.summary.facts
    }

    /// `sha256:` and the hex digest of its file.
    pub fn digest(&self) -> &str {
        &self.0.digest
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0.code.program.bytes
    }

    /// For a Kind that is written in YAML: its file, then those whose primitives it calls.
    pub fn definitions(&self) -> &[String] {
        &self.0.code.definitions
    }

    pub fn module(&self) -> Option<&Arc<Module>> {
        self.0.module.as_ref()
    }

    /// The capabilities that it imports, such as `files`, sorted.
    pub fn capabilities(&self) -> &[String] {
        &self.0.summary.capabilities
    }

    pub fn imports(&self, capability: &str) -> bool {
        self.capabilities().iter().any(|name| name == capability)
    }

    /// Whether it exports `admit`.
    pub fn is_policy(&self) -> bool {
        self.0.summary.admits
    }

    /// Those of [`delonix_model::Operation::INTERFACES`] that it exports.
    pub fn operations(&self) -> &[String] {
        &self.0.summary.operations
    }

    /// Whether it can list what exists.
    pub fn lists(&self) -> bool {
        self.0.summary.lists
    }

    /// The other Kinds that its file holds.
    pub async fn siblings(&self) -> Result<Vec<Self>, Fault> {
        let mut siblings = Vec::new();
        for name in
            self.facts().extras.kinds.iter().take(MOST_KINDS).filter(|it| **it != self.facts().kind)
        {
            let code = KindCode { kind: Some(name.clone()), ..self.0.code.clone() };
            let sibling = Self::assemble(code, Some(self.0.digest.clone())).await?;
            if sibling.facts().kind != *name {
                return Err(inspect::bad_facts(&format!(
                    "it names the Kind {name}, and does not hold it"
                )));
            }
            siblings.push(sibling);
        }
        Ok(siblings)
    }

    /// Starts to load its code in the background. A failure shows at the first call.
    pub fn warm(&self) {
        let program = Arc::clone(&self.0.code.program);
        if self.0.module.is_none() {
            tokio::spawn(async move { program.code().await.is_ok() });
        }
    }

    /// Checks a component against the contract, and learns its facts. Only a built-in one is borrowed.
    pub async fn load(runtime: &Runtime, bytes: Cow<'static, [u8]>) -> Result<Self, Fault> {
        let limit = runtime.limits().component_bytes;
        if bytes.len() as u64 > limit {
            return Err(limits::component_too_large(limit));
        }
        inspect::check_header(&bytes)?;
        let program = Program::new(runtime.clone(), bytes);
        Self::assemble(KindCode { program, definitions: Arc::default(), kind: None }, None).await
    }

    async fn assemble(code: KindCode, digest: Option<String>) -> Result<Self, Fault> {
        let (program, KindCode { program: shared, definitions, kind }) =
            (&code.program, code.clone());
        let (key, cached) = blocking(move || {
            let key = shared.digest_with(&[&definitions[..], kind.as_slice()].concat());
            let cached = shared.runtime.cache().and_then(|cache| cache.get(&key, "facts"));
            Ok((key, cached.and_then(|json| serde_json::from_slice(&json).ok())))
        })
        .await?;

        let summary = match cached {
            Some(summary) => summary,
            None => {
                let summary = summarise(job(&code, Export::Describe).await?).await?;
                if let (Some(cache), Ok(json)) =
                    (program.runtime.cache(), serde_json::to_vec(&summary))
                {
                    cache.put(&key, "facts", &json);
                }
                summary
            }
        };
        let digest = digest.unwrap_or(key);
        Ok(Self(Arc::new(LoadedComponent { code, digest, summary, module: None })))
    }

    /// A call with the usual limits and no capabilities.
    pub async fn job(&self, export: Export) -> Result<GuestCall, Fault> {
        job(&self.0.code, export).await
    }
}

async fn job(
    KindCode { program, definitions, kind }: &KindCode,
    export: Export,
) -> Result<GuestCall, Fault> {
    Ok(GuestCall {
        runtime: program.runtime.clone(),
        code: program.code().await?.clone(),
        export,
        budget: Budget::new(program.runtime.limits()),
        capabilities: None,
        context: CallContext {
            definitions: Arc::clone(definitions),
            kind: kind.clone(),
            ..CallContext::default()
        },
    })
}

async fn summarise(job: GuestCall) -> Result<ComponentSummary, Fault> {
    let surface = job.runtime.surface(job.code.component())?;
    let inspect::Surface { reconciles, lowers, upgrades, admits, lists, .. } = surface;
    let operations = surface.operations.clone();
    let describe = move |store: &mut Store<CallState>, instance: &Instance| {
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
        if admits {
            admitter(store, instance)?;
        }
        for name in &operations {
            match &**name {
                "control" => _ = controller(store, instance)?,
                "exec" => _ = executor(store, instance)?,
                "follow" => _ = follower(store, instance)?,
                "rotate" => _ = rotator(store, instance)?,
                _ => _ = logger(store, instance)?,
            }
        }
        if lists {
            lister(store, instance)?;
        }
        describer(store, instance)?.call_describe(store)
    };
    let described = job.run(describe).await.result?;
    let facts = answer::facts(described.map_err(|error| {
        let fault = answer::fault(error);
        let message = format!("could not describe itself: {}", fault.message);
        Fault { code: Some(Code::BadFacts), message, ..fault }
    })?)?;
    inspect::check_facts(&facts, &surface)?;
    let lists = lists && facts.extras.lists != Some(false);
    Ok(ComponentSummary {
        facts: facts.into(),
        capabilities: surface.capabilities,
        admits,
        operations: surface.operations,
        lists,
    })
}

/// Defines a function that finds an exported interface in an instance.
macro_rules! finder {
    ($name:ident, $interface:ident) => {
        pub(crate) fn $name(
            store: &mut Store<CallState>,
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
finder!(admitter, admit);
finder!(logger, logs);
finder!(lister, discover);
finder!(controller, control);
finder!(executor, exec);
finder!(follower, follow);
finder!(rotator, rotate);
