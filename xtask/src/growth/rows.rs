//! Work on many objects, one at a time. What counts is the CPU that the server uses for it.

use std::time::Duration;

use anyhow::{Context, Result};
use coracle_object::{Value, value};
use coracle_parity::{Client, Request};

use super::Options;
use super::objects::{change, create, create_service, roll, run_job, selector, settle, start};
use crate::cluster::Coracle;

const MOST_GROWTH: f64 = 15.0;
/// CPU time comes in hundredths of a second, so shorter work is repeated.
const ENOUGH: Duration = Duration::from_millis(500);
const RBAC: &str = "/apis/rbac.authorization.k8s.io/v1";

type Work = fn(&Client, usize) -> Result<()>;

struct Row {
    name: &'static str,
    /// The smaller one.
    size: usize,
    nodes: fn(usize) -> usize,
    prepare: Work,
    work: Work,
    /// Whether it is held to the limit. The others are known to grow faster, and are only shown.
    is_linear: bool,
}

const fn row(name: &'static str, prepare: Work, work: Work) -> Row {
    Row { name, size: 150, nodes: |_| 20, prepare, work, is_linear: true }
}

const ROWS: [Row; 11] = [
    Row {
        nodes: |size| size,
        ..row(
            "DaemonSet: rollout",
            |client, size| start(client, "daemonsets", value!({}), size),
            |client, size| roll(client, "daemonsets", size),
        )
    },
    row("StatefulSet: creation", nothing, stateful_set),
    row("StatefulSet: rolling update", stateful_set, |client, size| roll(client, "statefulsets", size)),
    row("StatefulSet: scale-down", stateful_set, |client, _| {
        change(client, "statefulsets", value!({ "replicas": 0 }), 0)
    }),
    row("Job of parallelism 1", nothing, run_job),
    row("Deployment: rollout, one at a time", deployment, |client, size| roll(client, "deployments", size)),
    row("disruption budget over a growing set", budget, stateful_set),
    row("quota over a serial job", quota, run_job),
    Row {
        is_linear: false,
        ..row("headless Service over a growing set", |client, _| create_service(client, Some("None")), stateful_set)
    },
    Row { size: 500, ..row("Roles and bindings, among reads", reader, |client, size| grant(client, "Role", size)) },
    Row {
        size: 500,
        ..row("ClusterRoles and bindings, among reads", reader, |client, size| grant(client, "ClusterRole", size))
    },
];

fn nothing(_: &Client, _: usize) -> Result<()> {
    Ok(())
}

fn stateful_set(client: &Client, size: usize) -> Result<()> {
    start(client, "statefulsets", value!({ "replicas": size, "serviceName": "web" }), size)
}

fn deployment(client: &Client, size: usize) -> Result<()> {
    let strategy = value!({ "rollingUpdate": { "maxSurge": 1, "maxUnavailable": 0 } });
    start(client, "deployments", value!({ "replicas": size, "strategy": strategy }), size)
}

fn budget(client: &Client, _: usize) -> Result<()> {
    let spec = value!({ "selector": selector(), "maxUnavailable": 1 });
    create(client, "/apis/policy/v1/namespaces/default/poddisruptionbudgets", value!({ "spec": spec }))
}

fn quota(client: &Client, _: usize) -> Result<()> {
    let hard = value!({ "pods": "10k", "requests.cpu": "100" });
    create(client, "/api/v1/namespaces/default/resourcequotas", value!({ "spec": { "hard": hard } }))
}

fn binding(name: &str, kind: &str, role: &str) -> Value {
    value!({
        "metadata": { "name": name },
        "roleRef": { "apiGroup": "rbac.authorization.k8s.io", "kind": kind, "name": role },
        "subjects": [{ "kind": "User", "name": name }],
    })
}

fn reader(client: &Client, _: usize) -> Result<()> {
    create(client, &format!("{RBAC}/clusterrolebindings"), binding("reader", "ClusterRole", "view"))
}

/// Creates so many roles, each with a binding. A user whom RBAC must authorize reads after each write.
fn grant(client: &Client, kind: &str, size: usize) -> Result<()> {
    let scope = if kind == "Role" { "namespaces/default/role" } else { "clusterrole" };
    let read = Request::new("GET", "/api/v1/namespaces/default/serviceaccounts/default");
    let read = read.header("Impersonate-User", "reader");
    let rules = value!([{ "apiGroups": [""], "resources": ["pods"], "verbs": ["get"] }]);
    for name in (0..size).map(|index| format!("team-{index}")) {
        create(client, &format!("{RBAC}/{scope}s"), value!({ "metadata": { "name": &name }, "rules": &rules }))?;
        client.expect(&read)?;
        create(client, &format!("{RBAC}/{scope}bindings"), binding(&name, kind, &name))?;
        client.expect(&read)?;
    }
    settle(client)
}

/// The mean over new clusters.
fn cpu(coracle: &Coracle, row: &Row, size: usize) -> Result<Duration> {
    let (mut total, mut runs) = (Duration::ZERO, 0);
    while total < ENOUGH {
        let cluster = coracle.start(&["--ephemeral", &format!("--nodes={}", (row.nodes)(size))])?;
        let used = || cluster.cpu_time().context("this measure needs Linux");
        (row.prepare)(&cluster.client, size)?;
        settle(&cluster.client)?;
        let before = used()?;
        (row.work)(&cluster.client, size)?;
        total += used()? - before;
        runs += 1;
    }
    Ok(total / runs)
}

/// Returns whether all grow slowly enough.
pub fn run(coracle: &Coracle, options: &Options) -> Result<bool> {
    let mut is_in_step = true;
    for row in ROWS.iter().filter(|row| options.includes(row.name)) {
        let (usual, large) = (cpu(coracle, row, row.size)?, cpu(coracle, row, 10 * row.size)?);
        let growth = large.div_duration_f64(usual);
        println!("{:56} {usual:8.2?} {large:8.2?} {growth:5.1}x", row.name);
        is_in_step &= growth <= MOST_GROWTH || !row.is_linear;
    }
    Ok(is_in_step)
}
