//! DaemonSet.

use coracle_object::selector::Selector;
use coracle_object::{Value, names};
use coracle_release::Gate;
use coracle_schema::{Shape, semantic_eq};

use super::legacy::{self, BETA_2, Carried, EXTENSIONS};
use super::workload::{self, CONTAINERS, IMAGES, SELECTOR};
use crate::check::{At, metadata, percent};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME, labels_cell};
use crate::{Alias, Kind, Part, Write, pod};

const TEMPLATE_GENERATION: Carried = Carried("deprecated.daemonset.template.generation");

pub(super) static KIND: Kind = Kind {
    api_version: "apps/v1",
    name: "DaemonSet",
    aliases: &[
        Alias {
            to_stored: |set| TEMPLATE_GENERATION.set(set, Some(set.at("spec.templateGeneration").int())),
            from_stored: |set| {
                let generation = TEMPLATE_GENERATION.take(set);
                set.set_at("spec.templateGeneration", generation);
            },
            ..Alias::same_fields(EXTENSIONS)
        },
        Alias::same_fields(BETA_2),
    ],
    generation: &["spec"],
    unreadable: |set| TEMPLATE_GENERATION.unreadable(set),
    prepare: |set, write| {
        workload::prepare_template(set, write);
        count_templates(set, write);
    },
    validate_create: |set, _| validate(set),
    validate_update: |set, write| {
        set.when(!set.has(Gate::WorkloadUpdatesValidatedOnce)).with(validate);
        metadata::standard_update(set);
        legacy::fixed_selector(set, write);
        validate_spec(set.field("spec"));
    },
    warn: |set, _| workload::warn_of_template(set),
    parts: &[Part {
        prepare: |set, write| TEMPLATE_GENERATION.set(set, TEMPLATE_GENERATION.get(write.old)),
        validate: |set, _| {
            metadata::standard_update(set);
            workload::none_negative(set.field("status"), COUNTS);
            workload::collisions_only_grow(set.field("status"));
        },
        ..Part::STATUS
    }],
    columns: &[
        NAME,
        Column::integer("Desired", "Nodes that should run the Pod.", |set, _| count(set, "desiredNumberScheduled")),
        Column::integer("Current", "Those of them that do.", |set, _| count(set, "currentNumberScheduled")),
        Column::integer("Ready", "Nodes whose Pod is ready.", |set, _| count(set, "numberReady")),
        Column::integer("Up-to-date", "Nodes whose Pod is current.", |set, _| count(set, "updatedNumberScheduled")),
        Column::integer("Available", "Nodes whose Pod is available.", |set, _| count(set, "numberAvailable")),
        Column::string("Node Selector", "The labels that a node must have.", |set, _| {
            labels_cell(set.at("spec.template.spec.nodeSelector"))
        }),
        AGE,
        CONTAINERS,
        IMAGES,
        SELECTOR,
    ],
    ..Kind::BASE
};

const COUNTS: &[&str] = &[
    "currentNumberScheduled",
    "numberMisscheduled",
    "desiredNumberScheduled",
    "numberReady",
    "observedGeneration",
    "updatedNumberScheduled",
    "numberAvailable",
    "numberUnavailable",
    "collisionCount",
];

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("apps.v1.DaemonSet", default_annotation),
    ("apps.v1beta2.DaemonSet", default_annotation),
    ("apps.v1.DaemonSetSpec", |spec| default_spec(spec, "RollingUpdate")),
    ("apps.v1beta2.DaemonSetSpec", |spec| default_spec(spec, "RollingUpdate")),
    ("extensions.v1beta1.DaemonSet", legacy::default_from_template),
    ("extensions.v1beta1.DaemonSetSpec", |spec| default_spec(spec, "OnDelete")),
];

fn count(set: &Value, name: &str) -> Value {
    set["status"][name].int().into()
}

/// The annotation is there before fields are tracked, so whoever creates the DaemonSet owns it.
fn default_annotation(set: &mut Value) {
    if set.meta().annotation(TEMPLATE_GENERATION.0).is_none() {
        TEMPLATE_GENERATION.set(set, Some(0));
    }
}

fn default_spec(spec: &mut Value, strategy_type: &str) {
    spec.set_default("revisionHistoryLimit", 10);
    spec.edit("updateStrategy", |strategy| {
        strategy.set_default("type", strategy_type);
        let rolls = strategy["type"] == "RollingUpdate";
        strategy.set_default("rollingUpdate", rolls.then(Value::empty_map));
        strategy.edit("rollingUpdate", |limits| {
            limits.set_default("maxUnavailable", i64::from(rolls));
            limits.set_default("maxSurge", 0);
        });
    });
}

/// A create may choose where the count starts; after that it is the server's.
fn count_templates(set: &mut Value, write: &Write) {
    let generation = if write.is_create() {
        TEMPLATE_GENERATION.get(set).unwrap_or_default().max(1)
    } else {
        let shape = write.shape.child("spec").and_then(|spec| spec.child("template")).unwrap_or(&Shape::Any);
        let changed = !semantic_eq(shape, set.at("spec.template"), write.old.at("spec.template"));
        TEMPLATE_GENERATION.get(write.old).unwrap_or_default().saturating_add(changed.into())
    };
    TEMPLATE_GENERATION.set(set, Some(generation));
}

fn validate(set: At) {
    metadata::standard(set, names::dns_subdomain);
    validate_spec(set.field("spec"));
}

fn validate_spec(spec: At) {
    let selector = spec.field("selector").with(crate::check::labels::selector);
    if let Ok(parsed) = Selector::from_label_selector(&selector) {
        workload::selects_template(spec, &parsed);
        selector.ensure(!parsed.selects_everything(), "empty selector is invalid for daemonset");
    }
    pod::template(spec.field("template"));
    workload::runs_forever(spec, "DaemonSet");
    spec.field("minReadySeconds").non_negative();
    let strategy = spec.field("updateStrategy");
    match strategy["type"].str() {
        "OnDelete" => {}
        "RollingUpdate" => validate_rolling_update(strategy.field("rollingUpdate")),
        _ => strategy.unsupported(&["RollingUpdate", "OnDelete"]),
    }
    spec.field("revisionHistoryLimit").non_negative();
}

/// A node's Pod either goes before its replacement comes, or after: exactly one of the two is above zero.
fn validate_rolling_update(rolling: At) {
    let unavailable = rolling.field("maxUnavailable").with(percent::int_or_percent);
    let surge = rolling.field("maxSurge").with(percent::int_or_percent);
    unavailable.with(percent::at_most_100_percent);
    surge.with(percent::at_most_100_percent);
    match (percent::count_or_percentage(&unavailable) != 0, percent::count_or_percentage(&surge) != 0) {
        (true, true) => surge.invalid("may not be set when maxUnavailable is non-zero"),
        (false, false) => unavailable.missing("cannot be 0 when maxSurge is 0"),
        _ => {}
    }
}
