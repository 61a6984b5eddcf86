//! The `dns` interface, through the gate.

use delonix_runtime::HostCall;
use delonix_runtime::wit::Reply;
use delonix_runtime::wit::dns::{Host, NameSet, Server};

use super::Dns;
use crate::capability::Calls;

impl Host for Calls<'_, Dns> {
    fn check(&mut self, link: String) -> Reply<()> {
        self.call(HostCall::observe("dns.check", &link), |dns| dns.check(&link))
    }

    fn status(&mut self, link: String) -> Reply<Option<Server>> {
        self.call(HostCall::observe("dns.status", &link), |dns| {
            Ok(dns.status(&link)?.map(|running| Server { running, extras: String::new() }))
        })
    }

    fn serve(&mut self, link: String) -> Reply<()> {
        self.call(HostCall::write("dns.serve", &link), |dns| dns.serve(&link))
    }

    fn stop(&mut self, link: String) -> Reply<()> {
        self.call(HostCall::write("dns.stop", &link), |dns| dns.stop(&link))
    }

    fn get(&mut self, name: String) -> Reply<Option<NameSet>> {
        self.call(HostCall::observe("dns.get", &name), |dns| Ok(dns.get(&name)?.map(NameSet::from)))
    }

    fn put(&mut self, name: String, names: NameSet) -> Reply<()> {
        self.call(HostCall::write("dns.put", &name), |dns| dns.put(&name, Some(names.try_into()?)))
    }

    fn remove(&mut self, name: String) -> Reply<()> {
        self.call(HostCall::write("dns.remove", &name), |dns| dns.put(&name, None))
    }
}
