//! Reading and writing `status.conditions`.

use crate::text::unless_empty;
use crate::time::Timestamp;
use crate::{Value, value};

/// The condition of a type, or null.
pub fn find<'a>(status: &'a Value, kind: &str) -> &'a Value {
    status["conditions"].items().iter().find(|condition| condition["type"] == kind).unwrap_or(Value::null())
}

pub fn is_true(status: &Value, kind: &str) -> bool {
    find(status, kind)["status"] == "True"
}

/// As [`is_true`], for a list in which a client may have put a type twice.
pub fn any_is_true(status: &Value, kind: &str) -> bool {
    status["conditions"].items().iter().any(|condition| condition["type"] == kind && condition["status"] == "True")
}

/// A condition without its times. An empty reason or message is left out.
pub fn new(kind: &str, holds: bool, reason: &str, message: &str) -> Value {
    let [reason, message] = [reason, message].map(unless_empty);
    value!({ "type": kind, "status": if holds { "True" } else { "False" }, "reason": reason, "message": message })
}

/// Replaces or adds a condition. Its `lastTransitionTime` moves only when its status does.
pub fn set(status: &mut Value, mut condition: Value, now: Timestamp) {
    let index = status["conditions"].items().iter().position(|old| old["type"] == condition["type"]);
    let old = index.map_or(Value::null(), |index| &status["conditions"][index]);
    let since = if old["status"] == condition["status"] { old["lastTransitionTime"].clone() } else { now.into() };
    condition.set("lastTransitionTime", since);
    match index {
        Some(_) if *old == condition => {}
        Some(index) => status["conditions"].items_mut()[index] = condition,
        None => status["conditions"].items_mut().push(condition),
    }
}

/// As [`set`], for the conditions of a Pod, which always print a `lastProbeTime`.
pub fn set_on_pod(status: &mut Value, mut condition: Value, generation: i64, now: Timestamp) {
    condition["lastProbeTime"] = Value::Null;
    condition.set("observedGeneration", (generation != 0).then_some(generation));
    set(status, condition, now);
}

pub fn remove(status: &mut Value, kind: &str) {
    if find(status, kind).is_set() {
        let others: Value = status["conditions"].items().iter().filter(|condition| condition["type"] != kind).collect();
        status.set("conditions", (!others.is_zero()).then_some(others));
    }
}
