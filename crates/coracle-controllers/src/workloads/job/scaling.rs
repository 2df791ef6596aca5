//! Which Pods a running or suspended Job starts and stops.

use std::cmp::Reverse;

use coracle_object::Value;
use coracle_object::time::Timestamp;
use rustc_hash::FxHashSet;

use super::backoff::Backoff;
use super::tally::Tally;
use super::{FINALIZER, Job, indexed, pods};
use crate::cluster::Item;
use crate::engine::{Action, Plan};
use crate::pod::Pod;
use crate::workloads::burst;
use crate::workloads::template::{create_pod, delete_pod, pod_from};

pub fn plan(owner: &Item, tally: &Tally, backoff: Backoff, now: Timestamp, plan: &mut Plan) {
    let job = Job(owner);
    let count = |number: i64| usize::try_from(number).unwrap_or(0);
    let wanted = match job.completions() {
        _ if job.is_suspended() => 0,
        Some(completions) => count(job.parallelism().min(completions - tally.succeeded)),
        // The first success means that the queue of work is empty, and the other Pods are left to finish.
        None if tally.succeeded > 0 => tally.active.len(),
        None => count(job.parallelism()),
    };
    let surplus = surplus(job, &tally.active, wanted);
    if !surplus.is_empty() {
        // Without its finalizer, a Pod is never counted as a failure.
        let tracked = surplus.iter().filter(|pod| pods::is_tracked(pod));
        plan.extend(tracked.map(|pod| Action::remove_finalizer(pod, FINALIZER)));
        return plan.then().extend(surplus.iter().map(|pod| delete_pod(owner, pod).at_any_revision()));
    }
    let leaving = tally.terminating.iter().filter(|_| job.waits_for_terminating());
    let present: Vec<_> = tally.active.iter().chain(leaving).collect();
    let missing = wanted.saturating_sub(present.len()).min(burst(tally.existing));
    if missing == 0 || (job.limit_per_index().is_none() && !plan.has_reached(backoff.until(), now)) {
        return;
    }
    let pod = tracked_pod(owner);
    if !job.is_indexed() {
        return plan.add_gradually(std::iter::repeat_n(create_pod(owner, pod), missing));
    }
    let taken = tally.completed_indexes.union(&tally.failed_indexes);
    let taken = taken.with(present.iter().filter_map(|pod| indexed::index_of(job, pod)));
    let mut creations = Vec::new();
    for index in taken.gaps(job.completions().unwrap_or(0)).take(missing) {
        let replaced = tally.predecessors.get(&index).map(|pod| &pod.value);
        if replaced.is_none_or(|old| plan.has_reached(indexed::backoff_after(old).until(), now)) {
            let mut pod = pod.clone();
            indexed::assign(job, &mut pod, index, replaced);
            creations.push(create_pod(owner, pod));
        }
    }
    plan.add_gradually(creations);
}

fn tracked_pod(job: &Item) -> Value {
    let mut pod = pod_from(Job(job).template(), job);
    if !pods::is_tracked(&pod) {
        pod["metadata"]["finalizers"].items_mut().push(FINALIZER.into());
    }
    pod
}

/// Pods without an index of their own, and then those that have come least far.
fn surplus<'a>(job: Job, active: &[&'a Item], wanted: usize) -> Vec<&'a Item> {
    let mut pods = active.to_vec();
    if job.is_indexed() || pods.len() > wanted {
        pods.sort_by_cached_key(|pod| Reverse(progress(pod)));
    }
    let mut indexes = FxHashSet::default();
    let has_a_place =
        |pod: &&Item| !job.is_indexed() || indexed::index_of(job, pod).is_some_and(|index| indexes.insert(index));
    let (kept, mut surplus): (Vec<_>, Vec<_>) = pods.into_iter().partition(has_a_place);
    surplus.extend(kept.into_iter().skip(wanted));
    surplus
}

fn progress(item: &Item) -> impl Ord + use<> {
    let pod = Pod(item);
    let phase = ["Unknown", "Running"].iter().position(|&phase| phase == pod.phase());
    let restarts = pods::container_statuses(item).map(|status| status["restartCount"].int()).max();
    (pod.is_bound(), phase, pod.is_ready(), Reverse((pod.ready_since(), restarts, item.meta().created())))
}
