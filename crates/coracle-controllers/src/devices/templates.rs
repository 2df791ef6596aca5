//! Makes a Pod's ResourceClaims from their templates, and reserves claims for a Pod that was bound by hand.

use std::collections::BTreeSet;

use coracle_kubelet::device_claim_name;
use coracle_object::resources::{PODS, RESOURCE_CLAIMS};
use coracle_object::text::quote;
use coracle_object::{GroupResource, Key, Value, value};

use super::{is_reserved_for, reference_to, reserved_for};
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Event;
use crate::pod::Pod;

static TEMPLATES: GroupResource = GroupResource::of("resource.k8s.io", "resourceclaimtemplates");
const POD_CLAIM_NAME: &str = "resource.kubernetes.io/pod-claim-name";
/// Leaves room for a generated suffix in a name of 63 characters.
const LONGEST_PREFIX: usize = 57;

pub static SPEC: Spec = Spec {
    component: "resource_claim",
    ..Spec::new("resource-claims", "resource-claim-controller", |_| Box::<Templates>::default())
};

#[derive(Default)]
struct Templates {
    /// Each template that is missing, with a Pod that waits for it.
    awaited: BTreeSet<(Key, Key)>,
}

impl Controller for Templates {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(&PODS) && item["spec"]["resourceClaims"].is_set() {
            if change.new.is_none() {
                for wanted in item["spec"]["resourceClaims"].items() {
                    self.awaited.remove(&(item.sibling(wanted["resourceClaimTemplateName"].str()), item.key.clone()));
                }
            } else if change.touches(&["spec.nodeName", "status.resourceClaimStatuses"]) {
                queue.add(&item.key);
            }
        } else if change.is(&RESOURCE_CLAIMS) {
            let users = context.cluster.pods_with_devices_of(&item.key).chain(context.cluster.controller_of(item));
            users.for_each(|pod| queue.add(&pod.key));
        } else if change.is(&TEMPLATES) {
            let waiting = self.awaited.range((item.key.clone(), Key::default())..);
            waiting.take_while(|(template, _)| *template == item.key).for_each(|(_, pod)| queue.add(pod));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let cluster = context.cluster;
        let Some(pod) = cluster.get(&PODS, key).filter(|pod| Pod(pod).is_active()) else { return };
        let mut statuses = Vec::new();
        for wanted in pod["spec"]["resourceClaims"].items().iter().filter(|it| it["resourceClaimTemplateName"].is_set())
        {
            let name = device_claim_name(pod, wanted);
            let is_ours = |claim: &&Item| claim.meta().annotation(POD_CLAIM_NAME) == wanted["name"].as_str();
            let mut made = cluster.controlled(pod, &RESOURCE_CLAIMS);
            match made.find(|claim| name == Some(claim.name()) || is_ours(claim)) {
                _ if name == Some("") => {}
                Some(claim) => statuses.push(value!({ "name": &wanted["name"], "resourceClaimName": claim.name() })),
                // Upstream remembers a claim that it has made, and does not replace it if it is deleted.
                None if name.is_some() => statuses.push(value!({ "name": &wanted["name"], "resourceClaimName": name })),
                None => self.create(pod, wanted, context, plan),
            }
        }
        let known = pod["status"]["resourceClaimStatuses"].items();
        if !plan.has_steps() && statuses.iter().any(|status| !known.contains(status)) {
            let status = value!({ "resourceClaimStatuses": statuses });
            plan.add(Action::apply_status(pod, "ResourceClaimController", status).at_any_revision());
        }
        for name in Pod(pod).device_claims().filter(|_| Pod(pod).is_bound()) {
            let claim = cluster.get(&RESOURCE_CLAIMS, &pod.sibling(name));
            let claim = claim.filter(|claim| claim["status"]["allocation"].is_set() && !is_reserved_for(claim, pod));
            plan.extend(claim.map(|claim| Action::update_status(claim, reserved_for(claim, pod))));
        }
    }
}

impl Templates {
    fn create(&mut self, pod: &Item, wanted: &Value, context: &Context, plan: &mut Plan) {
        let (about, name) = (pod.clone(), wanted["name"].to_str());
        let failed = move |why: String| {
            Event::warning(&about, "FailedResourceClaimCreation", format!("PodResourceClaim {name}: {why}"))
        };
        let template_key = pod.sibling(wanted["resourceClaimTemplateName"].str());
        let Some(template) = context.cluster.get(&TEMPLATES, &template_key) else {
            let name = quote(template_key.name());
            self.awaited.insert((template_key, pod.key.clone()));
            let problem =
                format!("resource claim template {name}: resourceclaimtemplate.resource.k8s.io {name} not found");
            return plan.event(failed(problem));
        };
        let mut annotations = template.at("spec.metadata.annotations").clone();
        annotations.set(POD_CLAIM_NAME, &wanted["name"]);
        let metadata = value!({
            "generateName": prefix(pod.name(), wanted["name"].str()),
            "namespace": pod.namespace(),
            "labels": template.at("spec.metadata.labels"),
            "annotations": annotations,
            "ownerReferences": [reference_to(pod, context.release)],
        });
        let claim = value!({
            "apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "metadata": metadata, "spec": template.at("spec.spec"),
        });
        let describe =
            move |outcome: Result<&str, &_>| Some(failed(format!("create ResourceClaim : {}", outcome.err()?)));
        plan.add(Action::create(&RESOURCE_CLAIMS, claim).noting(describe));
    }
}

/// Two names that are too long together are shortened in proportion.
fn prefix(pod: &str, claim: &str) -> String {
    let whole = format!("{pod}-{claim}-");
    if whole.len() <= LONGEST_PREFIX {
        return whole;
    }
    let share = |name: &'_ str| name[..name.len() * LONGEST_PREFIX / whole.len()].to_owned();
    format!("{}-{}", share(pod), share(claim))
}
