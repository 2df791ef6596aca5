//! What a delete request does to one object.

use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{List, Value};

use crate::{DefaultPolicy, DeleteRequest, Propagation};

#[derive(Clone, Debug, PartialEq)]
pub enum Deletion {
    /// The object is already on its way out, and the request adds nothing.
    Unchanged,
    /// The object stays for now, in this state.
    Mark(Value),
    /// The object goes. This is its last state, which is marked if its grace period has just become zero.
    Remove(Value),
}

/// Decides a deletion. `grace` is `None` for a kind without graceful deletion, and otherwise the period
/// that the kind has worked out from the request and the object.
pub fn plan_deletion(
    object: &Value,
    request: &DeleteRequest,
    default: DefaultPolicy,
    grace: Option<i64>,
    now: Timestamp,
) -> Deletion {
    let meta = object.meta();
    let running = meta.deletion_timestamp().zip(meta.deletion_grace_seconds().map(usable).filter(|&left| left > 0));
    let period = match (grace, running) {
        (Some(_), Some((deadline, current))) => match request.grace_seconds.map(usable) {
            Some(asked) if asked < current => Some(shortened(deadline, current, asked, now)),
            // Not even the policy can change while a grace period runs.
            _ => return Deletion::Unchanged,
        },
        (Some(seconds), None) if !meta.is_terminating() => Some((add_seconds(now, usable(seconds)), usable(seconds))),
        _ => None,
    };

    let mut marked = object.clone();
    set_policy_finalizer(&mut marked, request.policy(meta, default));
    let held = !marked.meta().finalizers().is_empty();
    let (deadline, seconds) = match period {
        Some(period) => period,
        None if held => (meta.deletion_timestamp().map_or(now, |earlier| earlier.min(now)), 0),
        None => return Deletion::Remove(object.clone()),
    };
    let metadata = &mut marked["metadata"];
    metadata.set("deletionTimestamp", deadline);
    metadata.set("deletionGracePeriodSeconds", seconds);
    // Controllers act differently from here on, so they must be able to say that they have seen it.
    if !meta.is_terminating() && meta.generation() > 0 {
        metadata.set("generation", meta.generation().saturating_add(1));
    }
    match held || seconds > 0 {
        false => Deletion::Remove(marked),
        true if marked == *object => Deletion::Unchanged,
        true => Deletion::Mark(marked),
    }
}

/// Whether an update takes the last finalizer off an object that waits for nothing else.
pub fn removed_by_update(old: &Value, new: &Value) -> bool {
    let old = old.meta();
    new.meta().finalizers().is_empty() && old.is_terminating() && old.deletion_grace_seconds().unwrap_or(0) == 0
}

/// A negative period counts as one second.
fn usable(seconds: i64) -> i64 {
    if seconds < 0 { 1 } else { seconds }
}

/// A shorter period counts from the first request, but never ends in the past, and only zero forces.
fn shortened(deadline: Timestamp, current: i64, asked: i64, now: Timestamp) -> (Timestamp, i64) {
    let deadline = add_seconds(deadline, asked - current);
    if deadline < now { (now, asked.min(1)) } else { (deadline, asked) }
}

fn set_policy_finalizer(object: &mut Value, policy: Propagation) {
    let finalizers = object.meta().finalizers();
    let mut present = finalizers.clone().filter(|name| Propagation::of_finalizer(name).is_some()).peekable();
    if present.peek().copied() == policy.finalizer() && present.all(|name| Some(name) == policy.finalizer()) {
        return;
    }
    let others = finalizers.filter(|name| Propagation::of_finalizer(name).is_none());
    let finalizers: List = others.chain(policy.finalizer()).collect();
    object["metadata"].set("finalizers", (!finalizers.is_empty()).then_some(finalizers));
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    fn at(second: i64) -> Timestamp {
        add_seconds(Timestamp::UNIX_EPOCH, second)
    }

    fn marked(deletion: Deletion) -> Value {
        let Deletion::Mark(object) = deletion else { panic!("not marked: {deletion:?}") };
        object
    }

    fn asking(propagation: Propagation) -> DeleteRequest {
        DeleteRequest { propagation: Some(propagation), ..DeleteRequest::default() }
    }

    #[test]
    fn the_request_beats_a_finalizer_which_beats_the_default() {
        let plain = value!({ "metadata": { "name": "a" } });
        let held = value!({ "metadata": { "finalizers": ["foregroundDeletion", "x/y"] } });
        let left = |object, request| {
            marked(plan_deletion(object, &request, DefaultPolicy::Orphan, None, at(0)))["metadata"]["finalizers"]
                .clone()
        };
        assert_eq!(left(&plain, DeleteRequest::default()), value!(["orphan"]));
        assert_eq!(left(&held, DeleteRequest::default()), value!(["foregroundDeletion", "x/y"]));
        assert_eq!(left(&held, asking(Propagation::Orphan)), value!(["x/y", "orphan"]));
        assert_eq!(
            left(&held, DeleteRequest { orphan_dependents: Some(false), ..Default::default() }),
            value!(["x/y"])
        );
    }

    #[test]
    fn a_resource_that_the_collector_ignores_is_never_held_for_it() {
        let event = value!({ "metadata": { "name": "a" } });
        let deletion = plan_deletion(&event, &asking(Propagation::Foreground), DefaultPolicy::Unsupported, None, at(0));
        assert_eq!(deletion, Deletion::Remove(event));
    }

    #[test]
    fn marking_bumps_the_generation_once() {
        let delete = |object: &Value, now| plan_deletion(object, &Default::default(), DefaultPolicy::Delete, None, now);
        let object = marked(delete(&value!({ "metadata": { "generation": 4, "finalizers": ["x/y"] } }), at(0)));
        assert_eq!(object.meta().generation(), 5);
        assert_eq!(delete(&object, at(9)), Deletion::Unchanged);
        assert!(removed_by_update(&object, &value!({})));
        assert!(!removed_by_update(&object, &object));
    }

    #[test]
    fn a_grace_period_only_gets_shorter() {
        let delete = |object: &Value, seconds, now| {
            let request = DeleteRequest { grace_seconds: Some(seconds), ..Default::default() };
            plan_deletion(object, &request, DefaultPolicy::Delete, Some(seconds), now)
        };
        let period = |pod: Value| (pod.meta().deletion_timestamp(), pod.meta().deletion_grace_seconds());
        let pod = marked(delete(&value!({ "metadata": { "name": "a" } }), 30, at(0)));
        assert!(!removed_by_update(&pod, &pod));
        assert_eq!(delete(&pod, 60, at(5)), Deletion::Unchanged);
        assert_eq!(period(marked(delete(&pod, 10, at(5)))), (Some(at(10)), Some(10)));
        assert_eq!(period(marked(delete(&pod, 10, at(20)))), (Some(at(20)), Some(1)));
        assert!(matches!(delete(&pod, 0, at(5)), Deletion::Remove(_)));
    }
}
