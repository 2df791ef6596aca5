//! `coracle assumptions`, and the summary with which `coracle run` ends.

use std::io::Write as _;

use clap::Args;
use coracle::Assumption;
use coracle_object::{Key, Value};
use http::Method;

use super::{Outcome, say};
use crate::connection::Connection;
use crate::stdout::Format;

/// Of each kind, in the summary.
const MOST_NAMES: usize = 4;

const MORE: &str = "Simulated nodes run no image. A hook is taken to succeed, a webhook to admit, an APIService to be
available, and a Secret or ConfigMap to be made by a Pod that plausibly would. Start the cluster with --assume-nothing
to make each of these a failure.

Examples:
  coracle assumptions
  coracle assumptions -o json";

/// List what the cluster has taken to go well, because only a running image could tell
#[derive(Args)]
#[command(after_help = MORE)]
pub struct Assumptions {
    /// How to print the list
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    connection: Connection,
}

impl Assumptions {
    pub async fn run(self) -> Outcome {
        let list = self.connection.open().await?.control(Method::GET, "assumptions", Value::null()).await?;
        match (self.output, list["items"].items()) {
            (Format::Json, _) => crate::explain::print_json(&list)?,
            (Format::Text, []) => say("nothing has been assumed"),
            (Format::Text, items) => {
                for item in items {
                    let object = Key::new(item["namespace"].str(), item["name"].str());
                    say(&format!("{} {object} {}", item["kind"].str(), item["message"].str()));
                }
            }
        }
        Ok(())
    }
}

/// A line for each kind, on the standard error, since the standard output is the command's.
pub fn summarize(assumptions: &[Assumption]) {
    let mut lines = Vec::new();
    for alike in assumptions.chunk_by(|one, other| one.kind == other.kind) {
        let mut names: Vec<_> = alike.iter().map(|it| Key::new(&it.namespace, &it.name).to_string()).collect();
        names.dedup();
        let more = names.len().checked_sub(MOST_NAMES).filter(|more| *more > 0);
        let more = more.map(|more| format!(" and {more} more")).unwrap_or_default();
        names.truncate(MOST_NAMES);
        let verdict = match alike[0].kind.as_str() {
            "Secret" | "ConfigMap" => "is made",
            "Webhook" => "admits",
            "APIService" | "CSIDriver" => "is available",
            "Hook" => "succeeds",
            "Conversion" => "changes only apiVersion",
            _ => "stays on one node",
        };
        lines.push(format!(
            "  {} {verdict}: {}{more}\n",
            alike[0].kind,
            names.join(", ").replace(char::is_control, " ")
        ));
    }
    if !lines.is_empty() {
        let advice = "`coracle assumptions`, within the command, says why; --assume-nothing makes each a failure.";
        let _ =
            write!(std::io::stderr(), "coracle: no image was run, so this was assumed:\n{}{advice}\n", lines.concat());
    }
}
