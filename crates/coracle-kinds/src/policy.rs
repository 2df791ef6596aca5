//! PodDisruptionBudget.

use coracle_object::Value;

use crate::apps::workload::none_negative;
use crate::check::{At, conditions, labels, percent};
use crate::group::Group;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Part, Traits};

pub(crate) static GROUP: Group = Group { kinds: &[&KIND], defaults: &[] };

static KIND: Kind = Kind {
    api_version: "policy/v1",
    name: "PodDisruptionBudget",
    traits: Traits { unconditional_update: false, ..Traits::USUAL },
    generation: &["spec"],
    validate_create: |budget, _| validate_spec(budget.field("spec")),
    validate_update: |budget, _| validate_spec(budget.field("spec")),
    parts: &[Part {
        validate: |budget, _| {
            let status = budget.field("status");
            status.field("conditions").with(conditions::conditions);
            none_negative(status, &["disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"]);
        },
        ..Part::STATUS
    }],
    columns: &[
        NAME,
        Column::string("Min Available", "The Pods that must stay.", |budget, _| limit(budget.at("spec.minAvailable"))),
        Column::string("Max Unavailable", "The Pods that may go.", |budget, _| limit(budget.at("spec.maxUnavailable"))),
        Column::integer("Allowed Disruptions", "The evictions that it would allow now.", |budget, _| {
            budget.at("status.disruptionsAllowed").int().into()
        }),
        AGE,
    ],
    ..Kind::BASE
};

fn limit(amount: &Value) -> Value {
    match amount {
        Value::Null => "N/A".into(),
        Value::Int(count) => count.to_string().into(),
        percent => percent.clone(),
    }
}

fn validate_spec(spec: At) {
    let limits = ["minAvailable", "maxUnavailable"].map(|name| spec.field(name).if_set());
    spec.ensure(limits.iter().any(|limit| limit.is_null()), "minAvailable and maxUnavailable cannot be both set");
    for limit in limits {
        limit.with(percent::int_or_percent).with(percent::at_most_100_percent);
    }
    spec.field("selector").with(labels::selector);
    spec.field("unhealthyPodEvictionPolicy").if_set().one_of(&["AlwaysAllow", "IfHealthyBudget"]);
}
