//! What the observer does with each request and watch.

use std::sync::Arc;
use std::time::Duration;

use coracle_api::Api;
use coracle_http::{Attempt, InterceptedWatch, Interceptor, lost_reply};
use coracle_object::{Key, Status, Value, wildcard};
use coracle_store::Proposal;
use futures_util::future::BoxFuture;
use tokio::sync::watch;

use super::journal::is_noise;
use super::{Hold, Life, Observer, STORY_USER};
use crate::plan::{Perturbation, Target, WriteFault};

/// A real server takes this long and more, in which the write's event reaches the writer's cache.
const REPLY_DELAY: Duration = Duration::from_millis(2);

impl Observer {
    fn is_about_samples(&self, attempt: &Attempt) -> bool {
        let info = &attempt.resource.info;
        self.reconciled.iter().any(|(group, kind)| *group == info.group && *kind == info.kind)
    }

    /// Notes a request of the operator's, and gives what is to happen to it before it is served.
    fn admit(&self, api: &Api, attempt: &Attempt) -> Option<WriteFault> {
        let inner = &mut *self.inner.lock();
        let resource = attempt.resource.stored_name();
        inner.journal.meet_operator(api, attempt);
        inner.traffic.has_made_requests = true;
        inner.traffic.writes_in_flight += usize::from(attempt.is_write);
        if is_noise(resource) {
            return None;
        }
        inner.traffic.distinct_requests += usize::from(inner.seen.insert((attempt.verb.clone(), resource.clone())));
        inner.traffic.is_ready |= !attempt.is_write && (self.reconciled.is_empty() || self.is_about_samples(attempt));
        let (write_fault, what) = match inner.pending.clone().filter(|_| attempt.is_write)? {
            Perturbation::WatchLags(resource) => {
                inner.set_hold(Hold::Only(resource.clone()));
                (None, format!("From the operator's first write on, its watch of {resource} falls behind."))
            }
            Perturbation::At(target, write_fault) if is_like(&target, attempt) && inner.passed + 1 == target.nth => {
                let request = describe(attempt);
                match write_fault {
                    WriteFault::ServerError => {
                        (Some(write_fault), format!("The operator's {request} fails with a 500."))
                    }
                    WriteFault::Conflict => {
                        (Some(write_fault), format!("Someone else writes just before the operator's {request}."))
                    }
                    WriteFault::Crash | WriteFault::LostReply => return None,
                }
            }
            _ => return None,
        };
        inner.strike(api, what);
        write_fault
    }

    /// Notes how a write of the operator's went, and gives what is to happen to its reply.
    fn conclude(&self, api: &Api, attempt: &Attempt, outcome: Result<&Value, &Status>) -> Option<WriteFault> {
        let inner = &mut *self.inner.lock();
        inner.traffic.writes_in_flight -= 1;
        let has_changed_something = inner.journal.answer(api, attempt, outcome);
        let Some(Perturbation::At(target, write_fault)) = inner.pending.clone() else { return None };
        if !has_changed_something || !is_like(&target, attempt) {
            return None;
        }
        inner.passed += 1;
        let request = describe(attempt);
        let what = match write_fault {
            _ if inner.passed != target.nth => return None,
            WriteFault::Crash => format!("The operator is killed just after its {request}."),
            WriteFault::LostReply => format!("The operator's {request} succeeds, but is answered with a timeout."),
            WriteFault::Conflict | WriteFault::ServerError => return None,
        };
        inner.strike(api, what);
        if write_fault == WriteFault::Crash {
            self.life.send_replace(Life::Dying);
        }
        Some(write_fault)
    }

    /// A dying operator hears nothing more.
    async fn unless_dying(&self) -> Result<(), Status> {
        let (is_dying, mut life) = (self.life() == Life::Dying, self.life.subscribe());
        let _ = life.wait_for(|life| if is_dying { *life != Life::Dying } else { *life == Life::Up }).await.map(drop);
        if is_dying { Err(lost_reply()) } else { Ok(()) }
    }
}

