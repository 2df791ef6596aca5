//! What all the runs of one exploration share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use coracle::{Builder, Snapshot, internals};
use coracle_object::{Value, wildcard};

use crate::report::{Failure, Reason};
use crate::story::{Sample, Samples};

pub struct Options {
    pub cluster: Builder,
    /// The operator's program and arguments. Without any, it runs in the Pods of the cluster's programs.
    pub command: Vec<String>,
    /// For the command and the script.
    pub variables: BTreeMap<String, String>,
    /// The `coracle` binary, which gives each run its own network. Without it they share the host's.
    pub helper: Option<PathBuf>,
    pub samples: Vec<PathBuf>,
    pub script: Option<String>,
    pub vary: bool,
    /// Patterns for the keys of symptoms that are no news.
    pub accepted: Vec<String>,
    /// The name of the only plan to run.
    pub replay: Option<String>,
    /// After this, no more is searched.
    pub time: Option<Duration>,
    pub jobs: usize,
    pub quiet_time: Duration,
    pub patience: Duration,
    pub seed: u64,
}

pub struct Setup {
    pub options: Options,
    pub samples: Samples,
    /// With no routes, and with the manifests only if the snapshot lacks them.
    pub builder: Builder,
    pub snapshot: Snapshot,
    /// As `--route-service` takes them.
    pub routes: Vec<String>,
    runs: AtomicU64,
}

impl Setup {
    pub async fn prepare(options: Options) -> Result<Setup, Failure> {
        let bad_input = |error: coracle::Error| Failure::new(Reason::Setup, error);
        let mut files = Vec::new();
        for path in &options.samples {
            let objects = internals::read_manifests(path.clone()).map_err(bad_input)?;
            files.push(Sample { name: path.display().to_string(), objects });
        }
        // Programs start as soon as their manifests are applied, and each run has to see that for itself.
        let (mut original, mut builder) = (options.cluster.clone(), options.cluster.clone());
        internals::forget_manifests(if options.command.is_empty() { &mut original } else { &mut builder });
        let routes = internals::take_routes(&mut builder);

        let cluster = original.start().await.map_err(bad_input)?;
        if options.command.is_empty() && cluster.programs().is_none() {
            return Err(Failure::new(Reason::Setup, "name the operator: a command after --, or a --program"));
        }
        internals::controllers_idle(&cluster).await;
        let catalog = internals::api(&cluster).catalog();
        let is_custom = |object: &Value| {
            catalog.for_kind(object["apiVersion"].str(), object["kind"].str()).is_none_or(|resource| resource.is_custom)
        };
        let samples = Samples::new(files, is_custom);
        let snapshot = cluster.snapshot().await.map_err(bad_input)?;
        Ok(Setup { options, samples, builder, snapshot, routes, runs: AtomicU64::new(0) })
    }

    /// Each run has another, so that whatever the operator derives from a UID shows as varying.
    pub fn next_seed(&self) -> u64 {
        self.options.seed.wrapping_add(self.runs.fetch_add(1, Ordering::Relaxed))
    }

    pub fn runs(&self) -> u64 {
        self.runs.load(Ordering::Relaxed)
    }

    pub fn accepts(&self, key: &str) -> bool {
        self.options.accepted.iter().any(|pattern| wildcard::matches(pattern, key))
    }
}

/// How long to wait for what. All but the patience count only the time in which the operator is idle.
#[derive(Clone, Copy)]
pub struct Timing {
    /// After this long without a change, a run that has nothing to compare with is taken to be at rest.
    pub quiet: Duration,
    /// The same for one that is as it should be, or that is only waiting to be let go on.
    pub brief: Duration,
    /// For the operator to put things right, before that is a finding.
    pub patience: Duration,
}

impl Timing {
    /// Longer than controller-runtime takes between its lists and its first reconcile.
    const LEAST_BRIEF: Duration = Duration::from_millis(350);

    pub fn new(options: &Options) -> Timing {
        Timing {
            quiet: options.quiet_time,
            brief: Timing::LEAST_BRIEF.min(options.quiet_time),
            patience: options.patience,
        }
    }

    /// How long a clean run is watched for signs that the quiet time is too short.
    pub fn linger(self) -> Duration {
        self.patience / 6
    }

    pub fn suits(self, pause: Duration) -> bool {
        pause.mul_f32(1.25) <= self.quiet
    }

    pub fn allowing_for(self, pause: Duration) -> Timing {
        let brief = self.brief.max(pause.mul_f32(1.5));
        Timing { quiet: self.quiet.max(brief), brief, ..self }
    }
}
