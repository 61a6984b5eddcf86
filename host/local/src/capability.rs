//! What a capability declares, and what its host calls work with.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use delonix_linux::LinuxHost;
use delonix_model::{Code, Effects, Fault, Progress, TypeMap};
use delonix_runtime::wit::Reply;
use delonix_runtime::{BoundCapabilities, CallState, Component, Export, Gate, HostCall, stop};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wasmtime::component::{HasData, Linker};

use crate::endpoints::{EndpointChoice, EndpointGrant, EndpointInfo, EndpointSet, Granted};
use crate::grantee::Grantee;
use crate::path_watch::KindWatch;
use crate::run_context::RunContext;
use crate::system::{GrantedNames, NamesGrant};

/// One interface of `wit/` that the host offers. A value of the type serves one Kind in one stack.
///
/// The grant's schema, `grants`, `kind inspect` and `kind test` all go by what is declared here.
pub trait Capability: Sized + Send + Sync + 'static {
    /// The interface's name, which is also its key in a grant.
    const INTERFACE: &'static str;
    const EFFECTS: Effects;
    /// What the grant says, for its schema. `None` if every Kind may use it, and `Grant` is `()`.
    const GRANT_ABOUT: Option<&'static str>;
    /// Whether what it reads can change unnoticed, so that `watch` has to keep looking.
    const NEEDS_POLLING: bool = true;
    /// Its default allows nothing.
    type Grant: Default + Serialize + DeserializeOwned + JsonSchema;

    fn bind(grant: Self::Grant, binding: &Binding) -> Result<Self, Fault>;

    /// Adds the host calls, which are implemented on [`Calls`].
    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()>;

    /// The least that a component which imports it would need, to be shown as an example.
    fn example_grant(_component: &Component) -> Self::Grant {
        Self::Grant::default()
    }

    /// What a Kind gets under `kind test`, in place of `own`.
    fn test_grant(own: Self::Grant) -> Self::Grant {
        // Nothing stands in for the system, so the operator's own grant bounds the test.
        if Self::EFFECTS.contains(Effects::CHANGES_SYSTEM) { own } else { Self::Grant::default() }
    }

    /// For `kind test`: a line for each thing that it has made on a throwaway node.
    fn inventory(_node: &LinuxHost) -> Result<Vec<String>, Fault> {
        Ok(Vec::new())
    }

    /// For `kind test`: removes what would outlast a throwaway node's namespaces.
    fn clear(_node: &LinuxHost) -> Result<(), Fault> {
        Ok(())
    }
}

/// The Kind that capabilities are being bound for.
pub struct Binding {
    pub grantee: Grantee,
    pub run: Arc<RunContext>,
    /// The capabilities so far, and what they provide to later ones.
    pub bound: TypeMap,
    pub(crate) endpoints: RefCell<EndpointChoice>,
}

impl Binding {
    /// Those of `all` that the grant of `C` names.
    pub(crate) fn granted<C: Capability, T: AsRef<EndpointInfo>>(
        &self,
        grant: EndpointGrant,
        all: &EndpointSet<T>,
    ) -> Granted<T> {
        Granted::bind(C::INTERFACE, grant, all, &self.grantee, &mut self.endpoints.borrow_mut())
    }

    pub(crate) fn names<C: Capability>(&self, grant: NamesGrant) -> GrantedNames {
        GrantedNames { grantee: self.grantee.clone(), interface: C::INTERFACE, grant }
    }

    /// A capability that stands earlier in the list, or something that such a one provides.
    pub fn earlier<T: Send + Sync + 'static>(&self) -> Result<Arc<T>, Fault> {
        let lacking = || format!("needs {}, which is not bound yet", std::any::type_name::<T>());
        self.bound.get().ok_or_else(|| Fault::failed(Code::Trapped, lacking()))
    }
}

/// A call to a guest, as the host calls of `C` see it. They reach `C` only through the gate.
pub struct Calls<'a, C>(&'a mut CallState, PhantomData<C>);

