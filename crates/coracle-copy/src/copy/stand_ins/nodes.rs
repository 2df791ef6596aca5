//! Nodes that take the place of those that the copy lacks, and that keep no Pod from being replaced.

use std::collections::BTreeSet;

use coracle_object::resources::{DAEMON_SETS, NODES, PODS};
use coracle_object::{Key, Value, conditions, value};

use super::{Draft, Wanted};

const SPARE_NODES: usize = 3;

/// What any of the Pods asks of a node, beside labels of its own.
#[derive(Default)]
struct Needs<'a> {
    /// Topology keys, by which Pods keep apart, and by which they spread or gather.
    apart: BTreeSet<&'a str>,
    together: BTreeSet<&'a str>,
    resources: BTreeSet<&'a str>,
}

impl Draft {
    /// Each is large, and has the labels that its Pods ask for.
    pub(super) fn nodes(&self) -> Wanted {
        let mut nodes = Wanted::new();
        for pod in self.all(&PODS).filter(|pod| pod["spec"]["nodeName"].is_set()) {
            let name = pod["spec"]["nodeName"].str();
            let node = nodes.entry(Key::parse(name)).or_insert_with(|| self.node(name));
            ask_for_labels(&pod["spec"], &mut node["metadata"]["labels"]);
            if let Some(address) = pod["status"]["hostIP"].as_str().filter(|_| node["status"]["addresses"].is_null()) {
                node["status"].set("addresses", value!([{ "type": "InternalIP", "address": address }]));
            }
        }
        // A Pod that shuns its siblings needs a node without one to be replaced, but a DaemonSet would fill that.
        let needs_room = self.all(&DAEMON_SETS).next().is_none()
            && self.pod_specs().any(|(_, spec)| !required_terms(spec, "podAntiAffinity").is_empty());
        if (nodes.is_empty() || needs_room) && self.all(&NODES).next().is_none() {
            for name in (1..=SPARE_NODES).map(|number| format!("stand-in-{number}")) {
                let mut node = self.node(&name);
                self.pod_specs().for_each(|(_, spec)| ask_for_labels(spec, &mut node["metadata"]["labels"]));
                nodes.insert(Key::parse(&name), node);
            }
        }
        let needs = Needs::of(self.pod_specs().map(|(_, spec)| spec));
        nodes.iter_mut().for_each(|(key, node)| needs.meet(key.name(), node));
        nodes
    }

    fn node(&self, name: &str) -> Value {
        let size = value!({ "cpu": "1k", "memory": "16Ti", "ephemeral-storage": "64Ti", "pods": "100k" });
        let mut status = value!({ "capacity": &size, "allocatable": size, "nodeInfo": { "operatingSystem": "linux" } });
        conditions::set(&mut status, conditions::new("Ready", true, "KubeletReady", "it is a stand-in"), self.now);
        let labels =
            value!({ "kubernetes.io/hostname": name, "kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64" });
        value!({ "metadata": { "labels": labels }, "status": status })
    }
}

impl<'a> Needs<'a> {
    fn of(specs: impl Iterator<Item = &'a Value>) -> Needs<'a> {
        let (mut needs, key) = (Needs::default(), |term: &'a Value| term["topologyKey"].str());
        for spec in specs {
            needs.apart.extend(required_terms(spec, "podAntiAffinity").iter().map(key));
            let spread = spec["topologySpreadConstraints"].items();
            needs.together.extend(required_terms(spec, "podAffinity").iter().chain(spread).map(key));
            let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
            needs
                .resources
                .extend(containers.flat_map(|it| it["resources"]["limits"].map().keys().map(|it| it.as_str())));
        }
        needs
    }

    fn meet(&self, name: &str, node: &mut Value) {
        self.apart.iter().for_each(|key| node["metadata"]["labels"].set_default(key, name));
        self.together.iter().for_each(|key| node["metadata"]["labels"].set_default(key, "stand-in"));
        for sizes in ["capacity", "allocatable"] {
            self.resources.iter().for_each(|resource| node["status"][sizes].set_default(resource, "1Ti"));
        }
    }
}

fn required_terms<'a>(spec: &'a Value, kind: &str) -> &'a [Value] {
    spec["affinity"][kind]["requiredDuringSchedulingIgnoredDuringExecution"].items()
}

/// Gives a node the labels that a Pod's selector and the first term of its affinity ask for, unless it has others.
fn ask_for_labels(spec: &Value, labels: &mut Value) {
    spec["nodeSelector"].map().iter().for_each(|(key, text)| labels.set_default(key, text));
    let terms = spec.at("affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms");
    for wanted in terms[0]["matchExpressions"].items() {
        if matches!(wanted["operator"].str(), "In" | "Exists") {
            labels.set_default(wanted["key"].str(), wanted["values"][0].str());
        }
    }
}
