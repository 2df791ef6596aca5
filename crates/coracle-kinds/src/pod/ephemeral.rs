//! The subresource that adds debugging containers to a Pod.

use coracle_object::Value;
use coracle_object::pods::is_mirror;
use coracle_object::text::quote;
use coracle_schema::{Shape, semantic_eq};
use rustc_hash::FxHashMap;

use super::kind::metadata_and_spec;
use super::prepare::keep_all_but_spec;
use super::{annotations, names_in, prepare_template};
use crate::check::diff::diff;
use crate::check::{At, metadata};
use crate::{Part, Write};

pub(super) const PART: Part = Part {
    name: "ephemeralcontainers",
    ignored_fields: &[],
    prepare,
    validate: |pod, _| validate(pod),
    ..Part::STATUS
};

fn prepare(pod: &mut Value, write: &Write) {
    let mut spec = write.old["spec"].clone();
    spec.set("ephemeralContainers", &pod["spec"]["ephemeralContainers"]);
    keep_all_but_spec(pod, write.old, spec);
    prepare_template(pod, write.old, write.release);
}

fn validate(pod: At) {
    if is_mirror(pod.old()) {
        return pod.under("").forbidden("static pods do not support ephemeral containers");
    }
    pod.with(metadata::standard_update).with(metadata_and_spec).with(annotations::update);
    let list = pod.down("spec.ephemeralContainers");
    let by_name: FxHashMap<_, _> = names_in(&list).zip(list.value().items()).collect();
    let shape = list.shape().item().unwrap_or(&Shape::Any);
    for (name, old) in names_in(list.old()).zip(list.old().items()) {
        let fault = match by_name.get(name) {
            None => "removed\n".to_owned(),
            Some(new) if semantic_eq(shape, old, new) => continue,
            Some(new) => format!("changed\n{}", diff(shape, old, new)),
        };
        list.forbidden(format_args!("existing ephemeral containers {} may not be {fault}", quote(name)));
    }
}
