//! `coracle permissions`, and the refusals that `coracle run` names when its command fails.

use std::io::Write as _;

use clap::{Args, ValueEnum};
use coracle::Refusal;
use coracle_object::{Value, names, yaml};
use http::Method;

use super::{Outcome, say};
use crate::connection::Connection;

const MOST_REFUSALS: usize = 20;

const MORE: &str = "It goes by the requests that the ServiceAccount has really made since the server started.

Examples:
  coracle permissions serviceaccount/operator -n system
  coracle permissions serviceaccount/operator -o yaml";

/// Show what a ServiceAccount was refused, and what it is granted and has never used
#[derive(Args)]
#[command(after_help = MORE)]
pub struct Permissions {
    /// The ServiceAccount
    #[arg(value_name = "serviceaccount/NAME", value_parser = account)]
    name: String,

    /// Its namespace [default: the context's]
    #[arg(short, long, value_name = "NAME", value_parser = namespace)]
    namespace: Option<String>,

    /// What to print; yaml gives the smallest roles that would have served, with their bindings
    #[arg(short, long, value_enum, default_value = "text", value_name = "FORMAT")]
    output: Format,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Yaml,
}

fn account(text: &str) -> Result<String, &'static str> {
    let is_account = |kind: &str| matches!(&*kind.to_lowercase(), "sa" | "serviceaccount" | "serviceaccounts");
    let parts = text.split_once('/').filter(|(kind, name)| is_account(kind) && names::dns_subdomain(name).is_empty());
    parts.map(|(_, name)| name.to_owned()).ok_or("give serviceaccount/NAME")
}

fn namespace(text: &str) -> Result<String, &'static str> {
    names::dns_label(text).is_empty().then(|| text.to_owned()).ok_or("no namespace can have this name")
}

impl Permissions {
    pub async fn run(self) -> Outcome {
        let remote = self.connection.open().await?;
        let namespace = self.namespace.as_deref().unwrap_or(remote.client.default_namespace());
        let route = format!("permissions/{namespace}/{}", self.name);
        let report = remote.control(Method::GET, &route, Value::null()).await?;
        if report["incomplete"].bool() {
            tracing::warn!("it has made more kinds of request than are counted, so this is incomplete");
        }
        match self.output {
            Format::Json => crate::explain::print_json(&report)?,
            Format::Text => print_text(&format!("ServiceAccount {namespace}/{}", self.name), &report),
            Format::Yaml => {
                let documents: Vec<_> = report["smallestRoles"].items().iter().map(yaml::to_string).collect();
                _ = write!(std::io::stdout(), "{}", documents.join("---\n"));
            }
        }
        Ok(())
    }
}

fn print_text(account: &str, report: &Value) {
    let all = report["allowed"].items().iter().chain(report["refused"].items());
    say(&format!("{account} has made {}.", requests(all.map(|item| item["requests"].int()).sum())));
    let refused =
        |item: &Value| format!("{} {} ({})", item["verb"].str(), object(item), requests(item["requests"].int()));
    let unused = |item: &Value| {
        let verbs = item["verbs"].strings().collect::<Vec<_>>().join(", ");
        let except = if item["partlyUsed"].bool() { ", but for the part that it used" } else { "" };
        format!("{verbs} {}{except} ({})", object(item), item["role"].str())
    };
    print_list("Refused", report["refused"].items().iter().map(refused).collect());
    print_list("Granted and never used", report["unused"].items().iter().map(unused).collect());
}

fn print_list(title: &str, lines: Vec<String>) {
    say("");
    say(&format!("{title}:{}", if lines.is_empty() { " nothing" } else { "" }));
    lines.iter().for_each(|line| say(&format!("  {line}")));
}

fn requests(count: i64) -> String {
    format!("{count} request{}", if count == 1 { "" } else { "s" })
}

fn object(item: &Value) -> String {
    let mut words = vec![item["resource"].str().to_owned()];
    words.extend((!item["names"].is_zero()).then(|| item["names"].strings().collect::<Vec<_>>().join(",")));
    words.extend(item["namespace"].as_str().map(|namespace| format!("in {namespace}")));
    words.join(" ")
}

/// On the standard error, since the standard output is the command's.
pub fn name_refusals(refusals: &[Refusal]) {
    if refusals.is_empty() {
        return;
    }
    let line = |refusal: &Refusal| format!("  {}\n", refusal.to_string().replace(char::is_control, " "));
    let mut lines: String = refusals.iter().take(MOST_REFUSALS).map(line).collect();
    if refusals.len() > MOST_REFUSALS {
        lines += &format!("  and {} more\n", refusals.len() - MOST_REFUSALS);
    }
    let advice = "`coracle permissions serviceaccount/NAME -o yaml`, within the command, gives roles that would serve.";
    _ = write!(std::io::stderr(), "coracle: the command failed, and RBAC had refused this:\n{lines}{advice}\n");
}
