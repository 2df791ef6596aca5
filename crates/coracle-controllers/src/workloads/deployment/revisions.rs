//! A ReplicaSet for each template, numbered in the order of their use.

use coracle_object::resources::REPLICA_SETS;
use coracle_object::time::Timestamp;
use coracle_object::well_known::{LAST_APPLIED, REVISION, REVISION_HISTORY};
use coracle_object::{Map, Value, value};
use coracle_ownership::controller_reference;

use super::progress::Progress;
use super::{Counts, OVERLAP, Rollout, limit, rollback, scaling};
use crate::cluster::Item;
use crate::engine::{Action, Context, Plan};
use crate::events::Event;
use crate::workloads::template::{clipped, hash};

const HASH_LABEL: &str = "pod-template-hash";
const REVISION_HISTORY_LENGTH: usize = 2000;

pub fn revision(set: &Value) -> i64 {
    set.meta().annotation(REVISION).and_then(|text| text.parse().ok()).unwrap_or(0)
}

/// Creation times count whole seconds, within which a rollout here can pass through several revisions.
pub fn age_order(set: &Item) -> (Timestamp, i64, &str) {
    (set.meta().created(), revision(set), set.name())
}

pub fn template_without_hash(owner: &Item) -> Value {
    let mut template = owner["spec"]["template"].clone();
    template["metadata"]["labels"].remove(HASH_LABEL);
    template
}

pub fn has_template_of(set: &Item, deployment: &Item) -> bool {
    let [ours, theirs] = [set, deployment].map(template_without_hash);
    ours["spec"] == theirs["spec"]
        && ours.meta().labels() == theirs.meta().labels()
        && ours["metadata"]
            .map()
            .iter()
            .chain(theirs["metadata"].map().iter())
            .all(|(field, _)| field == "labels" || ours["metadata"][field] == theirs["metadata"][field])
}

/// Whether an annotation travels between a Deployment and its ReplicaSets.
pub fn is_shared(key: &str) -> bool {
    ![LAST_APPLIED, REVISION, REVISION_HISTORY, scaling::DESIRED, scaling::MAXIMUM, rollback::REQUEST, OVERLAP]
        .contains(&key)
}

impl Rollout<'_> {
    /// Makes the new ReplicaSet the latest revision, and gives it the Deployment's annotations.
    /// Returns whether that takes a write.
    pub(super) fn renumber(&mut self, plan: &mut Plan) -> bool {
        let Some(new) = self.new else { return false };
        let mut updated = new.value.clone();
        self.inherit(&mut updated);
        if updated != new.value {
            plan.add(Action::update(new, updated));
            return true;
        }
        self.annotate(REVISION, new["metadata"]["annotations"][REVISION].clone());
        if self.progress().is_null() {
            self.set_progress(Progress::Found(new.name()));
        }
        false
    }

    fn inherit(&self, set: &mut Value) {
        let shared = self.deployment.meta().annotations().iter().filter(|(key, _)| is_shared(key));
        let mut annotations = Value::Map(
            set.meta().annotations().iter().chain(shared).map(|(key, text)| (key.clone(), text)).collect::<Map>(),
        );
        let next = self.old.iter().map(|old| revision(old)).max().unwrap_or(0).saturating_add(1);
        if revision(set) < next {
            if let Some(former) = annotations[REVISION].as_str() {
                annotations.set(REVISION_HISTORY, extended(annotations[REVISION_HISTORY].str(), former));
            }
            annotations.set(REVISION, next.to_string());
        }
        set["metadata"].set("annotations", annotations);
        set["spec"].set("minReadySeconds", &self.deployment["spec"]["minReadySeconds"]);
    }

    pub(super) fn create_replica_set(&mut self, context: &Context, plan: &mut Plan) {
        let (deployment, collisions) = (self.deployment, self.deployment["status"]["collisionCount"].int());
        let hash = hash(&deployment["spec"]["template"], collisions);
        let name = format!("{}-{hash}", clipped(deployment.name(), 252 - hash.len()));
        if context.cluster.get(&REPLICA_SETS, &deployment.sibling(&name)).is_some() {
            return self.report["status"].set("collisionCount", collisions + 1);
        }
        if let Some(failure) = context.failure.filter(|failure| failure.action.key.name() == name) {
            self.set_progress(Progress::Refused(&name, &failure.refusal));
        }
        if self.report["status"] != deployment["status"] {
            return;
        }

        let size = self.next_size(0);
        let (mut template, mut selector) =
            (deployment["spec"]["template"].clone(), deployment["spec"]["selector"].clone());
        template["metadata"]["labels"].set(HASH_LABEL, &hash);
        selector["matchLabels"].set(HASH_LABEL, &hash);
        let mut set = value!({
            "apiVersion": "apps/v1",
            "kind": "ReplicaSet",
            "metadata": {
                "name": &name,
                "namespace": deployment.namespace(),
                "labels": template.meta().labels(),
                "ownerReferences": [controller_reference(deployment)],
            },
            "spec": { "selector": selector, "template": &template },
        });
        self.inherit(&mut set);
        self.set_size(&mut set, size);

        // What is said about the new ReplicaSet is written only once it exists.
        let unchanged = self.report.clone();
        self.annotate(REVISION, set["metadata"]["annotations"][REVISION].clone());
        self.set_progress(Progress::Created(&name));
        let announced = std::mem::replace(&mut self.report, unchanged);
        let about = deployment.clone();
        plan.add(Action::create(&REPLICA_SETS, set).noting(move |outcome| match outcome {
            Ok(_) => (size > 0).then(|| scaling::event(&about, &name, 0, size)),
            Err(refusal) if refusal.is_already_exists() => None,
            Err(refusal) => {
                Some(Event::warning(&about, "ReplicaSetCreateError", Progress::Refused(&name, refusal).parts().2))
            }
        }));
        plan.then().add(Action::update(deployment, announced).through("status"));
    }

    /// Deletes the earliest revisions beyond the limit, unless they may still have Pods.
    pub(super) fn trim_history(&self, plan: &mut Plan) {
        let Some(kept) = limit(&self.deployment["spec"]["revisionHistoryLimit"]) else { return };
        let mut old: Vec<_> = self.old.iter().filter(|set| !set.is_terminating()).collect();
        old.sort_by_cached_key(|set| revision(set));
        old.truncate(old.len().saturating_sub(kept.try_into().unwrap_or(0)));
        let is_empty = |set: &Item| Counts(set).wanted() == 0 && Counts(set).existing() == 0 && is_observed(set);
        plan.extend(old.into_iter().filter(|set| is_empty(set)).map(|set| Action::delete(set)));
    }
}

/// Whether a ReplicaSet's status speaks of its current spec.
pub fn is_observed(set: &Item) -> bool {
    set["status"]["observedGeneration"].int() >= set.meta().generation()
}

/// A list of revisions with one more, and without as many of the earliest as keep it within its length.
fn extended(history: &str, revision: &str) -> String {
    let mut kept = history;
    while !kept.is_empty() && kept.len() + 1 + revision.len() > REVISION_HISTORY_LENGTH {
        kept = kept.split_once(',').map_or("", |(_, later)| later);
    }
    if kept.is_empty() { revision.into() } else { format!("{kept},{revision}") }
}
