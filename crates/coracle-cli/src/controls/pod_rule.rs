//! `coracle pod-rule`, and the flags that set the same rules at start.

use std::path::PathBuf;

use clap::{Args, Subcommand};
use coracle::Builder;
use coracle_object::{Value, value};
use http::Method;

use super::{Outcome, say};
use crate::connection::Connection;

const EXAMPLES: &str = "Examples:
  coracle pod-rule add web:broken crash-loop
  coracle pod-rule list
  coracle pod-rule clear";

const SETTINGS: &str = "Settings, each of which is also a Pod annotation simulated.coracle/SETTING[.CONTAINER]:
  never-ready                runs, and is never ready
  slow-start=DURATION        stays in ContainerCreating for this long
  slow-readiness=DURATION    runs for this long before it is ready
  crash-loop                 exits with 1 whenever it is started
  image-pull-failure         ErrImagePull, and then ImagePullBackOff
  exit-code=N                exits with this code
  run-time=DURATION          exits after this long, or with `forever` never
  slow-termination=DURATION  takes this long to stop, within its grace period
  cpu-usage=AMOUNT           what metrics.k8s.io reports: 250m, or 80% of the request
  memory-usage=AMOUNT        likewise: 64Mi, or 80%
  logs=TEXT                  what kubectl logs shows

Examples:
  coracle pod-rule add 'example.com/db*' slow-start=30s slow-termination=10s
  coracle pod-rule add migrate exit-code=2 run-time=1m logs='table is locked'";

/// Say what the containers of an image do on simulated nodes
#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct PodRule {
    #[command(subcommand)]
    action: Action,

    #[command(flatten)]
    connection: Connection,
}

#[derive(Subcommand)]
enum Action {
    /// Add a rule, in place of any with the same pattern. It also holds for Pods that are running
    #[command(after_help = SETTINGS)]
    Add {
        /// The images; * stands for any text, and a pattern without a tag matches every tag
        image: String,

        /// What their containers do; see the settings below
        #[arg(required = true, value_name = "SETTING[=VALUE]")]
        settings: Vec<String>,
    },

    /// List the rules; where two disagree, the later wins
    #[command(after_help = "Example:\n  coracle pod-rule list")]
    List,

    /// Remove one rule, or all
    #[command(after_help = "Examples:\n  coracle pod-rule clear\n  coracle pod-rule clear web:broken")]
    Clear {
        /// The rule's pattern [default: all of them]
        image: Option<String>,
    },
}

impl PodRule {
    pub async fn run(self) -> Outcome {
        let remote = self.connection.open().await?;
        let show = |deed: &str, rule: &Value| say(&format!("{deed}{}", rule["description"].str()));
        match self.action {
            Action::Add { image, settings } => {
                let settings = settings.iter().map(|word| word.split_once('=').unwrap_or((word, "true")));
                let rule = Value::Map(settings.chain([("image", image.as_str())]).collect());
                show("added ", &remote.control(Method::POST, "pod-rules", &rule).await?);
            }
            Action::List => match remote.control(Method::GET, "pod-rules", Value::null()).await?["items"].items() {
                [] => say("no rules are set"),
                rules => rules.iter().for_each(|rule| show("", rule)),
            },
            Action::Clear { image } => {
                let cleared = remote.control(Method::DELETE, "pod-rules", &value!({ "image": image })).await?;
                cleared["items"].items().iter().for_each(|rule| show("cleared ", rule));
            }
        }
        Ok(())
    }
}

#[derive(Args)]
pub struct PodRuleFlags {
    /// What an image's containers do, as in web:*=crash-loop,exit-code=3; see `coracle pod-rule add --help`. May be repeated
    #[arg(long, value_name = "IMAGE=SETTINGS")]
    pod_rule: Vec<coracle::PodRule>,

    /// A YAML list of such rules, each with an image and its settings. May be repeated
    #[arg(long, value_name = "FILE")]
    pod_rules_file: Vec<PathBuf>,
}

impl PodRuleFlags {
    pub fn configure(self, builder: Builder) -> Builder {
        let builder = self.pod_rules_file.into_iter().fold(builder, Builder::pod_rules_file);
        self.pod_rule.into_iter().fold(builder, Builder::pod_rule)
    }
}
