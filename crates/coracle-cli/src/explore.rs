//! `coracle explore`.

use std::error::Error;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::{ArgGroup, Args};
use coracle_explore::{Kept, Options, Progress, Report};
use coracle_object::text::shell_word;
use coracle_object::{span, yaml};
use indicatif::{ProgressBar, ProgressStyle};

use crate::cluster_flags::ClusterFlags;
use crate::run::{Signals, own_variables, scratch_folder};
use crate::stdout::Format;

const MORE: &str = "The exit code is 0 for no findings, 1 for findings, and 2 if it could not explore.

Examples:
  coracle explore --apply config/crd/bases --sample config/samples/v1.yaml -- bin/manager
  coracle explore --apply crd.yaml --sample v1.yaml --sample v2.yaml --report report.html -- kopf run -A operator.py";

const COULD_NOT_EXPLORE: i32 = 2;
/// Runs wait more than they compute.
const JOBS_PER_CORE: usize = 4;
const MOST_USUAL_JOBS: usize = 16;
/// These take a value, and make no sense in the command that replays a finding.
const NOT_FOR_REPLAY: [&str; 7] = ["--accept", "--junit", "--output", "-o", "--replay", "--report", "--time"];

/// Find an operator's bugs by crashing it, and failing and delaying its requests, on forks of a cluster
#[derive(Args)]
#[command(after_help = MORE, group = ArgGroup::new("story").required(true))]
pub struct Explore {
    /// A file of objects for the operator to reconcile. May be repeated; they are applied in order
    #[arg(long, value_name = "FILE", group = "story")]
    sample: Vec<PathBuf>,

    /// A shell command to play instead of samples; it gets KUBECONFIG, and each of its writes is a step
    #[arg(long, value_name = "COMMAND", group = "story")]
    script: Option<String>,

    /// Also leave out or change each field that the samples' CRDs offer
    #[arg(long, conflicts_with = "script")]
    vary: bool,

    /// Begin no more perturbed runs after this long; confirming a finding may then take --patience more
    #[arg(long, value_name = "DURATION", value_parser = span::parse)]
    time: Option<Duration>,

    /// How long the operator has to put things right, before that is a finding
    #[arg(long, value_name = "DURATION", value_parser = positive, default_value = "70s")]
    patience: Duration,

    /// For how long an idle operator must change nothing to be at rest; lengthened if it is seen to pause for longer
    #[arg(long, value_name = "DURATION", value_parser = positive, default_value = "1s")]
    quiet_time: Duration,

    /// How many perturbed runs go side by side [default: 4 for each core, up to 16]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,

    /// Decides the UIDs and generated names
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,

    /// Let the command use the host's network, instead of a loopback of its own in each run
    #[arg(long)]
    host_network: bool,

    /// A file of findings that are no news, as the report gives them: one to a line, with * for any text
    #[arg(long, value_name = "FILE")]
    accept: Option<PathBuf>,

    /// Make only the run of this name
    #[arg(long, value_name = "RUN")]
    replay: Option<String>,

    /// Leave the replayed run's cluster and operator up, until Ctrl-C
    #[arg(long, requires = "replay")]
    keep: bool,

    /// The form of the report on standard output
    #[arg(long, short, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,

    /// Also write the report as a page, with the clean and the failing run side by side
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,

    #[command(flatten)]
    cluster: ClusterFlags,

    /// The operator's program and its arguments; it gets KUBECONFIG. Leave it out for the Pods of a --program
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

fn positive(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(1)..=Duration::from_secs(24 * 3600);
    Some(span::parse(text)?).filter(|span| allowed.contains(span)).ok_or_else(|| "give from 1ms to 24h".to_owned())
}

impl Explore {
    pub async fn run(self) -> Result<(), Box<dyn Error>> {
        let code = self.exit_code().await.unwrap_or_else(|error| {
            eprintln!("error: {error}");
            COULD_NOT_EXPLORE
        });
        std::process::exit(code)
    }

