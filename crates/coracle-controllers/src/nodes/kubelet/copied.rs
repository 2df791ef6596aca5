//! Pods in a copy of another cluster. A copied Pod stays as its real kubelet left it, well or broken, until something
//! changes it. A new one takes a moment to start.

use std::collections::BTreeSet;

use coracle_kubelet::references;
use coracle_object::resources::{CONFIG_MAPS, PODS, SECRETS};
use coracle_object::time::{SignedDuration, Timestamp};
use coracle_object::{Key, Str};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::cluster::{Change, Cluster, Item};
use crate::engine::{Plan, Queue};
use crate::nodes::pod_status::all_statuses;
use crate::pod::Pod;

/// Real containers are slower than controllers and clients. A Pod that was ready at once would hide the gap in a rollout
/// or a drain, by being there before the one that it replaces has gone.
const START_TIME: SignedDuration = SignedDuration::from_millis(100);

#[derive(Default)]
pub struct CopiedPods {
    /// By UID.
    untouched: FxHashSet<Str>,
    /// Those of them that may be waiting for a Secret or a ConfigMap.
    unconfigured: BTreeSet<Key>,
    /// By UID, when each new Pod may start.
    starts: FxHashMap<Str, Timestamp>,
}

fn is_unconfigured(pod: &Item) -> bool {
    let mut statuses = all_statuses(&pod["status"]);
    match Pod(pod).phase() {
        "Pending" => !statuses.any(|status| status.at("state.waiting.reason").str().contains("Image")),
        _ => statuses.any(|status| *status.at("state.waiting.reason") == "CreateContainerConfigError"),
    }
}

/// Whether a change to a Pod calls for its kubelet.
fn is_news(change: &Change) -> bool {
    let settings = |pod: &Item| {
        let own = pod.meta().annotations().iter().filter(|(key, _)| key.starts_with("simulated.coracle/"));
        own.map(|(key, text)| (key.clone(), text.clone())).collect::<Vec<_>>()
    };
    let differs =
        |(old, new): (&Item, &Item)| Pod(old).is_ready() != Pod(new).is_ready() || settings(old) != settings(new);
    change.touches(&["spec", "metadata.deletionGracePeriodSeconds"]) || change.old.zip(change.new).is_some_and(differs)
}

fn changes_keys(change: &Change) -> bool {
    (change.is(&SECRETS) && change.touches(&["data"]))
        || (change.is(&CONFIG_MAPS) && change.touches(&["data", "binaryData"]))
}

impl CopiedPods {
    pub fn observe(&mut self, change: &Change, cluster: &Cluster, queue: &mut Queue) {
        let item = change.item;
        if change.old.is_none() && item.is_as_copied {
            if change.is(&PODS) {
                self.untouched.insert(item.uid.clone());
                self.unconfigured.extend(is_unconfigured(item).then(|| item.key.clone()));
            }
        } else if change.is(&PODS) && is_news(change) {
            self.release(item);
        } else if change.new.is_some() && changes_keys(change) {
            let needs_it = |pod: &&Item| {
                pod.namespace() == item.namespace()
                    && references(&pod["spec"]).any(|it| *it.resource == item.resource && it.name == item.name())
            };
            let waiting = self.unconfigured.iter().filter_map(|key| cluster.get(&PODS, key));
            for pod in waiting.filter(needs_it).collect::<Vec<_>>() {
                self.release(pod);
                queue.add(&pod.key);
            }
        }
    }

    fn release(&mut self, pod: &Item) {
        self.untouched.remove(&pod.uid);
        self.unconfigured.remove(&pod.key);
        self.starts.remove(&pod.uid);
    }

    /// Whether the kubelet is to leave a Pod alone for now.
    pub fn holds(&mut self, pod: &Item, now: Timestamp, plan: &mut Plan) -> bool {
        if self.untouched.contains(&pod.uid) {
            return true;
        }
        if pod["status"]["startTime"].is_set() || pod.is_terminating() {
            return false;
        }
        let start = *self.starts.entry(pod.uid.clone()).or_insert(now.checked_add(START_TIME).unwrap_or(now));
        !plan.has_reached(start, now)
    }
}
