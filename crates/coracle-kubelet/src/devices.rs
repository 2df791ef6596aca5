//! The ResourceClaims of a Pod, which must be reserved for it before its sandbox is made.

use coracle_object::Value;
use coracle_object::resources::RESOURCE_CLAIMS;
use coracle_object::text::quote;

use crate::{Objects, Reference, Refusal};

/// The claim behind an item of `spec.resourceClaims`. `None` while it has yet to be made from its template, and
/// empty if the Pod's status says that none is needed.
pub fn device_claim_name<'a>(pod: &'a Value, wanted: &'a Value) -> Option<&'a str> {
    let made = || {
        let statuses = pod["status"]["resourceClaimStatuses"].items();
        statuses.iter().find(|status| status["name"] == wanted["name"]).map(|status| status["resourceClaimName"].str())
    };
    wanted["resourceClaimName"].as_str().or_else(made)
}

/// Only for a Pod that has a node: until then, the scheduler sees to its claims.
pub fn device_refusal(pod: &Value, objects: &dyn Objects) -> Option<Refusal> {
    let meta = pod.meta();
    let failed = |problem: String| {
        Refusal::new("FailedPrepareDynamicResources", format!("Failed to prepare dynamic resources: {problem}"))
    };
    let refusal = |wanted: &Value| {
        let Some(name) = device_claim_name(pod, wanted) else {
            let pod = quote(meta.key().as_str());
            return Some(failed(format!("prepare resource claim: pod {pod}: ResourceClaim not created yet")));
        };
        let Some(claim) = objects.get(&RESOURCE_CLAIMS, meta.namespace(), name) else {
            let problem = format!("fetch ResourceClaim {name}: {RESOURCE_CLAIMS} {} not found", quote(name));
            return (!name.is_empty()).then(|| failed(problem).for_lack_of(&Reference::to(&RESOURCE_CLAIMS, name)));
        };
        claim.at("status.reservedFor").items().iter().all(|user| user["uid"] != meta.uid()).then(|| {
            let (pod, uid) = (meta.name(), meta.uid());
            failed(format!("pod {pod} ({uid}) is not allowed to use ResourceClaim {name} ({})", claim.meta().uid()))
        })
    };
    pod.at("spec.nodeName").as_str()?;
    pod["spec"]["resourceClaims"].items().iter().find_map(refusal)
}
