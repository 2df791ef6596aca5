//! The few changes that a Pod allows.

use coracle_object::Value;
use coracle_schema::semantic_eq;
use rustc_hash::{FxHashMap, FxHashSet};

use super::container::trimmed_image;
use super::kind::metadata_and_spec;
use super::{REQUIRED, annotations, names_in};
use crate::check::diff::diff;
use crate::check::{At, metadata, placement};

const CHANGEABLE: &str = "`spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)";

pub(super) fn validate(pod: At) {
    pod.with(metadata::standard_update).with(metadata_and_spec).with(annotations::update);
    let spec = pod.field("spec");
    if images(spec.field("containers")) && images(spec.field("initContainers")) && deadline(spec) {
        spec.field("tolerations").with(only_added);
        spec.field("schedulingGates").with(only_removed);
        spec.if_changed().with(nothing_else);
    }
}

/// Returns whether there is any point in going on.
fn images(containers: At) -> bool {
    let same_count = containers.len() == containers.old().items().len();
    containers.when(!same_count).forbidden("pod updates may not add or remove containers");
    containers.when(same_count).each(|container| container.requires(&["image"]).with(trimmed_image));
    same_count
}

/// Returns whether there is any point in going on.
fn deadline(spec: At) -> bool {
    let (seconds, errors) = (spec.field("activeDeadlineSeconds"), spec.error_count());
    let before = seconds.old().as_int();
    if seconds.is_null() {
        seconds.when(before.is_some()).invalid_as(Value::Null, "must not update from a positive integer to nil value");
        return true;
    }
    seconds
        .passes(|seconds| seconds.between(0, i32::MAX.into()))
        .ensure(before.is_none_or(|before| seconds.int() <= before), "must be less than or equal to previous value");
    spec.error_count() == errors
}

fn only_added<'a>(tolerations: At<'a>) {
    let identity = |toleration: &'a Value| ["key", "operator", "value", "effect"].map(|field| toleration[field].str());
    let kept: FxHashSet<_> = tolerations.value().items().iter().map(identity).collect();
    if tolerations.old().items().iter().all(|old| kept.contains(&identity(old))) {
        placement::tolerations(tolerations);
    } else {
        tolerations.forbidden("existing toleration can not be modified except its tolerationSeconds");
    }
}

fn only_removed(gates: At) {
    let before: FxHashSet<_> = names_in(gates.old()).collect();
    let last: FxHashMap<_, _> = names_in(&gates).zip(0..).collect();
    for (index, name) in
        names_in(&gates).enumerate().filter(|(index, name)| last[name] == *index && !before.contains(name))
    {
        let detail = format_args!("only deletion is allowed, but found new scheduling gate '{name}'");
        gates.index(index).field("name").forbidden(detail);
    }
}

/// Takes back each change that is allowed, and refuses whatever difference remains.
fn nothing_else(spec: At) {
    let (old, mut rest) = (spec.old(), spec.value().clone());
    for list in ["containers", "initContainers"] {
        let mut before = old[list].items().iter();
        rest.edit(list, |list| {
            list.edit_items(|container| container.set("image", before.next().map(|old| &old["image"])))
        });
    }
    if rest["initContainers"].is_zero() {
        rest.remove("initContainers");
    }
    for field in ["activeDeadlineSeconds", "schedulingGates", "tolerations"] {
        rest.set(field, &old[field]);
    }
    if old["schedulingGates"].is_set() {
        spec.field("nodeSelector").if_changed().with(narrower_selector);
        rest.set("nodeSelector", &old["nodeSelector"]);
        spec.down("affinity.nodeAffinity").if_changed().with(narrower_affinity).with(|nodes| {
            rest.set_at("affinity.nodeAffinity", nodes.old());
            if old["affinity"].is_null() && rest["affinity"].is_zero() {
                rest.remove("affinity");
            }
        });
    }
    if !semantic_eq(spec.shape(), &rest, old) {
        let changes = diff(spec.shape(), old, &rest);
        spec.forbidden(format_args!("pod updates may not change fields other than {CHANGEABLE}\n{changes}"));
    }
}

fn narrower_selector(selector: At) {
    let kept = selector.old().map().iter().all(|(key, value)| selector[key] == *value);
    selector.ensure(kept, "only additions to spec.nodeSelector are allowed (no mutations or deletions)");
}

/// Terms are alternatives, so a new one would widen the choice of nodes.
fn narrower_affinity(nodes: At) {
    let terms = nodes.field(REQUIRED).field("nodeSelectorTerms");
    let (before, same_count) = (terms.old().items(), terms.len() == terms.old().items().len());
    terms
        .when(!before.is_empty())
        .ensure(same_count, "no additions/deletions to non-empty NodeSelectorTerms list are allowed")
        .when(same_count)
        .each(|term| {
            let extends = |list: &str| term[list].items().starts_with(term.old()[list].items());
            let narrower = !term.old().is_zero() && extends("matchExpressions") && extends("matchFields");
            term.ensure(narrower || !term.changed(), "only additions are allowed (no mutations or deletions)")
        });
}
