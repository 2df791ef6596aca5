//! Where a Pod is to go, or why it cannot.

use std::sync::Arc;

use coracle_object::Str;

use super::Scheduler;
use super::node_index::NodeId;
use super::pending_pod::PendingPod;
use super::pod_info::PodInfo;
use super::preemption::{self, Refusal};
use super::rejection::News;
use super::victims::Victims;
use crate::cluster::Item;
use crate::devices::extended::class_for;
use crate::devices::placement::{Devices, Reservation};
use crate::engine::{Action, Context};
use crate::placement::Affinity;
use crate::pod::Pod;
use crate::volumes::placement::{Provision, Storage};
use crate::volumes::single_node;

pub enum Decision {
    Place {
        node: NodeId,
        provision: Option<Provision>,
        devices: Reservation,
    },
    /// Its claims are to be allocated anew.
    Deallocate {
        refusal: Refusal,
        action: Box<Action>,
    },
    /// One of its device selectors has failed.
    Error(String),
    Refuse {
        refusal: Refusal,
        victims: Option<Victims>,
    },
}

/// The latest refusal, which holds for every Pod with the same wish until the cache changes.
pub struct LastRejection {
    version: u64,
    wish: Str,
    refusal: Refusal,
}

impl Scheduler {
    pub(super) fn decide(
        &mut self,
        pod: &Item,
        pod_info: &Arc<PodInfo>,
        promised: Option<NodeId>,
        context: &Context,
    ) -> Decision {
        let last_rejection =
            self.last_rejection.as_ref().filter(|last_rejection| last_rejection.version == self.cache.version());
        if let Some(last_rejection) =
            last_rejection.filter(|it| self.wish(pod, pod_info, context).as_ref() == Some(&it.wish))
        {
            return Decision::Refuse { refusal: last_rejection.refusal.clone(), victims: None };
        }
        let decision = self.examine(pod, pod_info, promised, context);
        if let Decision::Refuse { refusal, victims: None } = &decision {
            let version = self.cache.version();
            self.last_rejection =
                self.wish(pod, pod_info, context).map(|wish| LastRejection { version, wish, refusal: refusal.clone() });
        }
        decision
    }

    fn examine(
        &mut self,
        pod: &Item,
        pod_info: &Arc<PodInfo>,
        promised: Option<NodeId>,
        context: &Context,
    ) -> Decision {
        let cluster = context.cluster;
        let (cache, affinity) = (&mut self.cache, Affinity::of(&pod["spec"]));
        let (nodes, refuse) = (cache.nodes.all().len(), |refusal| Decision::Refuse { refusal, victims: None });
        if nodes == 0 {
            let message = "no nodes available to schedule pods".into();
            return refuse(Refusal { message, remedy: News::NODES, keeps_nomination: false });
        } else if affinity.named_nodes().is_some_and(|names| names.is_empty()) {
            return refuse(Refusal::outright("pod affinity terms conflict", nodes, News::default()));
        }
        let storage = match Storage::of(pod, &self.stock, cluster) {
            Ok(storage) => storage,
            Err(problem) => return refuse(Refusal::outright(&problem, nodes, News::STORAGE)),
        };
        let devices = match Devices::of(pod, &pod_info.requests, &self.inventory, context) {
            Ok(devices) => devices,
            Err(problem) => return refuse(Refusal::for_devices(&problem, nodes)),
        };
        let mut pending_pod = PendingPod::new(pod, pod_info.clone(), affinity, storage, devices, cache, cluster);
        let beside_volume = || {
            let (_, predecessor) = single_node::predecessor(pod, cluster).filter(|_| !self.assume_nothing)?;
            cache.nodes.find(Pod(predecessor).node())
        };
        let kept = promised.or(cache.nomination_of(&pod.key)).or_else(beside_volume);
        let found = self.search.run(&mut pending_pod, kept, cache);
        if let Some(problem) = pending_pod.devices.error() {
            return Decision::Error(format!("running \"DynamicResources\" filter plugin: {problem}"));
        }
        match found {
            Ok(id) => {
                let node = &cache.nodes[id].node;
                Decision::Place {
                    node: id,
                    provision: pending_pod.storage.provision(node),
                    devices: pending_pod.devices.reserve(node),
                }
            }
            Err(rejections) => {
                let for_devices = rejections.iter().filter(|(_, rejection)| rejection.remedy.overlaps(News::DEVICES));
                let nodes: Vec<_> = for_devices.map(|(id, _)| &cache.nodes[*id].node).collect();
                if let Some(action) = pending_pod.devices.deallocate(&nodes) {
                    let refusal = preemption::after_deallocating(&rejections, cache);
                    return Decision::Deallocate { refusal, action: Box::new(action) };
                }
                let (refusal, victims) = preemption::consider(&mut pending_pod, &rejections, cache);
                Decision::Refuse { refusal, victims }
            }
        }
    }

    /// All that decides whether a Pod fits, unless some of that is the Pod's alone.
    pub(super) fn wish(&self, pod: &Item, pod_info: &PodInfo, context: &Context) -> Option<Str> {
        let has_claims = !pod_info.claims.is_empty() || pod["spec"]["resourceClaims"].is_set();
        let needs_devices = || pod_info.requests.others.iter().any(|(name, _)| class_for(name, context).is_some());
        if has_claims || needs_devices() || self.cache.nomination_of(&pod.key).is_some() {
            return None;
        }
        let PodInfo { priority, requests, ports, disks, affinity, labels, .. } = pod_info;
        let rules = ["nodeSelector", "tolerations", "preemptionPolicy", "topologySpreadConstraints"];
        let rules @ [.., spread] = rules.map(|field| &pod["spec"][field]);
        let is_spoken_of = !self.cache.stances.concerning(pod_info, context.cluster).is_empty();
        let identity = (affinity.is_set() || spread.is_set() || is_spoken_of).then(|| (pod.namespace(), labels));
        Some(format!("{priority} {requests:?} {ports:?} {disks:?} {affinity} {rules:?} {identity:?}").into())
    }
}
