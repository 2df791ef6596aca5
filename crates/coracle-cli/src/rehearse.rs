//! `coracle rehearse`.
//!
//! Start at `Rehearse::exit_code`. `confinement` keeps the command to the copy, and `plan` and `markdown` print the
//! outcome, which `coracle-rehearse` works out.

mod confinement;
mod markdown;
mod plan;

use std::error::Error;
use std::ffi::OsString;
use std::time::Duration;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use coracle::Cluster;
use coracle::internals::{self, Origin};
use coracle_auth::write_private_file;
use coracle_object::span;
use coracle_rehearse::{Action, Danger, Name, Outcome, Patience, Rehearsal, Risk};

use self::confinement::Confinement;
use crate::cluster_flags::ClusterFlags;
use crate::connection::Remote;
use crate::copy::OriginalFlags;
use crate::explain::screen;
use crate::explain::text::escaped;
use crate::run::{Signals, command_for, scratch_folder, summary, supervise};

const MORE: &str = "The exit code is the command's if that failed, and otherwise 3 if --fail-on finds something.

Examples:
  coracle rehearse -- helm upgrade shop ./chart
  coracle rehearse -n shop --fail-on data-loss,outage -o markdown -- kubectl apply -f deploy/
  coracle rehearse --from prod.copy --kubernetes-version 1.36 -- kubectl drain worker-1 --ignore-daemonsets";

const FOUND: i32 = 3;

/// Run a command on a copy of the current cluster, and show all that would come of it. The cluster is only read
#[derive(Args)]
#[command(after_help = MORE)]
pub struct Rehearse {
    /// The form of the outcome. With json and markdown, the command's own output goes to standard error
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// Exit with 3 on these dangers, on `any` of them, on any `delete`, or on any `change` at all
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = reasons_to_fail())]
    fail_on: Vec<String>,

    /// How long the copy has to come to rest after the command, and a --program to become ready before it
    #[arg(long, value_name = "DURATION", value_parser = at_most_a_day, default_value = "2m")]
    timeout: Duration,

    /// For how long a --program must write nothing to be at rest
    #[arg(long, value_name = "DURATION", value_parser = at_most_a_day, default_value = "2s")]
    quiet_time: Duration,

    #[command(flatten)]
    cluster: ClusterFlags,

    /// The program and its arguments; it gets KUBECONFIG
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,

    #[command(flatten)]
    original: OriginalFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
    #[value(alias = "md")]
    Markdown,
}

fn reasons_to_fail() -> PossibleValuesParser {
    PossibleValuesParser::new(Risk::ALL.map(Risk::name).into_iter().chain(["any", "delete", "change"]))
}

fn at_most_a_day(text: &str) -> Result<Duration, String> {
    Some(span::parse(text)?).filter(|span| span.as_secs() <= 24 * 3600).ok_or_else(|| "give at most 24h".to_owned())
}

impl Rehearse {
    pub async fn run(self) -> Result<(), Box<dyn Error>> {
        // An error may quote what a cluster said.
        std::process::exit(self.exit_code().await.map_err(|error| escaped(&error.to_string()))?)
    }

    async fn exit_code(mut self) -> Result<i32, Box<dyn Error>> {
        let mut confinement = Confinement::new(&self.original.connection);
        confinement.check(&self.command)?;
        let origin = match self.cluster.storage.from.take() {
            Some(_) if self.original.is_given() => {
                return Err("--from names the original, so leave out -n, --kubeconfig and --context".into());
            }
            Some(path) => Origin::read(&path)?,
            None => Origin::Dump(self.original.read().await?.into()),
        };
        let Origin::Dump(dump) = &origin else {
            return Err(
                "a snapshot keeps its keys and calls its webhooks, so it is no copy; start it with `coracle up \
                        --from`, and rehearse on that cluster"
                    .into(),
            );
        };
        confinement.add_server(&dump.origin.server);
        confinement.check(&self.command)?;

        let (dump, mut signals) = (dump.clone(), Signals::listen()?);
        let patience = Patience { quiet_time: self.quiet_time, timeout: self.timeout };
        let names_a_release = self.cluster.kubernetes_version.is_some();
        let cluster = internals::start_from(self.cluster.builder(), origin).start().await?;
        let refused = refused_by_release(&dump, &cluster, names_a_release);
        let kubeconfig = confinement::kubeconfig(&cluster, &dump.origin.contexts)?;
        drop(dump);
        let source = Remote::to(&cluster, None).await?.discover().await?;
        let begun = tokio::select! {
            begun = Rehearsal::begin(&cluster, source, patience) => begun,
            signal = signals.next() => return Ok(128 + signal.signal),
        };
        let rehearsal = begun.inspect_err(|_| summary::of_programs(&cluster, true))?;
        plan::dangers(&refused).iter().for_each(screen::remark);

        let scratch = scratch_folder()?;
        let file = scratch.path().join("kubeconfig");
        write_private_file(&file, &kubeconfig, false)?;
        let mut command = command_for(&self.command, &file, scratch.path());
        confinement.remove_variables(&mut command);
        if self.output != Format::Text {
            command.stdout(std::io::stderr());
        }
        let code = supervise(command, &mut signals, Some(scratch.path()), None).await?;
        let mut outcome = tokio::select! {
            outcome = rehearsal.finish() => outcome?,
            signal = signals.next() => return Ok(128 + signal.signal),
        };
        outcome.dangers.splice(0..0, refused);
        summary::of_programs(&cluster, code != 0);
        print(&outcome, self.output, code)?;
        cluster.stop().await;
        Ok(if code == 0 && self.fail_on.iter().any(|reason| is_found(reason, &outcome)) { FOUND } else { code })
    }
}

fn refused_by_release(dump: &coracle_copy::Dump, cluster: &Cluster, is_named: bool) -> Vec<Danger> {
    let api = internals::api(cluster);
    let version = api.release().version();
    // The nearest release to an old original's is a later one too, but nobody has asked about it.
    let is_asked_for = is_named || version != dump.release();
    let refusals = if is_asked_for { coracle_copy::refusals(dump, version, api.now()) } else { Vec::new() };
    let danger = |it: coracle_copy::Refusal| Danger {
        risk: Risk::Refused,
        object: Name::of(&it.object),
        message: format!("in Kubernetes {version} {}", it.message),
    };
    refusals.into_iter().map(danger).collect()
}

fn print(outcome: &Outcome, format: Format, code: i32) -> std::io::Result<()> {
    match format {
        Format::Text => screen::print(&plan::whole(outcome, code)),
        Format::Markdown => crate::stdout::write(markdown::page(outcome, code).as_bytes()),
        Format::Json => {
            let mut json = outcome.to_value();
            json.set("format", 1);
            json.set("exitCode", i64::from(code));
            screen::print_json(&json)
        }
    }
}

fn is_found(reason: &str, outcome: &Outcome) -> bool {
    match reason {
        "change" => outcome.changes().next().is_some(),
        "delete" => outcome.changes().any(|change| change.action == Action::Delete),
        _ => outcome.dangers.iter().any(|danger| ["any", danger.risk.name()].contains(&reason)),
    }
}
