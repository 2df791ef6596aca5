//! LimitRanger: a namespace's defaults and bounds for what Pods and claims ask for.

use coracle_kinds::check::resources::amount;
use coracle_kinds::pod::{self, Amounts};
use coracle_object::text::aggregate;
use coracle_object::{GroupResource, Map, Quantity, Value};

use super::{Attempt, Mutate, Plugin, Validate, Verdict};

static RANGES: GroupResource = GroupResource::of("", "limitranges");

pub(super) static PLUGIN: Plugin = Plugin {
    name: "LimitRanger",
    handles: |attempt| {
        let is_claim = attempt.writes("persistentvolumeclaims") && !attempt.old.meta().is_terminating();
        attempt.creates("pods") || attempt.request.subresource == "resize" || is_claim
    },
    mutate: Mutate::Now(fill_in),
    validate: Validate::Now(check),
};

fn ranges(attempt: &Attempt) -> impl Iterator<Item = Value> {
    attempt
        .api
        .store
        .collection(&RANGES)
        .all(&attempt.request.namespace)
        .into_iter()
        .map(|range| range.value.at("spec.limits").clone())
}

fn fill_in(attempt: &Attempt, pod: &mut Value) -> Verdict {
    for limits in ranges(attempt) {
        let defaults = |field: &str| -> Map {
            let of_containers = limits.items().iter().filter(|limit| limit["type"] == "Container");
            of_containers.flat_map(|limit| limit[field].map().iter()).collect()
        };
        let defaults = [("requests", "request", defaults("defaultRequest")), ("limits", "limit", defaults("default"))];
        let mut notes = Vec::new();
        for (field, noun) in [("containers", "container"), ("initContainers", "init container")] {
            let mut fill = |container: &mut Value| {
                for (list, word, defaults) in &defaults {
                    let unset: Vec<_> =
                        defaults.iter().filter(|(name, _)| container["resources"][*list][*name].is_null()).collect();
                    unset.iter().for_each(|(name, quantity)| container["resources"][*list].set(name, *quantity));
                    let names = unset.iter().map(|(name, _)| name.as_str()).collect::<Vec<_>>().join(", ");
                    notes.extend(
                        (!names.is_empty()).then(|| format!("{names} {word} for {noun} {}", container["name"].str())),
                    );
                }
            };
            pod["spec"].edit(field, |containers| containers.edit_items(&mut fill));
        }
        if !notes.is_empty() {
            pod.at_mut("metadata.annotations")
                .set("kubernetes.io/limit-ranger", format!("LimitRanger plugin set: {}", notes.join("; ")));
        }
    }
    Ok(())
}

fn check(attempt: &Attempt, object: &Value) -> Verdict {
    let spec = &object["spec"];
    let stated = |holder: &Value| {
        ["requests", "limits"].map(|list| {
            holder["resources"][list].map().iter().map(|(name, each)| (name.clone(), amount(each))).collect()
        })
    };
    for limits in ranges(attempt) {
        let mut problems = Vec::new();
        for limit in limits.items() {
            let asked: Vec<[Amounts; 2]> = match (limit["type"].str(), object["kind"].str()) {
                ("Container", "Pod") => {
                    spec["containers"].items().iter().chain(spec["initContainers"].items()).map(stated).collect()
                }
                ("Pod", "Pod") => {
                    let mut without_overhead = spec.clone();
                    without_overhead.remove("overhead");
                    vec![[pod::requests(&without_overhead), pod::limits(&without_overhead)]]
                }
                ("PersistentVolumeClaim", "PersistentVolumeClaim") => vec![stated(spec)],
                _ => Vec::new(),
            };
            asked.iter().for_each(|asked| problems.extend(breaches(limit, asked)));
        }
        if !problems.is_empty() {
            return Err(attempt.forbid(object, aggregate(problems)));
        }
    }
    Ok(())
}

fn breaches(limit: &Value, [requests, limits]: &[Amounts; 2]) -> Vec<String> {
    let (kind, mut found) = (limit["type"].str(), Vec::new());
    // A claim has only a request to judge.
    let is_claim = kind == "PersistentVolumeClaim";
    for field in ["min", "max", "maxLimitRequestRatio"] {
        for (name, bound) in limit[field].map().iter().map(|(name, bound)| (name, amount(bound))) {
            let (request, cap) =
                (("request", requests.get(name).copied()), ("limit", limits.get(name).copied().filter(|_| !is_claim)));
            let (word, pair, beyond): (_, _, fn(&Quantity, &Quantity) -> bool) = match field {
                "min" => ("minimum", [request, cap], Quantity::lt),
                "max" if is_claim => ("maximum", [request, cap], Quantity::gt),
                "max" => ("maximum", [cap, request], Quantity::gt),
                _ => {
                    let why = ratio_breach(request.1, cap.1, bound).filter(|_| !is_claim);
                    found.extend(
                        why.map(|why| format!("{name} max limit to request ratio per {kind} is {bound}, but {why}")),
                    );
                    continue;
                }
            };
            let over = |(what, stated): (&str, Option<Quantity>)| {
                stated.filter(|stated| beyond(stated, &bound)).map(|stated| format!(", but {what} is {stated}"))
            };
            let why = if pair[0].1.is_none() {
                Some(format!(".  No {} is specified", pair[0].0))
            } else {
                pair.into_iter().find_map(over)
            };
            found.extend(why.map(|why| format!("{word} {name} usage per {kind} is {bound}{why}")));
        }
    }
    found
}

fn ratio_breach(request: Option<Quantity>, limit: Option<Quantity>, most: Quantity) -> Option<String> {
    let nanos = |stated: Option<Quantity>| stated.unwrap_or_default().nanos() as f64;
    if let Some((what, _)) =
        [("request", request), ("limit", limit)].into_iter().find(|(_, stated)| nanos(*stated) == 0.0)
    {
        return Some(format!("no {what} is specified or {what} is 0"));
    }
    let ratio = nanos(limit) / nanos(request);
    (ratio * 1000.0 > most.milli_value() as f64).then(|| format!("provided ratio is {ratio:.6}"))
}
