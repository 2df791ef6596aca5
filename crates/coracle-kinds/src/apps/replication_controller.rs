//! ReplicationController: a ReplicaSet whose selector is a plain map, and may change.

use coracle_object::selector::Selector;
use coracle_object::{Value, names};

use super::replica_set::{self, CURRENT, DESIRED, READY};
use super::workload::{self, CONTAINERS, IMAGES, SELECTOR};
use crate::check::{At, metadata};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME, labels_cell};
use crate::{Kind, Selectable, pod};

pub(super) static KIND: Kind = Kind {
    api_version: "v1",
    name: "ReplicationController",
    generation: &["spec"],
    prepare: workload::prepare_template,
    validate_create: |controller, _| validate(controller),
    validate_update: |controller, _| {
        validate(controller);
        metadata::standard_update(controller);
        validate_spec(controller.field("spec"));
    },
    warn: |controller, write| {
        workload::warn_of_name(controller, write);
        let template = workload::new_spec(controller).field("template");
        // On an update, upstream warns of the template that is being replaced.
        let judged =
            if write.is_create() { template } else { template.holding(template.old()).replacing(template.value()) };
        judged.with(pod::template_warnings);
    },
    parts: &[replica_set::STATUS],
    selectable: &[Selectable::Path("status.replicas")],
    columns: &[
        NAME,
        DESIRED,
        CURRENT,
        READY,
        AGE,
        CONTAINERS,
        IMAGES,
        Column { cell: |controller, _| labels_cell(controller.at("spec.selector")), ..SELECTOR },
    ],
    ..Kind::BASE
};

pub(super) const DEFAULTS: &[TypeDefault] =
    &[("core.v1.ReplicationController", default), ("core.v1.ReplicationControllerSpec", replica_set::default_spec)];

fn default(controller: &mut Value) {
    if controller.at("spec.selector").is_zero() {
        controller.set_at("spec.selector", controller.at("spec.template.metadata.labels").clone());
    }
    workload::default_labels(controller);
}

fn validate(controller: At) {
    metadata::standard(controller, names::dns_subdomain);
    validate_spec(controller.field("spec"));
}

fn validate_spec(spec: At) {
    spec.field("minReadySeconds").non_negative();
    spec.field("selector").required();
    spec.field("replicas").non_negative();
    spec.field("template").required_pointer("").with(|template| {
        workload::selects_template(spec, &Selector::from_map(spec["selector"].map()));
        pod::template(template);
        workload::runs_forever(spec, "ReplicationController");
    });
}