    async fn exit_code(self) -> Result<i32, Box<dyn Error>> {
        let mut signals = Signals::listen()?;
        // A folder that is missing is better found now than after the search.
        for file in self.junit.iter().chain(&self.report) {
            let opened = std::fs::File::options().append(true).create(true).open(file);
            opened.map_err(|error| format!("cannot write {}: {error}", file.display()))?;
        }
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let options = Options {
            cluster: self.cluster.builder(),
            command: self.command,
            variables: own_variables(),
            helper: if self.host_network { None } else { Some(std::env::current_exe()?) },
            samples: self.sample,
            script: self.script,
            vary: self.vary,
            accepted: self.accept.as_deref().map(read_accepted).transpose()?.unwrap_or_default(),
            replay: self.replay,
            time: self.time,
            jobs: self.jobs.map_or(MOST_USUAL_JOBS.min(JOBS_PER_CORE * cores), usize::from),
            quiet_time: self.quiet_time,
            patience: self.patience,
            seed: self.seed,
        };
        crate::open_files::raise_limit();
        let (report, kept) = tokio::select! {
            outcome = with_progress(options, self.keep) => outcome,
            signal = signals.next() => return Ok(128 + signal.signal),
        };

        let arguments = || std::env::args_os().map(|word| word.to_string_lossy().into_owned());
        let report = report.with_replay_commands(|run| replay_command(arguments(), run));
        match self.output {
            Format::Text if report.has_failed() => eprint!("{}", report.to_text()),
            Format::Text => crate::stdout::write(report.to_text().as_bytes())?,
            Format::Json => crate::stdout::write(report.to_json().as_bytes())?,
        }
        for (file, text) in [(self.junit, report.to_junit()), (self.report, report.to_html())] {
            let Some(file) = file else { continue };
            std::fs::write(&file, text).map_err(|error| format!("cannot write {}: {error}", file.display()))?;
        }
        if let Some(kept) = kept {
            let scratch = scratch_folder()?;
            let file = scratch.path().join("kubeconfig");
            std::fs::write(&file, kept.kubeconfig())?;
            eprintln!("The cluster is up until Ctrl-C:\n  export KUBECONFIG={}", shell_word(&file.to_string_lossy()));
            signals.next().await;
        }
        Ok(if report.has_failed() { COULD_NOT_EXPLORE } else { i32::from(report.has_findings()) })
    }
}

async fn with_progress(options: Options, keeps: bool) -> (Report, Option<Kept>) {
    let style = ProgressStyle::with_template("{spinner} {elapsed} {wide_msg}").expect("a constant template");
    let bar = ProgressBar::new_spinner().with_style(style).with_message("Clean runs");
    bar.enable_steady_tick(Duration::from_millis(200));
    let patience = span::format(options.patience);
    let show = |Progress { done, planned, confirming, findings }| {
        let confirming = match confirming {
            0 => String::new(),
            count => format!(", confirming {count} (the operator has {patience} to recover)"),
        };
        bar.set_message(format!("{done} of {planned} perturbed runs, found {findings}{confirming}"));
    };
    let outcome = match keeps {
        true => coracle_explore::keep(options).await,
        false => (coracle_explore::explore(options, &show).await, None),
    };
    bar.finish_and_clear();
    outcome
}

fn read_accepted(file: &Path) -> Result<Vec<String>, String> {
    let unreadable = |problem: String| format!("cannot read {}: {problem}", file.display());
    let bytes = std::fs::read(file).map_err(|error| unreadable(error.to_string()))?;
    let text = yaml::decode_text(&bytes).map_err(|error| unreadable(error.to_string()))?;
    let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default().trim());
    Ok(lines.filter(|line| !line.is_empty()).map(str::to_owned).collect())
}

fn replay_command(mut arguments: impl Iterator<Item = String>, run: &str) -> String {
    let mut words = Vec::new();
    while let Some(word) = arguments.next().filter(|word| word != "--") {
        let flag = if word.starts_with("-o") { "-o" } else { word.split('=').next().unwrap_or_default() };
        if NOT_FOR_REPLAY.contains(&word.as_str()) {
            arguments.next();
        } else if word != "--keep" && !NOT_FOR_REPLAY.contains(&flag) {
            words.push(word);
        }
    }
    words.extend(["--replay".to_owned(), run.to_owned()]);
    let command: Vec<_> = arguments.collect();
    if !command.is_empty() {
        words.push("--".to_owned());
        words.extend(command);
    }
    Vec::from_iter(words.iter().map(|word| shell_word(word))).join(" ")
}
