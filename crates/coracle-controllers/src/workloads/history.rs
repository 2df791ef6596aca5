//! The ControllerRevisions in which StatefulSets and DaemonSets keep their templates.

use coracle_object::resources::CONTROLLER_REVISIONS;
use coracle_object::{Str, Value, value};
use coracle_ownership::controller_reference;
use coracle_schema::{built_in, normalize};

use super::Owned;
use super::template::{clipped, hash};
use crate::cluster::{Cluster, Item};
use crate::engine::{Action, Plan};

pub struct History<'a> {
    owner: &'a Item,
    /// Earliest first.
    revisions: Vec<&'a Item>,
    /// The name of the revision with the owner's present template.
    pub latest: Str,
    pub latest_hash: Str,
}

impl<'a> History<'a> {
    /// Plans, as a first step, whatever makes the owner's template its latest revision. If the name for that is
    /// taken, it reports the collision instead, which changes the name for the next plan.
    pub fn record(owned: &Owned<'a>, hash_label: &str, cluster: &Cluster, plan: &mut Plan) -> Option<History<'a>> {
        let (owner, mut revisions) = (owned.owner, owned.of(&CONTROLLER_REVISIONS).to_vec());
        revisions
            .sort_by_cached_key(|&revision| (revision["revision"].int(), revision.meta().created(), revision.name()));
        let mut data = value!({ "spec": { "template": &owner["spec"]["template"] } });
        data["spec"]["template"].set("$patch", "replace");
        let next = revisions.last().map_or(1, |last| last["revision"].int().saturating_add(1));

        let identical = revisions.iter().rposition(|revision| revision["data"] == data);
        let is_equivalent = |revision: &&Item| normal_template(&revision["data"]) == normal_template(&data);
        if let Some(index) = identical.or_else(|| revisions.iter().rposition(is_equivalent)) {
            let found = revisions[index];
            if index + 1 < revisions.len() {
                plan.add(Action::patch(found, value!({ "revision": next })));
                plan.then();
            }
            let latest_hash = found.meta().label(hash_label).unwrap_or(found.name()).into();
            return Some(History { owner, revisions, latest: found.name().into(), latest_hash });
        }
        let collisions = owner["status"]["collisionCount"].int();
        let latest_hash = hash(&owner["spec"]["template"], collisions);
        let latest = Str::from(format!("{}-{latest_hash}", clipped(owner.name(), 223)));
        if cluster.get(&CONTROLLER_REVISIONS, &owner.sibling(&latest)).is_some() {
            let mut status = owner["status"].clone();
            status.set("collisionCount", collisions + 1);
            plan.report(owner, status);
            return None;
        }
        let mut labels = owner["spec"]["template"]["metadata"]["labels"].clone();
        labels.set(hash_label, &latest_hash);
        let revision = value!({
            "apiVersion": "apps/v1",
            "kind": "ControllerRevision",
            "metadata": {
                "name": &latest,
                "namespace": owner.namespace(),
                "labels": labels,
                "annotations": &owner["metadata"]["annotations"],
                "ownerReferences": [controller_reference(owner)],
            },
            "data": data,
            "revision": next,
        });
        plan.add(Action::create(&CONTROLLER_REVISIONS, revision));
        plan.then();
        Some(History { owner, revisions, latest, latest_hash })
    }

    pub fn template(&self, name: &str) -> Option<&'a Value> {
        self.revisions
            .iter()
            .find(|revision| revision.name() == name)
            .map(|revision| &revision["data"]["spec"]["template"])
    }

    /// The revisions other than the latest, earliest first.
    pub fn earlier(&self) -> impl Iterator<Item = &'a Item> {
        self.revisions.iter().copied().filter(|revision| revision.name() != self.latest && !revision.is_terminating())
    }

    /// By how many `count` revisions exceed `revisionHistoryLimit`.
    pub fn surplus(&self, count: usize) -> usize {
        count.saturating_sub(self.owner["spec"]["revisionHistoryLimit"].int().try_into().unwrap_or(usize::MAX))
    }
}

/// Releases print one template differently, and an upgrade must not look like a change to it.
fn normal_template(data: &Value) -> Value {
    let mut template = data["spec"]["template"].clone();
    let _ = built_in("core.v1.PodTemplateSpec").map(|shape| normalize(shape, &mut template, Value::null()));
    template
}
