//! The objects of a test, and what writes them: the real API, or a model of preconditions, generations and deletion.
//! The model neither defaults nor validates, so a test of one controller can set up any state in a line.

use std::collections::{BTreeMap, VecDeque};

use coracle_object::time::Timestamp;
use coracle_object::{Entropy, GroupResource, Key, Status, Value, value};
use coracle_ownership::{DefaultPolicy, DeleteRequest, Deletion, plan_deletion, removed_by_update};
use coracle_patch::merge_patch;

use super::real_api::RealApi;
use crate::cluster::Item;
use crate::engine::{Action, Commit, Done, Outcome, Task, Verb};
use crate::pod::Pod;
use coracle_object::resources::{NAMESPACES, PODS};

pub struct Server {
    pub objects: BTreeMap<(GroupResource, Key), Item>,
    pub revision: u64,
    /// Commits that the engine has not been given yet.
    pub feed: VecDeque<Commit>,
    pub entropy: Entropy,
    /// Stands in for admission in the model.
    pub refuses: fn(&Action) -> bool,
    /// Takes the model's place.
    pub real_api: Option<RealApi>,
}

impl Server {
    pub fn new(seed: u64) -> Server {
        let entropy = Entropy::from_seed(seed);
        let (objects, feed) = Default::default();
        Server { objects, revision: 0, feed, entropy, refuses: |_| false, real_api: None }
    }

    pub fn get(&self, resource: &GroupResource, key: &Key) -> Option<&Item> {
        self.objects.get(&(resource.clone(), key.clone()))
    }

    pub fn by_uid(&self, uid: &str) -> Option<&Item> {
        self.objects.values().find(|item| item.uid == uid)
    }

    /// A controller's request.
    pub fn answer(&mut self, task: Task, now: Timestamp) -> (Task, Done) {
        let Some(api) = &self.real_api else {
            let outcome = self.execute_in_model(&task.action, now);
            return (task, Done { outcome, revision: self.revision, now });
        };
        let answered = api.answer(task, now);
        self.follow_real_api();
        answered
    }

    /// A user's request.
    pub fn execute(&mut self, action: &Action, now: Timestamp) -> Outcome {
        let Some(api) = &self.real_api else { return self.execute_in_model(action, now) };
        let outcome = api.execute(action, now);
        self.follow_real_api();
        outcome
    }

    fn follow_real_api(&mut self) {
        while let Some(commit) = self.real_api.as_mut().and_then(RealApi::next_commit) {
            self.record(commit);
        }
    }

    fn execute_in_model(&mut self, action: &Action, now: Timestamp) -> Outcome {
        let (resource, name) = (&action.resource, action.key.name());
        if (self.refuses)(action) {
            return Err(Status::forbidden(resource, name, "not today"));
        }
        if let (Verb::Create(object), "") = (&action.verb, action.subresource) {
            return self.create(resource, object.clone(), now);
        }
        let live = self.get(resource, &action.key).ok_or_else(|| Status::not_found(resource, name))?.clone();
        if action.uid.as_ref().is_some_and(|uid| *uid != live.uid)
            || action.revision.is_some_and(|at| at != live.revision)
        {
            return Err(Status::conflict(resource, name, "the object has been modified"));
        }
        let next = match &action.verb {
            Verb::Ask(_) => return Ok(name.into()),
            Verb::ConfirmGone => return action.confirmed_gone_by(Ok(live.value)).map(|()| name.into()),
            Verb::Confirm => return action.confirmed_by(&live).map(|()| name.into()),
            Verb::Create(_) if Pod(&live).is_bound() || live.is_terminating() => {
                return Err(Status::conflict(resource, name, "bound"));
            }
            Verb::Create(binding) => {
                Some(merge_patch(&live, &value!({ "spec": { "nodeName": &binding["target"]["name"] } })))
            }
            Verb::Update(object) => updated(&live, object.clone(), action.subresource),
            Verb::Patch(patch) | Verb::Apply { configuration: patch, .. } => {
                updated(&live, merge_patch(&live, patch), action.subresource)
            }
            &Verb::Delete { propagation, grace_seconds } => {
                deleted(&live, DeleteRequest { propagation, grace_seconds, orphan_dependents: None }, now)
            }
        };
        if next.as_ref() != Some(&live.value) {
            self.commit(resource, &action.key, next);
        }
        Ok(name.into())
    }

    fn create(&mut self, resource: &GroupResource, mut object: Value, now: Timestamp) -> Outcome {
        if object.meta().name().is_empty() {
            let name = self.entropy.name(object.meta().generate_name());
            object["metadata"].set("name", name);
        }
        let key = object.meta().key();
        if self.get(resource, &key).is_some() {
            return Err(Status::already_exists(resource, key.name()));
        }
        object["metadata"].set("uid", self.entropy.uid());
        object["metadata"].set("creationTimestamp", now);
        object["metadata"].set("generation", 1);
        if *resource == PODS {
            object.set("status", value!({ "phase": "Pending" }));
            object["spec"].set_default("schedulerName", "default-scheduler");
        }
        self.commit(resource, &key, Some(object));
        Ok(key.name().into())
    }

    fn commit(&mut self, resource: &GroupResource, key: &Key, object: Option<Value>) {
        self.record(Commit { resource: resource.clone(), key: key.clone(), revision: self.revision + 1, object });
    }

    fn record(&mut self, commit: Commit) {
        let id = (commit.resource.clone(), commit.key.clone());
        match commit.clone().into_item() {
            Some(item) => self.objects.insert(id, item),
            None => self.objects.remove(&id),
        };
        self.revision = commit.revision;
        self.feed.push_back(commit);
    }
}

fn updated(live: &Item, mut object: Value, subresource: &str) -> Option<Value> {
    if subresource == "status" {
        object.set("spec", &live["spec"]);
    } else if object["spec"] != live["spec"] {
        object["metadata"].set("generation", live.meta().generation() + 1);
    }
    let held = live.resource == NAMESPACES && !object["spec"]["finalizers"].is_zero();
    (held || !removed_by_update(live, &object)).then_some(object)
}

fn deleted(live: &Item, request: DeleteRequest, now: Timestamp) -> Option<Value> {
    if live.resource == NAMESPACES {
        return Some(merge_patch(live, &value!({ "metadata": { "deletionTimestamp": now } })));
    }
    let lingers = Pod(live).is_bound() && !Pod(live).is_finished();
    let grace = (live.resource == PODS).then(|| if lingers { request.grace_seconds.unwrap_or(30) } else { 0 });
    match plan_deletion(live, &request, DefaultPolicy::Delete, grace, now) {
        Deletion::Unchanged => Some(live.value.clone()),
        Deletion::Mark(marked) => Some(marked),
        Deletion::Remove(_) => None,
    }
}
