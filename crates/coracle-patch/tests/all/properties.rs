//! What holds for any sequence of writes, on seeded random Pods.

use coracle_object::{Value, value};
use coracle_patch::{check_managed_fields, json_patch, merge_patch, strategic_patch};
use coracle_schema::kind_shape;
use fastrand::Rng;

use crate::object::Object;

const SEEDS: std::ops::Range<u64> = 0..200;

fn some_names(random: &mut Rng) -> Vec<&'static str> {
    let mut names = vec!["a", "b", "c", "d"];
    random.shuffle(&mut names);
    names.truncate(random.usize(1..=4));
    names
}

fn pod(random: &mut Rng) -> Value {
    let text = |random: &mut Rng| random.choice(["1", "2"]);
    let container = |name: &str, random: &mut Rng| {
        let env: Value =
            some_names(random).into_iter().map(|name| value!({ "name": name, "value": text(random) })).collect();
        value!({ "name": name, "image": text(random), "env": random.bool().then_some(env) })
    };
    let containers: Value = some_names(random).into_iter().map(|name| container(name, random)).collect();
    let labels = Value::Map(some_names(random).into_iter().map(|name| (name, text(random))).collect());
    let finalizers: Value = some_names(random).into_iter().collect();
    value!({
        "metadata": { "labels": random.bool().then_some(labels), "finalizers": random.bool().then_some(finalizers) },
        "spec": { "containers": containers, "nodeName": text(random).filter(|_| random.bool()) },
    })
}

/// Whether all of `part` is in `whole`, with list items in any order.
fn contains(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Map(map) => map.iter().all(|(key, child)| contains(&whole[key], child)),
        Value::List(list) => list.iter().all(|item| whole.items().iter().any(|own| contains(own, item))),
        scalar => whole == scalar,
    }
}

#[test]
fn an_apply_takes_effect_whole_and_doing_it_again_changes_nothing() {
    for mut random in SEEDS.map(Rng::with_seed) {
        let mut object = Object::of("v1", "Pod");
        for _ in 0..6 {
            let (name, configuration) = (random.choice(["alice", "bob", "carol"]).unwrap(), pod(&mut random));
            if random.u8(..4) == 0 {
                object.update(name, configuration);
                continue;
            }
            object.force(name, configuration.clone());
            assert!(contains(&object.live, &configuration), "{configuration} is not in {}", object.live);
            let once = object.live.clone();
            object.apply(name, configuration).unwrap();
            assert_eq!(object.live, once);
            check_managed_fields(once.at("metadata.managedFields")).unwrap();
        }
    }
}

#[test]
fn an_apply_without_force_leaves_what_others_applied() {
    for mut random in SEEDS.map(Rng::with_seed) {
        let (mut object, alices) = (Object::of("v1", "Pod"), pod(&mut random));
        object.apply("alice", alices.clone()).unwrap();
        for _ in 0..6 {
            let refusal = object.apply("bob", pod(&mut random)).err();
            assert!(refusal.is_none_or(|refusal| refusal.is_conflict()));
            assert!(contains(&object.live, &alices));
        }
    }
}

#[test]
fn a_lone_applier_gets_exactly_what_it_last_applied() {
    for mut random in SEEDS.map(Rng::with_seed) {
        let (mut object, mut fresh, last) = (Object::of("v1", "Pod"), Object::of("v1", "Pod"), pod(&mut random));
        object.apply("alice", pod(&mut random)).unwrap();
        object.apply("alice", last.clone()).unwrap();
        fresh.apply("alice", last).unwrap();
        for path in ["spec", "metadata.labels", "metadata.finalizers"] {
            assert_eq!(object.live.at(path), fresh.live.at(path));
        }
        assert_eq!(object.owned_by("alice"), fresh.owned_by("alice"));
    }
}

#[test]
fn merge_and_strategic_patches_take_effect_and_repeat_as_no_change() {
    let shape = kind_shape("v1", "Pod").unwrap();
    for mut random in SEEDS.map(Rng::with_seed) {
        let (live, patch) = (pod(&mut random), pod(&mut random));
        let merged = merge_patch(&live, &patch);
        assert!(contains(&merged, &patch) && merge_patch(&merged, &patch).is_same(&merged));
        let patched = strategic_patch(shape, &live, &patch).unwrap();
        assert!(contains(&patched, &patch) && strategic_patch(shape, &patched, &patch).unwrap().is_same(&patched));
    }
}

#[test]
fn a_json_patch_that_moves_an_item_and_back_changes_nothing() {
    for mut random in SEEDS.map(Rng::with_seed) {
        let live = pod(&mut random);
        let count = live["spec"]["containers"].items().len();
        let [from, to] = [(); 2].map(|()| format!("/spec/containers/{}", random.usize(..count)));
        let patch =
            value!([{ "op": "move", "from": &from, "path": &to }, { "op": "move", "from": &to, "path": &from }]);
        assert!(json_patch(&live, &patch).unwrap().is_same(&live));
    }
}
