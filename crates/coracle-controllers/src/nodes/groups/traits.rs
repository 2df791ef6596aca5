//! What a file says of a node. The Node keeps a copy, so that a later file replaces just that and no edit of a user's.

use coracle_object::{Map, Value, json, value};

const ANNOTATION: &str = "simulated.coracle/traits";
const FORMAT: i64 = 1;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Traits {
    pub labels: Map,
    pub taints: Vec<Value>,
    pub capacity: Map,
    /// Each has a `driver`, a `count`, and the `attributes` and `capacity` of its devices, as the file spells them.
    pub devices: Vec<Value>,
}

impl Traits {
    /// Those that a Node was last given.
    pub fn of(node: &Value) -> Traits {
        let kept = node.meta().annotation(ANNOTATION).and_then(|text| json::from_slice(text.as_bytes()).ok());
        let kept = kept.filter(|kept| kept["version"].int() == FORMAT).unwrap_or_default();
        let [labels, capacity] = ["labels", "capacity"].map(|name| kept[name].map().clone());
        let [taints, devices] = ["taints", "devices"].map(|name| kept[name].items().to_vec());
        Traits { labels, taints, capacity, devices }
    }

    /// Gives a Node these in place of its former ones.
    pub fn apply_to(&self, node: &mut Value) {
        let former = Traits::of(node);
        let kept = value!({
            "version": FORMAT, "labels": &self.labels, "taints": self.taints.clone(), "capacity": &self.capacity,
            "devices": (!self.devices.is_empty()).then(|| self.devices.clone()),
        });
        node["metadata"]["annotations"].set(ANNOTATION, (*self != Traits::default()).then(|| kept.to_string()));

        let labels = standard_labels(node.meta().name(), &self.labels);
        for (field, label) in [("architecture", "kubernetes.io/arch"), ("operatingSystem", "kubernetes.io/os")] {
            node["status"]["nodeInfo"].set(field, self.labels.get(label).unwrap_or(&labels[label]));
        }
        replace(&mut node["metadata"]["labels"], &former.labels, &labels, &self.labels);
        let size = value!({ "cpu": "256", "memory": "1Ti", "ephemeral-storage": "4Ti", "pods": "10k" });
        for list in ["capacity", "allocatable"] {
            replace(&mut node["status"][list], &former.capacity, &size, &self.capacity);
        }
        let is_among = |taints: &[Value], taint: &Value| {
            taints.iter().any(|own| (&own["key"], &own["effect"]) == (&taint["key"], &taint["effect"]))
        };
        let taints = node["spec"]["taints"].items_mut();
        taints.retain(|taint| !is_among(&former.taints, taint) && !is_among(&self.taints, taint));
        taints.extend_from_slice(&self.taints);
    }
}

fn standard_labels(name: &str, own: &Map) -> Value {
    let or = |key, default| own.get(key).map_or(default, Value::str);
    let (architecture, system) = (or("kubernetes.io/arch", "amd64"), or("kubernetes.io/os", "linux"));
    value!({
        "kubernetes.io/hostname": name,
        "kubernetes.io/arch": architecture,
        "kubernetes.io/os": system,
        "beta.kubernetes.io/arch": architecture,
        "beta.kubernetes.io/os": system,
    })
}

fn replace(map: &mut Value, former: &Map, standard: &Value, own: &Map) {
    former.keys().for_each(|key| _ = map.remove(key));
    standard.map().iter().chain(own.iter()).for_each(|(key, value)| map.set(key, value));
}
