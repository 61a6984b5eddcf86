//! Whether a pod is sent anything new. Runs and supervisors take turns, and each decides from the ledger.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use delonix_linux::LinuxHost;
use delonix_model::Fault;

use super::ledger::{Pod, PodAdmission, PodFolder};
use crate::capabilities::dns;
use crate::capabilities::firewall::{self, Tag, withheld};

const LOCK: &str = "traffic";
/// For a client that has just been told the pod's address.
const CONNECT_DELAY: Duration = Duration::from_millis(200);

/// Acts only on a change.
pub fn follow(node: &LinuxHost, folder: &PodFolder) -> Result<(), Fault> {
    settle(node, folder, false)
}

/// With `force` it also finishes what a killed run or supervisor has left half done.
pub fn settle(node: &LinuxHost, folder: &PodFolder, force: bool) -> Result<(), Fault> {
    let is_gated = |pod: &Pod| pod.admission != PodAdmission::Always && pod.address.is_some();
    if !folder.read()?.is_some_and(|pod| is_gated(&pod)) {
        return Ok(());
    }
    let _turn = node.lock(LOCK)?;
    let Some(pod) = folder.read()? else { return Ok(()) };
    let is_open = pod.admission != PodAdmission::Drained && is_ready(folder, &pod)?;
    let addresses =
        Vec::from_iter(pod.address.iter().chain(&pod.addresses).copied().filter(|_| !is_open));
    match withheld::set(node, &tag(folder, &pod), &addresses)? || force {
        true => propagate(node, &pod),
        false => Ok(()),
    }
}

/// For a pod that is about to be removed.
pub fn forget(node: &LinuxHost, folder: &PodFolder, pod: &Pod) -> Result<(), Fault> {
    if pod.admission == PodAdmission::Always {
        return Ok(());
    }
    let _turn = node.lock(LOCK)?;
    if withheld::set(node, &tag(folder, pod), &[])? { propagate(node, pod) } else { Ok(()) }
}

fn tag(folder: &PodFolder, pod: &Pod) -> Tag {
    Tag::new(&pod.stack, &pod.kind, &folder.name)
}

fn propagate(node: &LinuxHost, pod: &Pod) -> Result<(), Fault> {
    firewall::follow_withheld(node)?;
    dns::follow_withheld(node, &pod.stack)
}

fn is_ready(folder: &PodFolder, pod: &Pod) -> Result<bool, Fault> {
    let mut serves = false;
    for member in folder.containers()? {
        let Some(container) = member.read()? else { continue };
        match member.health()? {
            Some(health) if health.completed => {}
            health
                if container.supervisor.is_alive()
                    && !member.is_stopping()
                    && health.as_ref().is_none_or(|it| it.ready && !it.fails_a_check) =>
            {
                serves = true
            }
            _ => return Ok(false),
        }
    }
    Ok(serves && pod.holder.is_alive())
}

/// Returns once no one else is connected to a port that the pod listens on.
pub fn wait_for_clients(pod: &Pod, patience: Duration) {
    let began = Instant::now();
    if pod.address.is_none() || !pod.holder.is_alive() {
        return;
    }
    std::thread::sleep(CONNECT_DELAY.min(patience));
    let read = |name| {
        std::fs::read_to_string(format!("/proc/{}/net/{name}", pod.holder.pid)).unwrap_or_default()
    };
    while began.elapsed() < patience && has_clients(&(read("tcp") + &read("tcp6"))) {
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The table is in the format of /proc/net/tcp.
fn has_clients(table: &str) -> bool {
    const LISTENING: &str = "0A";
    // Established, being accepted, and still to be answered after the client has closed its half.
    const CONNECTED: [&str; 3] = ["01", "03", "08"];
    let sockets = Vec::from_iter(table.lines().filter_map(|line| {
        let mut fields = line.split_whitespace().skip(1);
        Some((fields.next()?.split_once(':')?, fields.next()?.split_once(':')?.0, fields.next()?))
    }));
    let ports = BTreeSet::from_iter(
        sockets.iter().filter(|it| it.2 == LISTENING).map(|((_, port), ..)| port),
    );
    sockets.iter().any(|((near, port), far, state)| {
        near != far && CONNECTED.contains(state) && ports.contains(port)
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_stranger_at_a_listening_port_is_a_client() {
        let with = |line| {
            super::has_clients(&format!(
                "sl local_address rem_address st\n0: 00000000:0050 00000000:0000 0A\n1: {line}"
            ))
        };
        assert!(with("0200010A:0050 0100010A:C000 01"));
        assert!(!with("0200010A:0050 0100010A:C000 06"), "it has closed");
        assert!(!with("0200010A:C000 0100010A:1538 01"), "the pod is the client");
        assert!(!with("0100007F:0050 0100007F:C000 01"), "it is the pod itself");
    }
}
