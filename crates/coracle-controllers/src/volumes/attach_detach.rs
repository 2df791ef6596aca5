//! Keeps a VolumeAttachment for each CSI volume that a node's Pods need, and lists the attached ones on the Node.
//!
//! It acts for the nodes that ask for it, as real kubelets do. The driver's own attacher does the attaching.

use std::collections::{BTreeMap, BTreeSet};

use coracle_object::resources::{CSI_DRIVERS, NODES, PODS, PVCS, PVS};
use coracle_object::text::quote;
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Key, Str, Value, conditions, value};
use ring::digest::{SHA256, digest};
use rustc_hash::FxHashMap;

use super::single_node::{is_attached, is_shared, multi_attach_error};
use super::stock::ATTACHMENTS;
use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Event;
use crate::pod::Pod;

pub const FAILED_ATTACH: &str = "FailedAttachVolume";
const MANAGED: &str = "volumes.kubernetes.io/controller-managed-attach-detach";
const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";
/// How long a node that is not ready may go on saying that it uses a volume.
const UNMOUNT_SECONDS: i64 = 360;

pub static SPEC: Spec = Spec::new("attach-detach", "attachdetach-controller", |_| Box::<AttachDetach>::default());

/// Keys are nodes.
#[derive(Default)]
struct AttachDetach {
    /// The attachments that this controller made, after the name of their node, and of their volume.
    by_node: BTreeSet<(Str, Key)>,
    by_volume: BTreeSet<(Str, Key)>,
    /// By volume, the node that last asked for an attachment, which the view may not show yet.
    claimed: FxHashMap<Str, Key>,
    /// Since when each attachment has not been needed.
    unneeded: FxHashMap<Key, Timestamp>,
    /// By node, the Events that hold at present, so that each is given once.
    said: FxHashMap<Key, BTreeSet<(Str, String)>>,
}

/// A volume, and the Pods of one node that need it.
struct Need<'a> {
    volume: &'a Item,
    claim: &'a Item,
    pods: Vec<&'a Item>,
}

fn under<'a>(index: &'a BTreeSet<(Str, Key)>, name: &'a str) -> impl Iterator<Item = &'a Key> {
    index.range((Str::from(name), Key::default())..).take_while(move |(own, _)| own == name).map(|(_, key)| key)
}

fn volume_of(attachment: &Item) -> &str {
    attachment.at("spec.source.persistentVolumeName").str()
}

/// As a Node's status names it.
fn unique_name(volume: &Item) -> String {
    let csi = &volume["spec"]["csi"];
    format!("kubernetes.io/csi/{}^{}", csi["driver"].str(), csi["volumeHandle"].str())
}

/// A kubelet works out the same name.
fn attachment_key(volume: &Item, node: &str) -> Key {
    let csi = &volume["spec"]["csi"];
    let sum = digest(&SHA256, [csi["volumeHandle"].str(), csi["driver"].str(), node].concat().as_bytes());
    Key::parse(&format!("csi-{}", sum.as_ref().iter().map(|byte| format!("{byte:02x}")).collect::<String>()))
}

