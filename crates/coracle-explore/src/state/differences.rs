//! How one state differs from another.

use std::collections::{BTreeMap, BTreeSet};

use coracle_object::Value;

use super::{Fields, Id, Names, Object, Path, State, differing};
use crate::record::Actor;

pub struct Difference<'a> {
    pub id: Id,
    /// One of the objects concerned; the actual one if there is any.
    pub object: &'a Object,
    pub change: Change<'a>,
}

pub enum Change<'a> {
    Count {
        expected: usize,
        actual: usize,
    },
    Field {
        path: &'a Path,
        /// How many of the path's first names both objects have.
        shared: usize,
        expected: Option<&'a Value>,
        actual: Option<&'a Value>,
    },
}

pub fn differences<'a>(expected: &'a State, actual: &'a State, names: &Names) -> Vec<Difference<'a>> {
    let mut sides: BTreeMap<Id, [Vec<&Object>; 2]> = BTreeMap::new();
    let resources: BTreeSet<_> = expected.judged().chain(actual.judged()).map(|(id, _)| &id.resource).collect();
    for (side, state) in [expected, actual].into_iter().enumerate() {
        for object in state.objects.values().filter(|object| resources.contains(&object.id.resource)) {
            sides.entry(names.of(&object.id)).or_default()[side].push(object);
        }
    }
    let mut found = Vec::new();
    for (id, [expected, mut actual]) in sides {
        // Clean runs have not shown what varies in a controller's object that the operator left alone there.
        let is_news =
            |object: &&Object| object.is_judged() && (object.creator != Some(Actor::Cluster) || expected.is_empty());
        if !expected.iter().any(|object| object.is_judged()) && !actual.iter().any(is_news) {
            continue;
        }
        if expected.len() != actual.len() {
            let object = actual.iter().chain(&expected).next().expect("one side has an object");
            found.push(Difference {
                id,
                object,
                change: Change::Count { expected: expected.len(), actual: actual.len() },
            });
            continue;
        }
        for wanted in expected {
            let distance = |index: &usize| differing(wanted.fields(), actual[*index].fields()).count();
            let same = actual.iter().position(|object| object.fields() == wanted.fields());
            let nearest = same.or_else(|| (0..actual.len()).min_by_key(distance)).expect("there are as many");
            let object = actual.swap_remove(nearest);
            let changes = field_changes(wanted.fields(), object.fields());
            found.extend(changes.map(|change| Difference { id: id.clone(), object, change }));
        }
    }
    found
}

fn field_changes<'a>(expected: &'a Fields, actual: &'a Fields) -> impl Iterator<Item = Change<'a>> {
    differing(expected, actual).map(move |path| {
        let both_have = |length: &usize| {
            [expected, actual].iter().all(|fields| fields.keys().any(|own| own.starts_with(&path[..*length])))
        };
        let shared = (1..=path.len()).take_while(both_have).count();
        Change::Field { path, shared, expected: expected.get(path), actual: actual.get(path) }
    })
}
