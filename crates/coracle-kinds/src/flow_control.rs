//! The `flowcontrol.apiserver.k8s.io` group. Its objects are checked and stored; no request is ever queued by them.

mod priority_level;
mod schema;

use coracle_object::Value;
pub(crate) use priority_level::fixed_level;
use rustc_hash::FxHashSet;
pub(crate) use schema::fixed_schema;

use crate::check::At;
use crate::group::Group;
use crate::{Kind, Part};

pub(crate) static GROUP: Group =
    Group { kinds: &[&schema::KIND, &priority_level::KIND], defaults: &[schema::DEFAULTS, priority_level::DEFAULTS] };

const BASE: Kind = Kind {
    api_version: "flowcontrol.apiserver.k8s.io/v1",
    generation: &["spec"],
    parts: &[Part {
        prepare: |object, write| object.set("metadata", &write.old["metadata"]),
        validate: |object, _| {
            let mut seen = FxHashSet::default();
            object.down("status.conditions").each(|condition| condition.field("type").unique_in(&mut seen).required());
        },
        ..Part::STATUS_ONLY
    }],
    ..Kind::BASE
};

/// For the fields that are no pointers, whose zero is defaulted too.
fn default_zero(holder: &mut Value, name: &str, default: i64) {
    if holder[name].is_zero() {
        holder.set(name, default);
    }
}

fn as_fixed(spec: At, name: &str, fixed: &Value) {
    spec.ensure(fixed.is_null() || *spec == *fixed, format_args!("spec of '{name}' must equal the fixed value"));
}
