//! `coracle fault`.

use clap::{Args, Subcommand};
use coracle_object::{Value, value};
use http::Method;

use super::{Outcome, duration, say};
use crate::connection::Connection;

const EXAMPLES: &str = "Examples:
  coracle fault add conflict --resource sites/status --probability 0.3 --seed 7
  coracle fault list
  coracle fault clear";

const KINDS: &str = "Kinds:
  conflict, or 409           refuses updates and patches, as if the object had changed meanwhile
  too-many-requests, or 429  refuses requests, with Retry-After: 1
  server-error, or 500       refuses requests
  delay                      holds requests back for --duration
  lost-reply                 commits a write, and then answers 504 as if it had timed out
  stale-list                 lists miss every change since the fault was added, and at least the latest one
  watch-lag                  watches, open ones too, deliver their events --duration late
  watch-drop                 watches, open ones too, end without a word: at once, or after --duration
  watch-expire               the same with a 410, which makes a client list again
  controller-lag             the built-in controllers see each change --duration late

Examples:
  coracle fault add lost-reply --verb create --resource pods --count 1
  coracle fault add 500 --user 'system:serviceaccount:ops:*' --probability 0.1 --seed 42
  coracle fault add controller-lag --duration 2s";

/// Make requests to an ephemeral or envtest cluster go wrong, reproducibly
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Fault {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Action {
    Add(Box<Add>),

    /// List the faults, and how often each has fired
    #[command(after_help = "Example:\n  coracle fault list")]
    List,

    /// Remove one fault, or all
    #[command(after_help = "Examples:\n  coracle fault clear\n  coracle fault clear 2")]
    Clear {
        /// The fault's number [default: all of them]
        id: Option<u32>,
    },
}

/// Add a fault, which strikes every request that it can unless it is narrowed
#[derive(Args)]
#[command(after_help = KINDS)]
struct Add {
    /// What goes wrong; see the kinds below
    kind: String,

    /// How long a delay or a lag is, or how long a watch lasts, by the cluster's clock
    #[arg(long, value_parser = duration, allow_hyphen_values = true)]
    duration: Option<String>,

    /// Only these users; * stands for any text
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    user: Option<Vec<String>>,

    /// Only these verbs: get, list, watch, create, update, patch, delete, deletecollection
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    verb: Option<Vec<String>>,

    /// Only these resources, such as pods, deployments.apps or sites/status
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    resource: Option<Vec<String>>,

    /// Only requests within these namespaces
    #[arg(long, short, value_name = "LIST", value_delimiter = ',')]
    namespace: Option<Vec<String>>,

    /// Only requests for objects of these names
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    name: Option<Vec<String>>,

    /// Strike each matching request with this chance, from 0 to 1 [default: 1]
    #[arg(long, value_name = "P", value_parser = probability, allow_negative_numbers = true)]
    probability: Option<f64>,

    /// Decides which requests the probability picks [default: 0]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,

    /// Strike at most this often
    #[arg(long, value_name = "N")]
    count: Option<u64>,

    /// Spare this many matching requests first
    #[arg(long, value_name = "N")]
    skip: Option<u64>,
}

fn probability(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|number| (0.0..=1.0).contains(number)).ok_or("give a number from 0 to 1, such as 0.2")
}

impl Add {
    fn into_body(self) -> Value {
        let [seed, count, skip] = [self.seed, self.count, self.skip].map(|number| number.map(|n| n.to_string()));
        value!({
            "kind": self.kind, "duration": self.duration,
            "user": self.user, "verb": self.verb, "resource": self.resource, "namespace": self.namespace, "name": self.name,
            "probability": self.probability, "seed": seed, "count": count, "skip": skip,
        })
    }
}

impl Fault {
    pub async fn run(self) -> Outcome {
        let remote = self.connection.open().await?;
        match self.action {
            Action::Add(add) => {
                let added = remote.control(Method::POST, "faults", &add.into_body()).await?;
                added["warnings"].strings().for_each(|warning| eprintln!("warning: {warning}"));
                say(&format!("added fault {}: {}", added["id"], added["description"].str()));
            }
            Action::List => {
                let listed = remote.control(Method::GET, "faults", Value::null()).await?;
                say(if listed["items"].is_zero() { "no faults are set" } else { "ID   MATCHED  FIRED    FAULT" });
                for fault in listed["items"].items() {
                    let [id, matched, fired] = ["id", "matched", "fired"].map(|field| fault[field].int());
                    say(&format!("{id:<4} {matched:<8} {fired:<8} {}", fault["description"].str()));
                }
            }
            Action::Clear { id } => {
                let route = id.map_or("faults".to_owned(), |id| format!("faults/{id}"));
                for fault in remote.control(Method::DELETE, &route, Value::null()).await?["items"].items() {
                    say(&format!("cleared fault {}: {}", fault["id"], fault["description"].str()));
                }
            }
        }
        Ok(())
    }
}
