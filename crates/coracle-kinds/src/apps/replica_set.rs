//! ReplicaSet.

use coracle_object::{Value, names};
use coracle_release::Gate;

use super::legacy::{self, BETA_2, EXTENSIONS};
use super::workload::{self, CONTAINERS, IMAGES, SELECTOR};
use crate::check::{At, metadata};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};
use crate::{Alias, Kind, Part};

pub(super) static KIND: Kind = Kind {
    api_version: "apps/v1",
    name: "ReplicaSet",
    aliases: &[Alias::same_fields(EXTENSIONS), Alias::same_fields(BETA_2)],
    generation: &["spec"],
    prepare: workload::prepare_template,
    validate_create: |set, _| validate(set),
    validate_update: |set, write| {
        set.when(!set.has(Gate::WorkloadUpdatesValidatedOnce)).with(validate);
        metadata::standard_update(set);
        validate_spec(set.field("spec"));
        legacy::fixed_selector(set, write);
    },
    warn: workload::warn,
    parts: &[STATUS],
    columns: &[NAME, DESIRED, CURRENT, READY, AGE, CONTAINERS, IMAGES, SELECTOR],
    ..Kind::BASE
};

pub(super) const STATUS: Part = Part {
    validate: |set, _| {
        const SHARES: &[&str] = &["fullyLabeledReplicas", "readyReplicas", "availableReplicas"];
        metadata::standard_update(set);
        let status = set.field("status");
        status.field("replicas").non_negative();
        workload::none_negative(status, SHARES);
        status.field("observedGeneration").non_negative();
        status.when(set["kind"] == "ReplicaSet").with(|status| status.field("terminatingReplicas").non_negative());
        workload::within_replicas(status, SHARES, "readyReplicas");
    },
    ..Part::STATUS
};

pub(super) const DESIRED: Column =
    Column::integer("Desired", "The Pods wanted.", |set, _| set.at("spec.replicas").int().into());
pub(super) const CURRENT: Column =
    Column::integer("Current", "The Pods that exist.", |set, _| set.at("status.replicas").int().into());
pub(super) const READY: Column =
    Column::integer("Ready", "The Pods that are ready.", |set, _| set.at("status.readyReplicas").int().into());

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("apps.v1.ReplicaSetSpec", default_spec),
    ("apps.v1beta2.ReplicaSetSpec", default_spec),
    ("extensions.v1beta1.ReplicaSet", legacy::default_from_template),
    ("extensions.v1beta1.ReplicaSetSpec", default_spec),
];

pub(super) fn default_spec(spec: &mut Value) {
    spec.set_default("replicas", 1);
}

fn validate(set: At) {
    metadata::standard(set, names::dns_subdomain);
    validate_spec(set.field("spec"));
}

fn validate_spec(spec: At) {
    workload::none_negative(spec, &["replicas", "minReadySeconds"]);
    workload::replicated_pods(spec);
}