impl<'a, C: Capability> Calls<'a, C> {
    pub fn new(state: &'a mut CallState) -> Self {
        Self(state, PhantomData)
    }

    /// Tells the engine of a change's progress.
    pub fn note(&self, progress: Progress) -> wasmtime::Result<()> {
        let noted = self.context.checkpoint.as_ref().map_or(Ok(()), |note| note(progress));
        noted.map_err(|why| stop(Fault::failed(Code::StateUnusable, why)))
    }

    /// Passes the gate to use the capability.
    pub fn call<T>(
        &mut self,
        call: HostCall,
        body: impl FnOnce(&C) -> Result<T, Fault>,
    ) -> Reply<T> {
        let CallState { gate, capabilities, .. } = &mut *self.0;
        let capability = find::<C>(capabilities.as_deref(), gate, call)?;
        gate.pass(call, || body(capability))
    }

    /// For a host call that passes the gate once for each of its parts.
    pub fn bound(&self, call: HostCall) -> wasmtime::Result<Arc<C>> {
        find(self.capabilities.as_deref(), &self.gate, call).cloned()
    }
}

fn find<'a, C: Capability>(
    bound: Option<&'a BoundCapabilities>,
    gate: &Gate,
    call: HostCall,
) -> wasmtime::Result<&'a Arc<C>> {
    let all = &bound.ok_or_else(|| gate.wrong_phase(call))?.all;
    if C::NEEDS_POLLING && gate.export() == Export::Actual {
        all.get::<KindWatch>().inspect(|watch| watch.mark_partial());
    }
    all.get().ok_or_else(|| gate.wrong_phase(call))
}

impl<C: 'static> HasData for Calls<'static, C> {
    type Data<'a> = Calls<'a, C>;
}

impl<C> Deref for Calls<'_, C> {
    type Target = CallState;

    fn deref(&self) -> &CallState {
        self.0
    }
}

impl<C> DerefMut for Calls<'_, C> {
    fn deref_mut(&mut self) -> &mut CallState {
        self.0
    }
}

/// A [`Capability`] without its type, as the list holds it. Grants are JSON here.
pub struct DeclaredCapability {
    pub interface: &'static str,
    pub effects: Effects,
    pub grant_about: Option<&'static str>,
    pub grant_schema: fn(&mut SchemaGenerator) -> Schema,
    /// Checks a grant, and fills in its defaults. Null stands for none.
    pub read_grant: fn(&Value) -> serde_json::Result<Value>,
    pub example_grant: fn(&Component) -> Value,
    pub test_grant: fn(&Value) -> Value,
    pub bind: fn(&Value, &Binding) -> Result<(), Fault>,
    pub link: fn(&mut Linker<CallState>) -> wasmtime::Result<()>,
    pub inventory: fn(&LinuxHost) -> Result<Vec<String>, Fault>,
    pub clear: fn(&LinuxHost) -> Result<(), Fault>,
}

pub const fn declare<C: Capability>() -> DeclaredCapability {
    DeclaredCapability {
        interface: C::INTERFACE,
        effects: C::EFFECTS,
        grant_about: C::GRANT_ABOUT,
        grant_schema: SchemaGenerator::subschema_for::<C::Grant>,
        read_grant: |grant| typed::<C>(grant).map(|grant| json!(grant)),
        example_grant: |component| json!(C::example_grant(component)),
        test_grant: |own| json!(C::test_grant(typed::<C>(own).unwrap_or_default())),
        bind: |grant, binding| {
            let capability = C::bind(typed::<C>(grant).unwrap_or_default(), binding)?;
            binding.bound.insert(capability);
            Ok(())
        },
        link: C::link,
        inventory: C::inventory,
        clear: C::clear,
    }
}

pub fn typed<C: Capability>(grant: &Value) -> serde_json::Result<C::Grant> {
    if grant.is_null() { Ok(C::Grant::default()) } else { serde_json::from_value(grant.clone()) }
}
