//! The host calls, each on its way through the gate.

use delonix_runtime::HostCall;
use delonix_runtime::wit::Reply;
use delonix_runtime::wit::packages::{Host, Installed, Repository, Request};

use super::Packages;
use super::manager::Order;
use crate::capability::Calls;
use crate::system::allows;

impl Host for Calls<'_, Packages> {
    fn check(&mut self, name: String) -> Reply<()> {
        self.call(HostCall::check("packages.check", &name), |it| it.allow(&name))
    }

    fn get(&mut self, name: String) -> Reply<Option<Installed>> {
        let (export, cancel) = (self.gate.export(), self.gate.cancel());
        self.call(HostCall::observe("packages.get", &name), |it| {
            it.allow(&name)?;
            Ok(it.inventory(export, cancel)?.get(&name).cloned())
        })
    }

    fn list(&mut self) -> Reply<Vec<Installed>> {
        let (export, cancel) = (self.gate.export(), self.gate.cancel());
        self.call(HostCall::observe("packages.list", ""), |it| {
            if it.grant.names.is_empty() {
                return Ok(Vec::new());
            }
            let all = it.inventory(export, cancel)?;
            Ok(all.values().filter(|found| allows(&it.grant.names, &found.name)).cloned().collect())
        })
    }

    fn install(&mut self, request: Request) -> Reply<Vec<String>> {
        let (name, cancel) = (request.name.clone(), self.gate.cancel());
        self.call(HostCall::write("packages.install", &name), |it| {
            it.order(Order::Install(request), cancel)
        })
    }

    fn remove(&mut self, name: String, purge: bool, unneeded: Vec<String>) -> Reply<()> {
        let (order, cancel) =
            (Order::Remove { name: name.clone(), purge, unneeded }, self.gate.cancel());
        self.call(HostCall::write("packages.remove", &name), |it| it.order(order, cancel).map(drop))
    }

    fn check_repository(&mut self, repository: Repository) -> Reply<()> {
        self.call(HostCall::check("packages.check-repository", &repository.name), |it| {
            it.allow_repository(&repository)
        })
    }

    fn has_repository(&mut self, repository: Repository) -> Reply<Option<bool>> {
        let cancel = self.gate.cancel();
        self.call(HostCall::observe("packages.has-repository", &repository.name), |it| {
            let [key, entry] = it.repository_files(&*it.manager(cancel)?, &repository)?;
            Ok(entry
                .found
                .is_some()
                .then(|| entry.found == entry.wanted && key.found == key.wanted))
        })
    }

    fn put_repository(&mut self, repository: Repository) -> Reply<()> {
        let (call, cancel) =
            (HostCall::write("packages.put-repository", &repository.name), self.gate.cancel());
        self.call(call, |it| it.put_repository(&repository, cancel))
    }

    fn remove_repository(&mut self, name: String) -> Reply<()> {
        let (call, cancel) =
            (HostCall::write("packages.remove-repository", &name), self.gate.cancel());
        self.call(call, |it| it.remove_repository(&name, cancel))
    }
}
