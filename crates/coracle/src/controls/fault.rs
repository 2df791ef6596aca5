//! Describing a fault.

use std::time::Duration;

use coracle_object::{Value, span, value};

/// Something to go wrong, for [`Cluster::add_fault`](crate::Cluster::add_fault).
///
/// It strikes every request that it can, until narrowed. Each method that narrows it may be called again to add
/// an alternative, and in names `*` stands for any text. Durations go by the cluster's clock.
///
/// ```
/// let flaky = coracle::Fault::lost_reply().verb("create").resource("pods").probability(0.2).seed(7);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Fault(pub(super) Value);

impl Fault {
    fn of(kind: &str) -> Fault {
        Fault(value!({ "kind": kind }))
    }

    fn with(mut self, field: &str, value: impl Into<Value>) -> Fault {
        self.0.set(field, value);
        self
    }

    fn lasting(self, duration: Duration) -> Fault {
        self.with("duration", span::format(duration))
    }

    fn also(mut self, field: &str, word: &str) -> Fault {
        self.0[field].items_mut().push(word.into());
        self
    }

    /// Refuses updates and patches with a 409, as if the object had changed meanwhile.
    pub fn conflict() -> Fault {
        Fault::of("conflict")
    }

    /// Refuses requests with a 429 and `Retry-After: 1`.
    pub fn too_many_requests() -> Fault {
        Fault::of("too-many-requests")
    }

    /// Refuses requests with a 500.
    pub fn server_error() -> Fault {
        Fault::of("server-error")
    }

    /// Holds requests back before serving them.
    pub fn delay(by: Duration) -> Fault {
        Fault::of("delay").lasting(by)
    }

    /// Commits writes, and then answers with a 504 as if they had timed out.
    pub fn lost_reply() -> Fault {
        Fault::of("lost-reply")
    }

    /// Makes lists miss every change since the fault was added, and at least their resource's latest one.
    pub fn stale_list() -> Fault {
        Fault::of("stale-list")
    }

    /// Delivers the events of watches late, also of those that are open.
    pub fn watch_lag(by: Duration) -> Fault {
        Fault::of("watch-lag").lasting(by)
    }

    /// Ends watches without a word: those that are open `after` from now, and new ones `after` they begin.
    pub fn watch_drop(after: Duration) -> Fault {
        Fault::of("watch-drop").lasting(after)
    }

    /// As [`Fault::watch_drop`], with a 410 that makes the client list again.
    pub fn watch_expire(after: Duration) -> Fault {
        Fault::of("watch-expire").lasting(after)
    }

    /// Lets the built-in controllers see each change late. It cannot be narrowed.
    pub fn controller_lag(by: Duration) -> Fault {
        Fault::of("controller-lag").lasting(by)
    }

    /// Only this user's requests.
    pub fn user(self, user: impl AsRef<str>) -> Fault {
        self.also("user", user.as_ref())
    }

    /// Only this verb, as RBAC spells it.
    pub fn verb(self, verb: impl AsRef<str>) -> Fault {
        self.also("verb", verb.as_ref())
    }

    /// Only this resource, such as `pods`, `deployments.apps` or `sites/status`.
    pub fn resource(self, resource: impl AsRef<str>) -> Fault {
        self.also("resource", resource.as_ref())
    }

    /// Only requests within this namespace.
    pub fn namespace(self, namespace: impl AsRef<str>) -> Fault {
        self.also("namespace", namespace.as_ref())
    }

    /// Only requests for an object of this name.
    pub fn name(self, name: impl AsRef<str>) -> Fault {
        self.also("name", name.as_ref())
    }

    /// Strikes each matching request with this chance, from 0 to 1.
    pub fn probability(self, probability: f64) -> Fault {
        self.with("probability", probability)
    }

    /// Decides which requests the probability picks; 0 unless set.
    pub fn seed(self, seed: u64) -> Fault {
        self.with("seed", seed.to_string())
    }

    /// Strikes at most this often.
    pub fn count(self, count: u64) -> Fault {
        self.with("count", count.to_string())
    }

    /// Spares this many matching requests first.
    pub fn skip(self, skip: u64) -> Fault {
        self.with("skip", skip.to_string())
    }
}
