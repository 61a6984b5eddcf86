//! The `inbound` capability: a table of nftables of its own, and a unit that loads it at boot.

mod script;
mod session;

use std::path::Path;
use std::sync::Arc;

use delonix_linux::node::{self, require_root};
use delonix_model::{Effects, Fault};
use delonix_runtime::wit::inbound::Rule;
use delonix_runtime::wit::{self, Reply};
use delonix_runtime::{CallState, Component, HostCall};
use wasmtime::component::Linker;

use self::script::TABLE;
use self::session::SshConnection;
use crate::capability::{Binding, Calls, Capability};
use crate::grantee::Grantee;
use crate::run_context::RunContext;
use crate::system::config_file::{self, HEADER, PUBLIC};
use crate::system::{SYSTEM, tool};

const SCRIPT: &str = "/etc/delonix-host/firewall.nft";
/// How nft listed the filter when it was new. It words rules in its own way.
const LISTING: &str = "/etc/delonix-host/firewall.listed";
const UNIT: &str = "/etc/systemd/system/delonix-firewall.service";
const ENABLER: &str = "/etc/systemd/system/sysinit.target.wants/delonix-firewall.service";

/// The distribution's own unit flushes every table, so this one follows it.
const UNIT_TEXT: &str = "[Unit]
Description=The HostFirewall of delonix-host
DefaultDependencies=no
After=local-fs.target nftables.service
PartOf=nftables.service
ReloadPropagatedFrom=nftables.service
Wants=network-pre.target
Before=network-pre.target

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=nft --file /etc/delonix-host/firewall.nft
ExecReload=nft --file /etc/delonix-host/firewall.nft

[Install]
WantedBy=sysinit.target
";

pub struct Inbound {
    grantee: Grantee,
    is_granted: bool,
    run: Arc<RunContext>,
}

impl Capability for Inbound {
    const INTERFACE: &'static str = "inbound";
    const EFFECTS: Effects = SYSTEM;
    const GRANT_ABOUT: Option<&'static str> =
        Some("Whether it may filter what the machine itself accepts.");
    type Grant = bool;

    fn bind(grant: bool, binding: &Binding) -> Result<Self, Fault> {
        Ok(Self { grantee: binding.grantee.clone(), is_granted: grant, run: binding.run.clone() })
    }

    fn link(linker: &mut Linker<CallState>) -> wasmtime::Result<()> {
        wit::inbound::add_to_linker::<_, Calls<Self>>(linker, |state| Calls::new(state))
    }

    fn example_grant(_: &Component) -> bool {
        true
    }
}

fn nft(script: &str) -> Result<String, Fault> {
    let listing = node::run(
        tool::command("nft")?.args(["--stateless", "--numeric", "--file", "-"]),
        script.as_bytes(),
    )?;
    Ok(String::from_utf8_lossy(&listing).into_owned())
}

/// `None` if there is no table. Any other failure is an error.
fn listing() -> Result<Option<String>, Fault> {
    match nft(&format!("list chain {TABLE} input")) {
        Ok(listing) => Ok(Some(listing)),
        Err(_) => nft("list tables").map(|all| all.contains(TABLE).then(String::new)),
    }
}

impl Inbound {
    fn allow(&self) -> Result<(), Fault> {
        match self.is_granted {
            true => Ok(()),
            false => {
                Err(self.grantee.denial("filter what the machine accepts", Self::INTERFACE, &true))
            }
        }
    }

    fn has(&self, rules: &[Rule]) -> Result<Option<bool>, Fault> {
        self.allow()?;
        let Some(stored) = config_file::read(SCRIPT.as_ref())? else { return Ok(None) };
        require_root("read the firewall")?;
        let is_live =
            listing()?.is_some_and(|it| config_file::read(LISTING.as_ref()) == Ok(Some(it)));
        Ok(Some(stored == script::filter(rules)? && is_live && Path::new(ENABLER).exists()))
    }

    fn put(&self, rules: &[Rule]) -> Result<(), Fault> {
        self.allow()?;
        require_root("set the firewall")?;
        let (filter, _turn) = (script::filter(rules)?, self.run.node.lock("inbound")?);
        nft(&(filter.clone()
            + &SshConnection::find().map(script::session_rule).unwrap_or_default()))?;
        config_file::put(SCRIPT.as_ref(), Some(&filter), PUBLIC)?;
        config_file::put(LISTING.as_ref(), listing()?.as_deref(), PUBLIC)?;
        config_file::put(UNIT.as_ref(), Some(&format!("{HEADER}{UNIT_TEXT}")), PUBLIC)?;
        // Started, it would load the filter again without the session's rule.
        if Path::new(ENABLER).exists() {
            return Ok(());
        }
        tool::finish(
            tool::command("systemctl")?.args(["enable", "--no-reload", "delonix-firewall.service"]),
            "enable the firewall",
        )
        .map(drop)
    }

    fn remove(&self) -> Result<(), Fault> {
        self.allow()?;
        require_root("remove the firewall")?;
        nft(&script::removal())?;
        [ENABLER, UNIT, LISTING, SCRIPT]
            .iter()
            .try_for_each(|it| config_file::put(it.as_ref(), None, PUBLIC))?;
        // It stays if it holds anything else.
        _ = Path::new(SCRIPT).parent().map(std::fs::remove_dir);
        Ok(())
    }
}

impl wit::inbound::Host for Calls<'_, Inbound> {
    fn check(&mut self, rules: Vec<Rule>) -> Reply<()> {
        self.call(HostCall::check("inbound.check", ""), |it| {
            it.allow().and(script::filter(&rules)).map(drop)
        })
    }

    fn locks_out(&mut self, rules: Vec<Rule>) -> Reply<Option<String>> {
        self.call(HostCall::check("inbound.locks-out", ""), |it| {
            it.allow()?;
            let refused = SshConnection::find().filter(|&ssh| !script::admits(&rules, ssh));
            Ok(refused
                .map(|ssh| format!("from {} to the port {}", ssh.client.ip(), ssh.server.port())))
        })
    }

    fn has(&mut self, rules: Vec<Rule>) -> Reply<Option<bool>> {
        self.call(HostCall::observe("inbound.has", ""), |it| it.has(&rules))
    }

    fn put(&mut self, rules: Vec<Rule>) -> Reply<()> {
        self.call(HostCall::write("inbound.put", ""), |it| it.put(&rules))
    }

    fn remove(&mut self) -> Reply<()> {
        self.call(HostCall::write("inbound.remove", ""), Inbound::remove)
    }
}
