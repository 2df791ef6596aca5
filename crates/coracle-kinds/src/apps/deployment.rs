//! Deployment.

use coracle_object::{Value, names, value};

use super::legacy::{self, BETA_1, BETA_2, Carried, EXTENSIONS};
use super::workload::{self, CONTAINERS, IMAGES, SELECTOR};
use crate::check::{At, metadata, percent};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};
use crate::{Alias, Kind, Part};

const ROLLBACK_TO: Carried = Carried("deprecated.deployment.rollback.to");

pub(super) static KIND: Kind = Kind {
    api_version: "apps/v1",
    name: "Deployment",
    aliases: &[with_rollback_field(EXTENSIONS), with_rollback_field(BETA_1), Alias::same_fields(BETA_2)],
    // Annotations are copied to the ReplicaSets, so the controller must observe them.
    generation: &["spec", "metadata.annotations"],
    unreadable: |deployment| {
        let text = deployment.meta().annotation(ROLLBACK_TO.0).filter(|text| !text.is_empty())?;
        Some(format!(
            "failed to parse annotation[{}]={text} as int64: {}",
            ROLLBACK_TO.0,
            ROLLBACK_TO.unreadable(deployment)?
        ))
    },
    prepare: |deployment, write| {
        ROLLBACK_TO.set(deployment, ROLLBACK_TO.get(deployment));
        workload::prepare_template(deployment, write);
    },
    validate_create: |deployment, _| {
        metadata::standard(deployment, names::dns_subdomain);
        validate_spec(deployment);
    },
    validate_update: |deployment, write| {
        metadata::standard_update(deployment);
        validate_spec(deployment);
        legacy::fixed_selector(deployment, write);
    },
    warn: workload::warn,
    parts: &[Part {
        ignored_fields: &["spec", "metadata.labels"],
        prepare: |deployment, write| {
            deployment.set_at("metadata.labels", write.old.at("metadata.labels"));
            ROLLBACK_TO.set(deployment, ROLLBACK_TO.get(write.old));
        },
        validate: |deployment, _| {
            metadata::standard_update(deployment);
            validate_status(deployment.field("status"));
        },
        ..Part::STATUS
    }],
    columns: &[
        NAME,
        Column::string("Ready", "Ready Pods, of those wanted.", |deployment, _| workload::ready_cell(deployment)),
        Column::string("Up-to-date", "Pods that have the current template.", |deployment, _| {
            deployment.at("status.updatedReplicas").int().into()
        }),
        Column::string("Available", "Pods that have been ready for long enough.", |deployment, _| {
            deployment.at("status.availableReplicas").int().into()
        }),
        AGE,
        CONTAINERS,
        IMAGES,
        SELECTOR,
    ],
    ..Kind::BASE
};

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("apps.v1.DeploymentSpec", |spec| default_spec(spec, "25%".into(), 10, 600)),
    ("apps.v1beta2.DeploymentSpec", |spec| default_spec(spec, "25%".into(), 10, 600)),
    ("apps.v1beta1.Deployment", legacy::default_from_template),
    ("apps.v1beta1.DeploymentSpec", |spec| default_spec(spec, "25%".into(), 2, 600)),
    ("extensions.v1beta1.Deployment", legacy::default_from_template),
    ("extensions.v1beta1.DeploymentSpec", |spec| default_spec(spec, 1.into(), i32::MAX, i32::MAX)),
];

fn default_spec(spec: &mut Value, pace: Value, history: i32, deadline: i32) {
    spec.set_default("replicas", 1);
    spec.set_default("revisionHistoryLimit", history);
    spec.set_default("progressDeadlineSeconds", deadline);
    spec.edit("strategy", |strategy| {
        strategy.set_default("type", "RollingUpdate");
        let rolls = strategy["type"] == "RollingUpdate";
        strategy.set_default("rollingUpdate", rolls.then(Value::empty_map));
        // The server's own type has no way to leave them out.
        let pace = if rolls { pace } else { 0.into() };
        strategy.edit("rollingUpdate", |rolling| {
            rolling.set_default("maxUnavailable", &pace);
            rolling.set_default("maxSurge", &pace);
        });
    });
}

const fn with_rollback_field(api_version: &'static str) -> Alias {
    Alias {
        to_stored: |deployment| {
            let wanted = deployment.at("spec.rollbackTo");
            let revision = wanted.is_set().then(|| wanted["revision"].int());
            ROLLBACK_TO.set(deployment, revision);
        },
        from_stored: |deployment| {
            let revision = ROLLBACK_TO.take(deployment);
            deployment.set_at("spec.rollbackTo", revision.map(|revision| value!({ "revision": revision })));
        },
        ..Alias::same_fields(api_version)
    }
}

fn validate_spec(deployment: At) {
    let spec = deployment.field("spec");
    spec.field("replicas").non_negative();
    workload::replicated_pods(spec);
    validate_strategy(spec.field("strategy"));
    workload::none_negative(spec, &["minReadySeconds", "revisionHistoryLimit"]);
    if let Some(revision) = ROLLBACK_TO.get(&deployment) {
        spec.under("rollback.version").holding(&revision.into()).non_negative();
    }
    let deadline = spec.field("progressDeadlineSeconds").non_negative();
    deadline.ensure(deadline.int() > spec["minReadySeconds"].int(), "must be greater than minReadySeconds");
}

fn validate_strategy(strategy: At) {
    let rolling = strategy.field("rollingUpdate");
    match strategy["type"].str() {
        "Recreate" => rolling.if_set().forbidden("may not be specified when strategy `type` is 'Recreate'"),
        "RollingUpdate" => {
            let unavailable = rolling.field("maxUnavailable").with(percent::int_or_percent);
            let surge = rolling.field("maxSurge").with(percent::int_or_percent);
            let stuck = percent::count_or_percentage(&unavailable) == 0 && percent::count_or_percentage(&surge) == 0;
            unavailable.ensure(!stuck, "may not be 0 when `maxSurge` is 0").with(percent::at_most_100_percent);
        }
        _ => strategy.unsupported(&["Recreate", "RollingUpdate"]),
    }
}

fn validate_status(status: At) {
    const SHARES: &[&str] = &["updatedReplicas", "readyReplicas", "availableReplicas"];
    workload::none_negative(status, &["observedGeneration", "replicas"]);
    workload::none_negative(status, SHARES);
    workload::none_negative(status, &["unavailableReplicas", "terminatingReplicas", "collisionCount"]);
    workload::within_replicas(status, SHARES, "readyReplicas");
    workload::collisions_only_grow(status);
}
