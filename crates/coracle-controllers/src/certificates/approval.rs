//! Approves the certificates that a kubelet needs to join, to stay, and to serve.

use std::collections::BTreeSet;
use std::sync::Arc;

use coracle_auth::{Access, CertificateRequest, Target, node_of};
use coracle_object::resources::NODES;
use coracle_object::{Key, Str, User, Value, conditions};

use super::signers::Signer;
use super::{ACCOUNT, CsrAuthority, REQUESTS, asked_in, has, is_issued, serving};
use crate::Config;
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Event;

pub static SPEC: Spec = Spec::new("csr-approving", ACCOUNT, |config| approval(Signer::KubeletClient, config));
/// Upstream has no such controller, so none of its default roles may approve for this signer.
pub static SERVING_SPEC: Spec = Spec {
    component: ACCOUNT,
    ..Spec::new("kubelet-serving-approving", "system:apiserver", |config| approval(Signer::KubeletServing, config))
};

fn approval(signer: Signer, config: &Config) -> Box<dyn Controller> {
    Box::new(Approval { signer, csr_authority: config.csr_authority.clone(), pending: BTreeSet::new() })
}

struct Approval {
    signer: Signer,
    csr_authority: Option<Arc<CsrAuthority>>,
    /// A new binding or address may let these through.
    pending: BTreeSet<Key>,
}

fn is_pending(request: &Item) -> bool {
    !has(request, "Approved") && !has(request, "Denied") && !is_issued(request)
}

fn requester(spec: &Value) -> User {
    let groups = spec["groups"].strings().map(Str::from).collect();
    User { name: spec["username"].to_str(), uid: spec["uid"].to_str(), groups, extra: spec["extra"].map().clone() }
}

impl Controller for Approval {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        let key = &change.item.key;
        let is_ours = |request: &Item| is_pending(request) && Signer::of(&request["spec"]) == Some(self.signer);
        if change.is(&REQUESTS) && change.new.is_some_and(is_ours) {
            self.pending.insert(key.clone());
            queue.add(key);
        } else if change.is(&REQUESTS) {
            self.pending.remove(key);
        } else if !self.pending.is_empty()
            && (change.item.resource.group == "rbac.authorization.k8s.io"
                || (change.is(&NODES) && change.touches(&["status.addresses"])))
        {
            self.pending.iter().for_each(|key| queue.add(key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let request = context.cluster.get(&REQUESTS, key).filter(|request| is_pending(request));
        let Some((request, csr_authority)) = request.zip(self.csr_authority.as_ref()) else { return };
        let (spec, user) = (&request["spec"], requester(&request["spec"]));
        let Some((signer, asked)) = Signer::of(spec).filter(|&signer| signer == self.signer).zip(asked_in(request))
        else {
            return;
        };
        let approval = match (signer, node_of(&user)) {
            _ if signer.check(spec, &asked).is_err() => None,
            (Signer::KubeletClient, _) => approve_client(csr_authority, &user, &asked),
            (Signer::KubeletServing, Some(node)) if user.name == asked.common_name => {
                let checked = serving::check(node, &asked, &csr_authority.server_names, context.cluster);
                if let Err(why) = &checked {
                    let advice = format!("{why}; if you trust this node, run: kubectl certificate approve {key}");
                    plan.event(Event::warning(request, "NotAutoApproved", advice));
                }
                checked.ok().map(|()| "Auto approving kubelet serving certificate for the node's own addresses.")
            }
            _ => None,
        };
        let Some(message) = approval else { return };
        let mut approved = request.value.clone();
        conditions::set(
            &mut approved["status"],
            conditions::new("Approved", true, "AutoApproved", message),
            context.now,
        );
        plan.add(Action::update(request, approved).through("approval"));
    }
}

fn approve_client(csr_authority: &CsrAuthority, user: &User, asked: &CertificateRequest) -> Option<&'static str> {
    let may = |subresource| {
        let target = Target {
            group: &REQUESTS.group,
            version: "*",
            resource: &REQUESTS.resource,
            subresource,
            ..Target::default()
        };
        csr_authority.api.authorizer().would_permit(&Access { user, verb: "create", path: None, target })
    };
    if user.name == asked.common_name && may("selfnodeclient") {
        return Some("Auto approving self kubelet client certificate after SubjectAccessReview.");
    }
    may("nodeclient").then_some("Auto approving kubelet client certificate after SubjectAccessReview.")
}
