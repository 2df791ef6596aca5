//! `coracle node`.

use clap::{Args, Subcommand};
use coracle_object::{Value, names};
use http::Method;

use super::{Outcome, say};
use crate::connection::Connection;

/// Fail or restore a simulated node
#[derive(Args)]
#[command(after_help = "Examples:\n  coracle node fail coracle-1\n  coracle node restore coracle-1")]
pub struct Node {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Action {
    /// Silence a node: it turns unreachable, and its Pods are evicted when their toleration runs out
    #[command(after_help = "Example:\n  coracle node fail coracle-1 && coracle clock advance 5m")]
    Fail {
        /// The node's name
        #[arg(value_parser = node_name)]
        name: String,
    },

    /// Bring a failed node back: it turns ready, and catches up with its Pods
    #[command(after_help = "Example:\n  coracle node restore coracle-1")]
    Restore {
        /// The node's name
        #[arg(value_parser = node_name)]
        name: String,
    },
}

/// It goes into a URL. `node/NAME` is what `kubectl get -o name` prints.
fn node_name(text: &str) -> Result<String, &'static str> {
    let name = text.strip_prefix("node/").unwrap_or(text);
    let is_valid = names::dns_subdomain(name).is_empty();
    is_valid.then(|| name.to_owned()).ok_or("no node can have this name; `kubectl get nodes` lists them")
}

impl Node {
    pub async fn run(self) -> Outcome {
        let (name, action, done) = match self.action {
            Action::Fail { name } => (name, "fail", "failed"),
            Action::Restore { name } => (name, "restore", "restored"),
        };
        self.connection.open().await?.control(Method::POST, &format!("nodes/{name}/{action}"), Value::null()).await?;
        say(&format!("node/{name} {done}"));
        Ok(())
    }
}
