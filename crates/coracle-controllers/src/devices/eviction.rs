//! Deletes the Pods that use a device with a `NoExecute` taint, and tells each DeviceTaintRule how far that has come.

use std::collections::BTreeSet;

use coracle_object::resources::{PODS, RESOURCE_CLAIMS};
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Key, Value, conditions};
use coracle_release::Gate;

use super::inventory::{DeviceId, Inventory, device_of};
use super::{DEVICE_CLASSES, RESOURCE_SLICES, TAINT_RULES, results, taints};
use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Event;
use crate::placement::{NO_EXECUTE, tolerates};
use crate::pod::Pod;

const IN_PROGRESS: &str = "EvictionInProgress";

pub static SPEC: Spec =
    Spec::new("device-taint-eviction", "device-taint-eviction-controller", |_| Box::<Eviction>::default());

/// A key with a namespace is a Pod's, and any other a rule's.
#[derive(Default)]
struct Eviction {
    /// Only of the slices.
    inventory: Inventory,
}

impl Controller for Eviction {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let (item, cluster) = (change.item, context.cluster);
        if !context.release.has(Gate::DRADeviceTaints) {
            return;
        }
        if change.is(&RESOURCE_SLICES) {
            self.inventory.observe(change);
        }
        let has_rules = || taints::rules(context).next().is_some();
        let has_taints = |slice: &Item| slice.at("spec.devices").items().iter().any(|device| device["taints"].is_set());
        let touches_taints = (change.is(&RESOURCE_SLICES) && (change.states().any(has_taints) || has_rules()))
            || (change.is(&DEVICE_CLASSES) && has_rules())
            || (change.is(&TAINT_RULES) && change.touches(&["spec"]));
        if touches_taints {
            cluster.all(&RESOURCE_CLAIMS).flat_map(|claim| users(claim, cluster)).for_each(|pod| queue.add(&pod.key));
        } else if change.is(&RESOURCE_CLAIMS) {
            users(item, cluster).for_each(|pod| queue.add(&pod.key));
        } else if change.is(&PODS) && Pod(item).device_claims().next().is_some() {
            queue.add(&item.key);
        } else {
            return;
        }
        taints::rules(context).for_each(|rule| queue.add(&rule.key));
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        if key.namespace().is_empty() {
            return self.report(key, context, plan);
        }
        let Some(pod) = context.cluster.get(&PODS, key).filter(|pod| is_evictable(pod)) else { return };
        let claims =
            Pod(pod).device_claims().filter_map(|name| context.cluster.get(&RESOURCE_CLAIMS, &pod.sibling(name)));
        let ends = claims.flat_map(|claim| results(claim.at("status.allocation"))).flat_map(|result| {
            let id = device_of(result);
            let all = taints::all(&id, self.published(&id, context.cluster), &self.inventory, context);
            all.into_iter().filter(|taint| taint["effect"] == NO_EXECUTE).filter_map(move |taint| end_of(result, taint))
        });
        if ends.min().is_some_and(|end| plan.has_reached(end, context.now)) {
            let mut status = pod["status"].clone();
            let message = "Device Taint manager: deleting due to NoExecute taint";
            let why = conditions::new("DisruptionTarget", true, "DeletionByDeviceTaintManager", message);
            conditions::set_on_pod(&mut status, why, 0, context.now);
            plan.add(Action::update_status(pod, status));
            let event = Event::normal(pod, "DeviceTaintManagerEviction", "Marking for deletion");
            plan.then().add(Action::delete(pod).noting_success(event.at_no_revision()));
        }
    }
}

impl Eviction {
    /// The device as the latest generation of its pool has it, or null.
    fn published<'a>(&self, [driver, pool, name]: &DeviceId, cluster: &'a Cluster) -> &'a Value {
        let slices = self.inventory.slices_of(&[driver.clone(), pool.clone()], cluster);
        let generation = |slice: &&Item| slice.at("spec.pool.generation").int();
        let latest = slices.iter().map(generation).max();
        let current = slices.into_iter().filter(|slice| Some(generation(slice)) == latest);
        let mut devices = current.flat_map(|slice| slice.at("spec.devices").items());
        devices.find(|device| device["name"] == name.as_str()).unwrap_or(Value::null())
    }

    /// A rule that evicts nothing is told once what it would do.
    fn report(&self, key: &Key, context: &Context, plan: &mut Plan) {
        let cluster = context.cluster;
        let Some(rule) = cluster.get(&TAINT_RULES, key).filter(|_| context.release.has(Gate::DRADeviceTaintRules))
        else {
            return;
        };
        let (mut taint, generation) = (rule.at("spec.taint").clone(), rule.meta().generation());
        let (evicts, before) = (taint["effect"] == NO_EXECUTE, conditions::find(&rule["status"], IN_PROGRESS));
        let is_current = before["observedGeneration"].int() == generation;
        if is_current && !evicts {
            return;
        }
        taint.set("effect", NO_EXECUTE);
        let is_hit = |result: &Value| {
            let id = device_of(result);
            taints::selects(rule, &id, self.published(&id, cluster), &self.inventory, context)
                && end_of(result, &taint).is_some()
        };
        let claims =
            cluster.all(&RESOURCE_CLAIMS).filter(|claim| results(claim.at("status.allocation")).iter().any(is_hit));
        let pods: BTreeSet<_> = claims.flat_map(|claim| users(claim, cluster)).map(|pod| &pod.key).collect();
        let namespaces: BTreeSet<_> = pods.iter().map(|pod| pod.namespace()).collect();
        let (pods, namespaces) = (pods.len(), namespaces.len());
        let (reason, message) = match pods {
            _ if !evicts => (
                "NoEffect",
                format!("{pods} pods would be evicted in {namespaces} namespaces if the effect was NoExecute."),
            ),
            0 if is_current && before["reason"] != "NotStarted" => {
                ("Completed", "No more pods need to be evicted.".to_owned())
            }
            0 => ("NotStarted", "No pods need to be evicted.".to_owned()),
            _ => ("PodsPendingEviction", format!("{pods} pods need to be evicted in {namespaces} namespaces.")),
        };
        let (mut status, mut condition) =
            (rule["status"].clone(), conditions::new(IN_PROGRESS, evicts && pods > 0, reason, &message));
        condition.set("observedGeneration", generation);
        conditions::set(&mut status, condition, context.now);
        plan.report(rule, status);
    }
}

fn is_evictable(pod: &Item) -> bool {
    Pod(pod).is_bound() && !pod.is_terminating()
}

fn users<'a>(claim: &'a Item, cluster: &'a Cluster) -> impl Iterator<Item = &'a Item> {
    cluster.pods_with_devices_of(&claim.key).filter(|pod| is_evictable(pod))
}

/// When the taint ends the use of an allocated device, unless it never does. Only a toleration that names the effect counts.
fn end_of(result: &Value, taint: &Value) -> Option<Timestamp> {
    let tolerations =
        result["tolerations"].items().iter().filter(|it| it["effect"] == NO_EXECUTE && tolerates(it, taint));
    let seconds: Vec<_> =
        tolerations.map(|toleration| toleration["tolerationSeconds"].as_int()).collect::<Option<_>>()?;
    Some(add_seconds(taint["timeAdded"].time().unwrap_or_default(), seconds.into_iter().min().unwrap_or(0).max(0)))
}
