//! Volumes that can be attached to only one node at a time.

use coracle_object::resources::{CSI_DRIVERS, DEPLOYMENTS, PVCS, PVS};
use coracle_object::text::quote;

use super::provisioner;
use crate::cluster::{Cluster, Item};
use crate::pod::Pod;

/// Beside CSI. Network shares and a node's own folders are mounted without being attached.
const ATTACHED_SOURCES: [&str; 7] =
    ["awsElasticBlockStore", "azureDisk", "cinder", "fc", "gcePersistentDisk", "iscsi", "vsphereVolume"];

/// Each such claim of a Pod, with its volume.
pub fn claims<'a>(pod: &'a Item, cluster: &'a Cluster) -> impl Iterator<Item = (&'a Item, &'a Item)> {
    Pod(pod).claims().filter_map(|name| {
        let claim = cluster.get(&PVCS, &pod.sibling(&name))?;
        let volume = cluster.named(&PVS, claim["spec"]["volumeName"].str())?;
        (!is_shared(volume) && is_attached(volume, cluster)).then_some((claim, volume))
    })
}

pub fn is_shared(volume: &Item) -> bool {
    volume["spec"]["accessModes"].strings().any(|mode| mode.ends_with("Many"))
}

/// The message of the Event for a Pod whose volume another node has, through these Pods.
pub fn multi_attach_error(volume: &Item, mut holders: Vec<&str>) -> String {
    holders.sort_unstable();
    let problem = match holders.is_empty() {
        true => "Volume is already exclusively attached to one node and can't be attached to another".to_owned(),
        false => format!("Volume is already used by pod(s) {}", holders.join(", ")),
    };
    format!("Multi-Attach error for volume {} {problem}", quote(volume.name()))
}

pub fn is_attached(volume: &Item, cluster: &Cluster) -> bool {
    let Some(name) = volume.at("spec.csi.driver").as_str() else {
        return ATTACHED_SOURCES.iter().any(|source| volume["spec"][*source].is_set());
    };
    cluster.named(&CSI_DRIVERS, name).is_none_or(|driver| driver.at("spec.attachRequired").as_bool() != Some(false))
}

/// A simulated volume that a Pod of another revision of the same Deployment still uses: its claim, and that Pod.
///
/// A rolling update then finishes only if the new Pod lands on the same node. It does where volumes are local, as on
/// kind and k3s, and by luck where they are attached. The simulated storage could stand for either.
pub fn predecessor<'a>(pod: &'a Item, cluster: &'a Cluster) -> Option<(&'a Item, &'a Item)> {
    let mut simulated = claims(pod, cluster).filter(|(_, volume)| volume.at("spec.csi.driver") == provisioner::NAME);
    simulated.find_map(|(claim, _)| {
        let own = cluster.controller_of(pod)?;
        let deployment = cluster.controller_of(own).filter(|owner| owner.resource == DEPLOYMENTS)?;
        let is_sibling =
            |set: &Item| set.uid != own.uid && cluster.controller_of(set).is_some_and(|it| it.uid == deployment.uid);
        let mut users =
            cluster.pods_claiming(&claim.key).filter(|other| Pod(other).is_bound() && Pod(other).is_active());
        Some((claim, users.find(|other| cluster.controller_of(other).is_some_and(is_sibling))?))
    })
}
