//! The `dns` interface, through the gate.

use crate::gate::{Call, Phase};
use crate::store::State;
use crate::wit::Reply;
use crate::wit::dns::{Host, NameSet, Server};

impl Host for State {
    fn check(&mut self, link: String) -> Reply<()> {
        self.call(Call::read("dns.check", &link, Phase::Observe), |powers| powers.dns.check(&link))
    }

    fn status(&mut self, link: String) -> Reply<Option<Server>> {
        self.call(Call::read("dns.status", &link, Phase::Observe), |powers| {
            Ok(powers.dns.status(&link)?.map(|running| Server { running, extras: String::new() }))
        })
    }

    fn serve(&mut self, link: String) -> Reply<()> {
        self.call(Call::write("dns.serve", &link), |powers| powers.dns.serve(&link))
    }

    fn stop(&mut self, link: String) -> Reply<()> {
        self.call(Call::write("dns.stop", &link), |powers| powers.dns.stop(&link))
    }

    fn get(&mut self, name: String) -> Reply<Option<NameSet>> {
        self.call(Call::read("dns.get", &name, Phase::Observe), |powers| {
            Ok(powers.dns.get(&name)?.map(NameSet::from))
        })
    }

    fn put(&mut self, name: String, names: NameSet) -> Reply<()> {
        self.call(Call::write("dns.put", &name), |powers| {
            powers.dns.put(&name, Some(names.try_into()?))
        })
    }

    fn remove(&mut self, name: String) -> Reply<()> {
        self.call(Call::write("dns.remove", &name), |powers| powers.dns.put(&name, None))
    }
}
