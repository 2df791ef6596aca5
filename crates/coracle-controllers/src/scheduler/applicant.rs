//! A Pod that wants a node, read once for all nodes.

use std::sync::Arc;

use coracle_object::Value;

use super::directory::NodeId;
use super::filters;
use super::ledger::Ledger;
use super::neighbours::Neighbours;
use super::rejection::Rejection;
use super::resident::Resident;
use super::spread::Spread;
use crate::cluster::{Cluster, Item};
use crate::devices::placement::Devices;
use crate::placement::Affinity;
use crate::volumes::placement::Storage;

pub struct Applicant<'a> {
    pub spec: &'a Value,
    pub resident: Arc<Resident>,
    pub affinity: Affinity,
    pub storage: Storage<'a>,
    pub devices: Devices<'a>,
    pub spread: Spread,
    pub neighbours: Neighbours,
    pub cluster: &'a Cluster,
}

impl<'a> Applicant<'a> {
    pub fn new(
        pod: &'a Item,
        resident: Arc<Resident>,
        affinity: Affinity,
        storage: Storage<'a>,
        devices: Devices<'a>,
        ledger: &mut Ledger,
        cluster: &'a Cluster,
    ) -> Applicant<'a> {
        let (spread, neighbours) =
            (Spread::of(pod, &resident, ledger, cluster), Neighbours::of(&resident, ledger, cluster));
        Applicant { spec: &pod["spec"], resident, affinity, storage, devices, spread, neighbours, cluster }
    }

    /// The Pod must fit both with the node's equally important nominees and without, since they may never come.
    pub fn rejection(&mut self, id: NodeId, ledger: &mut Ledger) -> Option<Rejection> {
        let own = &self.resident;
        let goes_first = |other: &&Arc<Resident>| other.priority >= own.priority && other.key != own.key;
        let rivals: Vec<_> = ledger.nodes[id].nominees.iter().filter(goes_first).cloned().collect();
        if !rivals.is_empty() {
            rivals.iter().for_each(|rival| ledger.suppose(id, rival, 1, self.cluster));
            self.neighbours.stances = ledger.stances.concerning(own, self.cluster);
            let rejection = filters::rejection(self, &ledger.nodes[id], ledger);
            rivals.iter().for_each(|rival| ledger.suppose(id, rival, -1, self.cluster));
            if rejection.is_some() {
                return rejection;
            }
        }
        filters::rejection(self, &ledger.nodes[id], ledger)
    }

    pub fn has_preferences(&self, ledger: &Ledger) -> bool {
        self.affinity.has_preferences() || self.spread.has_preferences() || self.neighbours.has_preferences(ledger)
    }
}
