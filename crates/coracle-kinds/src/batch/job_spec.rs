//! The rules of a JobSpec, in a Job or in a CronJob's template.

use coracle_object::Value;
use coracle_object::conditions::any_is_true;
use coracle_release::Gate;

use super::job_policies;
use crate::apps::workload::none_negative;
use crate::check::{At, syntax};
use crate::pod;

/// The limits that keep the lists of indexes in the status within the size of an object.
const MANY_INDEXES: i64 = 100_000;
const MOST_AMONG_MANY: i64 = 10_000;

pub(super) fn is_indexed(spec: &Value) -> bool {
    spec["completionMode"] == "Indexed"
}

pub(super) fn validate(spec: At) {
    none_negative(spec, &["parallelism", "completions", "activeDeadlineSeconds", "backoffLimit"]);
    none_negative(spec, &["ttlSecondsAfterFinished", "backoffLimitPerIndex", "maxFailedIndexes"]);
    let per_index = spec.field("backoffLimitPerIndex");
    per_index.when(spec["maxFailedIndexes"].is_set()).required_pointer("when maxFailedIndexes is specified");
    spec.field("managedBy").if_set().with(syntax::domain_prefixed_path).at_most_bytes(63);
    let mode = spec.field("completionMode").if_set().one_of(&["NonIndexed", "Indexed"]);
    match mode.as_str() {
        Some("Indexed") => validate_indexed(spec),
        Some("NonIndexed") | None => {
            for name in ["backoffLimitPerIndex", "maxFailedIndexes"] {
                spec.field(name).if_set().invalid("requires indexed completion mode");
            }
        }
        Some(_) => {}
    }
    let on_failure = spec["podFailurePolicy"].is_set();
    job_policies::pod_failure(spec);
    job_policies::success(spec);
    let replacements: &[&str] = if on_failure { &["Failed"] } else { &["Failed", "TerminatingOrFailed"] };
    spec.field("podReplacementPolicy").if_set().one_of(replacements);
    pod::template(spec.field("template"));
    let restart = spec.down("template.spec.restartPolicy");
    match restart.str() {
        "Always" | "" => restart.missing(r#"valid values: "OnFailure", "Never""#),
        "OnFailure" if on_failure => restart.invalid(r#"only "Never" is supported when podFailurePolicy is specified"#),
        _ => _ = restart.one_of(&["OnFailure", "Never"]),
    }
}

fn validate_indexed(spec: At) {
    let at_most = |count: At, most: i64, when: &str| {
        count.ensure(count.int() <= most, format_args!("must be less than or equal to {most}{when}"));
    };
    let (parallelism, most_failed) = (spec.field("parallelism"), spec.field("maxFailedIndexes"));
    let completions = spec.field("completions").required_pointer("when completion mode is Indexed");
    at_most(parallelism, MANY_INDEXES, " when completion mode is Indexed");
    let within = completions.is_null() || most_failed.int() <= completions.int();
    most_failed.if_set().ensure(within, "must be less than or equal to completions");
    at_most(most_failed, MANY_INDEXES, "");
    if completions.int() > MANY_INDEXES && spec["backoffLimitPerIndex"].is_set() {
        const WHEN: &str = " when completions are above 100000 and used with backoff limit per index";
        most_failed.required_pointer("must be specified when completions is above 100000");
        at_most(parallelism, MOST_AMONG_MANY, WHEN);
        at_most(most_failed, MOST_AMONG_MANY, WHEN);
    }
}

pub(super) fn validate_changes(job: At) {
    let spec = job.field("spec");
    let completions = spec.field("completions");
    if is_indexed(&spec) {
        let in_step = *completions == spec["parallelism"];
        completions.if_set().if_changed().ensure(in_step, "can only be modified in tandem with spec.parallelism");
    } else {
        completions.immutable();
    }
    spec.field("selector").immutable();
    let template = spec.field("template");
    let (status, mut allowed) = (&job.old()["status"], template.old().clone());
    let never_started = spec.old()["suspend"].bool() && status["startTime"].is_null();
    let has_stopped = spec.old()["suspend"].bool() && any_is_true(status, "Suspended") && status["active"].int() == 0;
    if never_started || has_stopped && job.has(Gate::MutableSchedulingDirectivesForSuspendedJobs) {
        place_like(&mut allowed, &template);
    }
    if (never_started || has_stopped) && job.has(Gate::MutablePodResourcesForSuspendedJobs) {
        size_like(&mut allowed["spec"], &template["spec"]);
    }
    template.replacing(&allowed).immutable();
    for name in ["completionMode", "podFailurePolicy", "backoffLimitPerIndex", "managedBy", "successPolicy"] {
        spec.field(name).immutable();
    }
}

/// While a Job is suspended, a queue may change what its containers ask for.
fn size_like(allowed: &mut Value, new: &Value) {
    for list in ["containers", "initContainers"] {
        let mut new = new[list].items().iter();
        allowed.edit(list, |containers| {
            containers.edit_items(|container| container.set("resources", new.next().map(|new| &new["resources"])));
        });
    }
}

/// While a Job is suspended, a queue may change where its Pods will go.
fn place_like(allowed: &mut Value, new: &Value) {
    for path in [
        "metadata.labels",
        "metadata.annotations",
        "spec.nodeSelector",
        "spec.tolerations",
        "spec.schedulingGates",
        "spec.affinity.nodeAffinity",
    ] {
        allowed.set_at(path, new.at(path));
    }
    if allowed.at("spec.affinity").is_zero() && new.at("spec.affinity").is_zero() {
        allowed.set_at("spec.affinity", new.at("spec.affinity"));
    }
}

pub(super) fn warn(spec: At) {
    let large = spec["completions"].int() > MANY_INDEXES && spec["parallelism"].int() > MOST_AMONG_MANY;
    spec.when(large && is_indexed(&spec)).warn(
        "In Indexed Jobs with a number of completions higher than 10^5 and a parallelism higher than 10^4, Kubernetes might not be able to track completedIndexes when a big number of indexes fail",
    );
    pod::template_warnings(spec.field("template"));
}
