//! Following the writes to a copy, and bringing it to rest.

use std::error::Error;
use std::time::Duration;

use coracle::{Cluster, Settle, internals};
use coracle_api::Written;
use coracle_explain::{Finding, Source};
use coracle_object::resources::{HPAS, LEASES, NODES, PODS, QUOTAS};
use coracle_object::time::{SignedDuration, add_seconds};
use coracle_object::{Value, conditions};
use coracle_store::Snapshot;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::{Instant, sleep, timeout_at};

use crate::record::{Record, is_bookkeeping, subject};
use crate::{Danger, Name, Outcome, Risk, changes, dangers, masking};

/// The controllers give up the Pods of a deleted Node after 40 s, and wait for less than that anywhere else, unless told to.
const USUAL_SILENCE: i64 = 45;
/// How long a Pod tolerates a node that is down, unless it says otherwise.
const TOLERATION: i64 = 300;

type Failure = Box<dyn Error>;

#[derive(Clone, Copy, Debug)]
pub struct Patience {
    /// For how long a program must write nothing.
    pub quiet_time: Duration,
    /// In real time, for the programs to start, and again for all to come to rest.
    pub timeout: Duration,
}

pub struct Rehearsal<'a> {
    cluster: &'a Cluster,
    source: Source,
    patience: Patience,
    before: Snapshot,
    findings: Vec<Finding>,
    feed: UnboundedReceiver<Written>,
    writes: Vec<Written>,
}

impl<'a> Rehearsal<'a> {
    /// `source` is a client of the cluster. This returns once the cluster's programs are ready, if it has any.
    pub async fn begin(cluster: &'a Cluster, source: Source, patience: Patience) -> Result<Rehearsal<'a>, Failure> {
        let api = internals::api(cluster);
        // The server makes some objects of its own as it starts, which are no part of the outcome.
        internals::controllers_idle(cluster).await;
        let (feed, before) = (api.writers().follow(), api.store().snapshot().await?);
        let mut rehearsal =
            Rehearsal { cluster, source, patience, before, findings: Vec::new(), feed, writes: Vec::new() };
        rehearsal.findings = rehearsal.check().await?;
        if cluster.programs().is_some() {
            let deadline = Instant::now() + patience.timeout;
            let unready = || "the Pods of --program did not become ready; `coracle run --from` shows their logs";
            timeout_at(deadline, rehearsal.await_programs()).await.map_err(|_| unready())??;
        }
        Ok(rehearsal)
    }

    /// For after the command.
    pub async fn finish(mut self) -> Result<Outcome, Failure> {
        let deadline = Instant::now() + self.patience.timeout;
        let has_settled = timeout_at(deadline, self.come_to_rest()).await.ok().transpose()?.is_some();
        let after = internals::api(self.cluster).store().snapshot().await?;
        self.take_writes();
        let findings = self.check().await?;
        let between = self.before.revision + 1..=after.revision;
        self.writes.retain(|write| between.contains(&write.change.revision));
        self.writes.sort_by_key(|write| write.change.revision);

        let record = Record::new(&self.before, &self.writes, &after);
        let mut dangers = dangers::dangers(&record, &self.findings, &findings);
        let original = &internals::api(self.cluster).settings().original;
        dangers.extend(original.iter().flat_map(|original| dangers::beyond_the_copy(&record, original)));
        let restless = self.writes.iter().rfind(|write| is_progress(write)).filter(|_| !has_settled);
        dangers.extend(restless.map(|write| Danger {
            risk: Risk::Unsettled,
            object: Name::of(subject(write)),
            message: format!("was still being written by {} when --timeout ran out", write.manager),
        }));
        dangers.sort_by(|a, b| (a.risk, &a.object).cmp(&(b.risk, &b.object)));
        let (steps, folded) = changes::steps(&record);
        let (assumptions, left_out) = (self.cluster.assumptions(), self.cluster.left_out().to_vec());
        let mut outcome = Outcome { dangers, steps, folded, assumptions, left_out };
        masking::hide_secrets(&mut outcome, &record);
        Ok(outcome)
    }

    /// Every deletion that has not ended counts as stuck, whatever its grace period.
    async fn check(&self) -> Result<Vec<Finding>, Failure> {
        let much_later = add_seconds(internals::api(self.cluster).now(), 365 * 24 * 3600);
        Ok(self.source.check("", SignedDuration::ZERO, much_later).await?.0.findings)
    }

    async fn await_programs(&self) -> Result<(), Failure> {
        let api = internals::api(self.cluster);
        let is_starting = |pod: &Value| {
            let has_program = pod["spec"]["containers"].items().iter().any(|it| api.outbound().is_program(it));
            has_program && pod["status"]["phase"] == "Running" && !conditions::is_true(&pod["status"], "Ready")
        };
        internals::controllers_idle(self.cluster).await;
        while api.store().collection(&PODS).all("").iter().any(|pod| is_starting(&pod.value)) {
            sleep(Duration::from_millis(50)).await;
        }
        self.await_quiet().await
    }

    async fn await_quiet(&self) -> Result<(), Failure> {
        Ok(self.cluster.settle_with(Settle::new().quiet_time(self.patience.quiet_time).timeout(Duration::MAX)).await?)
    }

    /// Moves the clock on, until nothing has happened for longer than anything waits.
    async fn come_to_rest(&mut self) -> Result<(), Failure> {
        let mut silence = USUAL_SILENCE;
        loop {
            if self.cluster.programs().is_some() {
                self.await_quiet().await?;
            }
            silence = self.take_writes().iter().map(longest_wait).fold(silence, i64::max);
            self.cluster.advance_clock(Duration::from_secs(silence.unsigned_abs())).await?;
            let news = self.take_writes();
            if !news.iter().any(is_progress) {
                return Ok(());
            }
            silence = news.iter().map(longest_wait).fold(silence, i64::max);
        }
    }

    /// Returns the new ones.
    fn take_writes(&mut self) -> &[Written] {
        let known = self.writes.len();
        self.writes.extend(std::iter::from_fn(|| self.feed.try_recv().ok()));
        &self.writes[known..]
    }
}

/// Heartbeats, autoscalers' reports and the runs of CronJobs go on for ever.
fn is_progress(write: &Written) -> bool {
    let (resource, object) = (&write.change.resource, subject(write));
    let is_a_run = resource.group == "batch" || object.meta().controller().is_some_and(|owner| owner.kind() == "Job");
    let is_a_report = [&LEASES, &HPAS, &QUOTAS].contains(&resource);
    !is_bookkeeping(resource, object, false) && !is_a_run && !is_a_report
}

/// In seconds, for what follows from a write.
fn longest_wait(write: &Written) -> i64 {
    let spec = &subject(write)["spec"];
    let evicts = write.change.resource == NODES && spec["taints"].items().iter().any(|it| it["effect"] == "NoExecute");
    if evicts { TOLERATION + 1 } else { spec["minReadySeconds"].int().min(24 * 3600) + 1 }
}
