//! A network namespace on a node, and packets sent from it.

use std::fs::File;
use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::fd::AsFd;
use std::time::Duration;

use rustix::thread::{LinkNameSpaceType, move_into_link_name_space};

use super::Node;
use crate::support::Run;

/// A packet that is not dropped is answered by the kernel at once, however busy the machine is.
const PATIENCE: Duration = Duration::from_millis(400);

pub struct Net<'a> {
    node: &'a Node,
    namespace: File,
}

impl<'a> Net<'a> {
    pub(super) fn new(node: &'a Node, path: &str) -> Self {
        Self { node, namespace: File::open(node.path(path)).unwrap() }
    }

    /// Does something on a thread in this namespace. Sockets and children made there stay in it.
    pub fn within<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        let namespace = self.namespace.as_fd();
        let enter = || move_into_link_name_space(namespace, Some(LinkNameSpaceType::Network));
        let done = std::thread::scope(|scope| scope.spawn(|| enter().map(|()| work())).join());
        done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)).unwrap()
    }

    /// Runs a script in this namespace, with the node's programs: `ip`, `curl`, `busybox nslookup`.
    pub fn sh(&self, script: &str) -> Run {
        // The node's /proc does not show this process, so the namespace goes in as the input.
        let mut command = self.node.command("nsenter");
        command.args(["--net=/proc/self/fd/0", "sh", "-ec", &format!("exec </dev/null\n{script}")]);
        Run::of(command.stdin(self.namespace.try_clone().unwrap()).current_dir("/"))
    }

    /// Listens on a TCP port of every address, which is enough for `reaches`.
    pub fn listen(&self, port: u16) -> TcpListener {
        self.within(|| TcpListener::bind(("0.0.0.0", port)).unwrap())
    }

    fn connect(&self, address: &str) -> Option<TcpStream> {
        let address = address.parse().unwrap();
        self.within(|| TcpStream::connect_timeout(&address, PATIENCE).ok())
    }

    /// Whether a TCP connection to `ADDRESS:PORT` opens.
    pub fn reaches(&self, address: &str) -> bool {
        self.connect(address).is_some()
    }

    /// Asks each of these without a pause while `work` is done. Gives every body, with the address for a request that failed.
    pub fn under_load(
        &self,
        addresses: &[&str],
        work: impl FnOnce(),
    ) -> Vec<Result<String, String>> {
        let ask = |address: &str| {
            let (mut stream, mut answer) = (
                TcpStream::connect_timeout(&address.parse().unwrap(), 10 * PATIENCE)?,
                String::new(),
            );
            stream.set_read_timeout(Some(Duration::from_secs(60)))?;
            stream.write_all(b"GET / HTTP/1.0\r\nHost: shop.localhost\r\n\r\n")?;
            stream.read_to_string(&mut answer)?;
            let body = answer.split_once("\r\n\r\n").filter(|(head, _)| head.contains(" 200 "));
            body.map(|it| it.1.trim().to_owned()).ok_or(std::io::Error::other(answer.clone()))
        };
        let namespace = self.namespace.as_fd();
        std::thread::scope(|scope| {
            // A panic in `work` drops these too.
            let (going, clients): (Vec<_>, Vec<_>) = (addresses.iter())
                .map(|address| {
                    let (going, is_over) = std::sync::mpsc::channel::<()>();
                    let client = scope.spawn(move || {
                        move_into_link_name_space(namespace, Some(LinkNameSpaceType::Network))
                            .unwrap();
                        let goes_on = || {
                            is_over.recv_timeout(Duration::from_millis(5))
                                == Err(std::sync::mpsc::RecvTimeoutError::Timeout)
                        };
                        Vec::from_iter(std::iter::from_fn(|| {
                            goes_on().then(|| ask(address).map_err(|it| format!("{address}: {it}")))
                        }))
                    });
                    (going, client)
                })
                .unzip();
            work();
            drop(going);
            clients.into_iter().flat_map(|it| it.join().unwrap()).collect()
        })
    }

    /// The body of the answer to an HTTP GET, or `None` if no connection opens.
    pub fn get(&self, address: &str, path: &str) -> Option<String> {
        let (mut stream, mut answer) = (self.connect(address)?, String::new());
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(format!("GET {path} HTTP/1.0\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        Some(answer.split_once("\r\n\r\n")?.1.to_owned())
    }
}
