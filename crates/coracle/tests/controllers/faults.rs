//! Faults that strike single requests.

use coracle::Fault;
use coracle_object::value;
use coracle_parity::Request;

use crate::rig::{CONFIG_MAPS, HOUR, Rig};

const SECRETS: &str = "/api/v1/namespaces/default/secrets";
const ONE: &str = "/api/v1/namespaces/default/configmaps/one";

#[test]
fn refusals_come_in_turn_look_as_upstreams_do_and_write_nothing() {
    let rig = Rig::running("none");
    rig.create_config_map("one");
    for fault in [Fault::conflict(), Fault::too_many_requests(), Fault::server_error()] {
        rig.add(fault.verb("patch").resource("cm").count(1));
    }
    let replies = ["a", "b", "c", "d"].map(|key| rig.send("PATCH", ONE, value!({ "data": { (key): "" } })));
    assert_eq!(replies.each_ref().map(|reply| reply.code), [409, 429, 500, 200]);
    assert!(replies[0].body["message"].str().starts_with("Operation cannot be fulfilled on configmaps \"one\""));
    assert_eq!(replies[1].header("retry-after"), ["1"]);
    assert_eq!((&replies[3].body["data"], rig.fired()), (&value!({ "d": "" }), vec![1, 1, 1]));
}

#[test]
fn a_fault_strikes_only_its_user_namespace_and_name_and_never_the_controls() {
    let rig = Rig::running("none");
    rig.add(Fault::server_error().user("op*").namespace("default").name("one").skip(1));
    let create = |user: &str, path: &str, name: &str| {
        let request =
            Request::new("POST", format!("{path}?dryRun=All")).json(&value!({ "metadata": { "name": name } }));
        let request = request.header("Impersonate-User", user).header("Impersonate-Group", "system:masters");
        rig.client.send(&request).unwrap().code
    };
    assert_eq!([create("operator", SECRETS, "one"), create("operator", SECRETS, "one")], [201, 500]);
    assert_eq!([create("other", SECRETS, "one"), create("operator", SECRETS, "two")], [201, 201]);
    assert_eq!(create("operator", "/api/v1/namespaces/kube-public/secrets", "one"), 201);

    rig.add(Fault::server_error());
    assert_eq!((rig.get(SECRETS).code, rig.send("DELETE", "/coracle/v1/faults", value!({})).code), (500, 200));
    assert_eq!(rig.get(SECRETS).code, 200);
}

#[test]
fn a_seed_picks_the_same_requests_however_others_come_between() {
    let rig = Rig::running("none");
    let fates = |seed, others_between: usize| {
        rig.cluster.clear_faults();
        rig.add(Fault::server_error().probability(0.5).seed(seed));
        let fate = |_| {
            (0..others_between).for_each(|_| drop(rig.get(SECRETS)));
            if rig.get(CONFIG_MAPS).code == 500 { 'x' } else { '.' }
        };
        (0..24).map(fate).collect::<String>()
    };
    let first = fates(7, 0);
    assert!((6..=18).contains(&first.matches('x').count()), "{first}");
    assert_eq!(fates(7, 2), first);
    assert_ne!(fates(8, 0), first);
}

#[test]
fn a_lost_reply_follows_only_a_write_that_was_committed() {
    let rig = Rig::running("none");
    rig.create_config_map("one");
    rig.add(Fault::lost_reply().count(1));
    assert_eq!(["one", "two", "three"].map(|name| rig.create_config_map(name).code), [409, 504, 201]);
    assert_eq!(rig.names(CONFIG_MAPS), ["one", "three", "two"]);
}

#[test]
fn a_delayed_request_takes_effect_when_its_time_has_come() {
    let rig = Rig::running("none");
    rig.add(Fault::delay(HOUR).verb("create"));
    std::thread::scope(|scope| {
        let delayed = scope.spawn(|| rig.create_config_map("one").code);
        rig.wait_until_fired(&[1]);
        let meanwhile = rig.get(ONE).code;
        rig.advance(HOUR);
        assert_eq!((meanwhile, delayed.join().unwrap()), (404, 201));
    });
}

#[test]
fn a_stale_list_is_an_earlier_state_from_which_a_watch_catches_up() {
    let rig = Rig::running("none");
    ["a", "b"].into_iter().for_each(|name| drop(rig.create_config_map(name)));
    rig.add(Fault::stale_list().resource("configmaps").count(3));
    assert_eq!(rig.names(CONFIG_MAPS), ["a"]);
    ["c", "d"].into_iter().for_each(|name| drop(rig.create_config_map(name)));
    assert_eq!(rig.names(CONFIG_MAPS), ["a", "b"]);
    let version = rig.get(CONFIG_MAPS).body.meta().resource_version().to_owned();
    let watch = Request::new("GET", format!("{CONFIG_MAPS}?watch=1&resourceVersion={version}"));
    assert_eq!(rig.client.watch(&watch, 1).unwrap().body[0]["object"].meta().name(), "c");
    assert_eq!(rig.names(CONFIG_MAPS).len(), 4);
}

#[test]
fn a_fault_that_makes_no_sense_is_refused_with_its_cause() {
    let rig = Rig::running("none");
    for (body, cause) in [
        (value!({ "kind": "meteor" }), "use one of conflict,"),
        (value!({ "kind": "delay" }), "needs a duration"),
        (value!({ "kind": 500, "duration": "1s" }), "takes no duration"),
        (value!({ "kind": "conflict", "verb": "get" }), "cannot strike the verb \"get\""),
        (value!({ "kind": "conflict", "probability": 20 }), "from 0 to 1"),
        (value!({ "kind": "conflict", "count": 0 }), "from 1 up"),
        (value!({ "kind": "conflict", "verbs": ["update"] }), "unknown field `verbs`"),
        (value!({ "kind": "conflict", "user": 3 }), "user: expected a name or a list of names"),
        (value!({ "kind": "controller-lag", "duration": "1s", "resource": "pods" }), "takes no resource"),
    ] {
        let reply = rig.send("POST", "/coracle/v1/faults", body);
        assert!(reply.code == 400 && reply.body["message"].str().contains(cause), "{}", reply.body);
    }
    assert!(rig.cluster.faults().is_empty() && rig.cluster.clear_fault(1).is_err());
}
