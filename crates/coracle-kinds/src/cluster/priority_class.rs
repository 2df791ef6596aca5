//! PriorityClass.

use coracle_object::{Value, names};

use crate::Kind;
use crate::check::{At, metadata};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};

/// The classes that every cluster has, with their values and descriptions.
pub const SYSTEM_PRIORITIES: [(&str, i64, &str); 2] = [
    ("system-cluster-critical", 2_000_000_000, "For Pods that the cluster needs, on whichever node."),
    ("system-node-critical", 2_000_001_000, "For Pods that their own node needs."),
];
const HIGHEST: i64 = 1_000_000_000;

pub(super) const DEFAULTS: &[TypeDefault] =
    &[("scheduling.v1.PriorityClass", |class| class.set_default("preemptionPolicy", "PreemptLowerPriority"))];

pub(super) static KIND: Kind = Kind {
    api_version: "scheduling.k8s.io/v1",
    name: "PriorityClass",
    generation: &["value"],
    validate_create: |class, _| validate(class),
    validate_update: |class, _| {
        metadata::standard_update(class);
        class.field("value").if_changed().forbidden("may not be changed in an update.");
        class.field("preemptionPolicy").immutable();
    },
    columns: &[
        NAME,
        Column::integer("Value", "The priority that its Pods get.", |class, _| class["value"].int().into()),
        Column::boolean("Global-Default", "Whether Pods without a class get it.", |class, _| {
            class["globalDefault"].bool().into()
        }),
        AGE,
        Column::string("PreemptionPolicy", "Whether its Pods displace others.", |class, _| {
            class["preemptionPolicy"].clone()
        }),
    ],
    ..Kind::BASE
};

fn validate(class: At) {
    metadata::standard(class, names::dns_subdomain);
    let (name, value) = (class.down("metadata.name"), class.field("value"));
    if !name.str().starts_with("system-") {
        value
            .when(value.int() > HIGHEST)
            .forbidden(format_args!("maximum allowed value of a user defined priority is {HIGHEST}"));
    } else if let Some(problem) = unlike_the_system_class(&class) {
        name.forbidden(format_args!(
            "priority class names with 'system-' prefix are reserved for system use only. error: {problem}"
        ));
    }
    class.field("preemptionPolicy").required().one_of(&["PreemptLowerPriority", "Never"]);
}

fn unlike_the_system_class(class: &Value) -> Option<String> {
    let name = class.meta().name();
    match SYSTEM_PRIORITIES.iter().find(|(known, ..)| *known == name) {
        None => Some(format!("{name} is not a known system priority class")),
        Some((_, value, _)) if *value != class["value"].int() => {
            Some(format!("value of {name} PriorityClass must be {value}"))
        }
        _ => class["globalDefault"].bool().then(|| format!("globalDefault of {name} PriorityClass must be false")),
    }
}
