//! StatefulSet.

use std::collections::BTreeSet;

use coracle_object::selector::Selector;
use coracle_object::{Value, names, value};
use coracle_release::Gate;

use super::legacy::{self, BETA_1, BETA_2};
use super::workload::{self, CONTAINERS, IMAGES};
use crate::check::{At, labels, metadata, percent};
use crate::group::{GatedDefault, TypeDefault};
use crate::table::{AGE, Column, NAME};
use crate::{Alias, Kind, Part, Write, pod, storage};

const RETENTION: &str = "persistentVolumeClaimRetentionPolicy";

pub(super) static KIND: Kind = Kind {
    api_version: "apps/v1",
    name: "StatefulSet",
    aliases: &[Alias::same_fields(BETA_1), Alias::same_fields(BETA_2)],
    generation: &["spec"],
    prepare: workload::prepare_template,
    validate_create: |set, write| {
        metadata::standard(set, names::dns_label);
        validate_spec(set.field("spec"), write);
    },
    validate_update: |set, write| {
        metadata::standard_update(set);
        let spec = set.field("spec");
        validate_spec(spec, write);
        let fixed = ["selector", "serviceName", "podManagementPolicy", "volumeClaimTemplates"];
        let (limit, named) = match spec.has(Gate::MutableRevisionHistoryLimit) {
            true => (None, " 'revisionHistoryLimit',"),
            false => (Some("revisionHistoryLimit"), ""),
        };
        spec.when(fixed.into_iter().chain(limit).any(|name| spec.field(name).changed())).forbidden(format_args!(
            "updates to statefulset spec for fields other than 'replicas', 'ordinals', 'template', 'updateStrategy',{named} 'persistentVolumeClaimRetentionPolicy' and 'minReadySeconds' are forbidden",
        ));
    },
    warn: |set, _| {
        workload::warn_of_template(set);
        set.down("spec.volumeClaimTemplates").each(|claim| storage::claim_spec_warnings(claim.field("spec").unnamed()));
        let limit = set.down("spec.revisionHistoryLimit");
        limit
            .when(limit.int() < 0)
            .warn("a negative value retains all historical revisions; a value >= 0 is recommended");
    },
    parts: &[Part { validate: |set, _| validate_status(set), ..Part::STATUS }],
    columns: &[
        NAME,
        Column::string("Ready", "Ready Pods, of those wanted.", |set, _| workload::ready_cell(set)),
        AGE,
        CONTAINERS,
        IMAGES,
    ],
    ..Kind::BASE
};

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("apps.v1.StatefulSetSpec", |spec| default_spec(spec, value!({ "type": "RollingUpdate", "rollingUpdate": {} }))),
    ("apps.v1beta2.StatefulSetSpec", |spec| {
        default_spec(spec, value!({ "type": "RollingUpdate", "rollingUpdate": {} }));
    }),
    ("apps.v1beta1.StatefulSet", legacy::default_from_template),
    ("apps.v1beta1.StatefulSetSpec", |spec| default_spec(spec, value!({ "type": "OnDelete" }))),
];

pub(crate) const GATED_DEFAULTS: &[GatedDefault] = &[("apps.v1.StatefulSetUpdateStrategy", |strategy, release| {
    if release.has(Gate::MaxUnavailableStatefulSet) && strategy["type"] == "RollingUpdate" {
        strategy.edit("rollingUpdate", |rolling| rolling.set_default("maxUnavailable", 1));
    }
})];

fn default_spec(spec: &mut Value, usual_strategy: Value) {
    spec.set_default("replicas", 1);
    spec.set_default("revisionHistoryLimit", 10);
    spec.set_default("podManagementPolicy", "OrderedReady");
    spec.edit("updateStrategy", |strategy| {
        if strategy["type"].is_zero() {
            usual_strategy.map().iter().for_each(|(name, value)| strategy.set_default(name, value));
        }
        strategy.edit("rollingUpdate", |rolling| rolling.set_default("partition", 0));
    });
    spec.set_default(RETENTION, Value::empty_map());
    spec.edit(RETENTION, |policy| {
        policy.set_default("whenDeleted", "Retain");
        policy.set_default("whenScaled", "Retain");
    });
    spec.edit("volumeClaimTemplates", |claims| {
        claims.edit_items(|claim| {
            claim.set("apiVersion", "v1");
            claim.set("kind", "PersistentVolumeClaim");
        });
    });
}

