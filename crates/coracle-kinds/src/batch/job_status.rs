//! The rules of a Job's status, which other controllers than the built-in one may write.

use coracle_object::conditions::{self, any_is_true};
use coracle_object::{ErrorKind, Value};
use rustc_hash::FxHashSet;

use super::Indexes;
use super::job_spec::is_indexed;
use crate::apps::workload::none_negative;
use crate::check::{At, metadata};

fn refuse_conditions(status: At, refused: bool, detail: impl std::fmt::Display) {
    status.field("conditions").when(refused).error(ErrorKind::Invalid, None, detail);
}

pub(super) fn validate(job: At) {
    metadata::standard_update(job);
    let (spec, status) = (&job.value()["spec"], job.field("status"));
    let [complete, failed, failing, succeeding] =
        ["Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"].map(|name| any_is_true(&status, name));
    let refuse = |refused: bool, what: &str| refuse_conditions(status, refused, format_args!("cannot set {what}"));

    none_negative(status, &["active", "succeeded", "failed", "ready", "terminating"]);
    let (uncounted, mut seen) = (status.field("uncountedTerminatedPods"), FxHashSet::default());
    for uid in uncounted.field("succeeded").items().chain(uncounted.field("failed").items()) {
        uid.ensure(!uid.is_zero(), "must not be empty").optional().unique_in(&mut seen);
    }
    refuse(complete && failed, "Complete=True and Failed=true conditions");
    refuse(complete && failing, "Complete=True and FailureTarget=true conditions");
    let (start, end) = (status.field("startTime"), status.field("completionTime"));
    end.if_set().ensure(complete, "cannot set completionTime when there is no Complete=True condition");
    end.when(complete).required_pointer("completionTime is required for Complete jobs");
    end.if_set().ensure(end.time() >= start.time(), "must be equal to or after `startTime`");
    refuse(failed && !failing, "Failed=True condition without the FailureTarget=true condition");
    refuse(complete && !succeeding, "Complete=True condition without the SuccessCriteriaMet=true condition");

    let finished = status.when(complete || failed);
    finished.field("active").ensure(status["active"].int() <= 0, "active>0 is invalid for finished job");
    let never_had_to_start = spec["suspend"].bool() && spec["completions"].as_int() == Some(0);
    let first_finished = !(any_is_true(status.old(), "Complete") || any_is_true(status.old(), "Failed"));
    let started = finished.field("startTime").when(!never_had_to_start && (first_finished || start.changed()));
    started.required_pointer("startTime is required for finished job");
    let counted = uncounted["succeeded"].is_zero() && uncounted["failed"].is_zero();
    finished.field("uncountedTerminatedPods").ensure(counted, "must be empty for finished job");
    validate_indexes(status, spec);
    finished.field("terminating").ensure(status["terminating"].int() <= 0, "terminating>0 is invalid for finished job");
    let ready = status.field("ready").if_set();
    ready.ensure(ready.int() <= status["active"].int(), "cannot set more ready pods than active");

    refuse(succeeding && failed, "SuccessCriteriaMet=True and Failed=true conditions");
    refuse(succeeding && failing, "SuccessCriteriaMet=True and FailureTarget=true conditions");
    let skips_policy = spec["successPolicy"].is_set() && complete && !succeeding;
    refuse(skips_policy, "Complete=True for Job with SuccessPolicy unless SuccessCriteriaMet=True");
    validate_changes(status, spec);
}

/// A list is checked only when it changes, since `completions` may have shrunk below it.
fn validate_indexes(status: At, spec: &Value) {
    let (completed, failed) = (status.field("completedIndexes"), status.field("failedIndexes"));
    let (completions, per_index) = (spec["completions"].int(), spec["backoffLimitPerIndex"].is_set());
    for (list, name) in [(completed, "completedIndexes"), (failed.when(per_index), "failedIndexes")] {
        list.when(spec["completions"].is_set()).if_changed().is(|text| {
            Indexes::parse(text, completions)
                .err()
                .iter()
                .map(|problem| format!("error parsing {name}: {problem}"))
                .collect()
        });
    }
    let listed = completed.optional().if_changed();
    listed.ensure(is_indexed(spec), "cannot set non-empty completedIndexes when non-indexed completion mode");
    failed
        .if_set()
        .if_changed()
        .ensure(per_index, "cannot set non-null failedIndexes when backoffLimitPerIndex is null");
    let [done, lost] = [completed, failed].map(|list| Indexes::readable(list.str(), completions));
    if let Some(index) = done.intersection(&lost).first() {
        failed.invalid(format_args!("failedIndexes and completedIndexes overlap at index: {index}"));
    }
}

fn validate_changes(status: At, spec: &Value) {
    let dropped = |name| any_is_true(status.old(), name) && !any_is_true(&status, name);
    for name in ["Failed", "Complete", "FailureTarget"] {
        refuse_conditions(status, dropped(name), format_args!("cannot disable the terminal {name}=True condition"));
    }
    // An elastic Job forgets the successes of indexes that it no longer has.
    let elastic = is_indexed(spec) && spec["completions"] == spec["parallelism"];
    for (name, may_fall) in [("failed", false), ("succeeded", elastic)] {
        let count = status.field(name);
        count.ensure(may_fall || count.int() >= count.old().int(), format_args!("cannot decrease the {name} counter"));
    }
    let (start, end) = (status.field("startTime"), status.field("completionTime"));
    end.if_set().when(end.old().is_set()).immutable();
    let resuming =
        any_is_true(status.old(), "Suspended") && conditions::find(&status, "Suspended")["status"] == "False";
    let running = start.old().is_set() && !spec["suspend"].bool() && !resuming;
    start.when(running).if_changed().missing("startTime cannot be removed for unsuspended job");
    refuse_conditions(status, dropped("SuccessCriteriaMet"), "cannot disable the SuccessCriteriaMet=True condition");
}
