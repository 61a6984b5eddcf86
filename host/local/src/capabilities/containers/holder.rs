//! The process that keeps a pod's namespaces and its directories in memory. It does nothing else.

use std::error::Error;
use std::path::PathBuf;
use std::{fs, io};

use delonix_linux::node::failed;
use rtnetlink::LinkUnspec;
use rustix::thread::UnshareFlags;
use serde::{Deserialize, Serialize};

use super::helper::{self, JsonChannel, tmpfs};
use super::ledger::PodShape;

/// The pod's /dev/shm. No scratch directory's name starts so.
pub const SHM: &str = ".shm";
const SHM_BYTES: u64 = 64 << 20;
const LOOPBACK: u32 = 1;

#[derive(Serialize, Deserialize)]
pub struct HoldOrder {
    pub shape: PodShape,
    pub memory: PathBuf,
}

pub fn serve(mut channel: JsonChannel) -> io::Result<()> {
    let made =
        make(&channel.receive()?).map_err(|error| failed("make the pod's namespaces", error));
    channel.answer(&made);
    // It stays only once the run has recorded it, since nothing else could find it.
    channel.receive::<()>()?;
    loop {
        std::thread::park();
    }
}

fn make(HoldOrder { shape, memory }: &HoldOrder) -> Result<(), Box<dyn Error>> {
    let network = if shape.host_network { UnshareFlags::empty() } else { UnshareFlags::NEWNET };
    helper::unshare(UnshareFlags::NEWUTS | UnshareFlags::NEWIPC | network)?;
    tmpfs(memory, "700", None)?;
    tmpfs(&memory.join(SHM), "1777", Some(SHM_BYTES))?;
    for (name, bytes) in &shape.scratch {
        tmpfs(&memory.join(name), "1777", *bytes)?;
    }
    if !shape.host_network {
        // The ports are the pod's own, so a user other than root may listen on any.
        fs::write("/proc/sys/net/ipv4/ip_unprivileged_port_start", "0")?;
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?
            .block_on(raise_loopback())?;
    }
    Ok(())
}

async fn raise_loopback() -> Result<(), Box<dyn Error>> {
    let (connection, netlink, _) = rtnetlink::new_connection()?;
    tokio::spawn(connection);
    Ok(netlink.link().set(LinkUnspec::new_with_index(LOOPBACK).up().build()).execute().await?)
}
