//! PriorityLevelConfiguration.

use coracle_object::{Value, names, value};

use super::default_zero;
use crate::check::{At, metadata};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Write};

const NON_NEGATIVE: &str = "must be a non-negative integer";

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("flowcontrol.v1.ExemptPriorityLevelConfiguration", |exempt| default_shares(exempt, 0)),
    ("flowcontrol.v1.LimitedPriorityLevelConfiguration", |limited| default_shares(limited, 30)),
    ("flowcontrol.v1.QueuingConfiguration", |queuing| {
        default_zero(queuing, "handSize", 8);
        default_zero(queuing, "queues", 64);
        default_zero(queuing, "queueLengthLimit", 50);
    }),
];

pub(super) static KIND: Kind = Kind {
    name: "PriorityLevelConfiguration",
    validate_create: validate,
    validate_update: validate,
    columns: &[
        NAME,
        Column::string("Type", "Exempt or limited.", |level, _| level.at("spec.type").clone()),
        Column::string("NominalConcurrencyShares", "Its share of the server.", |level, _| {
            limit(level, "nominalConcurrencyShares")
        }),
        Column::string("Queues", "The number of queues.", |level, _| limit(level, "limitResponse.queuing.queues")),
        Column::string("HandSize", "The queues that a flow may use.", |level, _| {
            limit(level, "limitResponse.queuing.handSize")
        }),
        Column::string("QueueLengthLimit", "The length of each queue.", |level, _| {
            limit(level, "limitResponse.queuing.queueLengthLimit")
        }),
        AGE,
    ],
    ..super::BASE
};

fn limit(level: &Value, path: &str) -> Value {
    level.at("spec.limited").at(path).as_int().map_or_else(|| "<none>".into(), Value::from)
}

fn default_shares(holder: &mut Value, shares: i64) {
    holder.set_default("nominalConcurrencyShares", shares);
    holder.set_default("lendablePercent", 0);
}

fn validate(level: At, _: &Write) {
    const INTERNAL: &str = "flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares";
    metadata::standard(level, names::dns_subdomain);
    let annotations = level.down("metadata.annotations");
    annotations.when(annotations[INTERNAL].is_set()).forbidden(format_args!("annotation '{INTERNAL}' is forbidden"));
    let (name, spec) = (level.value().meta().name(), level.field("spec"));
    let (kind, exempt, limited) = (spec.field("type"), spec.field("exempt"), spec.field("limited"));
    kind.ensure((name == "exempt") == (*kind == "Exempt"), "must be 'Exempt' if and only if `name` is 'exempt'");
    match kind.str() {
        "Exempt" => {
            limited.if_set().forbidden("must be nil if the type is not Limited");
            shares(exempt);
        }
        "Limited" => {
            exempt.if_set().forbidden("must be nil if the type is Limited");
            let limited = limited.required_pointer("must not be empty when type is Limited").with(shares);
            let borrowing = limited.field("borrowingLimitPercent");
            borrowing.ensure(borrowing.int() >= 0, format_args!("if specified, {NON_NEGATIVE}"));
        }
        _ => kind.unsupported(&["Exempt", "Limited"]),
    }
    spec.when(name == "exempt").ensure(
        *kind == "Exempt" && limited.is_null(),
        "spec of 'exempt' except the 'spec.exempt' field must equal the fixed value",
    );
    super::as_fixed(spec.when(name != "exempt"), name, &fixed_level(name));
}

/// The spec of a level that may not change, or null.
pub(crate) fn fixed_level(name: &str) -> Value {
    match name {
        "exempt" => value!({ "type": "Exempt", "exempt": {} }),
        "catch-all" => value!({
            "type": "Limited",
            "limited": { "nominalConcurrencyShares": 5, "lendablePercent": 0, "limitResponse": { "type": "Reject" } },
        }),
        _ => Value::Null,
    }
}

fn shares(holder: At) {
    holder.field("nominalConcurrencyShares").ensure(holder["nominalConcurrencyShares"].int() >= 0, NON_NEGATIVE);
    holder.field_if_any("limitResponse").if_set().with(limit_response);
    holder.field("lendablePercent").between(0, 100);
}

fn limit_response(response: At) {
    let queuing = response.field("queuing");
    match response.field("type").one_of(&["Queue", "Reject"]).str() {
        "Reject" => queuing.if_set().forbidden("must be nil if limited.limitResponse.type is not Limited"),
        "Queue" => {
            _ = queuing.required_pointer("must not be empty if limited.limitResponse.type is Limited").with(queues)
        }
        _ => {}
    }
}

fn queues(queuing: At) {
    let positive = |name| queuing.field(name).ensure(queuing[name].int() > 0, "must be positive");
    let (count, size) = (queuing["queues"].int(), queuing["handSize"].int());
    positive("queueLengthLimit");
    positive("queues").ensure(count <= 10_000_000, "must not be greater than 10000000");
    positive("handSize")
        .when(size > 0)
        .ensure(size <= count, format_args!("should not be greater than queues ({count})"))
        .ensure(
            size > count || (count as f64).log2() * size as f64 <= 60.0,
            format_args!("required entropy bits of deckSize {count} and handSize {size} should not be greater than 60"),
        );
}
