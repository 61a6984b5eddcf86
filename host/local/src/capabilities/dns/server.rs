//! A link's server, as the node's folder remembers it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use delonix_linux::LinuxHost;
use delonix_linux::node::failed;
use delonix_linux::notes::{list, read, remove_tree, write};
use delonix_linux::process::Process;
use delonix_model::Fault;
use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use super::{DnsOwner, dnsmasq, remove_if_empty};

const FOLDER: &str = "dns/servers";
const RECORD: &str = "server.json";
/// The only part of the node's folder that dnsmasq sees.
const HOME: &str = "home";
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Server<'a> {
    node: &'a LinuxHost,
    link: String,
    record: ServerNote,
}

#[derive(Serialize, Deserialize)]
struct ServerNote {
    stamp: DnsOwner,
    /// `None` if the run ended while it was starting one.
    process: Option<Process>,
}

impl<'a> Server<'a> {
    pub fn find(node: &'a LinuxHost, link: &str) -> Result<Option<Self>, Fault> {
        let record = read(&folder(node, link).join(RECORD))?;
        Ok(record.map(|record| Self { node, link: link.into(), record }))
    }

    pub fn all(node: &'a LinuxHost) -> Result<Vec<Self>, Fault> {
        let folders = list(&node.dir.join(FOLDER))?;
        let links = folders.iter().filter_map(|folder| folder.file_name()?.to_str());
        links.filter_map(|link| Self::find(node, link).transpose()).collect()
    }

    pub fn start(node: &'a LinuxHost, link: &str, stamp: DnsOwner) -> Result<Self, Fault> {
        let mut server =
            Self { node, link: link.into(), record: ServerNote { stamp, process: None } };
        let (record, home) = (
            folder(node, link).join(RECORD),
            node.folder(Path::new(FOLDER).join(link).join(HOME))?,
        );
        write(&record, &server.record)?;
        server.record.process = Some(node.enter(|| dnsmasq::start(link, &home))?);
        write(&record, &server.record)?;
        Ok(server)
    }

    pub fn link(&self) -> &str {
        &self.link
    }

    pub fn stamp(&self) -> &DnsOwner {
        &self.record.stamp
    }

    fn home(&self) -> PathBuf {
        folder(self.node, &self.link).join(HOME)
    }

    /// `None` unless it runs.
    pub fn process(&self) -> Option<Process> {
        match &self.record.process {
            Some(process) => process.is_alive().then(|| process.clone()),
            None => dnsmasq::find_process(&self.home()),
        }
    }

    /// If it runs, returns once it answers with these hosts.
    pub fn load(&self, hosts: &str) -> Result<(), Fault> {
        let Some(process) = self.process() else { return Ok(()) };
        let address = crate::capabilities::links::addresses_of(self.node, &self.link)?
            .first()
            .map(|it| it.addr());
        let home = self.home();
        self.node.enter(|| dnsmasq::load(&process, &home, address, hosts, PATIENCE))
    }

    pub fn stop(self) -> Result<(), Fault> {
        if let Some(process) = self.process() {
            // It holds nothing that needs saving.
            process.signal(Signal::KILL);
            if !process.ends_within(PATIENCE) {
                return Err(failed("stop dnsmasq", format!("process {} lives on", process.pid)));
            }
        }
        erase(self.node, &self.link)
    }
}

/// Removes the files of a server that has ended.
pub fn erase(node: &LinuxHost, link: &str) -> Result<(), Fault> {
    let folder = folder(node, link);
    remove_tree(&folder)?;
    remove_if_empty(&node.dir.join(FOLDER));
    Ok(())
}

fn folder(node: &LinuxHost, link: &str) -> PathBuf {
    node.dir.join(FOLDER).join(link)
}
