//! `coracle settle`.

use clap::Args;
use coracle_object::value;
use http::Method;

use super::{Outcome, duration};
use crate::connection::Connection;

const MORE: &str = "Heartbeats do not count as writes: a Lease that keeps its holder, and a Node's lastHeartbeatTime.
On a timeout, it names what keeps changing and who writes it, and exits with 1.

Examples:
  kubectl delete deployment web && coracle settle
  coracle settle --quiet-time 2s --timeout 1m";

/// Wait until the built-in controllers are idle and writes have stopped
#[derive(Args)]
#[command(after_help = MORE)]
pub struct Settle {
    /// For how long nothing may be written [default: 250ms]
    #[arg(long, value_name = "DURATION", value_parser = duration, allow_hyphen_values = true)]
    quiet_time: Option<String>,

    /// When to give up [default: 30s more than the quiet time]
    #[arg(long, value_name = "DURATION", value_parser = duration, allow_hyphen_values = true)]
    timeout: Option<String>,

    #[command(flatten)]
    connection: Connection,
}

impl Settle {
    pub async fn run(self) -> Outcome {
        let body = value!({ "quietTime": self.quiet_time, "timeout": self.timeout });
        self.connection.open().await?.control(Method::POST, "settle", &body).await.map(drop)
    }
}
