//! Where a Pod is to go, or why it cannot.

use std::sync::Arc;

use coracle_object::Str;

use super::Scheduler;
use super::applicant::Applicant;
use super::directory::NodeId;
use super::preemption::{self, Refusal};
use super::rejection::News;
use super::resident::Resident;
use super::victims::Victims;
use crate::cluster::{Cluster, Item};
use crate::devices::placement::{Devices, Reservation};
use crate::engine::Action;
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

/// The latest refusal, which holds for every Pod with the same wish until the ledger changes.
pub struct Precedent {
    version: u64,
    wish: Str,
    refusal: Refusal,
}

impl Scheduler {
    pub(super) fn decide(
        &mut self,
        pod: &Item,
        resident: &Arc<Resident>,
        promised: Option<NodeId>,
        cluster: &Cluster,
    ) -> Decision {
        let precedent = self.precedent.as_ref().filter(|precedent| precedent.version == self.ledger.version());
        if let Some(precedent) = precedent.filter(|it| self.wish(pod, resident, cluster).as_ref() == Some(&it.wish)) {
            return Decision::Refuse { refusal: precedent.refusal.clone(), victims: None };
        }
        let decision = self.examine(pod, resident, promised, cluster);
        if let Decision::Refuse { refusal, victims: None } = &decision {
            let version = self.ledger.version();
            self.precedent =
                self.wish(pod, resident, cluster).map(|wish| Precedent { version, wish, refusal: refusal.clone() });
        }
        decision
    }

    fn examine(
        &mut self,
        pod: &Item,
        resident: &Arc<Resident>,
        promised: Option<NodeId>,
        cluster: &Cluster,
    ) -> Decision {
        let (ledger, affinity) = (&mut self.ledger, Affinity::of(&pod["spec"]));
        let (nodes, refuse) = (ledger.nodes.all().len(), |refusal| Decision::Refuse { refusal, victims: None });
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
        let devices = match Devices::of(pod, &self.inventory, cluster) {
            Ok(devices) => devices,
            Err(problem) => return refuse(Refusal::for_devices(&problem, nodes)),
        };
        let mut applicant = Applicant::new(pod, resident.clone(), affinity, storage, devices, ledger, cluster);
        let beside_volume = || {
            let (_, predecessor) = single_node::predecessor(pod, cluster).filter(|_| !self.assume_nothing)?;
            ledger.nodes.find(Pod(predecessor).node())
        };
        let kept = promised.or(ledger.nomination_of(&pod.key)).or_else(beside_volume);
        let found = self.search.run(&mut applicant, kept, ledger);
        if let Some(problem) = applicant.devices.error() {
            return Decision::Error(format!("running \"DynamicResources\" filter plugin: {problem}"));
        }
        match found {
            Ok(id) => {
                let node = &ledger.nodes[id].node;
                Decision::Place {
                    node: id,
                    provision: applicant.storage.provision(node),
                    devices: applicant.devices.reserve(node),
                }
            }
            Err(rejections) => {
                let for_devices = rejections.iter().filter(|(_, rejection)| rejection.remedy.overlaps(News::DEVICES));
                let nodes: Vec<_> = for_devices.map(|(id, _)| &ledger.nodes[*id].node).collect();
                if let Some(action) = applicant.devices.deallocate(&nodes) {
                    let refusal = preemption::after_deallocating(&rejections, ledger);
                    return Decision::Deallocate { refusal, action: Box::new(action) };
                }
                let (refusal, victims) = preemption::consider(&mut applicant, &rejections, ledger);
                Decision::Refuse { refusal, victims }
            }
        }
    }

    /// All that decides whether a Pod fits, unless some of that is the Pod's alone.
    pub(super) fn wish(&self, pod: &Item, resident: &Resident, cluster: &Cluster) -> Option<Str> {
        let has_claims = !resident.claims.is_empty() || pod["spec"]["resourceClaims"].is_set();
        if has_claims || self.ledger.nomination_of(&pod.key).is_some() {
            return None;
        }
        let Resident { priority, requests, ports, disks, affinity, labels, .. } = resident;
        let rules = ["nodeSelector", "tolerations", "preemptionPolicy", "topologySpreadConstraints"];
        let rules @ [.., spread] = rules.map(|field| &pod["spec"][field]);
        let is_spoken_of = !self.ledger.stances.concerning(resident, cluster).is_empty();
        let identity = (affinity.is_set() || spread.is_set() || is_spoken_of).then(|| (pod.namespace(), labels));
        Some(format!("{priority} {requests:?} {ports:?} {disks:?} {affinity} {rules:?} {identity:?}").into())
    }
}