impl Controller for AttachDetach {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let (item, cluster) = (change.item, context.cluster);
        if change.is(&ATTACHMENTS) {
            self.index(change);
        }
        let is_managed = |node: &&Item| node.meta().annotation(MANAGED).is_some();
        let mut wake = |pod: &Item| {
            let node = Pod(pod).node();
            if cluster.named(&NODES, node).filter(is_managed).is_some() || under(&self.by_node, node).next().is_some() {
                queue.add(&Key::parse(node));
            }
        };
        if change.is(&PODS) && Pod(item).claims().next().is_some() && change.touches(&["spec.nodeName", "status.phase"])
        {
            wake(item);
        } else if change.is(&PVCS) {
            cluster.pods_claiming(&item.key).for_each(wake);
        } else if change.is(&ATTACHMENTS) {
            let claim = cluster.named(&PVS, volume_of(item)).and_then(super::binding::claim_key);
            claim.iter().flat_map(|claim| cluster.pods_claiming(claim)).for_each(wake);
            queue.add(&Key::parse(item["spec"]["nodeName"].str()));
        } else if change.is(&NODES) && is_managed(&item) {
            queue.add(&item.key);
        } else if change.is(&CSI_DRIVERS) {
            cluster.all(&NODES).filter(is_managed).for_each(|node| queue.add(&node.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let cluster = context.cluster;
        self.claimed.retain(|_, node| node != key);
        let node = cluster.get(&NODES, key).filter(|node| node.meta().annotation(MANAGED).is_some());
        // The Pods of a Node that has gone keep what they have until they are collected.
        let mut needs = needs(key.name(), cluster);
        needs.retain(|name, _| node.is_some() || cluster.get(&ATTACHMENTS, name).is_some());
        let (mut attached, mut outcomes) = (BTreeSet::new(), Vec::new());
        for (name, need) in &needs {
            self.unneeded.remove(name);
            let outcome = match cluster.get(&ATTACHMENTS, name) {
                Some(attachment) => progress(attachment, need),
                None => self.attach(name, need, key, cluster, plan),
            };
            attached.extend(outcome.as_ref().is_some_and(Result::is_ok).then(|| unique_name(need.volume)));
            outcomes
                .extend(outcome.iter().flat_map(|outcome| need.pods.iter().map(move |pod| (*pod, outcome.clone()))));
        }
        let mut detachments = Vec::new();
        for attachment in under(&self.by_node, key.name()).filter(|name| !needs.contains_key(name)) {
            let Some(attachment) = cluster.get(&ATTACHMENTS, attachment).filter(|it| !it.is_terminating()) else {
                continue;
            };
            let name = cluster.named(&PVS, volume_of(attachment)).map(unique_name);
            let since = *self.unneeded.entry(attachment.key.clone()).or_insert(context.now);
            match name.filter(|name| node.is_some_and(|node| is_in_use(node, name, since, context.now, plan))) {
                Some(name) => attached.extend(attachment["status"]["attached"].bool().then_some(name)),
                None => detachments.push(Action::delete(attachment).at_any_revision()),
            }
        }
        // A kubelet must stop counting on a volume before it is taken away.
        plan.extend(node.and_then(|node| self.list_attached(node, &attached)));
        plan.then().extend(detachments);
        self.announce(key, outcomes, plan);
    }
}

/// By the name of its attachment.
fn needs<'a>(node: &'a str, cluster: &'a Cluster) -> BTreeMap<Key, Need<'a>> {
    let mut needs = BTreeMap::new();
    for pod in cluster.pods_on(node).filter(|pod| !Pod(pod).is_finished()) {
        for claim in Pod(pod).claims().filter_map(|name| cluster.get(&PVCS, &pod.sibling(&name))) {
            if let Some(volume) = cluster.named(&PVS, claim["spec"]["volumeName"].str())
                && claim["status"]["phase"] == "Bound"
                && volume["spec"]["csi"].is_set()
                && is_attached(volume, cluster)
            {
                let need = needs.entry(attachment_key(volume, node));
                need.or_insert(Need { volume, claim, pods: Vec::new() }).pods.push(pod);
            }
        }
    }
    needs
}

/// The message of an Event about success or failure, once there is either.
type Progress = Option<Result<String, String>>;

fn progress(attachment: &Item, need: &Need) -> Progress {
    let name = quote(need.volume.name());
    if attachment["status"]["attached"].bool() && !attachment.is_terminating() {
        return Some(Ok(format!("AttachVolume.Attach succeeded for volume {name} ")));
    }
    let problem = attachment.at("status.attachError.message").as_str()?;
    Some(Err(format!("AttachVolume.Attach failed for volume {name} : {problem}")))
}

fn is_in_use(node: &Item, volume: &str, unneeded_since: Timestamp, now: Timestamp, plan: &mut Plan) -> bool {
    node["status"]["volumesInUse"].strings().any(|used| used == volume)
        && node["spec"]["taints"].items().iter().all(|taint| taint["key"] != OUT_OF_SERVICE)
        && (conditions::is_true(&node["status"], "Ready")
            || !plan.has_reached(add_seconds(unneeded_since, UNMOUNT_SECONDS), now))
}

impl AttachDetach {
    fn index(&mut self, change: &Change) {
        let item = change.item;
        let is_ours =
            item["metadata"]["managedFields"].items().iter().any(|entry| entry["manager"] == SPEC.field_manager);
        for (index, name) in
            [(&mut self.by_node, item["spec"]["nodeName"].str()), (&mut self.by_volume, volume_of(item))]
        {
            let entry = (name.into(), item.key.clone());
            if change.new.is_some() && is_ours {
                index.insert(entry)
            } else {
                index.remove(&entry)
            };
        }
        if change.new.is_none() {
            self.unneeded.remove(&item.key);
        }
    }

    fn attach(&mut self, name: &Key, need: &Need, node: &Key, cluster: &Cluster, plan: &mut Plan) -> Progress {
        let volume = need.volume;
        let is_elsewhere =
            under(&self.by_volume, volume.name()).next().is_some() || self.claimed.contains_key(volume.name());
        if is_elsewhere && !is_shared(volume) {
            let is_holder = |pod: &&Item| {
                let has_it = || cluster.get(&ATTACHMENTS, &attachment_key(volume, Pod(pod).node())).is_some();
                !Pod(pod).is_finished() && has_it()
            };
            // The other node's attachment is about to show, and brings another look.
            under(&self.by_volume, volume.name()).next()?;
            let holders = cluster.pods_claiming(&need.claim.key).filter(is_holder).map(Item::name).collect();
            return Some(Err(multi_attach_error(volume, holders)));
        }
        self.claimed.insert(volume.name().into(), node.clone());
        let spec = value!({
            "attacher": volume.at("spec.csi.driver"),
            "nodeName": node.name(),
            "source": { "persistentVolumeName": volume.name() },
        });
        let metadata = value!({ "name": name.name() });
        let attachment = value!({ "apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment", "metadata": metadata, "spec": spec });
        plan.add(Action::create(&ATTACHMENTS, attachment));
        None
    }

    /// A list that a client wrote is left alone until this controller has something of its own to say.
    fn list_attached(&self, node: &Item, attached: &BTreeSet<String>) -> Option<Action> {
        let listed: Value = attached.iter().map(|name| value!({ "name": name, "devicePath": "" })).collect();
        let is_involved = !attached.is_empty() || under(&self.by_node, node.name()).next().is_some();
        (is_involved && listed.items() != node["status"]["volumesAttached"].items()).then(|| {
            let mut patch = value!({});
            patch["status"]["volumesAttached"] = if attached.is_empty() { Value::Null } else { listed };
            Action::patch(node, patch).through("status").at_any_revision()
        })
    }

    fn announce(&mut self, node: &Key, outcomes: Vec<(&Item, Result<String, String>)>, plan: &mut Plan) {
        let said = self.said.remove(node).unwrap_or_default();
        for (pod, outcome) in outcomes {
            let (Ok(message) | Err(message)) = &outcome;
            let entry = (pod.uid.clone(), message.clone());
            if !said.contains(&entry) {
                plan.event(match &outcome {
                    Ok(_) => Event::normal(pod, "SuccessfulAttachVolume", message),
                    Err(_) => Event::warning(pod, FAILED_ATTACH, message),
                });
            }
            self.said.entry(node.clone()).or_default().insert(entry);
        }
    }
}
