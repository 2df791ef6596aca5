//! Pods that are told to misbehave.

use coracle_object::{Value, conditions, value};

use super::samples::{HOLD, pod};
use super::world::World;
use crate::ImageRule;
use crate::cluster::Item;
use crate::engine::Action;
use crate::pod::Pod;

/// A Pod on a simulated node, with these settings as annotations.
fn start(settings: &[(&str, &str)], mut spec: Value) -> (World, Item) {
    let mut world = World::new("none", 1);
    let annotations = settings.iter().map(|(setting, text)| (format!("simulated.coracle/{setting}"), *text));
    spec.set("nodeName", "coracle-1");
    spec.set_default("restartPolicy", "Always");
    let metadata = value!({ "annotations": Value::Map(annotations.collect()), "finalizers": [HOLD] });
    let pod = world.create(pod("web", "web", value!({ "metadata": metadata, "spec": spec })));
    world.settle();
    (world, pod)
}

/// The phase, and each container's state, readiness and restarts, after so many more seconds.
fn after(seconds: i64, world: &mut World, pod: &Item) -> String {
    world.advance(seconds);
    let status = &world.read(pod)["status"];
    let containers = status["initContainerStatuses"].items().iter().chain(status["containerStatuses"].items());
    containers.fold(status["phase"].str().to_owned(), |text, container| {
        let state = match &container["state"] {
            state if state["running"].is_set() => if container["ready"].bool() { "ready" } else { "unready" }.into(),
            state if state["waiting"].is_set() => state["waiting"]["reason"].str().to_owned(),
            state => format!("exit {}", state["terminated"]["exitCode"]),
        };
        format!("{text}, {state}{}", "+".repeat(container["restartCount"].int() as usize))
    })
}

#[test]
fn a_crash_loop_restarts_at_once_and_then_ever_more_slowly() {
    let (mut world, pod) = start(&[("crash-loop", "true")], value!({}));
    let seen = [0, 9, 1, 19, 1].map(|seconds| after(seconds, &mut world, &pod));
    assert_eq!(seen, ["+", "+", "++", "++", "+++"].map(|restarts| format!("Running, CrashLoopBackOff{restarts}")));
    world.advance(40 + 80 + 160 + 300);
    let container = &world.read(&pod)["status"]["containerStatuses"][0];
    assert_eq!((container["restartCount"].int(), container.at("lastState.terminated.exitCode").int()), (7, 1));
    assert!(container.at("state.waiting.message").str().starts_with("back-off 5m0s restarting failed container=main"));
    assert!(world.events("BackOff")[0].starts_with("Back-off restarting failed container main in pod web_test("));
    let ready = conditions::find(&world.read(&pod)["status"], "Ready");
    assert_eq!(ready["lastTransitionTime"], world.read(&pod)["status"]["startTime"], "it was never ready");
}

#[test]
fn a_container_ends_after_its_run_time_and_the_restart_policy_decides_what_follows() {
    for (policy, code, end) in [
        ("Never", "3", "Failed, exit 3"),
        ("OnFailure", "0", "Succeeded, exit 0"),
        ("OnFailure", "3", "Running, ready+"),
        ("Always", "0", "Running, ready+"),
    ] {
        let (mut world, pod) = start(&[("run-time", "1m"), ("exit-code", code)], value!({ "restartPolicy": policy }));
        assert_eq!([59, 1].map(|seconds| after(seconds, &mut world, &pod)), ["Running, ready", end]);
    }
}

#[test]
fn a_slow_pod_waits_for_its_init_container_then_starts_and_then_turns_ready() {
    let settings = [("run-time.setup", "10s"), ("slow-start", "20s"), ("slow-readiness", "5s")];
    let (mut world, pod) = start(&settings, value!({ "initContainers": [{ "name": "setup", "image": "setup" }] }));
    let initialized = conditions::find(&world.read(&pod)["status"], "Initialized");
    assert_eq!(initialized["message"], "containers with incomplete status: [setup]");
    assert_eq!(
        [9, 20, 1, 5].map(|seconds| after(seconds, &mut world, &pod)),
        [
            "Pending, unready, PodInitializing",
            "Pending, exit 0, PodInitializing",
            "Running, exit 0, unready",
            "Running, exit 0, ready"
        ]
    );
}

