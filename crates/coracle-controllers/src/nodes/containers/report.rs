//! A container's status in each of its states.

use std::hash::BuildHasher;

use coracle_kubelet::{PROGRAM_PREFIX, repository};
use coracle_object::text::unless_empty;
use coracle_object::time::Timestamp;
use coracle_object::well_known::SIMULATED_PREFIX;
use coracle_object::{Value, value};
use rustc_hash::FxBuildHasher;

use super::{Container, Role};

impl Container<'_> {
    /// What does not follow from the state stays as it is.
    pub(super) fn report(&self, state: Value, is_ready: bool) -> Value {
        let (mut status, resources) = (self.previous.clone(), &self.spec["resources"]);
        status.set("name", &self.spec["name"]);
        status.set("ready", is_ready);
        status.set("started", state["running"].is_set() && self.can_start_up());
        status.set("state", state);
        status.set("resources", resources);
        status.set("allocatedResources", &resources["requests"]);
        status.set_default("image", &self.spec["image"]);
        status.set_default("imageID", "");
        status.set_default("restartCount", 0);
        status.set_default("lastState", Value::empty_map());
        status
    }

    pub(super) fn waiting(&self, reason: &str, message: &str, last: &Value) -> Value {
        let state = value!({ "waiting": { "reason": reason, "message": unless_empty(message) } });
        self.next_run(state, last)
    }

    pub(super) fn started(&self, last: &Value, now: Timestamp) -> Value {
        let mut status = self.next_run(value!({ "running": { "startedAt": now } }), last);
        let (image, restarts) = (self.spec["image"].str(), status["restartCount"].int() + i64::from(last.is_set()));
        status.set("restartCount", restarts);
        status.set("imageID", format!("{}@sha256:{}", repository(image), digest(image)));
        let run = (self.pod.uid.as_str(), self.spec["name"].str(), restarts);
        let prefix = if self.program.is_wanted { PROGRAM_PREFIX } else { SIMULATED_PREFIX };
        status.set("containerID", format!("{prefix}{}", digest(run)));
        status
    }

    /// An init container counts as ready once it has succeeded.
    pub(super) fn terminated(&self, end: Value) -> Value {
        let is_ready = self.role == Role::Init && end["exitCode"].int() == 0;
        self.report(value!({ "terminated": end }), is_ready)
    }

    /// The end of the present run.
    pub(super) fn exit(&self, code: i64, now: Timestamp) -> Value {
        value!({
            "exitCode": code,
            "reason": if code == 0 { "Completed" } else { "Error" },
            "startedAt": self.previous.at("state.running.startedAt"),
            "finishedAt": now,
            "containerID": &self.previous["containerID"],
        })
    }

    fn next_run(&self, state: Value, last: &Value) -> Value {
        let mut status = self.report(state, false);
        status.set("image", &self.spec["image"]);
        status.set("lastState", value!({ "terminated": last }));
        status
    }
}

pub(super) fn never_started(code: i64, now: Timestamp) -> Value {
    value!({
        "exitCode": code,
        "reason": "ContainerStatusUnknown",
        "message": "The container could not be located when the pod was terminated",
        "startedAt": now,
        "finishedAt": now,
    })
}

/// As long as a SHA-256, which is all that readers of these fields expect of it.
fn digest(of: impl std::hash::Hash + Copy) -> String {
    let [a, b, c, d] = [1, 2, 3, 4].map(|part: u8| FxBuildHasher.hash_one((part, of)));
    format!("{a:016x}{b:016x}{c:016x}{d:016x}")
}
