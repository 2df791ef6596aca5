//! One scenario as a parity script: nodes, their tenants, probes, and a Pod that may have to preempt.

use coracle_object::{Value, value};
use fastrand::Rng;

use super::pods::{self, pick};

const NODES: usize = 4;
const TENANTS: usize = 9;
const PROBES: usize = 3;

pub const PREAMBLE: &str = r#"# Written by `cargo xtask scheduling`.
#
# The warden keeps the probes off every node by the last of the filters, so a probe changes nothing, and its message says
# what each node would have done with it. Each is also sent once for each node, held to that node by name.

cluster scheduler
cluster alone

let warden = {metadata: {name: warden}, spec: {nodeName: $ns-0, priorityClassName: $ns-3, containers: [{name: main, image: web}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: all, labelSelector: {matchLabels: {probe: "yes"}}}]}}}}
"#;

#[derive(Default)]
struct Text(String);

impl Text {
    fn step(&mut self, head: &str, lines: impl IntoIterator<Item = String>) {
        self.0 += &format!("\n{head}\n");
        self.0.extend(lines.into_iter().map(|line| format!("  {line}\n")));
    }

    /// A class or a namespace may not be known to admission at the first try.
    fn create(&mut self, path: &str, body: impl ToString) {
        self.step(&format!("POST {path}"), [body.to_string(), "@until 201".into(), "@quiet".into()]);
    }

    fn get(&mut self, path: &str, directives: &[&str]) {
        self.step(&format!("GET {path}"), directives.iter().map(|&directive| directive.to_owned()));
    }
}

pub fn case(seed: u64) -> String {
    let (mut rng, mut text) = (Rng::with_seed(seed), Text(format!("\ncase seed {seed}\n")));
    for rank in 1..=3 {
        let class = value!({ "metadata": { "name": format!("$ns-{rank}") }, "value": rank });
        text.create("/apis/scheduling.k8s.io/v1/priorityclasses", class);
    }
    (0..NODES).for_each(|number| text.create("/api/v1/nodes", node(number, &mut rng)));
    text.create("v1/pods", "$warden");
    tenants(&mut text, &mut rng);
    probes(&mut text, &mut rng);

    let mut contender = pods::demanding("contender", &mut rng);
    contender.set_at("spec.priorityClassName", "$ns-3");
    contender.at_mut("spec.containers").items_mut()[0]
        .set_at("resources.requests.cpu", pick(&mut rng, &["2", "3", "4"]));
    text.create("v1/pods", contender);
    text.get(
        "v1/pods/contender",
        &["@until status.conditions", "@steady", "@check spec.nodeName", "@show status.nominatedNodeName"],
    );
    text.get("v1/pods?labelSelector=!probe", &["@each items metadata.name metadata.deletionGracePeriodSeconds"]);
    text.0
}

fn node(number: usize, rng: &mut Rng) -> Value {
    let zone = (rng.u8(..6) > 0).then(|| pick(rng, &["east", "west", "north"]));
    let labels = value!({ "all": "one", "host": format!("h{number}"), "zone": zone, "size": rng.u8(1..4).to_string() });
    let effect = pick(rng, &["NoSchedule", "PreferNoSchedule"]);
    let taints = (rng.u8(..4) == 0).then(|| value!([{ "key": "team", "value": "red", "effect": effect }]));
    let size =
        value!({ "cpu": pick(rng, &["3", "4", "4"]), "memory": "4Gi", "pods": pick(rng, &["3", "9", "9", "9"]) });
    value!({
        "metadata": { "name": format!("$ns-{number}"), "labels": labels },
        "spec": { "unschedulable": (rng.u8(..10) == 0).then_some(true), "taints": taints },
        "status": { "allocatable": size },
    })
}

/// Each has started on a day of its own, so that upstream never chooses among victims by chance.
fn tenants(text: &mut Text, rng: &mut Rng) {
    let (mut guarded, mut has_listener) = (0, [false; NODES]);
    for number in 1..=TENANTS {
        let name = format!("tenant-{number}");
        let mut pod = pods::tenant(&name, rng);
        let node = rng.usize(..NODES);
        pod.set_at("spec.nodeName", format!("$ns-{node}"));
        // No kubelet runs two Pods on one port, and upstream's scheduler cannot keep count of them.
        if pod["spec"]["containers"][0]["ports"].is_set() && std::mem::replace(&mut has_listener[node], true) {
            pod.at_mut("spec.containers").items_mut()[0].remove("ports");
        }
        text.create("v1/pods", &pod);
        let ready = value!([{ "type": "Ready", "status": "True" }]);
        let status =
            value!({ "phase": "Running", "startTime": format!("2020-01-{number:02}T00:00:00Z"), "conditions": ready });
        let patch = value!({ "status": status }).to_string();
        text.step(&format!("PATCH merge v1/pods/{name}/status"), [patch, "@quiet".into()]);
        if rng.u8(..10) == 0 {
            text.step(&format!("DELETE v1/pods/{name}"), ["@quiet".into()]);
        } else if pod.meta().label("app") == Some("db") {
            guarded += 1;
        }
    }
    let selector = value!({ "matchLabels": { "app": "db" } });
    let budget =
        value!({ "metadata": { "name": "db" }, "spec": { "minAvailable": rng.i64(1..4), "selector": selector } });
    text.create("policy/v1/poddisruptionbudgets", budget);
    let counted = format!("@until status.currentHealthy = {guarded}");
    text.get("policy/v1/poddisruptionbudgets/db", &["@until status.observedGeneration", &counted, "@quiet"]);
}

fn probes(text: &mut Text, rng: &mut Rng) {
    for number in 1..=PROBES {
        let name = format!("probe-{number}");
        let mut probe = pods::demanding(&name, rng);
        probe["metadata"]["labels"].set("probe", "yes");
        text.step(&format!("let probe = {probe}"), []);
        let mut waits = Vec::new();
        for node in [None].into_iter().chain((0..NODES).map(Some)) {
            let name = node.map_or(name.clone(), |node| format!("{name}-on-{node}"));
            let field = |node| value!({ "key": "metadata.name", "operator": "In", "values": [format!("$ns-{node}")] });
            let held = node.map(|node| format!("@set {} = [{}]", pods::NODE_FIELDS, field(node)));
            let named = ["$probe".to_owned(), format!("@set metadata.name = {name}"), "@quiet".into()];
            text.step("POST v1/pods", named.into_iter().chain(held));
            waits.push(format!("@until items.metadata/name={name}.status.conditions"));
        }
        waits.push("@each items metadata.name status.conditions.0.message".into());
        text.step("GET v1/pods?labelSelector=probe", waits);
        text.step("DELETE v1/pods?labelSelector=probe", ["@quiet".into()]);
    }
}
