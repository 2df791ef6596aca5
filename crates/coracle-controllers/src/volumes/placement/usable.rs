//! Whether a Pod's claims are in a state that lets it be scheduled at all.

use coracle_object::resources::PVCS;
use coracle_object::text::quote;

use crate::cluster::{Cluster, Item};
use crate::pod::Pod;
use crate::volumes::binding::COMPLETED;
use crate::volumes::claims::binds_late;

/// Each claim once. It is either bound, or waits for its first consumer.
pub fn claims<'a>(pod: &Item, cluster: &'a Cluster) -> Result<Vec<&'a Item>, String> {
    let find = |name: &str| cluster.get(&PVCS, &pod.sibling(name));
    let named = || Pod(pod).volumes().iter().filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str());
    if let Some(missing) = named().find(|name| find(name).is_none()) {
        return Err(format!("persistentvolumeclaim {} not found", quote(missing)));
    }
    let mut claims = Vec::<&Item>::new();
    for name in Pod(pod).claims() {
        let (shown, is_ephemeral) = (quote(&name), named().all(|other| other != name));
        let Some(claim) = find(&name) else {
            return Err(format!("waiting for ephemeral volume controller to create the persistentvolumeclaim {shown}"));
        };
        if claim["status"]["phase"] == "Lost" {
            let volume = quote(claim["spec"]["volumeName"].str());
            return Err(format!("persistentvolumeclaim {shown} bound to non-existent persistentvolume {volume}"));
        } else if claim.is_terminating() {
            return Err(format!("persistentvolumeclaim {shown} is being deleted"));
        } else if is_ephemeral && claim.meta().controller().is_none_or(|owner| owner.uid() != pod.uid) {
            return Err(format!("PVC {} was not created for pod {} (pod is not owner)", claim.key, pod.key));
        } else if claims.iter().all(|other| other.uid != claim.uid) {
            claims.push(claim);
        }
    }
    let is_bound = |claim: &Item| claim["spec"]["volumeName"].is_set() && claim.meta().annotation(COMPLETED).is_some();
    if !claims.iter().all(|claim| is_bound(claim) || binds_late(claim, cluster)) {
        return Err("pod has unbound immediate PersistentVolumeClaims".into());
    }
    Ok(claims)
}
