//! A plan that is made from a summary is the same as one that reads every Pod, and reads few.

use coracle_object::resources::{DAEMON_SETS, JOBS, REPLICA_SETS, STATEFUL_SETS};
use coracle_object::{GroupResource, Key, Value, value};
use coracle_ownership::Propagation;
use coracle_release::{Release, Version};

use super::samples::{HOLD, Served, reference, template, workload};
use super::world::World;
use crate::Config;
use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::workloads::{daemon_set, job, replica_set, stateful_set};

/// A controller, and a copy of it that is made to forget its summary before each plan.
struct Twins {
    resource: &'static GroupResource,
    remembering: Box<dyn Controller>,
    forgetting: Box<dyn Controller>,
}

fn twins(spec: &Spec, resource: &'static GroupResource, config: &Config) -> Box<dyn Controller> {
    Box::new(Twins { resource, remembering: (spec.build)(config), forgetting: (spec.build)(config) })
}

static TWINS: [Spec; 4] = [
    Spec::new("twins", "twins", |config| twins(&replica_set::SPEC, &REPLICA_SETS, config)),
    Spec::new("twins", "twins", |config| twins(&stateful_set::SPEC, &STATEFUL_SETS, config)),
    Spec::new("twins", "twins", |config| twins(&daemon_set::SPEC, &DAEMON_SETS, config)),
    Spec::new("twins", "twins", |config| twins(&job::SPEC, &JOBS, config)),
];

impl Controller for Twins {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        self.remembering.observe(change, context, queue);
        self.forgetting.observe(change, context, &mut Queue::default());
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        for item in context.cluster.all(self.resource) {
            let mut blank = item.clone();
            blank.value.remove("spec");
            let change = Change { item, old: Some(&blank), new: Some(item) };
            self.forgetting.observe(&change, context, &mut Queue::default());
        }
        let mut afresh = Plan::default();
        self.forgetting.plan(key, context, &mut afresh);
        self.remembering.plan(key, context, plan);
        assert_eq!(plan.outline(), afresh.outline(), "{} {key}", self.resource);
    }
}

fn pick<T: Clone>(world: &World, choices: &[T]) -> T {
    choices[world.server.entropy.below(choices.len() as u64) as usize].clone()
}

fn any_spec(world: &World, kind: &str) -> Value {
    let (count, few) = (|| pick(world, &[0, 2, 3, 5, 6]), || pick(world, &[1, 1, 2]));
    let policy = || pick(world, &["Retain", "Delete"]);
    let mut spec = match kind {
        "StatefulSet" => value!({
            "replicas": count(),
            "podManagementPolicy": pick(world, &["OrderedReady", "Parallel"]),
            "ordinals": { "start": pick(world, &[0, 0, 2]) },
            "updateStrategy": {
                "type": pick(world, &["RollingUpdate", "RollingUpdate", "RollingUpdate", "OnDelete", "Recreate"]),
                "rollingUpdate": { "partition": pick(world, &[0, 0, 2, 9]), "maxUnavailable": few() },
            },
            "volumeClaimTemplates": [{ "metadata": { "name": "data" }, "spec": {} }],
            "persistentVolumeClaimRetentionPolicy": { "whenScaled": policy(), "whenDeleted": policy() },
        }),
        "DaemonSet" => value!({
            "updateStrategy": { "rollingUpdate": { "maxSurge": pick(world, &[0, 0, 1, 2]), "maxUnavailable": few() } },
        }),
        "Job" => value!({
            "completions": 6,
            "parallelism": few(),
            "podFailurePolicy": { "rules": [{
                "action": pick(world, &["Count", "FailJob"]),
                "onPodConditions": [{ "type": "Ready", "status": "False" }],
            }] },
        }),
        _ => {
            value!({ "replicas": count(), "strategy": { "rollingUpdate": { "maxSurge": few(), "maxUnavailable": 0 } } })
        }
    };
    spec.set("minReadySeconds", pick(world, &[0, 0, 3]));
    spec.set("revisionHistoryLimit", pick(world, &[0, 10]));
    spec
}

