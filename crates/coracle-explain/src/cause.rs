//! The things that can keep an object from going, and how each is put into words.

mod advice;
mod finalizer_work;

use std::fmt;

use coracle_object::resources::API_SERVICES;
use coracle_object::time::{self, Timestamp};
use coracle_object::{Str, Value, split_api_version, value};

pub use self::advice::Advice;
pub(crate) use self::advice::{run, say};
pub use self::finalizer_work::FinalizerWork;
use crate::words::{count, listed};
use crate::{Gap, Id, Model};

#[derive(Clone, Debug, PartialEq)]
pub enum Cause {
    /// A built-in finalizer waits for this many objects.
    Waiting(FinalizerWork, usize),
    /// A built-in finalizer has nothing left to wait for, and is still there.
    Unfinalized(FinalizerWork),
    /// A finalizer that only its own controller will remove. `managers` set it.
    Finalizer {
        name: Str,
        managers: Vec<Str>,
    },
    /// The same, in a Namespace's `spec.finalizers`.
    NamespaceFinalizer {
        name: Str,
    },
    /// A Pod's grace period.
    Stopping {
        node: Str,
        deadline: Timestamp,
    },
    DeadNode {
        node: Str,
    },
    MissingNode {
        node: Str,
    },
    UnavailableApi {
        api_service: String,
        problem: String,
    },
    /// The object uses `used`, and nobody has deleted it. `workload` would make it again.
    InUse {
        used: Id,
        workload: Option<Id>,
    },
    /// The controller should have deleted or released the object, and has not.
    Untouched(FinalizerWork),
    /// The collector will not touch an object with an owner that it cannot look up.
    UnresolvableOwner {
        owner: String,
        index: usize,
        problem: String,
    },
    /// The object waits for itself, by way of others.
    Cycle,
    /// Admission refuses the write that would let the object go.
    Refused(Refusal),
    /// What the Namespace's or the CRD's controller says in a condition.
    Reported {
        message: String,
    },
    /// What keeps an object that is not being deleted from being ready.
    Unready {
        reason: Str,
        message: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// The finalizer that cannot be removed. Without one, it is the delete that is refused.
    pub finalizer: Option<Str>,
    pub webhook: Option<Str>,
    pub configuration: Option<Id>,
    /// The webhook does not answer, as opposed to saying no.
    pub is_dead: bool,
    pub problem: String,
}

impl Cause {
    pub(crate) fn unavailable_api(model: &Model, gap: &Gap) -> Cause {
        let (group, version) = split_api_version(&gap.what);
        let api_service = format!("{version}.{group}");
        let said = model.named(&API_SERVICES, "", &api_service).map(|it| it.condition("Available"));
        let said = said.filter(|it| it["status"] != "True").and_then(|it| it["message"].as_str());
        Cause::UnavailableApi { api_service, problem: said.unwrap_or(&gap.problem).to_owned() }
    }

    pub fn reason(&self) -> &str {
        match self {
            Cause::Waiting(work, _) => work.reason(),
            Cause::Unfinalized(_) | Cause::Untouched(_) => "ControllerPending",
            Cause::Finalizer { .. } | Cause::NamespaceFinalizer { .. } => "Finalizer",
            Cause::Stopping { .. } => "GracePeriod",
            Cause::DeadNode { .. } => "DeadNode",
            Cause::MissingNode { .. } => "MissingNode",
            Cause::UnavailableApi { .. } => "UnavailableAPI",
            Cause::InUse { .. } => "InUse",
            Cause::UnresolvableOwner { .. } => "UnresolvableOwner",
            Cause::Cycle => "Cycle",
            Cause::Refused(Refusal { is_dead: true, .. }) => "DeadWebhook",
            Cause::Refused(_) => "Refused",
            Cause::Reported { .. } => "Reported",
            Cause::Unready { reason, .. } => reason,
        }
    }

    pub fn finalizer(&self) -> Option<&str> {
        match self {
            Cause::Waiting(work, _) | Cause::Unfinalized(work) => Some(work.finalizer()),
            Cause::Finalizer { name, .. } | Cause::NamespaceFinalizer { name } => Some(name),
            Cause::Refused(refusal) => refusal.finalizer.as_deref(),
            _ => None,
        }
    }

    pub fn to_value(&self) -> Value {
        let mut value = value!({ "reason": self.reason(), "message": self.to_string(), "finalizer": self.finalizer() });
        match self {
            Cause::Finalizer { managers, .. } => value.set("managers", managers.clone()),
            Cause::Stopping { node, .. } | Cause::DeadNode { node } | Cause::MissingNode { node } => {
                value.set("node", node)
            }
            Cause::UnavailableApi { api_service, .. } => value.set("apiService", api_service),
            Cause::InUse { used, .. } => value.set("uses", used.to_value()),
            Cause::Refused(refusal) => {
                value.set("webhook", refusal.webhook.as_ref());
                value.set("configuration", refusal.configuration.as_ref().map(Id::to_value));
            }
            _ => {}
        }
        value
    }
}

/// Words that follow the object's name.
impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Cause::Waiting(work, number) => {
                let (noun, rest) = work.awaited();
                write!(out, "waits for {}{rest} (finalizer {})", count(*number, noun), work.finalizer())
            }
            Cause::Unfinalized(work) => {
                write!(out, "waits only for {} to remove finalizer {}", work.controller(), work.finalizer())
            }
            Cause::Finalizer { name, managers } if managers.is_empty() => write!(out, "is held by finalizer {name}"),
            Cause::Finalizer { name, managers } => {
                write!(out, "is held by finalizer {name}, set by {}", listed(managers))
            }
            Cause::NamespaceFinalizer { name } => write!(out, "is held by {name} in spec.finalizers"),
            Cause::Stopping { node, deadline } => {
                write!(out, "is being stopped by node {node}, with a grace period up to {}", time::format(*deadline))
            }
            Cause::DeadNode { node } => write!(out, "is on node {node}, whose kubelet does not report"),
            Cause::MissingNode { node } => write!(out, "is on node {node}, which does not exist"),
            Cause::UnavailableApi { api_service, problem } => {
                write!(out, "cannot be emptied while APIService/{api_service} is unavailable: {problem}")
            }
            Cause::InUse { used, .. } => write!(out, "still uses {used}, and is not being deleted"),
            Cause::Untouched(FinalizerWork::Orphan) => {
                write!(out, "has not been released by the garbage collector yet")
            }
            Cause::Untouched(work) => write!(out, "has not been deleted by {} yet", work.controller()),
            Cause::UnresolvableOwner { owner, problem, .. } => {
                write!(out, "is left alone by the garbage collector, because its owner {owner} {problem}")
            }
            Cause::Cycle => write!(out, "waits for itself, through a cycle"),
            Cause::Refused(refusal) => refusal.fmt(out),
            Cause::Reported { message } => write!(out, "reports: {message}"),
            Cause::Unready { message, .. } => out.write_str(message),
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.finalizer {
            Some(finalizer) => write!(out, "cannot lose finalizer {finalizer}")?,
            None => write!(out, "cannot be deleted")?,
        }
        if let Some(webhook) = &self.webhook {
            let home = self.configuration.as_ref().map(|it| format!(" of {it}")).unwrap_or_default();
            write!(out, ", because webhook {webhook}{home} {}", if self.is_dead { "is dead" } else { "refuses" })?;
        }
        write!(out, ": {}", self.problem)
    }
}
