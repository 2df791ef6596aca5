//! The settings that Go gives every TCP connection, and Rust does not.

use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};
use tokio::net::TcpStream;

const PROBE_EVERY: Duration = Duration::from_secs(30);

/// Without probes, a silent stream to a machine that has vanished never ends, and a NAT forgets a kept connection.
pub fn tune_socket(socket: &TcpStream) -> std::io::Result<()> {
    socket.set_nodelay(true)?;
    SockRef::from(socket).set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_EVERY).with_interval(PROBE_EVERY))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_tuned_socket_probes_a_silent_peer_and_delays_nothing() {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let socket = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
        tune_socket(&socket).unwrap();
        assert!(SockRef::from(&socket).keepalive().unwrap() && socket.nodelay().unwrap());
    }
}
