//! The calls of `leases`, and which pools each may reach.

use std::sync::Arc;

use delonix_linux::node::invalid;
use delonix_model::{Code, Fault, FaultClass, Key, check_name};
use delonix_runtime::HostCall;
use delonix_runtime::wit::{Reply, leases as wire, types};
use serde_json::Value;

use super::address::{address, subnet};
use super::ledger::{Lease, PoolLedger};
use super::{Leases, Pool};
use crate::capability::Calls;

/// Whose pools a call may name.
#[derive(Clone, Copy, PartialEq)]
enum PoolAccess {
    Own,
    Dependencies,
    /// For a call that touches only the Kind's own leases, which may outlast a dependency.
    Any,
}

impl Calls<'_, Leases> {
    fn ledger<T>(
        &mut self,
        call: HostCall,
        key: &types::Key,
        reach: PoolAccess,
        body: impl FnOnce(PoolLedger) -> Result<T, Fault>,
    ) -> Reply<T> {
        let key = Key::new(&key.kind, key.namespace.as_deref(), &key.name);
        let inputs = Arc::clone(&self.context.inputs);
        self.call(call, |leases| {
            let kind = leases.kind.as_str();
            may_reach(kind, &key, reach, &inputs)?;
            body(PoolLedger { records: &*leases.run.records, key: &key, kind })
        })
    }
}

fn may_reach(kind: &str, key: &Key, reach: PoolAccess, inputs: &[Value]) -> Result<(), Fault> {
    let mut parts = [&key.kind, &key.name].into_iter().chain(&key.namespace);
    parts.try_for_each(|part| check_name(part)).map_err(invalid)?;
    let is_it = |input: &Value| {
        (input["kind"].as_str(), input["namespace"].as_str(), input["name"].as_str())
            == (Some(&key.kind), key.namespace.as_deref(), Some(&key.name))
    };
    let attempt = match reach {
        PoolAccess::Own if key.kind != kind => {
            format!("change the pool of {key}, which is another Kind's")
        }
        PoolAccess::Dependencies if key.kind != kind && !inputs.iter().any(is_it) => {
            format!("use the pool of {key}, which it does not depend on")
        }
        _ => return Ok(()),
    };
    Err(Fault {
        code: Some(Code::Denied),
        ..Fault::new(FaultClass::Denied, format!("may not {attempt}"))
    }
    .with_help("this is a bug in the Kind, and no grant allows it"))
}

impl wire::Host for Calls<'_, Leases> {
    fn get(&mut self, key: types::Key) -> Reply<Option<wire::Pool>> {
        self.ledger(read("leases.get", &key), &key, PoolAccess::Dependencies, |ledger| {
            Ok(ledger.pool()?.map(|Pool { spans, prefix }| {
                let spans = spans.iter().map(|(first, last)| wire::Span {
                    first: first.to_string(),
                    last: last.to_string(),
                });
                wire::Pool { spans: spans.collect(), prefix, extras: String::new() }
            }))
        })
    }

    fn check(&mut self, key: types::Key, pool: wire::Pool) -> Reply<()> {
        self.ledger(read("leases.check", &key), &key, PoolAccess::Own, |it| {
            it.check(&parse(&pool)?)
        })
    }

    fn put(&mut self, key: types::Key, pool: wire::Pool) -> Reply<()> {
        self.ledger(write("leases.put", &key), &key, PoolAccess::Own, |it| {
            it.define(&parse(&pool)?)
        })
    }

    fn remove(&mut self, key: types::Key) -> Reply<()> {
        self.ledger(write("leases.remove", &key), &key, PoolAccess::Own, |ledger| ledger.remove())
    }

    fn acquire(
        &mut self,
        key: types::Key,
        holder: String,
        wanted: Option<String>,
    ) -> Reply<String> {
        self.ledger(write("leases.acquire", &key), &key, PoolAccess::Dependencies, |ledger| {
            Ok(ledger.acquire(&holder, wanted.as_deref().map(subnet).transpose()?)?.to_string())
        })
    }

    fn find(&mut self, key: types::Key, holder: String) -> Reply<Option<String>> {
        self.ledger(read("leases.find", &key), &key, PoolAccess::Any, |ledger| {
            Ok(ledger.find(&holder)?.map(|subnet| subnet.to_string()))
        })
    }

    fn release(&mut self, key: types::Key, holder: String) -> Reply<()> {
        self.ledger(write("leases.release", &key), &key, PoolAccess::Any, |it| it.release(&holder))
    }

    fn list(&mut self, key: types::Key) -> Reply<Vec<wire::Lease>> {
        self.ledger(read("leases.list", &key), &key, PoolAccess::Dependencies, |ledger| {
            let lease = |Lease { subnet, kind, holder }| wire::Lease {
                subnet: subnet.to_string(),
                kind,
                holder,
                extras: String::new(),
            };
            Ok(ledger.list()?.into_iter().map(lease).collect())
        })
    }
}

fn read<'a>(name: &'static str, key: &'a types::Key) -> HostCall<'a> {
    HostCall::observe(name, &key.name)
}

fn write<'a>(name: &'static str, key: &'a types::Key) -> HostCall<'a> {
    HostCall::write(name, &key.name)
}

fn parse(pool: &wire::Pool) -> Result<Pool, Fault> {
    let spans = pool.spans.iter().map(|span| Ok((address(&span.first)?, address(&span.last)?)));
    Pool::new(spans.collect::<Result<_, Fault>>()?, pool.prefix)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_kind_defines_its_own_pools_and_uses_its_dependencies_too() {
        let inputs = [json!({ "kind": "Network", "namespace": null, "name": "front" })];
        let may = |kind, name, reach| {
            may_reach("Pod", &Key::new(kind, None, name), reach, &inputs).is_ok()
        };
        assert!(
            may("Pod", "any", PoolAccess::Own) && may("Network", "front", PoolAccess::Dependencies)
        );
        assert!(
            !may("Network", "front", PoolAccess::Own)
                && !may("Network", "back", PoolAccess::Dependencies)
        );
        assert!(!may("Network", "front Other", PoolAccess::Any));
    }
}
