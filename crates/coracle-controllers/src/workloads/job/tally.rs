//! Counting a Job's Pods, each exactly once although it may vanish.
//!
//! A finished Pod is first listed in the status as uncounted, or by its index. Only then does it lose its
//! finalizer, and only after that does it move from the list to a counter. A crash at any point loses nothing.

use std::collections::{BTreeMap, BTreeSet};

use coracle_kinds::batch::Indexes;
use coracle_object::{Value, value};
use rustc_hash::FxHashSet;

use super::pods::{self, End};
use super::policy::{Ruling, judge};
use super::verdict::Verdict;
use super::{Job, indexed};
use crate::cluster::Item;
use crate::pod::Pod;
use crate::workloads::nonzero;

/// Keeps the status small when very many Pods finish at once; the rest wait for the next plan.
const MOST_UNCOUNTED: usize = 500;

pub struct Tally<'a> {
    /// All but those that have finished and been counted.
    pub open: &'a [&'a Item],
    pub existing: usize,
    pub active: Vec<&'a Item>,
    pub terminating: Vec<&'a Item>,
    tracked: Vec<&'a Item>,
    /// The UIDs that the stored status lists as uncounted.
    listed: FxHashSet<&'a str>,
    /// These two include the Pods that the status does not show yet.
    pub succeeded: i64,
    pub failed: i64,
    pub completed_indexes: Indexes,
    pub failed_indexes: Indexes,
    /// By index, the Pod that is kept until its replacement has taken over its count of failures.
    pub predecessors: BTreeMap<i64, &'a Item>,
}

fn uncounted<'a>(job: Job<'a>, list: &str) -> &'a [Value] {
    job.status()["uncountedTerminatedPods"][list].items()
}

fn counts_as_failure(job: Job, pod: &Value) -> bool {
    (!job.is_indexed() || indexed::index_of(job, pod).is_some()) && judge(job, pod) != Ruling::Ignore
}

impl<'a> Tally<'a> {
    pub fn of(job: Job<'a>, open: &'a [&'a Item], settled: usize) -> Tally<'a> {
        let those = |test: fn(&Item) -> bool| open.iter().copied().filter(|pod| test(pod)).collect::<Vec<_>>();
        let (active, tracked) = (those(|pod| Pod(pod).is_active()), those(|pod| pods::is_tracked(pod)));
        let terminating = those(|pod| pod.is_terminating() && !Pod(pod).is_finished());
        let listed: FxHashSet<_> =
            uncounted(job, "succeeded").iter().chain(uncounted(job, "failed")).map(Value::str).collect();
        let newly = |end| {
            let (listed, tracked) = (&listed, tracked.iter());
            tracked.filter(move |pod| pods::end(job, pod) == Some(end) && !listed.contains(pod.uid.as_str()))
        };
        let total = |name: &str, new: usize| job.status()[name].int() + (uncounted(job, name).len() + new) as i64;
        let index_of = |pod: &&Item| indexed::index_of(job, pod);

        let failed_before = indexed::stored(job, "failedIndexes");
        let completed = newly(End::Success).filter_map(index_of).filter(|index| !failed_before.contains(*index));
        let completed_indexes = indexed::stored(job, "completedIndexes").with(completed);
        let exhausted = tracked.iter().filter(|pod| indexed::fails_its_index(job, pod)).filter_map(index_of);
        let failed_indexes = failed_before.with(exhausted.filter(|index| !completed_indexes.contains(*index)));

        let mut predecessors = BTreeMap::new();
        if job.limit_per_index().is_some() {
            let running: BTreeSet<_> = active.iter().filter_map(index_of).collect();
            let is_vacant = |index: &i64| {
                !(running.contains(index) || completed_indexes.contains(*index) || failed_indexes.contains(*index))
            };
            let mut waiting: Vec<_> =
                tracked.iter().filter_map(|pod| Some((index_of(pod).filter(is_vacant)?, *pod))).collect();
            waiting.sort_by_cached_key(|(_, pod)| indexed::backoff_after(pod));
            predecessors.extend(waiting);
        }
        let succeeded =
            if job.is_indexed() { completed_indexes.count() } else { total("succeeded", newly(End::Success).count()) };
        let failed = total("failed", newly(End::Failure).filter(|pod| counts_as_failure(job, pod)).count());
        Tally {
            open,
            existing: open.len() + settled,
            active,
            terminating,
            tracked,
            listed,
            succeeded,
            failed,
            completed_indexes,
            failed_indexes,
            predecessors,
        }
    }

    /// Whether every Pod has stopped, and is counted once this tally is written.
    pub fn is_settled(&self) -> bool {
        self.active.is_empty() && self.terminating.is_empty() && self.tracked.is_empty()
    }

    /// Writes the counts into `status`, and returns the Pods whose finalizer may come off now.
    pub fn write(&self, job: Job<'a>, verdict: Option<&Verdict>, status: &mut Value) -> Vec<&'a Item> {
        let tracked: FxHashSet<_> = self.tracked.iter().map(|pod| pod.uid.as_str()).collect();
        let [mut succeeded, mut failed] = ["succeeded", "failed"].map(|name| {
            let waiting: Vec<_> =
                uncounted(job, name).iter().filter(|uid| tracked.contains(uid.str())).cloned().collect();
            status.set(name, nonzero(job.status()[name].int() + (uncounted(job, name).len() - waiting.len()) as i64));
            waiting
        });
        let stored_indexes = indexed::stored(job, "completedIndexes").union(&indexed::stored(job, "failedIndexes"));
        let letting_go = verdict.is_some() || job.0.meta().is_terminating();
        let mut released = Vec::new();
        for &pod in &self.tracked {
            let index = indexed::index_of(job, pod);
            let is_predecessor =
                index.and_then(|index| self.predecessors.get(&index)).is_some_and(|kept| kept.uid == pod.uid);
            // What a failing Job has to stop counts as failed.
            let end =
                pods::end(job, pod).or(verdict.filter(|verdict| verdict.end == End::Failure).map(|_| End::Failure));
            let has_room = succeeded.len() + failed.len() < MOST_UNCOUNTED;
            match end {
                _ if self.listed.contains(pod.uid.as_str()) => released.push(pod),
                None | Some(End::Failure) if !letting_go && (end.is_none() || is_predecessor) => {}
                Some(End::Success) if !job.is_indexed() => succeeded.extend(has_room.then(|| (&pod.uid).into())),
                Some(End::Success) if index.is_some_and(|index| !stored_indexes.contains(index)) => {}
                Some(End::Failure) if counts_as_failure(job, pod) => failed.extend(has_room.then(|| (&pod.uid).into())),
                _ => released.push(pod),
            }
        }
        status.set("uncountedTerminatedPods", value!({ "succeeded": nonzero(succeeded), "failed": nonzero(failed) }));
        status.set("active", nonzero(self.active.len()));
        status.set("ready", self.active.iter().filter(|pod| Pod(pod).is_ready()).count());
        status.set("terminating", self.terminating.len());
        if job.is_indexed() {
            status.set("succeeded", nonzero(self.succeeded));
            status.set("completedIndexes", nonzero(self.completed_indexes.to_string()));
            status.set("failedIndexes", job.limit_per_index().map(|_| self.failed_indexes.to_string()));
        }
        released
    }
}