fn any_edit(world: &World, kind: &str) -> Option<Action> {
    let target = pick(world, &[kind, kind, "Pod", "Pod", "Pod", "Node", "PersistentVolumeClaim"]);
    let items = Some(world.all(target)).filter(|items| !items.is_empty())?;
    let item = &pick(world, &items);
    let metadata = |metadata| Action::patch(item, value!({ "metadata": metadata }));
    let annotation = |key: &str, text| metadata(value!({ "annotations": { (key): pick(world, &[Some(text), None]) } }));
    Some(match (target, world.server.entropy.below(10)) {
        ("Pod" | "Node" | "PersistentVolumeClaim", 0 | 1) => Action::delete(item),
        ("Pod" | "PersistentVolumeClaim", 2) => metadata(value!({ "ownerReferences": null })),
        ("Pod", 3) => metadata(value!({ "labels": { "app": "other" } })),
        ("Pod", 4) => metadata(value!({ "labels": { "apps.kubernetes.io/pod-index": null } })),
        ("Pod", 5) => metadata(value!({ "finalizers": pick(world, &[Some(vec![Value::from(HOLD)]), None]) })),
        ("Pod", 6) => Action::patch(item, value!({ "status": { "phase": pick(world, &["Failed", "Succeeded"]) } })),
        ("Pod", 7) => annotation("controller.kubernetes.io/pod-deletion-cost", "-1"),
        ("Pod", _) => annotation("simulated.coracle/never-ready", "true"),
        ("Node", _) => {
            let effect = pick(world, &[None, None, Some("NoSchedule"), Some("NoExecute")]);
            let taints = effect.map(|effect| value!([{ "key": "closed", "effect": effect }]));
            Action::patch(item, value!({ "spec": { "taints": taints } }))
        }
        ("PersistentVolumeClaim", _) => {
            let mut stranger = reference(world.all("Node").first()?, false);
            stranger.set("controller", true);
            metadata(value!({ "ownerReferences": [stranger] }))
        }
        (_, 0) => Action::delete_with(item, pick(world, &[Propagation::Orphan, Propagation::Foreground])),
        (_, 1..5) => Action::patch(item, value!({ "spec": any_spec(world, kind) })),
        _ => {
            let changed = template("", pick(world, &["web:1", "web:2", "web:3"]));
            Action::patch(item, value!({ "spec": { "template": { "spec": &changed["spec"] } } }))
        }
    })
}

fn try_seed(seed: u64) {
    let mut world = World::seeded("all,-replica-sets,-stateful-sets,-daemon-sets,-jobs", 4, seed);
    world.config.release = Release::of(pick(&world, &[Version::DEFAULT, Version::NEWEST]));
    world.restart(4);
    TWINS.iter().for_each(|spec| world.engine.add(spec, &world.config, &Served, world.now));
    let kind = pick(&world, &["StatefulSet", "StatefulSet", "DaemonSet", "Deployment", "Job"]);
    for _ in 0..12 {
        if world.all(kind).is_empty() {
            world.create(workload(kind, "web", "web", any_spec(&world, kind)));
        } else if let Some(edit) = any_edit(&world, kind) {
            world.act(edit);
        }
        for _ in 0..pick(&world, &[1, 3, 8, 30]) {
            world.deliver_changes(usize::MAX);
            world.serve();
        }
        world.now = coracle_object::time::add_seconds(world.now, pick(&world, &[0, 1, 4]));
    }
    assert_eq!(world.config.steering.failure(), None, "seed {seed}");
}

#[test]
fn random_edits_lead_to_the_same_plans_with_and_without_summaries() {
    super::simulation::seeds(0..60).for_each(try_seed);
}

/// How many objects all controllers read for each Pod, while the work is done.
fn reads_per_pod(kind: &str, pods: usize) -> u64 {
    let mut world = World::new("all", if kind == "DaemonSet" { pods } else { 2 });
    let strategy = value!({ "rollingUpdate": { "maxSurge": 1, "maxUnavailable": 0 } });
    let spec = value!({ "replicas": pods, "completions": pods, "strategy": strategy });
    let owner = world.create(workload(kind, "web", "web", spec));
    world.advance(1);
    if kind == "Job" {
        assert_eq!(world.read(&owner)["status"]["succeeded"].int(), pods as i64);
    } else {
        world.patch(&owner, value!({ "spec": { "template": template("web", "web:2") } }));
        world.advance(1);
        assert_eq!(world.all("Pod").iter().filter(|pod| super::samples::image(pod) == "web:2").count(), pods);
        world.patch(&owner, value!({ "spec": { "replicas": 0 } }));
        world.advance(1);
    }
    world.engine.reads() / pods as u64
}

#[test]
fn going_one_pod_at_a_time_reads_no_more_per_pod_in_a_large_owner() {
    for kind in ["StatefulSet", "DaemonSet", "Deployment", "Job"] {
        let (small, large) = (reads_per_pod(kind, 10), reads_per_pod(kind, 50));
        assert!(large <= small, "{kind}: {small} reads per Pod became {large}");
    }
}
