//! A user who does anything that the API allows.

use coracle_object::{Value, value};
use coracle_ownership::Propagation;

use super::{SCHEDULE, Simulation};
use crate::cluster::Item;
use crate::engine::Action;
use crate::tests::samples::{HOLD, WORKLOADS, object, pod, reference, resource_of, template, workload};

/// Few labels and names, so that selectors overlap and names are used again.
const APPS: [&str; 2] = ["red", "blue"];
const NAMES: [&str; 5] = ["a", "b", "c", "d", "e"];

impl Simulation {
    fn pick<T: Clone>(&self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    fn any_object(&self) -> Option<Item> {
        // Without its ServiceAccount no Pod would be admitted.
        let is_fair_game = |item: &&Item| item.namespace() == "test" && item["kind"] != "ServiceAccount";
        let objects: Vec<_> = self.world.server.objects.values().filter(is_fair_game).collect();
        (!objects.is_empty()).then(|| self.pick(&objects).clone())
    }

    pub(super) fn edit(&mut self) {
        let action = match self.any_object().filter(|_| self.below(5) > 1) {
            Some(item) => self.change(&item),
            None => self.creation(),
        };
        // A name may be taken, but any other refusal would leave the simulation with less to do than it seems.
        if let Err(refusal) = self.world.server.execute(&action, self.world.now) {
            assert!(refusal.is_already_exists(), "{refusal}");
        }
    }

    fn creation(&self) -> Action {
        let (kind, name, app) = (self.pick(self.scenario.kinds), self.pick(&NAMES), self.pick(&APPS));
        let mut object = match kind {
            "Pod" => pod(name, app, value!({})),
            "Deployment" if self.chance(3) => {
                workload(kind, name, app, value!({ "strategy": { "type": "Recreate", "rollingUpdate": null } }))
            }
            "StatefulSet" if self.chance(2) => {
                workload(kind, name, app, value!({ "podManagementPolicy": "Parallel", "replicas": 2 }))
            }
            "Job" => object(kind, name, value!({ "spec": self.job_spec(app) })),
            "CronJob" => {
                let spec = value!({
                    "schedule": SCHEDULE,
                    "concurrencyPolicy": self.pick(&["Allow", "Forbid", "Replace"]),
                    "successfulJobsHistoryLimit": self.below(3),
                    "jobTemplate": { "spec": self.job_spec(app) },
                });
                object(kind, name, value!({ "spec": spec }))
            }
            _ if WORKLOADS.contains(&kind) => workload(kind, name, app, value!({})),
            _ => object(kind, name, value!({})),
        };
        object["metadata"].set("finalizers", self.chance(4).then(|| value!([HOLD])));
        let owners = self.below(if self.scenario.nodes == 0 { 3 } else { 2 });
        object["metadata"].set("ownerReferences", (0..owners).filter_map(|_| self.any_reference()).collect::<Value>());
        Action::create(&resource_of(kind), object)
    }

    fn job_spec(&self, app: &str) -> Value {
        let mut template = template(app, "web:1");
        template["spec"].set("restartPolicy", "Never");
        value!({
            "template": template,
            "completions": 1 + self.below(3),
            "parallelism": 1 + self.below(2),
            "completionMode": self.pick(&["Indexed", "NonIndexed"]),
            "backoffLimit": self.pick(&[0, 6]),
            "podReplacementPolicy": self.pick(&["Failed", "TerminatingOrFailed"]),
            "ttlSecondsAfterFinished": self.chance(4).then_some(5),
        })
    }

    fn any_reference(&self) -> Option<Value> {
        let mut reference = reference(&self.any_object()?, !self.chance(3));
        match self.below(20) {
            0 => reference.set("uid", self.world.server.entropy.uid()),
            1 => reference.set("apiVersion", "unknown/v1"),
            _ => {}
        }
        Some(reference)
    }

    fn change(&self, item: &Item) -> Action {
        let (kind, is_batch) = (item["kind"].str(), item.resource.group == "batch");
        let is_workload = (WORKLOADS.contains(&kind) || is_batch) && item.meta().controller().is_none();
        match self.below(if is_workload { 12 } else { 7 }) {
            0..3 => Action::delete_with(
                item,
                self.pick(&[Propagation::Background, Propagation::Foreground, Propagation::Orphan]),
            ),
            3 => Action::patch(item, value!({ "metadata": { "labels": { "app": self.pick(&APPS) } } })),
            4 => Action::remove_finalizer(item, HOLD),
            5 => Action::set_metadata(item, "ownerReferences", Value::Null),
            6 => {
                let added = self.any_reference().filter(|new| item.meta().owners().all(|old| new["uid"] != old.uid()));
                Action::set_metadata(
                    item,
                    "ownerReferences",
                    item.meta().owners().map(|old| old.0.clone()).chain(added).collect(),
                )
            }
            7..10 if kind == "Job" => Action::patch(item, value!({ "spec": { "parallelism": self.below(4) } })),
            _ if is_batch => Action::patch(item, value!({ "spec": { "suspend": self.chance(2) } })),
            7..10 if kind != "DaemonSet" => Action::patch(item, value!({ "spec": { "replicas": self.below(4) } })),
            _ => {
                let changed = template("", self.pick(&["web:1", "web:2", "web:3"]));
                Action::patch(item, value!({ "spec": { "template": { "spec": &changed["spec"] } } }))
            }
        }
    }
}
