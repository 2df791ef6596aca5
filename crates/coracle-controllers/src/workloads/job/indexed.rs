//! How a Pod carries its index, and the failures of that index so far.

use coracle_kinds::batch::Indexes;
use coracle_object::{Value, value};

use super::Job;
use super::backoff::Backoff;
use super::pods::{self, End};
use super::policy::{Ruling, judge};

const INDEX: &str = "batch.kubernetes.io/job-completion-index";
const COUNTED_FAILURES: &str = "batch.kubernetes.io/job-index-failure-count";
const IGNORED_FAILURES: &str = "batch.kubernetes.io/job-index-ignored-failure-count";
const VARIABLE: &str = "JOB_COMPLETION_INDEX";
/// What the server keeps of a `generateName`.
const LONGEST_PREFIX: usize = 58;

fn number(pod: &Value, annotation: &str) -> Option<i64> {
    pod.meta().annotation(annotation)?.parse::<i32>().ok().filter(|number| *number >= 0).map(i64::from)
}

fn failures(pod: &Value, annotation: &str) -> i64 {
    number(pod, annotation).unwrap_or(0)
}

/// The Pod's index, if the Job has that index.
pub fn index_of(job: Job, pod: &Value) -> Option<i64> {
    number(pod, INDEX).filter(|index| job.is_indexed() && Some(*index) < job.completions())
}

/// A list in the Job's status.
pub fn stored(job: Job, field: &str) -> Indexes {
    Indexes::below(job.status()[field].str(), job.completions().unwrap_or(0))
}

/// Whether the Pod's failure is the last that its index is allowed.
pub fn fails_its_index(job: Job, pod: &Value) -> bool {
    let Some(limit) = job.limit_per_index().filter(|_| pods::end(job, pod) == Some(End::Failure)) else { return false };
    match judge(job, pod) {
        Ruling::FailIndex => true,
        Ruling::Ignore => false,
        _ => failures(pod, COUNTED_FAILURES) >= limit,
    }
}

/// The pause that an index takes after this Pod has failed.
pub fn backoff_after(pod: &Value) -> Backoff {
    let before = failures(pod, COUNTED_FAILURES) + failures(pod, IGNORED_FAILURES);
    Backoff { failures: before + 1, last_failure: Some(pods::ended_at(pod)) }
}

/// Makes a Pod of the template the Pod of one index, in place of `replaced`.
pub fn assign(job: Job, pod: &mut Value, index: i64, replaced: Option<&Value>) {
    let (name, suffix) = (job.0.meta().name(), format!("-{index}-"));
    let stem = &name[..name.floor_char_boundary(LONGEST_PREFIX - suffix.len())];
    let metadata = &mut pod["metadata"];
    metadata.set("generateName", [stem, &suffix].concat());
    metadata["labels"].set(INDEX, index.to_string());
    metadata["annotations"].set(INDEX, index.to_string());
    if job.limit_per_index().is_some() {
        let [counted, ignored] = [(COUNTED_FAILURES, false), (IGNORED_FAILURES, true)].map(|(annotation, ignored)| {
            replaced
                .map_or(0, |old| failures(old, annotation) + i64::from((judge(job, old) == Ruling::Ignore) == ignored))
        });
        metadata["annotations"].set(COUNTED_FAILURES, counted.to_string());
        metadata["annotations"].set(IGNORED_FAILURES, (ignored > 0).then(|| ignored.to_string()));
    }
    pod["spec"].set("hostname", format!("{name}-{index}"));
    let source = value!({ "fieldRef": { "fieldPath": format!("metadata.labels['{INDEX}']") } });
    for list in ["initContainers", "containers"] {
        pod["spec"].edit(list, |containers| {
            containers.edit_items(|container| {
                if !container["env"].items().iter().any(|variable| variable["name"] == VARIABLE) {
                    container["env"].items_mut().push(value!({ "name": VARIABLE, "valueFrom": &source }));
                }
            });
        });
    }
}
