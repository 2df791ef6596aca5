//! The commands with which a test steers a cluster.

mod assumptions;
mod clock;
mod fault;
mod node;
mod permissions;
mod pod_rule;
mod settle;

use std::error::Error;
use std::io::Write as _;

use clap::Subcommand;
use coracle_object::span;

pub use self::assumptions::summarize;
pub use self::permissions::name_refusals;
pub use self::pod_rule::PodRuleFlags;

type Outcome = Result<(), Box<dyn Error>>;

#[derive(Subcommand)]
pub enum Control {
    Settle(settle::Settle),
    Clock(clock::Clock),
    Fault(fault::Fault),
    PodRule(pod_rule::PodRule),
    Node(node::Node),
    Assumptions(assumptions::Assumptions),
    Permissions(permissions::Permissions),
}

impl Control {
    pub async fn run(self) -> Outcome {
        match self {
            Control::Settle(settle) => settle.run().await,
            Control::Clock(clock) => clock.run().await,
            Control::Fault(fault) => fault.run().await,
            Control::PodRule(rule) => rule.run().await,
            Control::Node(node) => node.run().await,
            Control::Assumptions(assumptions) => assumptions.run().await,
            Control::Permissions(permissions) => permissions.run().await,
        }
    }
}

/// Checks a length of time before the cluster is asked, and keeps it as it was written.
fn duration(text: &str) -> Result<String, String> {
    span::parse(text).map(|_| text.to_owned())
}

/// Prints a line. A reader that has gone away, as `head` does, is no failure.
fn say(line: &str) {
    let _ = writeln!(std::io::stdout(), "{}", line.replace(char::is_control, " "));
}
