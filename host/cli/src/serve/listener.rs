//! Limits on connections, so that clients cannot use up the files that the loop needs.

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::time::Duration;

use axum::serve::Listener;
use tokio::io::{DuplexStream, copy_bidirectional, duplex};
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tokio::time::timeout;

const MOST_CONNECTIONS: usize = 128;
const LONGEST_CONNECTION: Duration = Duration::from_secs(30);
const BUFFER: usize = 16 << 10;

/// axum cannot end a connection from outside, so each goes through a task that can be ended.
pub struct BoundedListener {
    listener: TcpListener,
    /// The oldest first.
    connections: VecDeque<JoinHandle<()>>,
}

impl BoundedListener {
    pub fn new(listener: TcpListener) -> Self {
        Self { listener, connections: VecDeque::new() }
    }
}

impl Listener for BoundedListener {
    type Io = DuplexStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (DuplexStream, SocketAddr) {
        let (mut socket, peer) = Listener::accept(&mut self.listener).await;
        self.connections.retain(|connection| !connection.is_finished());
        // The oldest makes room, or idle clients could keep a health probe out.
        if self.connections.len() >= MOST_CONNECTIONS
            && let Some(oldest) = self.connections.pop_front()
        {
            oldest.abort();
            _ = oldest.await;
        }
        let (inner, mut outer) = duplex(BUFFER);
        _ = socket.set_nodelay(true);
        self.connections.push_back(tokio::spawn(async move {
            _ = timeout(LONGEST_CONNECTION, copy_bidirectional(&mut socket, &mut outer)).await;
        }));
        (inner, peer)
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

#[cfg(test)]
mod tests {
    use tokio::io::AsyncReadExt;
    use tokio::net::TcpStream;
    use tokio::time::Instant;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_silent_client_is_let_go() {
        let mut listener = BoundedListener::new(TcpListener::bind("127.0.0.1:0").await.unwrap());
        let _client = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        let ((mut served, _), began) = (listener.accept().await, Instant::now());
        assert_eq!(served.read(&mut [0]).await.unwrap(), 0);
        assert_eq!(began.elapsed().as_secs(), LONGEST_CONNECTION.as_secs());
    }
}
