//! What the objects show to exist, and the copy does not have.

use std::collections::BTreeSet;

use coracle_kubelet::references;
use coracle_object::resources::*;
use coracle_object::{GroupResource, Key, Str, Value};
use rustc_hash::FxHashSet;

use super::{Draft, some_of};
use crate::Dump;

/// Without these, a rehearsal misses the most.
static ESSENTIAL: [&GroupResource; 9] =
    [&NODES, &PODS, &REPLICA_SETS, &SERVICES, &PVCS, &SECRETS, &CONFIG_MAPS, &SERVICE_ACCOUNTS, &PDBS];

/// The spec of a Pod, or of a workload's Pods.
fn pod_spec(object: &Value) -> &Value {
    let template = object["spec"].get("jobTemplate").unwrap_or(object).at("spec.template");
    if template.is_set() { &template["spec"] } else { &object["spec"] }
}

fn named_by(object: &Value) -> impl Iterator<Item = (GroupResource, Key)> {
    let (spec, namespace) = (pod_spec(object), object.meta().namespace());
    let account = spec["serviceAccountName"].as_str().map(|name| (&SERVICE_ACCOUNTS, Str::from(name)));
    let named = references(spec).map(|reference| (reference.resource, reference.name)).chain(account);
    named.map(move |(resource, name)| (resource.clone(), Key::new(namespace, &name)))
}

impl Draft {
    /// Pods, and the workloads that make them.
    pub(super) fn pod_specs(&self) -> impl Iterator<Item = (&Value, &Value)> {
        let resources = [&PODS, &DEPLOYMENTS, &STATEFUL_SETS, &DAEMON_SETS, &REPLICA_SETS, &JOBS, &CRON_JOBS];
        resources.into_iter().flat_map(|resource| self.all(resource)).map(|object| (object, pod_spec(object)))
    }

    pub(super) fn note_what_is_lacking(&mut self, dump: &Dump) {
        let uids: FxHashSet<_> = self.everything().map(|object| object.meta().uid()).collect();
        let owners = self.everything().flat_map(|object| object.meta().owners());
        let owners: Vec<_> =
            owners.filter(|it| !uids.contains(it.uid()) && !dump.gone_owners.contains(it.uid())).collect();
        let bound = self.all(&PVS).filter(|volume| volume["status"]["phase"] == "Bound");
        let claims = bound.map(|volume| volume.at("spec.claimRef.uid").str()).filter(|uid| !uids.contains(uid));
        let lacking_uids = owners.iter().map(|owner| owner.uid()).chain(claims).map(Str::from).collect();
        let names = owners.iter().map(|owner| format!("{} {}", owner.kind(), owner.name()));
        let mut notes = Vec::from_iter((!owners.is_empty()).then(|| format!("the owners {}", some_of(names))));

        if !dump.origin.is_listed {
            let is_absent = |resource: &&&GroupResource| !self.original.listed.iter().any(|(own, _)| own == **resource);
            let absent = Vec::from_iter(ESSENTIAL.iter().filter(is_absent).map(|it| it.resource.as_str())).join(", ");
            notes.extend((!absent.is_empty()).then(|| format!("{absent} (the dump has none)")));
            self.original.lacking = self.named_and_missing();
            let names = self.original.lacking.iter().map(|(resource, key)| format!("{resource} {key}"));
            notes.extend((!self.original.lacking.is_empty()).then(|| some_of(names)));
        }
        self.original.lacking_uids = lacking_uids;
        self.original.left_out.extend(notes);
    }

    /// A dump may have only some objects of a kind. One is known to be gone only where a Pod waits and none runs with it.
    fn named_and_missing(&self) -> BTreeSet<(GroupResource, Key)> {
        let is_missing = |(resource, key): &(GroupResource, Key)| {
            self.original.covers(resource, key.namespace()) && self.get(resource, key.namespace(), key.name()).is_none()
        };
        let named_by_pods = |is_pending: bool| {
            let pods = self.all(&PODS).filter(|pod| pod["spec"]["nodeName"].is_set());
            let pods = pods.filter(|pod| (pod["status"]["phase"] == "Pending") == is_pending);
            pods.flat_map(named_by).filter(is_missing).collect::<BTreeSet<_>>()
        };
        let gone = &named_by_pods(true) - &named_by_pods(false);
        let named = self.pod_specs().flat_map(|(object, _)| named_by(object));
        named.filter(|name| is_missing(name) && !gone.contains(name)).collect()
    }
}
