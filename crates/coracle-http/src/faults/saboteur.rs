//! The faults' effects on one request.

use std::sync::atomic::Ordering;

use coracle_api::{ListOptions, Request};
use coracle_object::time::after;
use coracle_object::{Status, Value};
use coracle_store::Scan;

use super::{Fault, Faults, Kind, Subject};
use crate::call::Call;
use crate::limits::too_many;

#[derive(Clone, Copy)]
pub(crate) struct Saboteur<'a> {
    faults: &'a Faults,
    call: &'a Call<'a>,
    verb: &'a str,
}

impl<'a> Saboteur<'a> {
    /// `None` while no fault is set.
    pub fn of(call: &'a Call<'a>, verb: &'a str) -> Option<Saboteur<'a>> {
        let faults = call.server.faults.as_deref().filter(|faults| faults.are_set.load(Ordering::Acquire))?;
        Some(Saboteur { faults, call, verb })
    }

    /// Delays or refuses a request, unless its name is in its body and so has to wait for that.
    pub async fn before(self, request: &Request) -> Result<(), Status> {
        if self.has_name_in_body(request) { Ok(()) } else { self.obstruct(request, Value::null()).await }
    }

    pub async fn before_creating(self, request: &Request, object: &Value) -> Result<(), Status> {
        if self.has_name_in_body(request) { self.obstruct(request, object).await } else { Ok(()) }
    }

    /// Replaces the answer to a write that has been committed by the one that upstream gives when etcd is slow.
    pub fn after_write(self, request: &Request, written: &Value) -> Result<(), Status> {
        let is_lost = !request.options.dry_run
            && self.faults.draw(&[Kind::LostReply], &self.subject(request, written), |_| ()).is_some();
        let message = "Timeout: request did not complete within the allotted timeout";
        if is_lost { Err(Status::new(504, "Timeout", message)) } else { Ok(()) }
    }

    /// Makes a list miss every change since the fault was added, and at least the latest one.
    pub fn make_stale(self, request: &Request, options: &mut ListOptions) {
        // A list that names its revision, or continues another, has been promised what it will show.
        let is_free = matches!(options.resource_version.as_str(), "" | "0")
            && options.continue_token.is_empty()
            && options.resource_version_match != "Exact";
        let collection = self.call.server.api.store().collection(request.resource.stored_name());
        let is_remembered = |revision: u64| {
            collection.page(&Scan { revision: Some(revision), limit: Some(0), ..Scan::default() }, |_| true).is_ok()
        };
        let previous = collection.last_change().saturating_sub(1);
        if is_free
            && is_remembered(previous)
            && let Some(added) =
                self.faults.draw(&[Kind::StaleList], &self.subject(request, Value::null()), |fault| fault.revision)
        {
            let revision = if is_remembered(added) { added.min(previous) } else { previous };
            options.resource_version = revision.to_string().into();
            options.resource_version_match = "Exact".into();
        }
    }

    fn has_name_in_body(self, request: &Request) -> bool {
        self.verb == "create" && request.name.is_empty()
    }

    fn subject(self, request: &Request, object: &Value) -> Subject {
        let mut subject = Subject::of(self.call, request, self.verb);
        if self.has_name_in_body(request) {
            let meta = object.meta();
            subject.name = if meta.name().is_empty() { meta.generate_name() } else { meta.name() }.into();
        }
        subject
    }

    async fn obstruct(self, request: &Request, object: &Value) -> Result<(), Status> {
        let (subject, clock) = (self.subject(request, object), self.call.server.api.clock());
        // The time is read first, so that whoever sees the fault's count go up can end the delay by moving the clock.
        let now = clock.now();
        if let Some(delay) = self.faults.draw(&[Kind::Delay], &subject, |fault| fault.spec.duration) {
            clock.sleep_until(after(now, delay)).await;
        }
        let refusal = |fault: &Fault| match fault.spec.kind {
            Kind::Conflict => Status::modified(&request.resource.name, &subject.name),
            Kind::TooManyRequests => too_many(),
            _ => Status::internal(format!("injected by fault {}", fault.id)),
        };
        self.faults
            .draw(&[Kind::Conflict, Kind::TooManyRequests, Kind::ServerError], &subject, refusal)
            .map_or(Ok(()), Err)
    }
}
