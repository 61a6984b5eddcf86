//! The SSH connection that the host runs in.

use std::fs;
use std::net::{IpAddr, SocketAddr};

#[derive(Clone, Copy)]
pub struct SshConnection {
    pub client: SocketAddr,
    pub server: SocketAddr,
}

impl SshConnection {
    /// sudo clears `SSH_CONNECTION`, so the processes above are asked too.
    pub fn find() -> Option<Self> {
        let parent = |process: &String| {
            let status = fs::read_to_string(format!("/proc/{process}/status")).ok()?;
            status.lines().find_map(|line| Some(line.strip_prefix("PPid:")?.trim().to_owned()))
        };
        std::iter::successors(Some("self".to_owned()), parent).find_map(|process| {
            let environment = fs::read(format!("/proc/{process}/environ")).ok()?;
            let environment = String::from_utf8_lossy(&environment);
            environment.split('\0').find_map(|it| Self::parse(it.strip_prefix("SSH_CONNECTION=")?))
        })
    }

    fn parse(text: &str) -> Option<Self> {
        let mut words = text.split(' ');
        let mut end = || {
            let address: IpAddr = words.next()?.split('%').next()?.parse().ok()?;
            Some(SocketAddr::new(address.to_canonical(), words.next()?.parse().ok()?))
        };
        Some(Self { client: end()?, server: end()? })
    }
}
