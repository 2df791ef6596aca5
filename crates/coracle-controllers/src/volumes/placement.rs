//! What a Pod's claims mean for its choice of node, and the node for the claims that waited for it.

use coracle_kinds::pod::node_selector_matches;
use coracle_kinds::storage::class_of;
use coracle_object::{Value, value};

use super::binding::{capacity, is_reserved_for, reserve};
use super::claims::{SELECTED_NODE, binds_late};
use super::offers::{is_free, mismatch, selector_of};
use crate::cluster::{Cluster, Item};
use crate::engine::Action;
use crate::pod::Pod;
use coracle_object::resources::{CLAIMS, STORAGE_CLASSES, VOLUMES};

#[derive(Default)]
pub struct Storage<'a> {
    bound: Vec<&'a Item>,
    waiting: Vec<Waiting<'a>>,
}

struct Waiting<'a> {
    claim: &'a Item,
    class: &'a Item,
    /// The best first.
    volumes: Vec<&'a Item>,
}

impl<'a> Storage<'a> {
    pub fn of(pod: &Item, cluster: &'a Cluster) -> Storage<'a> {
        let mut storage = Storage::default();
        for claim in Pod(pod).claims().filter_map(|name| cluster.get(&CLAIMS, &pod.sibling(&name))) {
            let class = class_of(claim).and_then(|name| cluster.named(&STORAGE_CLASSES, name));
            match (cluster.named(&VOLUMES, claim["spec"]["volumeName"].str()), class) {
                (Some(volume), _) => storage.bound.push(volume),
                (None, Some(class)) if binds_late(claim, cluster) => {
                    storage.waiting.push(Waiting { claim, class, volumes: candidates(claim, cluster) });
                }
                _ => {}
            }
        }
        storage
    }

    /// Whether the Pod must wait for claims to be bound once it has chosen its node.
    pub fn is_pending(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn conflict(&self, node: &Item) -> Option<&'static str> {
        if !self.bound.iter().all(|volume| reaches(volume, node)) {
            return Some("node(s) didn't match PersistentVolume's node affinity");
        }
        self.provide(node).is_none().then_some("node(s) didn't find available persistent volumes to bind")
    }

    /// Reserves a volume for each waiting claim or asks for one on the node, unless some claim can have neither.
    pub fn provide(&self, node: &Item) -> Option<Vec<Action>> {
        let (mut taken, mut actions) = (Vec::new(), Vec::new());
        for Waiting { claim, class, volumes } in &self.waiting {
            let volume = volumes.iter().find(|volume| reaches(volume, node) && !taken.contains(&&volume.uid));
            match (claim.meta().annotation(SELECTED_NODE), volume) {
                (Some(selected), _) if selected == node.name() => {}
                (None, Some(volume)) => {
                    taken.push(&volume.uid);
                    actions.extend(reserve(volume, claim));
                }
                (None, None) if provisions_on(class, node) => {
                    actions.push(Action::set_metadata(claim, "annotations", value!({ (SELECTED_NODE): node.name() })));
                }
                _ => return None,
            }
        }
        Some(actions)
    }
}

fn candidates<'a>(claim: &Item, cluster: &'a Cluster) -> Vec<&'a Item> {
    if let Some(reserved) = cluster.all(&VOLUMES).find(|volume| is_reserved_for(volume, claim)) {
        return vec![reserved];
    }
    let selector = selector_of(claim);
    let suits = |it: &&Item| is_free(it) && selector.matches(it.meta().labels()) && mismatch(it, claim, true).is_none();
    let mut volumes: Vec<_> = cluster.all(&VOLUMES).filter(suits).collect();
    volumes.sort_by_cached_key(|volume| capacity(volume));
    volumes
}

fn reaches(volume: &Item, node: &Item) -> bool {
    let required = volume.at("spec.nodeAffinity.required");
    required.is_null() || node_selector_matches(required, node)
}

fn provisions_on(class: &Item, node: &Item) -> bool {
    let holds = |it: &Value| it["values"].strings().any(|value| node.meta().label(it["key"].str()) == Some(value));
    let matches = |term: &Value| !term.is_zero() && term["matchLabelExpressions"].items().iter().all(holds);
    let allowed = class["allowedTopologies"].items();
    class["provisioner"] != "kubernetes.io/no-provisioner" && (allowed.is_empty() || allowed.iter().any(matches))
}
