//! Reports the type checking of each generation of a ValidatingAdmissionPolicy.

use coracle_object::{GroupResource, Key, value};

use crate::cluster::Change;
use crate::engine::{Context, Controller, Plan, Queue, Spec};

static POLICIES: GroupResource = GroupResource::of("admissionregistration.k8s.io", "validatingadmissionpolicies");

pub static SPEC: Spec = Spec {
    field_manager: "validatingadmissionpolicy-status",
    ..Spec::new("policy-status", "validatingadmissionpolicy-status-controller", |_| Box::new(PolicyStatus))
};

struct PolicyStatus;

impl Controller for PolicyStatus {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&POLICIES) {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(policy) = context.cluster.get(&POLICIES, key) else { return };
        let (generation, mut status) = (policy.meta().generation(), policy["status"].clone());
        if status["observedGeneration"].int() < generation {
            let warnings = Some(context.kinds.type_warnings(&policy["spec"])).filter(|warnings| !warnings.is_empty());
            status.set("observedGeneration", generation);
            // Upstream applies the status, and so the field goes with the last of its warnings.
            let mended = warnings.is_none() && !status["typeChecking"].is_zero();
            status.set("typeChecking", (!mended).then(|| value!({ "expressionWarnings": warnings })));
            plan.report(policy, status);
        }
    }
}
