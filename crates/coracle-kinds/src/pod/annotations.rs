//! The annotations that mean something on a Pod.

use coracle_object::pods::MIRROR;
use coracle_object::text::quote;
use coracle_object::well_known::DELETION_COST;
use rustc_hash::FxHashSet;

use super::containers;
use super::profiles::{self, CONTAINER_APP_ARMOR, CONTAINER_SECCOMP, POD_SECCOMP};
use crate::check::{At, embedded, paths, placement};

const TOLERATIONS: &str = "scheduler.alpha.kubernetes.io/tolerations";

pub(crate) fn validate(annotations: At, spec: At) {
    if annotations.is_zero() {
        return;
    }
    let mirror = annotations.key(MIRROR).if_set();
    mirror.ensure(spec["nodeName"].is_set(), "must set spec.nodeName if mirror pod annotation is set");
    embedded::list_in_annotation(annotations, TOLERATIONS, "Toleration", placement::tolerations);
    let cost = annotations.key(DELETION_COST).if_set();
    let plain = cost.str() == "0" || !cost.str().starts_with(['+', '0']);
    cost.ensure(plain && cost.str().parse::<i32>().is_ok(), "must be a 32bit integer");

    annotations.key(POD_SECCOMP).if_set().with(|entry| seccomp(entry.named(POD_SECCOMP)));
    with_prefix(annotations, CONTAINER_SECCOMP).for_each(|(key, _, entry)| seccomp(entry.named(key)));
    let mut names = None::<FxHashSet<_>>;
    for (_, container, entry) in with_prefix(annotations, CONTAINER_APP_ARMOR) {
        let names =
            names.get_or_insert_with(|| containers(spec).map(|container| container.field("name").str()).collect());
        entry.when(!names.contains(container)).invalid_as(container, "container not found");
        let known = profiles::from_annotation(entry.str(), false).is_set();
        entry.optional().ensure(known, format_args!("invalid AppArmor profile name: {}", quote(entry.str())));
    }
}

/// The whole key, the rest after the prefix, and the entry.
fn with_prefix<'a>(annotations: At<'a>, prefix: &'static str) -> impl Iterator<Item = (&'a str, &'a str, At<'a>)> {
    annotations.entries().filter_map(move |(key, entry)| Some((key, key.strip_prefix(prefix)?, entry)))
}

fn seccomp(entry: At) {
    let profile = profiles::from_annotation(entry.str(), true);
    entry.ensure(profile.is_set(), "must be a valid seccomp profile");
    paths::descending(entry.holding(&profile["localhostProfile"]));
}

/// Some annotations stand for parts of the spec, and are as fixed as it is.
pub(super) fn update(pod: At) {
    let annotations = pod.down("metadata.annotations");
    let refuse = |key: &str, change: &str| match key {
        MIRROR => annotations.key(key).forbidden(format_args!("may not {change} mirror pod annotation")),
        _ if key.starts_with(CONTAINER_APP_ARMOR) => {
            annotations.key(key).forbidden(format_args!("may not {change} AppArmor annotations"));
        }
        _ => {}
    };
    let (old, new) = (annotations.old(), annotations.value());
    old.map().keys().filter(|key| new[*key] != old[*key]).for_each(|key| refuse(key, "remove or update"));
    new.map().keys().filter(|key| old[*key].is_null()).for_each(|key| refuse(key, "add"));
    validate(annotations, pod.field("spec"));
}
