//! The seam at which authorized requests on resources, and the events of watches, can be seen, held, refused or lost.
//!
//! [`Interceptor`] is what a user implements: the faults do, and so does `coracle explore`. `Interception` is how the
//! verbs call it.

use std::sync::Arc;
use std::time::Duration;

use coracle_api::{Api, ListOptions, Request, Resource};
use coracle_object::selector::FieldSelector;
use coracle_object::time::Timestamp;
use coracle_object::{Status, Str, Value};
use futures_util::future::BoxFuture;
use tokio::sync::watch;

use crate::call::Call;

pub trait Interceptor: Send + Sync {
    /// While this is false, it is all that a request asks. Watches are offered even so, since they last.
    fn is_active(&self) -> bool {
        true
    }

    /// Holds a request for as long as it takes, and may refuse it.
    fn before<'a>(&'a self, api: &'a Api, attempt: &'a Attempt) -> BoxFuture<'a, Result<(), Status>>;

    /// Follows each write that `before` let through. It holds the reply, and an error takes the reply's place.
    fn after_write<'a>(
        &'a self,
        api: &'a Api,
        attempt: &'a Attempt,
        outcome: Result<&'a Value, &'a Status>,
    ) -> BoxFuture<'a, Result<(), Status>>;

    /// An earlier revision to serve a list at. Only asked of lists that name none themselves.
    fn list_revision(&self, api: &Api, attempt: &Attempt) -> Option<u64>;

    /// Takes charge of a watch as it opens.
    fn watch(self: Arc<Self>, _api: &Api, _attempt: &Attempt) -> Option<InterceptedWatch> {
        None
    }
}

/// A request, as an interceptor sees it.
#[derive(Clone)]
pub struct Attempt {
    pub user: Str,
    pub verb: Str,
    pub resource: Arc<Resource>,
    pub subresource: Str,
    pub namespace: Str,
    /// From the URL, a field selector, or the body of a create, where it may be the `generateName`.
    pub name: Str,
    /// Whether it is a write of objects, and no dry run. An `exec` is not, though its verb is `create`.
    pub is_write: bool,
    /// Whether a write names the resourceVersion that it expects.
    pub is_conditional: bool,
    /// Whether a read asks for resourceVersion 0, which a server that is behind may answer.
    pub accepts_stale: bool,
}

/// What is to be done to a watch's events.
#[derive(Clone, Copy, Default)]
pub struct WatchOrders {
    /// How long each is held. A change also holds for those that are waiting.
    pub lag: Duration,
    /// Those that are waiting then are lost.
    pub end: Option<(Timestamp, WatchEnd)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum WatchEnd {
    Silent,
    /// With a 410.
    Expired,
}

pub struct InterceptedWatch {
    pub orders: watch::Receiver<WatchOrders>,
    /// Dropped when the watch ends.
    pub guard: Box<dyn Send>,
}

impl Attempt {
    pub(crate) fn of(call: &Call, request: &Request, verb: &str) -> Attempt {
        let selected = || {
            let selector: FieldSelector = call.query.text("fieldSelector").parse().ok()?;
            selector.pinned("metadata.name").map(Str::from)
        };
        Attempt {
            user: request.user.name.clone(),
            verb: verb.into(),
            resource: request.resource.clone(),
            subresource: request.subresource.clone(),
            namespace: request.namespace.clone(),
            name: if request.name.is_empty() { selected().unwrap_or_default() } else { request.name.clone() },
            is_write: !matches!(verb, "get" | "list" | "watch") && !request.connects() && !request.options.dry_run,
            is_conditional: false,
            accepts_stale: call.query.text("resourceVersion") == "0",
        }
    }
}

/// One request on its way through the interceptors.
pub(crate) struct Interception<'a> {
    api: &'a Api,
    interceptors: &'a [Arc<dyn Interceptor>],
    pub attempt: Attempt,
}

impl<'a> Interception<'a> {
    /// `None` while no interceptor is active. It is boxed, so that other requests' futures stay small.
    pub fn of(call: &Call<'a>, request: &Request, verb: &str) -> Option<Box<Interception<'a>>> {
        let interceptors = call.server.interceptors.as_slice();
        let is_wanted = interceptors.iter().any(|interceptor| interceptor.is_active());
        let attempt = is_wanted.then(|| Attempt::of(call, request, verb))?;
        Some(Box::new(Interception { api: &call.server.api, interceptors, attempt }))
    }

    /// For a request that writes nothing.
    pub async fn before(&self) -> Result<(), Status> {
        for interceptor in self.interceptors {
            interceptor.before(self.api, &self.attempt).await?;
        }
        Ok(())
    }

    /// Does a write between the two hooks. The first interceptor is the outermost.
    pub async fn around<T>(
        &self,
        write: impl Future<Output = Result<T, Status>>,
        written: fn(&T) -> &Value,
    ) -> Result<T, Status> {
        let (mut passed, mut refusal) = (Vec::new(), None);
        for interceptor in self.interceptors {
            refusal = interceptor.before(self.api, &self.attempt).await.err();
            if refusal.is_some() {
                break;
            }
            passed.push(interceptor);
        }
        let mut outcome = match refusal {
            Some(refusal) => Err(refusal),
            None => write.await,
        };
        while let Some(interceptor) = passed.pop() {
            let verdict = interceptor.after_write(self.api, &self.attempt, outcome.as_ref().map(written)).await;
            outcome = verdict.and(outcome);
        }
        outcome
    }

    pub fn choose_revision(&self, options: &mut ListOptions) {
        // A list that names its revision, or continues another, has been promised what it will show.
        let is_free = matches!(options.resource_version.as_str(), "" | "0")
            && options.continue_token.is_empty()
            && options.resource_version_match != "Exact";
        let ask = |interceptor: &Arc<dyn Interceptor>| interceptor.list_revision(self.api, &self.attempt);
        if is_free && let Some(revision) = self.interceptors.iter().find_map(ask) {
            options.resource_version = revision.to_string().into();
            options.resource_version_match = "Exact".into();
        }
    }
}
