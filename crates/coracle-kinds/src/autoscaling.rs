//! HorizontalPodAutoscaler, stored as `autoscaling/v2`.

mod columns;
mod metrics;
mod v1;

use coracle_object::{Value, names, value};
use coracle_release::Gate;

use crate::apps::workload::none_negative;
use crate::check::{At, metadata, resources};
use crate::group::Group;
use crate::{Kind, Part};

pub(crate) static GROUP: Group = Group {
    kinds: &[&KIND],
    defaults: &[&[
        ("autoscaling.v1.HorizontalPodAutoscaler", v1::default),
        ("autoscaling.v2.HorizontalPodAutoscalerSpec", default_spec),
    ]],
};

const DIRECTIONS: [&str; 2] = ["scaleUp", "scaleDown"];

static KIND: Kind = Kind {
    api_version: "autoscaling/v2",
    name: "HorizontalPodAutoscaler",
    aliases: &[v1::ALIAS],
    generation: &["spec"],
    generation_gate: Some(Gate::HPAGeneration),
    prepare: |autoscaler, _| v1::drop_annotations(autoscaler),
    validate_create: |autoscaler, _| {
        metadata::standard(autoscaler, names::dns_subdomain);
        validate_spec(autoscaler.field("spec"));
    },
    validate_update: |autoscaler, _| {
        metadata::standard_update(autoscaler);
        validate_spec(autoscaler.field("spec"));
    },
    // What came through v1 has not had these defaults yet.
    canonicalize: |autoscaler| autoscaler.edit("spec", default_spec),
    parts: &[Part {
        prepare: |autoscaler, _| v1::drop_annotations(autoscaler),
        validate: |autoscaler, _| {
            metadata::standard_update(autoscaler);
            none_negative(autoscaler.field("status"), &["currentReplicas", "desiredReplicas"]);
        },
        ..Part::STATUS
    }],
    columns: columns::COLUMNS,
    ..Kind::BASE
};

const DEFAULT_CPU_PERCENT: i64 = 80;

fn cpu_target(percent: i64) -> Value {
    let target = value!({ "type": "Utilization", "averageUtilization": percent });
    value!({ "type": "Resource", "resource": { "name": "cpu", "target": target } })
}

fn default_basics(spec: &mut Value) {
    spec.set_default("minReplicas", 1);
    if spec["metrics"].is_zero() {
        spec.set("metrics", vec![cpu_target(DEFAULT_CPU_PERCENT)]);
    }
}

fn default_spec(spec: &mut Value) {
    default_basics(spec);
    spec.edit("behavior", |behavior| {
        let policy = |unit: &str, amount: i64| value!({ "type": unit, "value": amount, "periodSeconds": 15 });
        let usual = [vec![policy("Pods", 4), policy("Percent", 100)], vec![policy("Percent", 100)]];
        for (direction, policies) in DIRECTIONS.into_iter().zip(usual) {
            behavior.set_default(direction, Value::empty_map());
            behavior.edit(direction, |rules| {
                rules.set_default("stabilizationWindowSeconds", (direction == "scaleUp").then_some(0));
                rules.set_default("selectPolicy", "Max");
                rules.set_default("policies", policies);
            });
        }
    });
}

fn validate_spec(spec: At) {
    let (least, most) = (spec.field("minReplicas"), spec.field("maxReplicas"));
    let floor = i64::from(!spec.has(Gate::HPAScaleToZero) && least.old().as_int() != Some(0));
    least.ensure(least.int() >= floor, format_args!("must be greater than or equal to {floor}"));
    most.ensure(most.int() >= 1, "must be greater than 0");
    most.ensure(most.int() >= least.int(), "must be greater than or equal to `minReplicas`");
    let target = spec.field("scaleTargetRef");
    metrics::reference(target, target["kind"] != "ReplicationController");
    let metrics = spec.field("metrics").each(metrics::validate);
    let needs_no_pods = metrics.items().any(|metric| matches!(metric["type"].str(), "Object" | "External"));
    metrics
        .when(least.int() == 0 && !needs_no_pods)
        .forbidden("must specify at least one Object or External metric to support scaling to zero replicas");
    for direction in DIRECTIONS {
        spec.field("behavior").field(direction).if_set().with(validate_rules);
    }
}

fn validate_rules(rules: At) {
    let window = rules.field("stabilizationWindowSeconds");
    window.ensure(window.int() >= 0, "must be greater than or equal to zero");
    window.ensure(window.int() <= 3600, "must be less than or equal to 3600");
    rules.field("tolerance").if_set().with(resources::non_negative_quantity);
    rules.field("selectPolicy").if_set().one_of(&["Disabled", "Max", "Min"]);
    rules.field("policies").required_because("must specify at least one Policy").each(|policy| {
        policy.field("type").one_of(&["Percent", "Pods"]);
        policy.field("value").ensure(policy["value"].int() > 0, "must be greater than zero");
        let period = policy.field("periodSeconds");
        period.ensure(period.int() > 0, "must be greater than zero");
        period.ensure(period.int() <= 1800, "must be less than or equal to 1800");
    });
}
