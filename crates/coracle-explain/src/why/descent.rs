//! Follows what an object waits for, down to what waits for nothing else.

use coracle_object::Value;
use coracle_object::resources::{CRDS, NAMESPACES};
use rustc_hash::FxHashSet;

use super::{Hold, Link, Probe, Probes, Root, webhooks};
use crate::cause::{Cause, FinalizerWork};
use crate::holds::{Holding, holds};
use crate::model::named;
use crate::overlay::Overlay;
use crate::{DEEPEST, Lookup, Object};

pub(super) struct Descent<'a> {
    pub overlay: &'a Overlay<'a>,
    pub probes: &'a Probes,
    pub path: Vec<&'a str>,
    pub seen: FxHashSet<&'a str>,
    pub roots: Vec<Root>,
}

impl<'a> Descent<'a> {
    /// `waiter` is the object that waits for this one, and what for.
    pub fn link(&mut self, object: &'a Object, waiter: Option<(&Object, FinalizerWork)>) -> Link {
        let meta = object.meta();
        let mut link =
            Link { object: object.id(), since: object.terminating_since(), holds: Vec::new(), is_repeat: false };
        let holding = match waiter {
            _ if self.path.contains(&object.uid()) => vec![(Cause::Cycle, Vec::new())],
            Some((waiter, work)) if !meta.is_terminating() || work == FinalizerWork::Orphan => {
                vec![(self.idleness(object, waiter, work), Vec::new())]
            }
            _ if !self.seen.insert(object.uid()) => return Link { is_repeat: true, ..link },
            _ if !meta.is_terminating() => return link,
            _ => self.with_reports(object, holds(self.overlay, object)),
        };
        self.path.push(object.uid());
        for (cause, awaited) in holding {
            let waits_for = match cause {
                Cause::Waiting(work, _) if self.path.len() < DEEPEST => {
                    awaited.into_iter().map(|next| self.link(next, Some((object, work)))).collect()
                }
                _ => Vec::new(),
            };
            let refusal = self.refusal(object, &cause);
            if waits_for.is_empty() {
                // A refused write is the deeper cause: whoever should make it cannot.
                let root = refusal.as_ref().unwrap_or(&cause);
                self.roots.push(Root { object: object.id(), cause: root.clone(), advice: root.advice(object) });
            }
            link.holds.push(Hold { cause, waits_for });
            link.holds.extend(refusal.map(|cause| Hold { cause, waits_for: Vec::new() }));
        }
        self.path.pop();
        link
    }

    /// Why an object that is waited for is not even terminating.
    fn idleness(&self, object: &Object, waiter: &Object, work: FinalizerWork) -> Cause {
        let model = self.overlay.model;
        if work.is_protection() {
            let controllers = std::iter::successors(model.controller(object), |owner| model.controller(owner));
            return Cause::InUse { used: waiter.id(), workload: controllers.take(DEEPEST).last().map(Object::id) };
        }
        let mut owners = object.meta().owners().enumerate().filter(|_| work == FinalizerWork::Foreground);
        let unresolvable = owners.find_map(|(index, owner)| match model.owner(object.meta(), owner) {
            lookup @ (Lookup::Unserved | Lookup::OutOfScope) => {
                Some(Cause::UnresolvableOwner { owner: named(owner), index, problem: lookup.problem(owner)? })
            }
            _ => None,
        });
        unresolvable.unwrap_or(Cause::Untouched(work))
    }

    /// A container's controller may know of contents that could not be listed, or of deletes that fail.
    fn with_reports(&self, object: &Object, mut holding: Vec<Holding<'a>>) -> Vec<Holding<'a>> {
        let looks_empty =
            |cause: &Cause| matches!(cause, Cause::Unfinalized(FinalizerWork::Namespace | FinalizerWork::Definition));
        let is_blind = holding.iter().any(|(cause, _)| looks_empty(cause));
        let is_telling = |condition: &&Value| match condition["type"].str() {
            "Terminating" => object.is(&CRDS) && condition["reason"] == "InstanceDeletionFailed",
            "NamespaceDeletionContentFailure" => object.is(&NAMESPACES),
            _ => object.is(&NAMESPACES) && is_blind,
        };
        let conditions = object["status"]["conditions"].items().iter().filter(|it| it["status"] == "True");
        let reports: Vec<_> =
            conditions.filter(is_telling).map(|it| Cause::Reported { message: it["message"].str().into() }).collect();
        holding.retain(|(cause, _)| reports.is_empty() || !looks_empty(cause));
        holding.extend(reports.into_iter().map(|cause| (cause, Vec::new())));
        holding
    }

    fn refusal(&self, object: &Object, cause: &Cause) -> Option<Cause> {
        let (model, finalizer) = (self.overlay.model, super::awaited_write(cause)?);
        let refusal = match self.probes.get(object.uid()) {
            Some(Probe::Accepted) => None,
            Some(Probe::Refused(message)) => Some(webhooks::observed(model, object, finalizer, message)),
            None => webhooks::foreseen(model, object, finalizer),
        };
        refusal.map(Cause::Refused)
    }
}
