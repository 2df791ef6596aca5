//! `coracle delete --reap`.

use anyhow::{Result, ensure};
use coracle_object::{Value, value};

use crate::Stage;
use crate::objects::{Build as _, config_map, pod, workload};

/// For a cluster that runs no controllers.
pub fn reaping_one_of_two_overlapping_deployments_leaves_the_other_untouched(stage: &Stage) -> Result<()> {
    let room = stage.room("reaping")?;
    let labels = || value!({ "app": "web" });
    let hashed = |hash: &str| labels().with("pod-template-hash", hash);
    let set =
        |name: &str, hash| workload("ReplicaSet", name, hashed(hash), "web:1").with("metadata.labels", hashed(hash));
    let labelled = |name: &str, labels: Value| pod(name).with("metadata.labels", labels);
    let old = value!({ "deployment.kubernetes.io/error-selector-overlapping-with": "theirs" });
    let ours = room.apply(&workload("Deployment", "ours", labels(), "web:1").with("metadata.annotations", old))?;
    let theirs = room.apply(&workload("Deployment", "theirs", labels(), "web:1"))?;

    let (our_set, their_set) = (
        room.apply(&set("ours-1", "a").controlled_by(&ours))?,
        room.apply(&set("theirs-1", "b").controlled_by(&theirs))?,
    );
    let restored = room.apply(&set("ours-0", "c"))?;
    let doomed = [
        room.apply(&labelled("ours-1-x", hashed("a")).controlled_by(&our_set))?,
        room.apply(&labelled("ours-0-x", hashed("c")).controlled_by(&restored))?,
        room.apply(&labelled("stray", labels()))?,
        room.apply(&config_map("settings").owned_by(&ours))?,
    ];
    let staying = [
        room.apply(&labelled("theirs-1-x", hashed("b")).controlled_by(&their_set))?,
        room.apply(&labelled("relabelled", hashed("a")).controlled_by(&their_set))?,
        room.apply(&set("theirs-0", "d"))?,
        room.apply(&labelled("unrelated", value!({ "app": "db" })))?,
        room.apply(&config_map("shared").owned_by(&ours).owned_by(&theirs))?,
    ];

    let marked = [
        "ReplicaSet/ours-0",
        "by selector only",
        "Pod/ours-0-x",
        "Pod/stray",
        "by selector only",
        "selectors overlap",
        "old controller",
    ];
    let tree = room.prints("tree deploy/ours", 0, &marked)?;
    ensure!(!tree.contains("theirs-1") && !tree.contains("relabelled"), "{tree}");
    room.prints("history deploy/ours", 0, &["ReplicaSet/ours-0", "by selector only"])?;
    room.prints("delete deploy/ours --preview", 0, &["would delete 4 objects."])?;
    room.prints("delete deploy/ours --reap --preview", 0, &["would delete 7 objects."])?;
    ensure!(room.get(&ours)? == ours, "a preview changed the Deployment");

    let report = [
        "no controller observed that within 200ms",
        "deleted Pod/ours-0-x",
        "deleted ReplicaSet/ours-0",
        "deleted Deployment/ours",
        "Nothing is left",
    ];
    room.prints("delete deploy/ours --reap --scale-timeout=200ms", 0, &report)?;
    for object in doomed.iter().chain([&ours, &our_set, &restored]) {
        ensure!(room.get(object)?.is_null(), "{} is still there", object.meta().name());
    }
    for object in staying.iter().chain([&theirs, &their_set]) {
        ensure!(room.get(object)? == *object, "{} was touched", object.meta().name());
    }
    Ok(())
}

pub fn reaping_goes_on_once_a_controller_has_seen_the_scaling(stage: &Stage) -> Result<()> {
    let room = stage.room("scaling")?;
    for (kind, name, made) in
        [("Deployment", "web", "Pod/"), ("StatefulSet", "db", "Pod/"), ("DaemonSet", "agent", "ControllerRevision/")]
    {
        room.apply(&workload(kind, name, value!({ "app": name }), "web:1"))?;
        room.comes_to_print(&format!("tree {kind}/{name}"), 0, &[made])?;
        room.prints(
            &format!("delete {kind}/{name} --reap --scale-timeout=2m --wait"),
            0,
            &["to zero.", "Nothing is left"],
        )?;
    }
    Ok(())
}
