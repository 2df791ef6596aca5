//! The decision, which only `approval` may write, and the certificate, which only `status` may.

use coracle_object::{Value, conditions};
use coracle_release::Gate;
use rustc_hash::{FxHashMap, FxHashSet};

use super::pem;
use crate::Write;
use crate::check::At;

const DECISIONS: [&str; 2] = ["Approved", "Denied"];
const FINAL: [&str; 3] = ["Approved", "Denied", "Failed"];

fn count(conditions: &Value, kind: &str) -> usize {
    conditions.items().iter().filter(|condition| condition["type"] == kind).count()
}

pub(super) fn prepare(request: &mut Value, write: &Write) {
    for kind in DECISIONS {
        let decided = conditions::find(&write.old["status"], kind);
        if decided.is_set() && count(request.at("status.conditions"), kind) == 1 {
            request.at_mut("status.conditions").edit_items(|sent| {
                if sent["type"] == kind {
                    sent.clone_from(decided);
                }
            });
        }
    }
    fill_in_times(request, write);
}

pub(super) fn prepare_approval(request: &mut Value, write: &Write) {
    request.set("spec", &write.old["spec"]);
    request.set_at("status.certificate", write.old.at("status.certificate"));
    fill_in_times(request, write);
}

fn fill_in_times(request: &mut Value, write: &Write) {
    let old: FxHashMap<_, _> =
        write.old.at("status.conditions").items().iter().map(|old| (old["type"].str(), old)).collect();
    let fill_in = |condition: &mut Value| {
        let same = old.get(condition["type"].str()).filter(|old| old["status"] == condition["status"]);
        let since = same.and_then(|old| old["lastTransitionTime"].time());
        condition.set_default("lastUpdateTime", write.now);
        condition.set_default("lastTransitionTime", since.unwrap_or(write.now));
    };
    request.edit("status", |status| status.edit("conditions", |conditions| conditions.edit_items(fill_in)));
}

pub(super) fn validate(status: At, subresource: &str) {
    let conditions = status.field("conditions").with(each_condition);
    let certificate = status.field("certificate").if_changed();
    certificate.optional().with(|certificate| {
        if let Err(problem) = pem::check_certificates(certificate.str()) {
            certificate.invalid_as("<certificate data>", problem);
        }
    });
    let added = |kind| count(&conditions, kind).cmp(&count(conditions.old(), kind));
    for kind in FINAL.into_iter().filter(|kind| added(kind).is_lt()) {
        conditions.forbidden(format_args!("updates may not remove a condition of type {kind:?}"));
    }
    for kind in DECISIONS.into_iter().filter(|kind| subresource != "approval" && added(kind).is_gt()) {
        conditions.forbidden(format_args!("updates may not add a condition of type {kind:?}"));
    }
    certificate.when(!certificate.old().is_zero()).forbidden("updates may not modify existing certificate content");
}

fn each_condition(conditions: At) {
    let mut seen = FxHashSet::default();
    for condition in conditions.items() {
        let kind = condition.field("type");
        kind.required();
        let allowed: &[_] = if FINAL.contains(&kind.str()) { &["True"] } else { &["False", "True", "Unknown"] };
        condition.field("status").required().one_of(allowed);
        let contradicts =
            DECISIONS.contains(&kind.str()) && DECISIONS.iter().any(|other| *kind != *other && seen.contains(other));
        let place = if kind.has(Gate::CsrDecisionPath) { conditions } else { kind };
        place.when(contradicts).invalid_as(kind.str(), "Approved and Denied conditions are mutually exclusive");
        kind.unique_in(&mut seen);
    }
}
