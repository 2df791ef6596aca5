//! The status that a kubelet would report for a Pod whose containers do as they are told.

mod readiness;

use coracle_kinds::pod::{Restart, restart_after};
use coracle_kubelet::Objects;
use coracle_object::{Value, value};
use rustc_hash::FxHashMap;

use super::behaviour::{Ending, Script};
use super::containers::{Container, Role, Stop};
use super::programs::{Programs, is_running};
use super::stopwatch::Stopwatch;
use crate::cluster::Item;
use crate::pod::is_sidecar;

/// The lists of containers in a spec, and of their statuses.
pub const CONTAINER_LISTS: [(&str, &str); 3] = [
    ("initContainers", "initContainerStatuses"),
    ("containers", "containerStatuses"),
    ("ephemeralContainers", "ephemeralContainerStatuses"),
];

/// Those of all the containers in a Pod's status.
pub fn all_statuses(status: &Value) -> impl Iterator<Item = &Value> {
    CONTAINER_LISTS.into_iter().flat_map(move |(_, list)| status[list].items())
}

/// The statuses in a list, by the name of their container.
pub fn by_name(statuses: &Value) -> FxHashMap<&str, &Value> {
    statuses.items().iter().map(|status| (status["name"].str(), status)).collect()
}

/// `field` is `hostIP` or `podIP`.
pub fn set_addresses(status: &mut Value, field: &str, addresses: &[String]) {
    status.set(field, addresses.first());
    status.set(&format!("{field}s"), addresses.iter().map(|address| value!({ "ip": address })).collect::<Value>());
}

/// All that decides a Pod's next status, beside the Pod and the time.
pub struct Circumstances<'a> {
    pub script: &'a Script<'a>,
    pub objects: &'a dyn Objects,
    /// Whether its volumes are mounted and its sandbox is made.
    pub has_sandbox: bool,
    /// How the containers of a Job or a hook end, unless they are told otherwise.
    pub awaited_end: Ending,
    pub stop: Option<&'a Stop>,
    pub programs: &'a Programs,
}

/// A container and its new status.
type Member<'a> = (Container<'a>, Value);

/// The Pod's next status. What is already so stays as it is.
pub fn status(pod: &Item, given: &Circumstances, watch: &mut Stopwatch) -> Value {
    let (mut status, stop) = (pod["status"].clone(), given.stop);
    status.set("observedGeneration", &pod["metadata"]["generation"]);
    status.set_default("startTime", watch.now);
    // Since when the next container has been free to start, unless an init container is in its way.
    let mut turn = Some(status["startTime"].clone());
    let mut members = Vec::new();
    for container in containers(pod, given) {
        let next = match (stop, &turn) {
            (Some(stop), _) => container.stop(stop, watch),
            (None, _) if !given.has_sandbox => container.creating(Value::null()),
            (None, Some(turn)) => container.run(turn, watch),
            (None, None) if container.role == Role::Ephemeral => container.run(&status["startTime"], watch),
            (None, None) => container.wait(),
        };
        let member = (container, next);
        turn = turn.filter(|_| !is_in_the_way(&member)).map(|turn| made_way_at(&member).cloned().unwrap_or(turn));
        members.push(member);
    }
    let mut phase = if stop.is_some() { phase_while_stopping(pod, &members) } else { phase(&members) };
    if matches!(phase, "Succeeded" | "Failed") {
        dismiss_helpers(&mut members, watch);
        // A real sidecar takes its time.
        if members.iter().any(|(_, status)| is_running(status)) {
            phase = pod["status"]["phase"].str();
        }
    }
    status.set("phase", phase);
    readiness::set_conditions(pod, &members, given.has_sandbox, &mut status, watch.now);
    let roles: [&[Role]; 3] = [&[Role::Init, Role::Sidecar], &[Role::Main], &[Role::Ephemeral]];
    for ((list, statuses), roles) in CONTAINER_LISTS.into_iter().zip(roles) {
        let listed = members.iter().filter(|(container, _)| roles.contains(&container.role));
        let mut all: Vec<_> = listed.map(|(_, status)| status.clone()).collect();
        if list == "containers" {
            all.sort_by(|a, b| a["name"].total_cmp(&b["name"]));
        }
        status.set(statuses, (!all.is_empty()).then_some(all));
    }
    status
}

