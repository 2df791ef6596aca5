//! Pods with a few random demands each, drawn from so few labels that the demands meet.

use coracle_object::{Value, value};
use fastrand::Rng;

const APPS: [&str; 3] = ["db", "web", "cache"];
const TOPOLOGIES: [&str; 2] = ["host", "zone"];
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const NODE_FIELDS: &str =
    "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms.0.matchFields";

pub fn pick<'a>(rng: &mut Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

fn one_in(rng: &mut Rng, chances: u8) -> bool {
    rng.u8(..chances) == 0
}

fn selector(rng: &mut Rng) -> Value {
    let app = pick(rng, &APPS);
    match rng.u8(..5) {
        0 => value!({ "matchExpressions": [{ "key": "app", "operator": "In", "values": [app, "other"] }] }),
        1 => value!({ "matchExpressions": [{ "key": "app", "operator": "NotIn", "values": [app] }] }),
        _ => value!({ "matchLabels": { "app": app } }),
    }
}

fn terms(rng: &mut Rng) -> Value {
    let term = |rng: &mut Rng| {
        let keys = one_in(rng, 4).then(|| value!(["version"]));
        value!({ "labelSelector": selector(rng), "topologyKey": pick(rng, &TOPOLOGIES), "matchLabelKeys": keys })
    };
    let count = 1 + u8::from(one_in(rng, 4));
    value!({ (REQUIRED): (0..count).map(|_| term(rng)).collect::<Value>() })
}

fn spread(key: &str, rng: &mut Rng) -> Value {
    value!({
        "topologyKey": key,
        "whenUnsatisfiable": "DoNotSchedule",
        "maxSkew": 1 + i64::from(one_in(rng, 4)),
        "labelSelector": selector(rng),
        "minDomains": one_in(rng, 4).then(|| rng.i64(2..5)),
        "nodeAffinityPolicy": pick(rng, &["Honor", "Ignore", "Ignore"]),
        "nodeTaintsPolicy": pick(rng, &["Honor", "Ignore"]),
    })
}

pub fn tenant(name: &str, rng: &mut Rng) -> Value {
    let requests = value!({ "cpu": pick(rng, &["500m", "1", "1500m"]), "memory": pick(rng, &["0", "1Gi", "1500Mi"]) });
    let ports = one_in(rng, 6).then(|| value!([{ "containerPort": 80, "hostPort": 80 }]));
    let mut pod = value!({
        "metadata": { "name": name, "labels": { "app": pick(rng, &APPS), "version": pick(rng, &["v1", "v2"]) } },
        "spec": {
            "containers": [{ "name": "main", "image": "web", "resources": { "requests": requests }, "ports": ports }],
            "priorityClassName": (!one_in(rng, 3)).then(|| pick(rng, &["$ns-1", "$ns-1", "$ns-2", "$ns-3"])),
        },
    });
    if one_in(rng, 6) {
        pod.set_at("spec.affinity.podAntiAffinity", terms(rng));
    }
    pod
}

/// It always has one term of node affinity, to which a name can be added.
pub fn demanding(name: &str, rng: &mut Rng) -> Value {
    let mut pod = tenant(name, rng);
    let tolerated = ["node.kubernetes.io/not-ready"].into_iter().chain(one_in(rng, 2).then_some("team"));
    pod["spec"]
        .set("tolerations", tolerated.map(|key| value!({ "key": key, "operator": "Exists" })).collect::<Value>());
    let wanted = match rng.u8(..6) {
        0 => value!({ "key": "size", "operator": pick(rng, &["Gt", "Lt"]), "values": ["2"] }),
        1 => value!({ "key": "zone", "operator": pick(rng, &["In", "NotIn"]), "values": ["east", "north"] }),
        _ => value!({ "key": "all", "operator": "Exists" }),
    };
    let required = value!({ "nodeSelectorTerms": [{ "matchExpressions": [wanted] }] });
    pod["spec"]["affinity"]["nodeAffinity"].set(REQUIRED, required);
    for kind in ["podAffinity", "podAntiAffinity"] {
        if one_in(rng, 4) {
            pod["spec"]["affinity"].set(kind, terms(rng));
        }
    }
    let constraints = TOPOLOGIES.map(|key| one_in(rng, 3).then(|| spread(key, rng)));
    let constraints: Vec<_> = constraints.into_iter().flatten().collect();
    pod["spec"].set("topologySpreadConstraints", (!constraints.is_empty()).then_some(constraints));
    pod
}
