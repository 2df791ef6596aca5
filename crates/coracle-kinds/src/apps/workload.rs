//! What the kinds that hold a Pod template have in common.

use coracle_object::selector::Selector;
use coracle_object::{Value, names};

use crate::check::{At, labels};
use crate::table::{Column, of_containers, or_none};
use crate::{Write, pod};

pub(crate) const CONTAINERS: Column =
    Column::string("Containers", "The names of the template's containers.", |object, _| {
        of_containers(&object["spec"], "name")
    })
    .wide();

pub(crate) const IMAGES: Column = Column::string("Images", "The images of the template's containers.", |object, _| {
    of_containers(&object["spec"], "image")
})
.wide();

pub(crate) const SELECTOR: Column =
    Column::string("Selector", "The labels of the Pods that it manages.", |object, _| {
        selector_cell(object.at("spec.selector"))
    })
    .wide();

pub(crate) fn selector_cell(selector: &Value) -> Value {
    Selector::from_label_selector(selector).map_or("<error>".into(), |selector| or_none(selector.to_string()))
}

pub(super) fn ready_cell(object: &Value) -> Value {
    format!("{}/{}", object.at("status.readyReplicas").int(), object.at("spec.replicas").int()).into()
}

/// An object without labels takes those of its template.
pub(crate) fn default_labels(object: &mut Value) {
    if object.meta().labels().is_empty() {
        object.set_at("metadata.labels", object.at("spec.template.metadata.labels").clone());
    }
}

pub(crate) fn prepare_template(object: &mut Value, write: &Write) {
    object.edit("spec", |spec| {
        spec.edit("template", |template| pod::prepare_template(template, write.old.at("spec.template"), write.release));
    });
}

/// Checks the syntax of a selector that must select something.
pub(super) fn narrow_selector(selector: At, noun: &str) {
    let empty = selector["matchLabels"].is_zero() && selector["matchExpressions"].is_zero();
    selector.with(labels::selector).ensure(!empty, format_args!("empty selector is invalid for {noun}"));
}

pub(crate) fn selects_template(spec: At, selector: &Selector) {
    let labels = spec.down("template.metadata.labels");
    labels.ensure(selector.matches(labels.map()), "`selector` does not match template `labels`");
}

/// The Pods of these workloads never end on their own.
pub(super) fn runs_forever(spec: At, kind: &str) {
    let pod = spec.down("template.spec");
    pod.field("restartPolicy").one_of(&["Always"]);
    let deadline = pod.field("activeDeadlineSeconds").if_set();
    deadline.forbidden(format_args!("activeDeadlineSeconds in {kind} is not Supported"));
}

/// The selector and template of a ReplicaSet, or of the Deployment that makes one.
pub(super) fn replicated_pods(spec: At) {
    let selector = spec.field("selector");
    selector.required_pointer("").with(|selector| narrow_selector(selector, "deployment"));
    let Ok(parsed) = Selector::from_label_selector(&selector) else {
        return selector.invalid("invalid label selector");
    };
    selects_template(spec, &parsed);
    pod::template(spec.field("template"));
    runs_forever(spec, "ReplicaSet");
}

pub(crate) fn none_negative(parent: At, fields: &[&'static str]) {
    for name in fields {
        parent.field(name).non_negative();
    }
}

/// Counts of some of the replicas; `ready` is what the message calls `readyReplicas`.
pub(super) fn within_replicas(status: At, fields: &[&'static str], ready: &str) {
    for count in fields.iter().map(|name| status.field(name)) {
        count.ensure(count.int() <= status["replicas"].int(), "cannot be greater than status.replicas");
    }
    let available = status.field("availableReplicas");
    available.ensure(available.int() <= status["readyReplicas"].int(), format_args!("cannot be greater than {ready}"));
}

pub(super) fn collisions_only_grow(status: At) {
    let count = status.field("collisionCount");
    let fell = count.old().is_set() && (count.is_null() || count.int() < count.old().int());
    count.when(fell).invalid_as(count.int(), "cannot be decremented");
}

pub(crate) fn warn_of_name(object: At, write: &Write) {
    let problems = names::dns_label(object.meta().name());
    object.down("metadata.name").when(write.is_create() && !problems.is_empty()).warn(format_args!(
        "this is used in Pod names and hostnames, which can result in surprising behavior; a DNS label is recommended: [{}]",
        problems.join(" ")
    ));
}

/// The spec, muted unless this write begins a new generation.
pub(crate) fn new_spec(object: At) -> At {
    object.field("spec").when(object.meta().generation() != object.old().meta().generation())
}

pub(super) fn warn_of_template(object: At) {
    new_spec(object).field("template").with(pod::template_warnings);
}

pub(super) fn warn(object: At, write: &Write) {
    warn_of_name(object, write);
    warn_of_template(object);
}
