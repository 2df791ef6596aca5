//! Takes changes back while a difference stays.

use anyhow::Result;
use coracle_object::Value;

/// Each probe costs upstream a request.
const MAX_PROBES: usize = 25;

/// The object closest to `seed` that was found for which `still_differs` holds.
pub fn shrink(seed: &Value, mut object: Value, mut still_differs: impl FnMut(&Value) -> Result<bool>) -> Result<Value> {
    let mut needed = 0;
    for _ in 0..MAX_PROBES {
        let Some(smaller) = reductions(seed, &object).into_iter().nth(needed) else { break };
        if still_differs(&smaller)? {
            object = smaller;
        } else {
            needed += 1;
        }
    }
    Ok(object)
}

/// Copies of `value` with one part as the seed has it, the larger parts first.
fn reductions(seed: &Value, value: &Value) -> Vec<Value> {
    let mut found = Vec::new();
    if seed == value {
        return found;
    }
    found.push(seed.clone());
    for (key, child) in value.map().iter() {
        found.extend(reductions(&seed[key], child).into_iter().map(|smaller| {
            let mut copy = value.clone();
            copy.set(key, smaller);
            copy
        }));
    }
    for (index, item) in value.items().iter().enumerate() {
        found.extend(reductions(&seed[index], item).into_iter().map(|smaller| {
            let mut copy = value.clone();
            copy.items_mut().splice(index..=index, smaller.is_set().then_some(smaller));
            copy
        }));
    }
    found.dedup();
    found
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    #[test]
    fn only_the_change_that_matters_is_left() {
        let seed = value!({ "spec": { "ports": [{ "port": 80 }] } });
        let object = value!({ "a": 1, "spec": { "b": 2, "ports": [{ "port": -1, "name": "x" }, { "port": 81 }] } });
        let small = shrink(&seed, object, |object| Ok(object["spec"]["ports"][0]["port"].int() < 0)).unwrap();
        assert_eq!(small, value!({ "spec": { "ports": [{ "port": -1 }] } }));
    }
}
