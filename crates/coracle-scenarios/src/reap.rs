//! `coracle delete --reap`.

use anyhow::{Result, ensure};
use coracle_object::{Value, value};
use coracle_parity::wait_until;

use crate::objects::{Build as _, claim, config_map, pod, stateful_set, workload};
use crate::{PATIENCE, Room, Stage};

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

/// The object, once a controller has made it.
fn made(room: &Room, object: &Value) -> Result<Value> {
    ensure!(wait_until(PATIENCE, || Ok(room.get(object)?.is_set()))?, "{} is never made", object.meta().name());
    room.get(object)
}

fn stays(room: &Room, object: &Value) -> Result<bool> {
    let now = room.get(object)?;
    Ok(now.meta().uid() == object.meta().uid() && !now.meta().is_terminating())
}

pub fn reaping_a_stateful_set_takes_its_claims_only_if_a_delete_would(stage: &Stage) -> Result<()> {
    let room = stage.room("retention")?;
    for (name, when_scaled, when_deleted) in
        [("a", "Delete", "Retain"), ("b", "Delete", "Delete"), ("c", "Retain", "Delete"), ("d", "Retain", "Retain")]
    {
        room.apply(&stateful_set(name, when_scaled, when_deleted))?;
        made(&room, &pod(&format!("{name}-1")))?;
        let data = made(&room, &claim(&format!("data-{name}-1")))?;
        room.prints(&format!("delete sts/{name} --reap --scale-timeout=2m --wait"), 0, &["Nothing is left"])?;
        let is_kept = stays(&room, &data)? && room.get(&data)?.meta().owners().next().is_none();
        ensure!(is_kept == (when_deleted == "Retain"), "whenScaled: {when_scaled}, whenDeleted: {when_deleted}");
    }
    Ok(())
}

pub fn reaping_keeps_what_a_plain_delete_keeps(stage: &Stage) -> Result<()> {
    let room = stage.room("sparing")?;
    let keeper = room.apply(&config_map("keeper"))?;
    let bystander = |app: &str| pod(&format!("{app}-debug")).with("metadata.labels.app", app);

    // Scaling to zero would take a Pod that has another owner.
    room.apply(&workload("StatefulSet", "db", value!({ "app": "db" }), "web:1").with("spec.replicas", 1))?;
    let shared = made(&room, &pod("db-0"))?.owned_by(&keeper);
    room.patch(&shared, &value!({ "metadata": { "ownerReferences": shared.at("metadata.ownerReferences") } }))?;
    let mut staying = vec![shared, room.apply(&bystander("db"))?];
    room.prints("delete sts/db --reap --scale-timeout=2m --wait", 0, &["kept Pod/db-0"])?;

    let web = room.apply(&workload("Deployment", "web", value!({ "app": "web" }), "web:1"))?;
    ensure!(wait_until(PATIENCE, || Ok(room.get(&web)?.at("status.observedGeneration").is_set()))?);
    let orphaning = room.apply(&config_map("orphaning").owned_by(&web).held_by("orphan"))?;
    staying.extend([room.apply(&bystander("web"))?, room.apply(&config_map("below").owned_by(&orphaning))?]);
    room.prints("delete deploy/web --reap --scale-timeout=2m --wait", 0, &["to zero.", "kept Pod/web-debug"])?;

    for object in &staying {
        ensure!(stays(&room, object)?, "{} was taken", object.meta().name());
    }
    Ok(())
}

/// For a cluster that runs no controllers.
pub fn a_reap_that_cannot_be_carried_through_changes_nothing(stage: &Stage) -> Result<()> {
    let room = stage.room("refused")?;
    let labels = || value!({ "app": "web" });
    let set = room.apply(&workload("ReplicaSet", "web", labels(), "web:1"))?;
    let member = room.apply(&pod("web-x").with("metadata.labels", labels()).controlled_by(&set))?;
    let rule = |verbs: Value, resources: Value| value!({ "apiGroups": ["*"], "resources": resources, "verbs": verbs });
    let (all, both) = (|| value!(["*"]), value!(["replicasets", "pods"]));
    let scaler = || rule(value!(["get", "list", "patch"]), all());
    for (user, rules, cause) in [
        ("blind", value!([rule(all(), both)]), "could not list"),
        ("scaler", value!([scaler(), rule(all(), value!(["pods"]))]), "cannot delete resource \"replicasets\""),
        ("owner", value!([scaler(), rule(all(), value!(["replicasets"]))]), "cannot delete resource \"pods\""),
    ] {
        room.grant(user, rules)?;
        let theirs = Room { stage: &stage.as_user(user)?, name: room.name.clone() };
        theirs.comes_to_print("delete rs/web --reap --scale-timeout=100ms", 1, &[cause, "nothing was changed"])?;
        ensure!(room.get(&set)? == set && room.get(&member)? == member, "{user} changed something");
    }
    // Cluster-scoped kinds need not be listed.
    room.grant("admin", value!([rule(all(), all())]))?;
    let theirs = Room { stage: &stage.as_user("admin")?, name: room.name.clone() };
    theirs.comes_to_print("delete rs/web --reap --scale-timeout=100ms", 0, &["deleted Pod/web-x"]).map(drop)
}