#[test]
fn a_failing_init_container_fails_the_pod_or_loops_and_a_sidecar_ends_with_the_pod() {
    let init =
        value!([{ "name": "side", "image": "side", "restartPolicy": "Always" }, { "name": "setup", "image": "setup" }]);
    for (policy, seen) in [
        ("Never", "Failed, exit 0, exit 2, PodInitializing"),
        ("Always", "Pending, ready, CrashLoopBackOff+, PodInitializing"),
    ] {
        let (mut world, pod) =
            start(&[("exit-code.setup", "2")], value!({ "initContainers": &init, "restartPolicy": policy }));
        assert_eq!(after(0, &mut world, &pod), seen);
    }
}

#[test]
fn an_image_that_cannot_be_pulled_backs_off_until_it_is_changed() {
    let (mut world, pod) = start(&[], value!({}));
    let rule = ImageRule::parse(&value!({ "image": "*:missing", "image-pull-failure": true })).unwrap();
    world.create(ImageRule::store(&[rule]));
    let with_image = |image| value!({ "spec": { "containers": [{ "name": "main", "image": image }] } });
    world.patch(&pod, with_image("web:missing"));
    let seen = [0, 1, 9].map(|seconds| after(seconds, &mut world, &pod));
    assert_eq!(seen, ["Running, ErrImagePull", "Running, ImagePullBackOff", "Running, ErrImagePull"]);
    assert_eq!(world.events("BackOff"), ["Back-off pulling image \"web:missing\""]);
    world.patch(&pod, with_image("web:2"));
    assert_eq!(after(0, &mut world, &pod), "Running, ready+");
}

#[test]
fn a_slow_container_stops_in_its_own_time_or_is_killed_when_the_grace_period_ends() {
    for (slowness, seconds, end) in [("10s", 10, "Failed, exit 143"), ("1h", 30, "Failed, exit 137")] {
        let (mut world, pod) =
            start(&[("slow-termination", slowness)], value!({ "terminationGracePeriodSeconds": 30 }));
        world.act(Action::delete(&pod));
        assert_eq!([seconds - 1, 1].map(|seconds| after(seconds, &mut world, &pod)), ["Running, ready", end]);
        assert_eq!(world.read(&pod).meta().deletion_grace_seconds(), Some(0));
        assert_eq!(world.all("Event").iter().find(|event| event["reason"] == "Killing").unwrap()["count"].int(), 1);
    }
}

#[test]
fn an_annotation_overrides_a_rule_while_the_pod_runs() {
    let (mut world, pod) = start(&[], value!({}));
    world.create(ImageRule::store(&[ImageRule::parse(&value!({ "image": "web", "never-ready": true })).unwrap()]));
    assert_eq!(after(0, &mut world, &pod), "Running, unready");
    assert_eq!(
        conditions::find(&world.read(&pod)["status"], "Ready")["message"],
        "containers with unready status: [main]"
    );
    world.patch(&pod, value!({ "metadata": { "annotations": { "simulated.coracle/never-ready.main": "false" } } }));
    assert_eq!(after(0, &mut world, &pod), "Running, ready");
}

#[test]
fn a_bad_annotation_is_ignored_with_one_warning_that_names_its_cause() {
    let (world, pod) = start(&[("exit-code", "256"), ("never-ready.mian", "true"), ("slow", "1s")], value!({}));
    assert!(Pod(world.read(&pod)).is_ready());
    let warnings = world.events("InvalidAnnotation");
    let causes = ["exit-code: \"256\" is no exit code", "no container \"mian\"", "slow: there is no such setting"];
    assert!(
        warnings.len() == 3 && warnings.iter().zip(causes).all(|(text, cause)| text.contains(cause)),
        "{warnings:?}"
    );
    assert!(world.all("Event").iter().all(|event| event["count"].int() == 1));
}
