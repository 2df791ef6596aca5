//! Takes Pods that are done off their ResourceClaims, and frees the devices of a claim that nobody uses.

use coracle_object::resources::{PODS, RESOURCE_CLAIMS};
use coracle_object::{Key, Value, value};
use coracle_release::Gate;

use super::PROTECTION;
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::pod::Pod;

pub static SPEC: Spec = Spec::new("resource-claims", "resource-claim-controller", |_| Box::new(Claims));

struct Claims;

/// It will never run again.
fn is_done(pod: &Item) -> bool {
    Pod(pod).is_finished() || (pod.is_terminating() && !Pod(pod).is_bound())
}

impl Controller for Claims {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        if !context.release.has(Gate::DynamicResourceAllocation) {
            return;
        }
        if change.is(&RESOURCE_CLAIMS) {
            queue.add(&item.key);
        } else if change.is(&PODS) && change.new.is_none_or(is_done) {
            Pod(item).device_claims().for_each(|claim| queue.add(&item.sibling(claim)));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let cluster = context.cluster;
        let Some(claim) = cluster.get(&RESOURCE_CLAIMS, key) else { return };
        let reserved = claim["status"]["reservedFor"].items();
        let is_no_pod = |user: &Value| !user["apiGroup"].is_zero() || user["resource"] != "pods";
        if reserved.iter().any(is_no_pod) && !context.release.has(Gate::OtherClaimUsersSkipped) {
            return;
        }
        let is_using = |user: &&Value| {
            let pod = cluster.get(&PODS, &claim.sibling(user["name"].str())).filter(|pod| user["uid"] == *pod.uid);
            is_no_pod(user) || pod.is_some_and(|pod| !is_done(pod))
        };
        let users: Vec<_> = reserved.iter().filter(is_using).cloned().collect();
        let has_lost_one = users.len() < reserved.len();
        if users.is_empty() && claim.meta().has_finalizer(PROTECTION) && (has_lost_one || claim.is_terminating()) {
            if !claim["status"].is_zero() {
                plan.add(Action::update_status(claim, value!({})));
            }
            plan.then().add(Action::remove_finalizer(claim, PROTECTION));
        } else if has_lost_one {
            let mut status = claim["status"].clone();
            status.set("reservedFor", (!users.is_empty()).then(|| users.clone()));
            plan.add(Action::update_status(claim, status));
        }
        let owner = cluster.controller_of(claim).filter(|owner| owner.resource == PODS);
        if users.is_empty() && !claim.is_terminating() && owner.is_some_and(is_done) {
            plan.then().add(Action::delete(claim).at_any_revision());
        }
    }
}
