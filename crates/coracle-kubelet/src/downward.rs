//! The downward API: a Pod's own fields and resources, as variables and files show them.

use coracle_object::Value;
use coracle_object::resources::NODES;
use coracle_object::text::quote;

use crate::{Objects, containers_with_resources};

/// `source` has a `fieldRef` or a `resourceFieldRef`. `container` is the one that is meant unless it names another.
pub(crate) fn text(pod: &Value, container: &Value, source: &Value, objects: &dyn Objects) -> String {
    match source.get("resourceFieldRef") {
        Some(selector) => resource(pod, container, selector, objects).to_string(),
        None => field(pod, source["fieldRef"]["fieldPath"].str()),
    }
}

/// The map and the key of a path such as `metadata.labels['app']`.
pub(crate) fn split_subscript(path: &str) -> Option<(&str, &str)> {
    path.strip_suffix("']")?.split_once("['")
}

fn field(pod: &Value, path: &str) -> String {
    if let Some((map, key)) = split_subscript(path) {
        return pod.at(map)[key].str().to_owned();
    }
    let found = path.split('.').fold(pod, |parent, name| &parent[name]);
    match path {
        "metadata.labels" | "metadata.annotations" => {
            let lines = found.map().iter().map(|(key, text)| format!("{key}={}", quote(text.str())));
            lines.collect::<Vec<_>>().join("\n")
        }
        "status.podIPs" | "status.hostIPs" => {
            found.items().iter().map(|address| address["ip"].str()).collect::<Vec<_>>().join(",")
        }
        _ => found.str().to_owned(),
    }
}

/// A limit that is not set is the Pod's, or else all that the node has.
fn resource(pod: &Value, own: &Value, selector: &Value, objects: &dyn Objects) -> u64 {
    let spec = &pod["spec"];
    let mut containers = containers_with_resources(spec);
    let container = containers.find(|container| container["name"] == selector["containerName"]).unwrap_or(own);
    let (list, name) = selector["resource"].str().split_once('.').unwrap_or_default();
    let amount = |quantity: &Value| {
        let quantity = quantity.quantity().filter(|quantity| !quantity.is_zero())?;
        Some(if name == "cpu" { quantity.milli_value() } else { quantity.value() }.unsigned_abs())
    };
    let node = objects.get(&NODES, "", spec["nodeName"].str()).unwrap_or(Value::null());
    let inherited = || amount(&spec["resources"]["limits"][name]).or(amount(&node["status"]["allocatable"][name]));
    let has_default = list == "limits" && !name.starts_with("hugepages-");
    let total = amount(&container["resources"][list][name]).or_else(|| inherited().filter(|_| has_default));
    let unit = if name == "cpu" { 1000 } else { 1 };
    total.unwrap_or(0).div_ceil(amount(&selector["divisor"]).unwrap_or(unit).max(1))
}
