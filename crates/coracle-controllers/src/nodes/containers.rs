//! The status of a simulated container.

use std::hash::BuildHasher;

use coracle_object::{Value, value};
use rustc_hash::FxBuildHasher;

/// What a container is to be doing.
#[derive(Clone, Copy, PartialEq)]
pub enum Activity {
    Running,
    Exited(i64),
}

/// The status of `container` in the Pod with this UID. It keeps the times of `previous`, which may be null.
pub fn status(pod_uid: &str, container: &Value, previous: &Value, activity: Activity, now: &Value) -> Value {
    let (name, image, state) = (&container["name"], &container["image"], &previous["state"]);
    // A new image restarts a running container.
    let restarted = state["running"].is_set() && previous["image"] != *image;
    if state["terminated"].is_set() || (state["running"].is_set() && activity == Activity::Running && !restarted) {
        let mut status = previous.clone();
        status.set("resources", &container["resources"]);
        return status;
    }
    let restarts = previous["restartCount"].int() + i64::from(restarted);
    let id = Value::from(format!("coracle://{}", digest((pod_uid, name.str(), restarts))));
    let exit = |code: i64, id: &Value| {
        value!({ "terminated": {
            "exitCode": code,
            "reason": if code == 0 { "Completed" } else { "Error" },
            "startedAt": state["running"].get("startedAt").unwrap_or(now),
            "finishedAt": now,
            "containerID": id,
        } })
    };
    let requests = &container["resources"]["requests"];
    value!({
        "name": name,
        "image": image,
        "imageID": format!("{}@sha256:{}", repository(image.str()), digest(image.str())),
        "containerID": &id,
        "ready": activity == Activity::Running,
        "started": activity == Activity::Running,
        "restartCount": restarts,
        "resources": &container["resources"],
        "allocatedResources": requests,
        "lastState": if restarted { exit(0, &previous["containerID"]) } else { previous["lastState"].map().into() },
        "state": match activity {
            Activity::Running => value!({ "running": { "startedAt": now } }),
            Activity::Exited(code) => exit(code, &id),
        },
    })
}

fn repository(image: &str) -> &str {
    let image = image.split_once('@').map_or(image, |(name, _)| name);
    image.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(image, |(name, _)| name)
}

/// As long as a SHA-256, which is all that readers of these fields expect of it.
fn digest(of: impl std::hash::Hash + Copy) -> String {
    let [a, b, c, d] = [1, 2, 3, 4].map(|part: u8| FxBuildHasher.hash_one((part, of)));
    format!("{a:016x}{b:016x}{c:016x}{d:016x}")
}
