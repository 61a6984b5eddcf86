//! The `environment` capability: the host's own variables, each of which counts as a secret.

use std::env::{self, VarError};
use std::sync::Arc;

use delonix_linux::node::invalid;
use delonix_model::{Effects, Fault, Scrubber};
use delonix_runtime::wit::{self, Reply};
use delonix_runtime::{CallState, Component, HostCall};
use wasmtime::component::Linker;

use crate::capability::{Binding, Calls, Capability};
use crate::system::{GrantedNames, NamesGrant, check_word};

pub struct Environment {
    names: GrantedNames,
    scrubber: Arc<Scrubber>,
}

impl Capability for Environment {
    const INTERFACE: &'static str = "environment";
    const EFFECTS: Effects = Effects::empty();
    const GRANT_ABOUT: Option<&'static str> = Some("The environment variables that it may read.");
    type Grant = NamesGrant;

    fn bind(grant: NamesGrant, binding: &Binding) -> Result<Self, Fault> {
        Ok(Self { names: binding.names::<Self>(grant), scrubber: binding.run.scrubber.clone() })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        wit::environment::add_to_linker::<_, Calls<Self>>(linker, |state| Calls::new(state))
    }

    fn example_grant(_: &Component) -> NamesGrant {
        NamesGrant::example()
    }
}

impl wit::environment::Host for Calls<'_, Environment> {
    fn get(&mut self, name: String) -> Reply<Option<String>> {
        self.call(HostCall::check("environment.get", &name), |environment| {
            check_word("a variable's name", &name, "_")?;
            environment.names.check("read the variable", &name)?;
            match env::var(&name) {
                Ok(value) => {
                    environment.scrubber.add(&value);
                    Ok(Some(value))
                }
                Err(VarError::NotPresent) => Ok(None),
                Err(VarError::NotUnicode(_)) => {
                    Err(invalid(format!("the variable {name} is not UTF-8")))
                }
            }
        })
    }
}
