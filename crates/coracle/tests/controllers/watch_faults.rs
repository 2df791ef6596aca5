//! Faults that strike watches.

use std::time::Duration;

use coracle::Fault;
use coracle_object::Value;
use coracle_parity::Request;

use crate::rig::{CONFIG_MAPS, HOUR, Rig};

/// The first events of a watch, which is open by the time that `meanwhile` runs.
fn watch(rig: &Rig, count: usize, meanwhile: impl FnOnce()) -> Value {
    // A lag of nothing shows by its count when the watch has opened.
    rig.add(Fault::watch_lag(Duration::ZERO));
    std::thread::scope(|scope| {
        let request = Request::new("GET", format!("{CONFIG_MAPS}?watch=1&timeoutSeconds=60"));
        let events = scope.spawn(move || rig.client.watch(&request, count).unwrap().body);
        rig.wait_until_fired(&[1]);
        rig.cluster.clear_faults();
        meanwhile();
        events.join().unwrap()
    })
}

#[test]
fn an_open_watch_is_dropped_without_a_word_or_expired_with_a_410() {
    let rig = Rig::running("none");
    let dropped = watch(&rig, 1, || {
        rig.add(Fault::watch_drop(Duration::ZERO));
        assert_eq!(rig.fired(), [1]);
        rig.cluster.clear_faults();
        rig.create_config_map("unseen");
    });
    assert_eq!(dropped.items().len(), 0);

    let rig = Rig::running("none");
    let expired = watch(&rig, 2, || {
        rig.add(Fault::watch_expire(HOUR).count(1));
        rig.advance(HOUR);
    });
    let [error] = expired.items() else { panic!("{expired}") };
    assert_eq!((error["type"].str(), error["object"]["code"].int()), ("ERROR", 410));
}

#[test]
fn a_lagging_watch_holds_its_events_until_the_lag_is_cleared() {
    let rig = Rig::running("none");
    let held = watch(&rig, 1, || {
        rig.add(Fault::watch_lag(HOUR));
        rig.create_config_map("late");
        rig.advance(HOUR / 2);
        rig.add(Fault::watch_drop(Duration::ZERO));
    });
    assert_eq!(held.items().len(), 0);

    let rig = Rig::running("none");
    let released = watch(&rig, 2, || {
        rig.add(Fault::watch_lag(HOUR));
        ["a", "b"].into_iter().for_each(|name| drop(rig.create_config_map(name)));
        rig.cluster.clear_faults();
    });
    assert_eq!(Vec::from_iter(released.items().iter().map(|event| event["object"].meta().name())), ["a", "b"]);
}

#[test]
fn a_lagging_watch_delivers_once_the_lag_has_passed() {
    let rig = Rig::running("none");
    let created = std::cell::Cell::new(rig.cluster.now());
    let lag = Duration::from_millis(100);
    let events = watch(&rig, 1, || {
        rig.add(Fault::watch_lag(lag));
        created.set(rig.cluster.now());
        rig.create_config_map("late");
    });
    assert!(events[0]["type"] == "ADDED" && rig.cluster.now() >= created.get() + lag);
}