/// Whether the stored status shows that only sidecars and ephemeral containers are left to stop.
pub fn has_run_its_course(pod: &Item) -> bool {
    let (status, policy) = (&pod["status"], pod["spec"]["restartPolicy"].str());
    let is_final = |spec: &Value, code: i64| restart_after(spec, policy, code) == Restart::No;
    let init_statuses = by_name(&status["initContainerStatuses"]);
    let has_failed = |spec: &Value| {
        let code = init_statuses.get(spec["name"].str()).and_then(|status| exit_code(status));
        !is_sidecar(spec) && code.is_some_and(|code| code != 0 && is_final(spec, code))
    };
    let main_statuses = by_name(&status["containerStatuses"]);
    let is_done = |spec: &Value| {
        main_statuses
            .get(spec["name"].str())
            .and_then(|status| exit_code(status))
            .is_some_and(|code| is_final(spec, code))
    };
    pod["spec"]["initContainers"].items().iter().any(has_failed)
        || pod["spec"]["containers"].items().iter().all(is_done)
}

pub fn runs_any_container(status: &Value) -> bool {
    all_statuses(status).any(is_running)
}

/// In the order in which they start.
fn containers<'a>(pod: &'a Item, given: &'a Circumstances) -> impl Iterator<Item = Container<'a>> {
    CONTAINER_LISTS.into_iter().flat_map(move |(list, statuses)| {
        let previous = by_name(&pod["status"][statuses]);
        pod["spec"][list].items().iter().map(move |spec| {
            let role = match list {
                "initContainers" if is_sidecar(spec) => Role::Sidecar,
                "initContainers" => Role::Init,
                "containers" => Role::Main,
                _ => Role::Ephemeral,
            };
            let previous = previous.get(spec["name"].str()).copied().unwrap_or(Value::null());
            let behaviour = given.script.behaviour(spec, role == Role::Main);
            let Circumstances { objects, awaited_end, programs, .. } = *given;
            Container { pod, spec, role, behaviour, previous, objects, awaited_end, program: programs.of(pod, spec) }
        })
    })
}

fn exit_code(status: &Value) -> Option<i64> {
    status["state"].get("terminated").map(|end| end["exitCode"].int())
}

/// An init container must succeed before the next container starts, and a sidecar must have started.
fn is_in_the_way((container, status): &Member) -> bool {
    match container.role {
        Role::Init => exit_code(status) != Some(0),
        Role::Sidecar => !container.has_made_way(status),
        Role::Main | Role::Ephemeral => false,
    }
}

fn made_way_at<'a>((container, status): &'a Member) -> Option<&'a Value> {
    match container.role {
        Role::Init => status["state"]["terminated"].get("finishedAt"),
        Role::Sidecar if status["restartCount"].int() == 0 => status["state"]["running"].get("startedAt"),
        _ => None,
    }
}

fn phase(members: &[Member]) -> &'static str {
    let of_role = |role| members.iter().filter(move |(container, _)| container.role == role);
    let final_code = |(container, status): &Member| exit_code(status).filter(|&code| !container.restarts_after(code));
    let has_yet_to_run =
        |(_, status): &Member| status["state"]["waiting"].is_set() && status["lastState"]["terminated"].is_null();
    if of_role(Role::Init).filter_map(final_code).any(|code| code != 0) {
        "Failed"
    } else if of_role(Role::Main).any(has_yet_to_run) {
        "Pending"
    } else if of_role(Role::Main).any(|member| final_code(member).is_none()) {
        "Running"
    } else {
        outcome(members)
    }
}

fn phase_while_stopping<'a>(pod: &'a Item, members: &[Member]) -> &'a str {
    let is_running = members.iter().any(|(_, status)| status["state"]["running"].is_set());
    if is_running { pod["status"]["phase"].str() } else { outcome(members) }
}

fn outcome(members: &[Member]) -> &'static str {
    let mut main = members.iter().filter(|(container, _)| container.role == Role::Main);
    if main.all(|(_, status)| exit_code(status) == Some(0)) { "Succeeded" } else { "Failed" }
}

/// Sidecars and ephemeral containers end with the Pod.
fn dismiss_helpers(members: &mut [Member], watch: &mut Stopwatch) {
    let stop = Stop::now(0);
    for (container, status) in members.iter_mut().filter(|(_, status)| status["state"]["running"].is_set()) {
        *status = Container { previous: status, behaviour: Default::default(), ..*container }.stop(&stop, watch);
    }
}
