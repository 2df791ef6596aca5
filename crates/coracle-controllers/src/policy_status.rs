//! Reports the type checking of each generation of a ValidatingAdmissionPolicy.

use coracle_object::{GroupResource, Key, value};

use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

static POLICIES: GroupResource = GroupResource::of("admissionregistration.k8s.io", "validatingadmissionpolicies");

pub static SPEC: Spec =
    Spec::new("policy-status", "validatingadmissionpolicy-status-controller", |_| Box::new(PolicyStatus));

struct PolicyStatus;

impl Controller for PolicyStatus {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&POLICIES) {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(policy) = context.cluster.get(&POLICIES, key) else { return };
        let generation = policy.meta().generation();
        if policy["status"]["observedGeneration"].int() < generation {
            let warnings = Some(context.kinds.type_warnings(&policy["spec"])).filter(|warnings| !warnings.is_empty());
            let status =
                value!({ "observedGeneration": generation, "typeChecking": { "expressionWarnings": warnings } });
            plan.add(Action::apply_status(policy, "validatingadmissionpolicy-status", status));
        }
    }
}
