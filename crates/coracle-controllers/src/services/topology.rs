//! Hints for `service.kubernetes.io/topology-mode: Auto`: each zone gets endpoints in proportion to its CPUs.

use std::collections::BTreeMap;

use coracle_object::{Str, Value, conditions, value};

use crate::cluster::{Change, Item};
use crate::placement::ZONE;

/// How much more than its share of the traffic an endpoint may be expected to get.
const OVERLOAD: f64 = 0.2;
const CONTROL_PLANE: [&str; 2] = ["node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/master"];

pub fn is_automatic(service: &Item) -> bool {
    let keys = ["service.kubernetes.io/topology-aware-hints", "service.kubernetes.io/topology-mode"];
    matches!(keys.into_iter().find_map(|key| service.meta().annotation(key)), Some("Auto" | "auto"))
}

/// By zone, the CPU of the ready worker nodes, in thousandths. The empty zone counts those that lack either.
#[derive(Default)]
pub struct Zones(BTreeMap<Str, i128>);

fn share_of(node: &Item) -> Option<(Str, i128)> {
    if !conditions::is_true(&node["status"], "Ready")
        || CONTROL_PLANE.iter().any(|role| node.meta().label(role).is_some())
    {
        return None;
    }
    let cpu = node.at("status.allocatable.cpu").quantity().map_or(0, |cpu| cpu.milli_value());
    let zone = node.meta().label(ZONE).filter(|zone| !zone.is_empty() && cpu > 0);
    Some(zone.map_or((Str::new(), 1), |zone| (zone.into(), cpu.into())))
}

impl Zones {
    /// Returns whether the shares have changed.
    pub fn observe(&mut self, node: &Change) -> bool {
        let [old, new] = [node.old, node.new].map(|node| node.and_then(share_of));
        for (share, sign) in [(&old, -1), (&new, 1)] {
            if let Some((zone, cpu)) = share {
                *self.0.entry(zone.clone()).or_default() += sign * cpu;
            }
        }
        self.0.retain(|_, cpu| *cpu != 0);
        old != new
    }

    /// Gives each of a family's ready endpoints a zone to serve, or none of them and the reason.
    pub fn give_hints(&self, endpoints: &mut [&mut Value]) -> Result<(), String> {
        let (count, zones) = (endpoints.len(), self.0.len());
        let sizes = format!("({count} endpoints, {zones} zones)");
        if zones < 2 || self.0.contains_key("") {
            return Err(
                "Insufficient Node information: allocatable CPU or zone not specified on one or more nodes".into()
            );
        } else if zones > count {
            return Err(format!("Insufficient number of endpoints {sizes}"));
        }
        let total: i128 = self.0.values().sum();
        let fair = |cpu: i128| cpu as f64 / total as f64 * count as f64;
        let least: f64 = self.0.values().map(|&cpu| (fair(cpu) * (1.0 / (1.0 + OVERLOAD))).ceil()).sum();
        if least > count as f64 {
            return Err(format!(
                "Unable to allocate minimum required endpoints to each zone without exceeding overload threshold {sizes}"
            ));
        }
        let mut served: Vec<Str> = endpoints.iter().map(|endpoint| endpoint["zone"].to_str()).collect();
        if served.iter().any(|zone| zone.is_empty()) {
            return Err("One or more endpoints do not have a zone specified".into());
        }

        let mut surplus: BTreeMap<Str, f64> = self.0.iter().map(|(zone, &cpu)| (zone.clone(), -fair(cpu))).collect();
        served.iter().for_each(|zone| *surplus.entry(zone.clone()).or_default() += 1.0);
        while let Some((giver, taker)) = next_move(&surplus)
            && let Some(moved) = served.iter_mut().find(|zone| **zone == giver)
        {
            *moved = taker.clone();
            surplus.entry(giver).and_modify(|amount| *amount -= 1.0);
            surplus.entry(taker).and_modify(|amount| *amount += 1.0);
        }
        for (endpoint, zone) in endpoints.iter_mut().zip(served) {
            endpoint.set("hints", value!({ "forZones": [{ "name": zone }] }));
        }
        Ok(())
    }
}

/// The zones with the most to spare and the most need, if moving an endpoint between them makes things more even.
fn next_move(surplus: &BTreeMap<Str, f64>) -> Option<(Str, Str)> {
    let (giver, spare) = surplus.iter().max_by(|a, b| a.1.total_cmp(b.1))?;
    let (taker, lack) = surplus.iter().min_by(|a, b| a.1.total_cmp(b.1))?;
    (spare.max(-lack) >= 1.0 && spare.min(-lack) >= 0.5).then(|| (giver.clone(), taker.clone()))
}