fn validate_spec(spec: At, write: &Write) {
    let policy = spec.field("podManagementPolicy");
    policy.ensure(matches!(policy.str(), "OrderedReady" | "Parallel"), "must be 'OrderedReady' or 'Parallel'");
    let strategy = spec.field("updateStrategy");
    let rolling = strategy.field("rollingUpdate").if_set();
    let may_recreate = spec.has(Gate::StatefulSetRecreateStrategy) || strategy.old()["type"] == "Recreate";
    match strategy["type"].str() {
        name if name == "OnDelete" || name == "Recreate" && may_recreate => {
            rolling.invalid("only allowed for updateStrategy 'RollingUpdate'");
        }
        "RollingUpdate" => {
            rolling.field("partition").non_negative();
            let limit = rolling.field("maxUnavailable").if_set().with(percent::int_or_percent);
            limit.ensure(percent::count_or_percentage(&limit) != 0, "cannot be 0").with(percent::at_most_100_percent);
        }
        _ if may_recreate => strategy.invalid("must be 'RollingUpdate', 'OnDelete' or 'Recreate'"),
        _ => strategy.invalid("must be 'RollingUpdate' or 'OnDelete'"),
    }
    for moment in ["whenDeleted", "whenScaled"] {
        spec.field(RETENTION).field(moment).one_of(&["Retain", "Delete"]);
    }
    // What cannot change is checked once.
    let created = spec.when(write.is_create());
    let claims = created.field("volumeClaimTemplates").when(spec.has(Gate::StatefulSetTemplatesValidated));
    claims.each(|claim| storage::claim_spec(claim.field("spec")));
    workload::none_negative(spec, &["replicas", "minReadySeconds"]);
    spec.down("ordinals.start").non_negative();
    created.field("serviceName").when(spec.has(Gate::StatefulSetServiceNameValidated)).optional().is(names::dns_label);
    let selector = spec.field("selector");
    selector.required_pointer("").with(|selector| workload::narrow_selector(selector, "statefulset"));
    match Selector::from_label_selector(&selector) {
        Ok(parsed) => {
            workload::selects_template(spec, &parsed);
            validate_template(spec.field("template").holding(&as_pods_get_it(&spec)));
        }
        Err(_) => selector.invalid(""),
    }
    workload::runs_forever(spec, "StatefulSet");
}

fn validate_template(template: At) {
    template.when(template.has(Gate::StatefulSetTemplatesValidated)).with(pod::template);
    let meta = template.field("metadata").unnamed();
    meta.field("labels").with(labels::labels);
    meta.field("annotations").with(labels::annotations);
    pod::validate_annotations(meta.field("annotations"), template.field("spec"));
}

/// The controller names each Pod's host, and mounts its claims in place of volumes of the same names.
fn as_pods_get_it(spec: &Value) -> Value {
    let mut template = spec["template"].clone();
    template.set_at("spec.hostname", Value::Null);
    template.set_at("spec.subdomain", Value::Null);
    let mut claimed = BTreeSet::new();
    let names = spec["volumeClaimTemplates"].items().iter().map(|claim| claim.meta().name());
    let mut volumes: Vec<_> = names
        .filter(|name| claimed.insert(*name))
        .map(|name| value!({ "name": name, "persistentVolumeClaim": { "claimName": name } }))
        .collect();
    if !volumes.is_empty() {
        let own = template.at("spec.volumes").items().iter();
        volumes.extend(own.filter(|volume| !claimed.contains(volume["name"].str())).cloned());
        template.set_at("spec.volumes", volumes);
    }
    template
}

fn validate_status(set: At) {
    const SHARES: &[&str] = &["readyReplicas", "currentReplicas", "updatedReplicas", "availableReplicas"];
    let status = set.field("status");
    status.field("replicas").non_negative();
    workload::none_negative(status, SHARES);
    workload::none_negative(status, &["observedGeneration", "collisionCount"]);
    workload::within_replicas(status, SHARES, "status.readyReplicas");
    metadata::standard_update(set);
    workload::collisions_only_grow(status);
}
