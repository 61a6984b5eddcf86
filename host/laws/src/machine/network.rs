//! A world's network namespace.

use std::error::Error;
use std::fs::File;
use std::net::Ipv4Addr;
use std::os::fd::OwnedFd;

use delonix_linux::node::failed;
use delonix_model::Fault;
use futures::TryStreamExt;
use rtnetlink::{LinkUnspec, LinkVeth};
use rustix::thread::{UnshareFlags, unshare_unsafe};

/// It leads nowhere, and is there for examples that need a link of the machine's.
const UPLINK: &str = "eth0";
const ADDRESS: Ipv4Addr = Ipv4Addr::new(192, 0, 2, 1);

type Failure = Box<dyn Error + Send + Sync>;

pub fn fresh() -> Result<OwnedFd, Fault> {
    let made = std::thread::Builder::new().spawn(|| -> Result<_, Failure> {
        // SAFETY: only `FILES` is unsafe to unshare, since it parts the threads' descriptors.
        #[allow(unsafe_code)]
        unsafe { unshare_unsafe(UnshareFlags::NEWNET) }?;
        tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(add_links())?;
        Ok(File::open("/proc/thread-self/ns/net")?.into())
    });
    let made =
        made.map_err(Failure::from).and_then(|it| it.join().or(Err("its thread was lost"))?);
    made.map_err(|error| failed("make a network namespace", error))
}

async fn add_links() -> Result<(), Failure> {
    let (connection, handle, _) = rtnetlink::new_connection()?;
    tokio::spawn(connection);
    handle.link().add(LinkVeth::new(UPLINK, "void").build()).execute().await?;
    for name in ["lo", "void", UPLINK] {
        handle.link().set(LinkUnspec::new_with_name(name).up().build()).execute().await?;
    }
    let uplink = handle.link().get().match_name(UPLINK.to_owned()).execute().try_next().await?;
    let index = uplink.ok_or("its link is gone")?.header.index;
    Ok(handle.address().add(index, ADDRESS.into(), 24).execute().await?)
}
