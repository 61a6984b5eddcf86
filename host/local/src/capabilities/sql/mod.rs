//! The `sql` capability: statements for named PostgreSQL servers, with a login that the Kind never sees.

mod server;

use std::sync::Arc;

use delonix_model::{Effects, Fault, Progress};
use delonix_runtime::wit::{Reply, sql as wit};
use delonix_runtime::{CallState, Component, HostCall, Phase, wit_error};
use wasmtime::component::Linker;

pub use self::server::{SqlServer, SqlSettings};
use crate::capability::{Binding, Calls, Capability};
use crate::endpoints::{EndpointGrant, EndpointSet, Granted};
use crate::run_context::RunContext;

/// The PostgreSQL endpoints of one run.
#[derive(Default)]
pub struct SqlServers {
    pub all: EndpointSet<SqlServer>,
    /// Takes the place of the grants, in a throwaway world.
    pub stand_in: Option<SqlStandIn>,
}

/// Gives an endpoint by a Kind's name for it.
pub type SqlStandIn = Arc<dyn Fn(&str) -> Result<Arc<SqlServer>, Fault> + Send + Sync>;

pub struct Sql {
    granted: Granted<SqlServer>,
    stand_in: Option<SqlStandIn>,
    run: Arc<RunContext>,
}

impl Capability for Sql {
    const INTERFACE: &'static str = "sql";
    const EFFECTS: Effects = Effects::OUTSIDE_STATE.union(Effects::REMOTE);
    const GRANT_ABOUT: Option<&'static str> =
        Some("The PostgreSQL endpoints that it may use; or a map from its own names for them.");
    type Grant = EndpointGrant;

    fn bind(grant: EndpointGrant, binding: &Binding) -> Result<Self, Fault> {
        let servers = binding.run.settings.get_or_default::<SqlServers>();
        let granted = binding.granted::<Self, _>(grant, &servers.all);
        Ok(Self { granted, stand_in: servers.stand_in.clone(), run: binding.run.clone() })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        wit::add_to_linker::<_, Calls<Self>>(linker, |state| Calls::new(state))
    }

    fn example_grant(component: &Component) -> EndpointGrant {
        EndpointGrant::example(component)
    }
}

impl Sql {
    fn server(&self, name: &str) -> Result<Arc<SqlServer>, Fault> {
        self.stand_in.as_ref().map_or_else(|| self.granted.get(name), |stand_in| stand_in(name))
    }
}

impl wit::Host for Calls<'_, Sql> {
    fn check(&mut self, endpoint: String) -> Reply<()> {
        self.call(HostCall::read("sql.check", &endpoint, Phase::Load), |sql| match sql.stand_in {
            Some(_) => Ok(()),
            None => sql.granted.get(&endpoint).map(drop),
        })
    }

    fn query(&mut self, to: wit::Connection, statement: wit::Statement) -> Reply<String> {
        let cancel = self.gate.cancel();
        self.call(HostCall::observe("sql.query", &to.endpoint), |sql| {
            let server = sql.server(&to.endpoint)?;
            let address = server.address(&sql.run, to.database.as_deref())?;
            cancel.block_on(server.query(&sql.run, address, &statement))?
        })
    }

    fn execute(&mut self, to: wit::Connection, statements: Vec<wit::Statement>) -> Reply<()> {
        let call = HostCall::write("sql.execute", &to.endpoint);
        let (sql, cancel) = (self.bound(call)?, self.gate.cancel());
        sql.granted
            .name(&to.endpoint)
            .map_or(Ok(()), |name| self.note(Progress::Endpoint(name)))?;
        let result = self.gate.attempt_telling(call, || {
            let server = sql.server(&to.endpoint);
            match server.and_then(|it| Ok((it.address(&sql.run, to.database.as_deref())?, it))) {
                Ok((address, server)) => {
                    (cancel.block_on(server.execute(&sql.run, address, &statements)))
                        .unwrap_or_else(|cancelled| (Err(cancelled), true))
                }
                Err(fault) => (Err(fault), false),
            }
        });
        Ok(result?.map_err(wit_error))
    }
}