impl Interceptor for Observer {
    fn before<'a>(&'a self, api: &'a Api, attempt: &'a Attempt) -> BoxFuture<'a, Result<(), Status>> {
        Box::pin(async move {
            if attempt.user == STORY_USER {
                if is_step_of_script(attempt) {
                    self.inner.lock().traffic.script_writes_waiting += 1;
                    self.script_gate.acquire().await.into_iter().for_each(|permit| permit.forget());
                    self.inner.lock().traffic.script_writes_waiting -= 1;
                }
                return Ok(());
            }
            self.unless_dying().await?;
            match self.admit(api, attempt) {
                Some(WriteFault::Conflict) => touch(api, attempt).await,
                Some(_) => {
                    let refusal = Status::internal("injected by coracle explore");
                    self.conclude(api, attempt, Err(&refusal));
                    return Err(refusal);
                }
                None => {}
            }
            Ok(())
        })
    }

    fn after_write<'a>(
        &'a self,
        api: &'a Api,
        attempt: &'a Attempt,
        outcome: Result<&'a Value, &'a Status>,
    ) -> BoxFuture<'a, Result<(), Status>> {
        Box::pin(async move {
            if attempt.user == STORY_USER {
                self.inner.lock().traffic.script_writes_done += usize::from(is_step_of_script(attempt));
                return Ok(());
            }
            if attempt.is_write && self.conclude(api, attempt, outcome) == Some(WriteFault::LostReply) {
                return Err(lost_reply());
            }
            tokio::time::sleep(REPLY_DELAY).await;
            self.unless_dying().await
        })
    }

    fn list_revision(&self, _: &Api, attempt: &Attempt) -> Option<u64> {
        let (revision, only_samples) = self.inner.lock().stale?;
        let is_stale =
            attempt.accepts_stale && attempt.user != STORY_USER && (!only_samples || self.is_about_samples(attempt));
        is_stale.then_some(revision)
    }

    fn watch(self: Arc<Self>, _: &Api, attempt: &Attempt) -> Option<InterceptedWatch> {
        if attempt.user == STORY_USER {
            return None;
        }
        let (mut inner, resource) = (self.inner.lock(), attempt.resource.stored_name());
        let (sender, orders) = watch::channel(inner.orders_for(resource));
        inner.watches.retain(|(_, orders)| !orders.is_closed());
        inner.watches.push((resource.clone(), sender));
        Some(InterceptedWatch { orders, guard: Box::new(()) })
    }
}

fn is_step_of_script(attempt: &Attempt) -> bool {
    attempt.is_write && attempt.resource.allows("list") && !is_noise(attempt.resource.stored_name())
}

fn is_like(target: &Target, attempt: &Attempt) -> bool {
    (&target.verb, &target.subresource) == (&attempt.verb, &attempt.subresource)
        && target.id.resource == *attempt.resource.stored_name()
        && wildcard::matches(target.id.key.as_str(), Key::new(&attempt.namespace, &attempt.name).as_str())
}

fn describe(attempt: &Attempt) -> String {
    let part = if attempt.subresource.is_empty() { String::new() } else { format!("the {} of ", attempt.subresource) };
    format!("{} of {part}{} {}", attempt.verb, attempt.resource.name, Key::new(&attempt.namespace, &attempt.name))
}

/// A conflict that is only claimed would lack the event that follows a real one, on which an operator may rightly
/// count. So the object gets a new resourceVersion.
async fn touch(api: &Api, attempt: &Attempt) {
    let collection = api.store().collection(attempt.resource.stored_name());
    let key = Key::new(&attempt.namespace, &attempt.name);
    if let Some(live) = collection.get(&key) {
        let proposal = Proposal { collection, key, expected: Some(live.revision), value: Some(live.value.clone()) };
        // If this is stale, someone else has done the job.
        let _ = api.store().commit(proposal).await;
    }
}
