//! The Secrets, ConfigMaps and keys that Pods miss, and whether each is taken as made.
//!
//! Each object has a key in the kubelet's queue, so the question is asked once for all the Pods that miss it.

use std::collections::BTreeSet;

use coracle_kubelet::{Reference, references};
use coracle_object::resources::{CONFIG_MAPS, PODS, SECRETS};
use coracle_object::time::{SignedDuration, Timestamp};
use coracle_object::{GroupResource, Key};
use rustc_hash::FxHashMap;

use super::lookup::{Lookup, is_root_ca};
use crate::cluster::{Change, Item};
use crate::engine::{Context, Inquiry, Plan, Question, Queue};
use crate::nodes::makers::has_started;

/// For each missing object, before asking again. What would make one often comes as many changes in a row.
const PAUSE: SignedDuration = SignedDuration::from_millis(5);

#[derive(Default)]
pub struct MissingObjects {
    objects: FxHashMap<Key, Missing>,
    /// Whether all are about to be asked about again.
    is_recheck_due: bool,
}

#[derive(Default)]
struct Missing {
    pods: BTreeSet<Key>,
    verdicts: FxHashMap<Reference, Option<bool>>,
    inquiries: Vec<(Reference, Inquiry)>,
    /// Whether a verdict of no may have been overtaken.
    is_stale: bool,
}

/// No Pod has a colon in its name.
fn key_of(namespace: &str, resource: &GroupResource, name: &str) -> Key {
    Key::new(namespace, &format!("{resource}:{name}"))
}

/// Whether a change could give a missing object a maker: new rights, a Pod that starts, or a custom object.
fn may_add_maker(change: &Change) -> bool {
    let (Some(new), group) = (change.new, change.item.resource.group.as_str()) else { return false };
    if change.is(&PODS) {
        return has_started(new) && !change.old.is_some_and(|old| has_started(old));
    }
    let is_custom = group.contains('.') && !["coordination.k8s.io", "discovery.k8s.io"].contains(&group);
    is_custom && change.touches(&["spec", "rules", "subjects"])
}

impl MissingObjects {
    pub fn observe(&mut self, change: &Change, now: Timestamp, queue: &mut Queue) {
        if self.objects.is_empty() {
            return;
        }
        if change.is(&SECRETS) || change.is(&CONFIG_MAPS) {
            let key = key_of(change.item.namespace(), &change.item.resource, change.item.name());
            self.objects.remove(&key).iter().flat_map(|missing| &missing.pods).for_each(|pod| queue.add(pod));
        } else if !self.is_recheck_due && may_add_maker(change) {
            self.is_recheck_due = true;
            let pause = PAUSE.saturating_mul(self.objects.len().try_into().unwrap_or(i32::MAX));
            queue.add_at(&Key::default(), now.checked_add(pause).unwrap_or(now));
        }
    }

    pub fn forget(&mut self, pod: &Item) {
        if self.objects.is_empty() {
            return;
        }
        for reference in references(&pod["spec"]) {
            let key = key_of(pod.namespace(), reference.resource, &reference.name);
            if self.objects.get_mut(&key).is_some_and(|it| it.pods.remove(&pod.key) && it.pods.is_empty()) {
                self.objects.remove(&key);
            }
        }
    }

    /// What the Pod misses that is taken as made. If that is not known yet, it is planned again once it is.
    pub fn assumed(
        &mut self,
        pod: &Item,
        lookup: &Lookup,
        may_assume: bool,
        plan: &mut Plan,
    ) -> Option<Vec<Reference>> {
        let (mut assumed, mut is_known) = (Vec::new(), true);
        let is_missing = |reference: &Reference| !is_root_ca(reference) && !reference.exists(pod.namespace(), lookup);
        for reference in references(&pod["spec"]).filter(is_missing) {
            let key = key_of(pod.namespace(), reference.resource, &reference.name);
            let missing = self.objects.entry(key.clone()).or_default();
            missing.pods.insert(pod.key.clone());
            if !may_assume {
                continue;
            }
            match missing.verdicts.entry(reference.clone()).or_default() {
                Some(is_made) => assumed.extend(is_made.then_some(reference)),
                None => {
                    is_known = false;
                    plan.hand_on(key);
                }
            }
        }
        is_known.then_some(assumed)
    }

    /// For a key that is no Pod's.
    pub fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        if *key == Key::default() {
            self.is_recheck_due = false;
            for (key, missing) in &mut self.objects {
                missing.is_stale = true;
                plan.hand_on(key.clone());
            }
        } else if let Some(missing) = self.objects.get_mut(key) {
            missing.take_answers(plan);
            missing.ask(context, plan);
        }
    }
}

impl Missing {
    fn take_answers(&mut self, plan: &mut Plan) {
        let mut has_news = false;
        for (reference, inquiry) in self.inquiries.drain(..) {
            let verdict = Some(inquiry.answer().is_ok_and(|is_made| is_made.bool()));
            has_news |= self.verdicts.insert(reference, verdict) != Some(verdict);
        }
        self.pods.iter().filter(|_| has_news).for_each(|pod| plan.hand_on(pod.clone()));
    }

    /// What has been made stays so.
    fn ask(&mut self, context: &Context, plan: &mut Plan) {
        let Some(pod) = self.pods.iter().find_map(|pod| context.cluster.get(&PODS, pod)) else { return };
        let is_stale = std::mem::take(&mut self.is_stale);
        for (reference, _) in
            self.verdicts.iter().filter(|(_, verdict)| verdict.is_none_or(|is_made| !is_made && is_stale))
        {
            let inquiry = plan.ask(pod, Question::WouldBeMade(reference.clone()), context.now);
            self.inquiries.push((reference.clone(), inquiry));
        }
    }
}
