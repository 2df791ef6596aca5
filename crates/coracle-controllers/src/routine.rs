//! The writes that go on in a cluster where nothing is happening.

use coracle_object::resources::{CONFIG_MAPS, ENDPOINTS, EVENTS, LEASES, NODES, SERVER_HEARTBEATS};
use coracle_object::{Value, json};
use coracle_store::Change;

/// Where clients kept their leader's record before there were Leases.
const LEADER: &str = "control-plane.alpha.kubernetes.io/leader";

/// Whether a write is a heartbeat, or the end of an Event.
pub fn is_routine(change: &Change) -> bool {
    let resource = &change.resource;
    let (old, new) = match (&change.previous, &change.new) {
        _ if *resource == SERVER_HEARTBEATS => return true,
        (Some(old), Some(new)) => (&old.value, &new.value),
        (_, new) => return *resource == EVENTS && new.is_none(),
    };
    let forget_beat: fn(&mut Value) = if *resource == LEASES {
        |lease| lease.set("spec", lease.at("spec.holderIdentity").clone())
    } else if *resource == NODES {
        |node| node.at_mut("status.conditions").edit_items(|condition| drop(condition.remove("lastHeartbeatTime")))
    } else if [&CONFIG_MAPS, &ENDPOINTS].contains(&resource) && new.meta().annotation(LEADER).is_some() {
        |lock| {
            let record = json::from_slice(lock.meta().annotation(LEADER).unwrap_or_default().as_bytes());
            lock.at_mut("metadata.annotations").set(LEADER, &record.unwrap_or_default()["holderIdentity"]);
        }
    } else {
        return false;
    };
    let [old, new] = [old, new].map(|object| {
        let mut object = object.clone();
        forget_beat(&mut object);
        object.set_at("metadata.resourceVersion", Value::Null);
        object.set_at("metadata.managedFields", Value::Null);
        object
    });
    old == new
}
