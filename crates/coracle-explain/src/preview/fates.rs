//! Reads each object's fate from a finished simulation.

use std::collections::BTreeMap;

use coracle_object::Str;
use coracle_ownership::{is_container, waits_for_dependents};

use super::simulation::Simulation;
use super::turn::Via;
use super::{Effect, Fate};
use crate::holds::holds;
use crate::model::named;
use crate::words::{listed, sampled};
use crate::{Cause, Lookup, Object};

impl Simulation<'_> {
    /// By UID, with the round that settled it.
    pub fn fates(&self) -> BTreeMap<Str, (Fate, usize)> {
        let mut fates: BTreeMap<_, _> =
            self.rounds.iter().filter_map(|(uid, &round)| Some((uid.clone(), (self.fate(uid)?, round)))).collect();
        let stuck = self.deleted_via.keys().filter_map(|uid| self.overlay.get(uid));
        for container in stuck.filter(|object| is_container(&object.resource.name)) {
            for content in self.overlay.contents(container) {
                let round = self.rounds.get(content.uid()).copied().unwrap_or(usize::MAX);
                fates.insert(content.uid().into(), (Fate::Blocked, round));
            }
        }
        fates
    }

    fn fate(&self, uid: &str) -> Option<Fate> {
        let before = self.overlay.model.get(uid)?;
        let Some(after) = self.overlay.get(uid) else { return Some(Fate::Deleted) };
        let (had, has) = (before.meta().owners().len(), after.meta().owners().len());
        let is_doomed = |owner: &str| match self.overlay.get(owner) {
            Some(owner) => waits_for_dependents(owner.meta()) && self.cascading.contains(owner.uid()),
            None => self.overlay.changed.contains_key(owner),
        };
        let loses_an_owner = after.meta().owners().any(|owner| is_doomed(owner.uid()));
        // The collector unblocks an object to break a cycle. If its delete then loses to that write, and the owner
        // stops waiting but is held by something else, the object is left as it is.
        let is_edited = after.at("metadata.ownerReferences") != before.at("metadata.ownerReferences");
        match after.meta().is_terminating() {
            _ if self.refused.contains_key(uid) => Some(Fate::Blocked),
            true if self.deleted_via.contains_key(uid) || loses_an_owner => Some(Fate::Blocked),
            _ if has < had && has == 0 => Some(Fate::Orphaned),
            _ if is_edited || loses_an_owner || self.refused_edits.contains_key(uid) => Some(Fate::Kept),
            _ => None,
        }
    }

    pub fn effect(&self, object: &Object, fate: Fate) -> Effect {
        let (model, after) = (self.overlay.model, self.overlay.get(object.uid()));
        let via = self.deleted_via.get(object.uid());
        let because = match via {
            Some(Via::Owner(uid) | Via::Container(uid)) => model.get(uid),
            _ => None,
        };
        let mut holds =
            after.filter(|it| it.meta().is_terminating()).map(|it| holds(&self.overlay, it)).unwrap_or_default();
        if let Some(refusal) = self.refused.get(object.uid()) {
            holds.retain(|(cause, _)| !matches!(cause, Cause::Unfinalized(_) | Cause::Stopping { .. }));
            holds.push((Cause::Refused(refusal.clone()), Vec::new()));
        }
        let detail = match (fate, via, because, after) {
            (Fate::Blocked, ..) if holds.is_empty() => {
                "is not deleted until the Pods in its namespace are gone".to_owned()
            }
            (Fate::Blocked, ..) => {
                let each = holds.iter().map(|(cause, awaited)| match awaited.as_slice() {
                    [] => cause.to_string(),
                    awaited => format!("{cause}: {}", sampled(awaited.iter().map(|it| it.id()))),
                });
                each.collect::<Vec<_>>().join("; ")
            }
            (Fate::Deleted, Some(Via::Request), ..) => String::new(),
            (Fate::Deleted, Some(Via::Owner(_)), Some(owner), _) => format!("owned by {}", owner.id()),
            (Fate::Deleted, Some(Via::Container(_)), Some(container), _) => format!("part of {}", container.id()),
            (Fate::Deleted, Some(_), ..) => "has no owner left".to_owned(),
            (Fate::Deleted, None, ..) => "already terminating".to_owned(),
            (_, _, _, Some(after)) => self.survival(object, after),
            _ => String::new(),
        };
        let causes = holds.into_iter().map(|(cause, _)| cause).collect();
        Effect {
            object: object.id(),
            fate,
            step: 0,
            because: because.map(Object::id),
            detail,
            causes,
            or_else: Vec::new(),
        }
    }

    fn survival(&self, before: &Object, after: &Object) -> String {
        if let Some(refusal) = self.refused_edits.get(after.uid()) {
            let webhook = refusal.webhook.as_ref().map(|name| format!("webhook {name} is dead: ")).unwrap_or_default();
            return format!("cannot be released by the collector, because {webhook}{}", refusal.problem);
        }
        let kept = after.meta().owners();
        let unresolved = kept.clone().find_map(|owner| match self.overlay.model.owner(after.meta(), owner) {
            Lookup::Unseen => {
                Some(format!("stays only if its owner {} exists, which could not be looked at", named(owner)))
            }
            lookup @ (Lookup::Unserved | Lookup::OutOfScope) => {
                Some(format!("the collector leaves it alone: its owner {} {}", named(owner), lookup.problem(owner)?))
            }
            _ => None,
        });
        unresolved.unwrap_or_else(|| match kept.len() {
            0 => format!("no longer owned by {}", listed(before.meta().owners().map(named))),
            _ => format!("still owned by {}", listed(kept.map(named))),
        })
    }
}
