//! Job.

use coracle_object::conditions::any_is_true;
use coracle_object::selector::Selector;
use coracle_object::time::Timestamp;
use coracle_object::{Map, Value, names};
use coracle_release::Gate;

use super::job_spec::{self, is_indexed};
use super::job_status;
use crate::apps::workload::{self, CONTAINERS, IMAGES, SELECTOR};
use crate::check::{At, labels, metadata};
use crate::group::{GatedDefault, TypeDefault};
use crate::table::{AGE, Column, NAME, human_duration};
use crate::{Kind, Part, Selectable, Traits, Write};

const UID_LABEL: &str = "batch.kubernetes.io/controller-uid";
const NAME_LABEL: &str = "batch.kubernetes.io/job-name";
const ORPHANING: &str = "child pods are preserved by default when jobs are deleted; set propagationPolicy=Background to remove them or set propagationPolicy=Orphan to suppress this warning";

pub(super) static KIND: Kind = Kind {
    api_version: "batch/v1",
    name: "Job",
    traits: Traits { unstated_policy_warning: Some(ORPHANING), ..Traits::USUAL },
    generation: &["spec"],
    prepare: |job, write| {
        if write.is_create() && !job.at("spec.manualSelector").bool() {
            generate_selector(job);
        }
        workload::prepare_template(job, write);
    },
    validate_create: validate,
    validate_update: |job, write| {
        validate(job, write);
        metadata::standard_update(job);
        validate_spec(job.field("spec"));
        job_spec::validate_changes(job);
    },
    warn: |job, write| {
        workload::warn_of_name(job, write);
        workload::new_spec(job).with(job_spec::warn);
    },
    canonicalize: workload::default_labels,
    parts: &[Part { validate: |job, _| job_status::validate(job), ..Part::STATUS }],
    selectable: &[Selectable::Computed("status.successful", |job| job.at("status.succeeded").int().to_string().into())],
    unselectable: Some(|field| format!("field label {field:?} not supported for Job")),
    columns: &[
        NAME,
        Column::string("Status", "Whether it runs, or how it ended.", |job, _| status_cell(job).into()),
        Column::string("Completions", "Pods that succeeded, of those needed.", |job, _| completions_cell(job).into()),
        Column::string("Duration", "How long it has run.", duration_cell),
        AGE,
        CONTAINERS,
        IMAGES,
        SELECTOR,
    ],
    ..Kind::BASE
};

/// These hang on the Job and not on its spec, since a CronJob's template does not get them.
pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("batch.v1.Job", |job| {
        workload::default_labels(job);
        job.edit("spec", default_spec);
    }),
    ("batch.v1.PodFailurePolicyOnPodConditionsPattern", |pattern| {
        if pattern["status"].is_zero() {
            pattern.set("status", "True");
        }
    }),
];

fn default_spec(spec: &mut Value) {
    if spec["parallelism"].is_null() {
        spec.set_default("completions", 1);
        spec.set("parallelism", 1);
    }
    spec.set_default("backoffLimit", if spec["backoffLimitPerIndex"].is_set() { i32::MAX } else { 6 });
    spec.set_default("completionMode", "NonIndexed");
    spec.set_default("suspend", false);
    spec.set_default("manualSelector", false);
}

pub(crate) const GATED_DEFAULTS: &[GatedDefault] = &[("batch.v1.Job", |job, release| {
    job.edit("spec", |spec| {
        let replace_when = if spec["podFailurePolicy"].is_set() { "Failed" } else { "TerminatingOrFailed" };
        spec.set_default("podReplacementPolicy", release.has(Gate::JobPodReplacementPolicy).then_some(replace_when));
    });
})];

fn generated_labels(job: &Value) -> [(&'static str, &str); 4] {
    let (uid, name) = (job.meta().uid(), job.meta().name());
    [("controller-uid", uid), ("job-name", name), (UID_LABEL, uid), (NAME_LABEL, name)]
}

fn generate_selector(job: &mut Value) {
    let mut labels = job.at("spec.template.metadata.labels").clone();
    // Labels that were defaulted from the template are the template's map, and gain what it gains.
    let shared = !labels.is_zero() && labels.is_same(job.at("metadata.labels"));
    generated_labels(job).into_iter().for_each(|(key, value)| labels.set_default(key, value));
    if shared {
        job.set_at("metadata.labels", &labels);
    }
    job.set_at("spec.template.metadata.labels", labels);
    let uid = job.at("metadata.uid").clone();
    job.at_mut("spec.selector.matchLabels").set_default(UID_LABEL, uid);
}

fn validate(job: At, write: &Write) {
    metadata::standard(job, names::dns_subdomain);
    let spec = job.field("spec");
    if !spec["manualSelector"].bool() && spec["selector"].is_set() {
        validate_generated_selector(job, write);
    }
    validate_spec(spec);
    if is_indexed(&spec) && spec["completions"].int() > 0 {
        let last_host = format!("{}-{}", job.meta().name(), spec["completions"].int() - 1);
        job.down("metadata.name").ensure(
            names::dns_label(&last_host).is_empty(),
            format_args!("will not able to create pod with invalid DNS label: {last_host}"),
        );
    }
}

fn validate_generated_selector(job: At, write: &Write) {
    let labels = job.down("spec.template.metadata.labels");
    let prefixed = write.is_create() || (labels.old()[UID_LABEL].is_set() && labels.old()[NAME_LABEL].is_set());
    let expected = generated_labels(job.value()).into_iter().take(if prefixed { 4 } else { 2 });
    for (key, value) in expected.clone() {
        let label = labels.key(key).required_pointer(&format!("must be '{value}'"));
        let differs = label.when(label.str() != value);
        differs.with(|label| {
            label.error(coracle_object::ErrorKind::Invalid, Some(labels.shown()), format_args!("must be '{value}'"))
        });
    }
    let selector = job.down("spec.selector");
    if let Ok(parsed) = Selector::from_label_selector(&selector) {
        selector.ensure(parsed.matches(&expected.collect::<Map>()), "`selector` not auto-generated");
    }
}

fn validate_spec(spec: At) {
    job_spec::validate(spec);
    spec.field("selector").required_pointer("").with(labels::selector);
    if let Ok(selector) = Selector::from_label_selector(&spec["selector"]) {
        workload::selects_template(spec, &selector);
    }
}

fn status_cell(job: &Value) -> &'static str {
    let first_of = |types: &[&'static str]| types.iter().copied().find(|name| any_is_true(&job["status"], name));
    first_of(&["Complete", "Failed"])
        .or(job.meta().is_terminating().then_some("Terminating"))
        .or_else(|| first_of(&["Suspended", "FailureTarget", "SuccessCriteriaMet"]))
        .unwrap_or("Running")
}

fn completions_cell(job: &Value) -> String {
    let succeeded = job.at("status.succeeded").int();
    match (job.at("spec.completions").as_int(), job.at("spec.parallelism").int()) {
        (Some(completions), _) => format!("{succeeded}/{completions}"),
        (None, parallelism @ 2..) => format!("{succeeded}/1 of {parallelism}"),
        (None, _) => format!("{succeeded}/1"),
    }
}

fn duration_cell(job: &Value, now: Timestamp) -> Value {
    let end = job.at("status.completionTime").time().unwrap_or(now);
    let start = job.at("status.startTime").time();
    start.map(|start| human_duration(end.duration_since(start).as_secs())).unwrap_or_default().into()
}
