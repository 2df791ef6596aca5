//! What a cluster holds, seen without the code under test.

use std::collections::BTreeMap;

use anyhow::Result;
use coracle_object::{OwnerReference, Value};

use super::Trial;
use crate::Stage;

const LISTS: [&str; 19] = [
    "/api/v1/configmaps",
    "/api/v1/endpoints",
    "/api/v1/namespaces",
    "/api/v1/persistentvolumeclaims",
    "/api/v1/pods",
    "/api/v1/replicationcontrollers",
    "/api/v1/secrets",
    "/api/v1/serviceaccounts",
    "/api/v1/services",
    "/apis/apiextensions.k8s.io/v1/customresourcedefinitions",
    "/apis/apps/v1/controllerrevisions",
    "/apis/apps/v1/daemonsets",
    "/apis/apps/v1/deployments",
    "/apis/apps/v1/replicasets",
    "/apis/apps/v1/statefulsets",
    "/apis/batch/v1/cronjobs",
    "/apis/batch/v1/jobs",
    "/apis/discovery.k8s.io/v1/endpointslices",
    "/apis/rbac.authorization.k8s.io/v1/clusterroles",
];

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Entry {
    /// The namespace, or else the name. Either has its trial's name in it.
    pub home: String,
    pub name: String,
    pub is_terminating: bool,
    pub finalizers: Value,
    pub owners: Vec<String>,
}

/// By UID.
pub(super) type Census = BTreeMap<String, Entry>;

pub(super) fn take(stage: &Stage, trials: &[Trial]) -> Result<Census> {
    let custom = trials.iter().filter_map(|trial| Some(format!("/apis/{}/widgets", trial.widgets.as_ref()?)));
    let mut census = Census::new();
    for path in LISTS.map(str::to_owned).into_iter().chain(custom) {
        for object in stage.client.get(&path)?.body["items"].items() {
            let meta = object.meta();
            let blocks = |it: OwnerReference| if it.blocks_owner_deletion() { "!" } else { "" };
            let entry = Entry {
                home: [meta.namespace(), meta.name()].into_iter().find(|it| !it.is_empty()).unwrap_or_default().into(),
                name: format!("{}/{}", path.rsplit('/').next().unwrap_or_default(), meta.name()),
                is_terminating: meta.is_terminating(),
                finalizers: object["metadata"]["finalizers"].clone(),
                owners: meta.owners().map(|it| format!("{}{}", it.name(), blocks(it))).collect(),
            };
            if trials.iter().any(|trial| entry.belongs_to(trial)) {
                census.insert(meta.uid().into(), entry);
            }
        }
    }
    Ok(census)
}

impl Entry {
    pub fn belongs_to(&self, trial: &Trial) -> bool {
        self.home.split('.').any(|part| part == trial.room.name)
    }

    /// Whether becoming `after` is what a preview means by this fate.
    pub fn meets(&self, fate: &str, after: Option<&Entry>, is_namespace_terminating: bool) -> bool {
        let Some(after) = after else { return fate == "deleted" };
        let was_spared = after.is_terminating == self.is_terminating;
        match fate {
            "blocked" => after.is_terminating || is_namespace_terminating,
            "orphaned" => was_spared && after.owners.is_empty() && !self.owners.is_empty(),
            "kept" => was_spared && !after.owners.is_empty(),
            "untouched" => was_spared && after.owners == self.owners,
            _ => false,
        }
    }
}
