//! Keeping a run's record: the server's feed of writes, joined to the operator's requests.

use std::collections::BTreeSet;

use coracle_api::{Api, Written};
use coracle_http::Attempt;
use coracle_object::resources::{EVENTS, LEASES};
use coracle_object::text::unless_empty;
use coracle_object::{GroupResource, Key, Status, Str, Value};
use coracle_store::Change;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::Instant;

use super::STORY_USER;
use crate::record::{Actor, Event, Record, Request, Write};
use crate::state::{Id, Object};

/// Where clients kept their leader's record before there were Leases.
const LEADER: &str = "control-plane.alpha.kubernetes.io/leader";

/// Events may be lost or repeated, and the rest are heartbeats.
pub fn is_noise(resource: &GroupResource) -> bool {
    *resource == EVENTS || *resource == LEASES || resource.resource.ends_with("kopfpeerings")
}

#[derive(Default)]
pub struct Journal {
    record: Record,
    /// With the time at which it was opened.
    feed: Option<(Instant, UnboundedReceiver<Written>)>,
    operator_users: BTreeSet<Str>,
    pub locks: BTreeSet<Id>,
}

impl Journal {
    pub fn record(&mut self, api: &Api) -> &mut Record {
        let (began, feed) = self.feed.get_or_insert_with(|| {
            let feed = api.writers().follow();
            let (existing, _) = api.store().subscribe();
            let objects = existing.iter().filter_map(|change| {
                let (id, is_custom) = identify(api, change).filter(|(id, _)| !is_noise(&id.resource))?;
                Some((id.clone(), Object::new(&id, change.new.as_ref()?.value.clone(), is_custom)))
            });
            self.record.state.objects = objects.collect();
            (Instant::now(), feed)
        });
        let mut news: Vec<_> = std::iter::from_fn(|| feed.try_recv().ok()).collect();
        news.sort_by_key(|written| written.change.revision);
        let at = began.elapsed();
        for written in news {
            if let Some(write) = self.write(api, written) {
                self.record.add(at, Event::Write(Box::new(write)));
            }
        }
        &mut self.record
    }

    pub fn add(&mut self, api: &Api, event: Event) {
        self.record(api).has_struck |= matches!(event, Event::Perturbation(_));
        let at = self.feed.as_ref().map(|(began, _)| began.elapsed()).unwrap_or_default();
        self.record.add(at, event);
    }

    fn write(&mut self, api: &Api, Written { change, user, .. }: Written) -> Option<Write> {
        let (id, is_custom) = identify(api, &change)?;
        let actor = match user.as_str() {
            STORY_USER => Actor::Story,
            _ if self.operator_users.contains(&user) => Actor::Operator,
            _ => Actor::Cluster,
        };
        let [old, new] = [change.previous, change.new].map(|object| Some(object?.value.clone()));
        let write = Write { actor, user, id, is_custom, revision: change.revision, old, new, request: None };
        if !is_noise(&write.id.resource) && write.object().meta().annotation(LEADER).is_none() {
            return Some(write);
        }
        if actor == Actor::Operator && write.id.resource != EVENTS {
            self.locks.insert(write.id);
        }
        None
    }

    /// The built-in controllers make no requests over HTTP, so whoever does, and is not the script, is the operator.
    pub fn meet_operator(&mut self, api: &Api, attempt: &Attempt) {
        self.operator_users.insert(attempt.user.clone());
        let (record, resource) = (self.record(api), attempt.resource.stored_name());
        if attempt.verb == "watch" {
            record.watched.insert(resource.clone());
        } else if attempt.verb == "list" && attempt.accepts_stale {
            record.listed_from_cache.insert(resource.clone());
        }
    }

    /// Finds the changes that a request has made, and says whether there are any.
    pub fn answer(&mut self, api: &Api, attempt: &Attempt, outcome: Result<&Value, &Status>) -> bool {
        let resource = attempt.resource.stored_name();
        let reply = match outcome {
            Ok(reply) => reply,
            Err(_) if is_noise(resource) => return false,
            Err(refusal) => {
                let id = Id { resource: resource.clone(), key: Key::new(&attempt.namespace, &attempt.name) };
                let reason = refusal.reason.as_str().into();
                self.add(api, Event::Refused { verb: attempt.verb.clone(), id, code: refusal.code, reason });
                return false;
            }
        };
        let name = unless_empty(reply.meta().name()).unwrap_or(&attempt.name);
        let record = self.record(api);
        let stage = record.stage();
        let mut is_first_change = true;
        for entry in record.entries.iter_mut().skip_while(|entry| entry.stage < stage) {
            let Event::Write(write) = &mut entry.event else { continue };
            let is_it = write.id.resource == *resource
                && write.id.key.namespace() == attempt.namespace.as_str()
                && (name.is_empty() || write.id.key.name() == name);
            if is_it && write.actor == Actor::Operator && write.request.is_none() {
                let Attempt { verb, subresource, is_conditional, .. } = attempt.clone();
                write.request = Some(Request { verb, subresource, is_conditional, is_first_change });
                is_first_change = false;
            }
        }
        !is_first_change
    }

    /// A revision in the previous step, and how to say when that was.
    pub fn earlier_moment(&mut self, api: &Api) -> (u64, &'static str) {
        let record = self.record(api);
        let mut writes = record.writes_in(record.stage() - 1).filter(|write| write.actor == Actor::Story);
        match writes.clone().rfind(|write| write.deletes()) {
            Some(deletion) => (deletion.revision, "of just after the delete"),
            None => {
                (writes.next().map_or(api.store().revision(), |first| first.revision - 1), "of before the last step")
            }
        }
    }
}

/// `None` for what the server keeps for itself.
fn identify(api: &Api, change: &Change) -> Option<(Id, bool)> {
    let resource = api.catalog().preferred(&change.resource)?;
    Some((Id { resource: change.resource.clone(), key: change.key.clone() }, resource.is_custom))
}
