//! The settings that Go gives every TCP connection, and Rust does not.

use std::time::Duration;

use socket2::{SockRef, TcpKeepalive};

const PROBE_EVERY: Duration = Duration::from_secs(30);

/// Without probes, a silent stream to a machine that has vanished never ends, and a NAT forgets a kept connection.
pub fn tune_socket<'a>(socket: impl Into<SockRef<'a>>) -> std::io::Result<()> {
    let socket = socket.into();
    socket.set_tcp_nodelay(true)?;
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(PROBE_EVERY).with_interval(PROBE_EVERY))
}
