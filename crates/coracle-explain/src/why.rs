//! Why an object is still terminating.

mod descent;
pub(crate) mod webhooks;

use coracle_object::time::Timestamp;
use coracle_object::{Str, Value, value};
use rustc_hash::FxHashMap;

use self::descent::Descent;
use crate::cause::FinalizerWork;
use crate::holds::holds;
use crate::overlay::Overlay;
use crate::{Advice, Cause, ClusterFlags, Id, Model, Object};

/// How the server answered a dry run of the write that an object waits for.
#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    Accepted,
    Refused(String),
}

/// By UID. For an object without one, webhooks are judged by their configurations and endpoints.
pub type Probes = FxHashMap<Str, Probe>;

#[derive(Clone, Debug, PartialEq)]
pub struct Why {
    /// It has no holds if the object is not terminating.
    pub chain: Link,
    /// The ends of the chain.
    pub roots: Vec<Root>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub object: Id,
    /// Since when it is terminating, if it is.
    pub since: Option<Timestamp>,
    pub holds: Vec<Hold>,
    /// Its holds are given where it first appears.
    pub is_repeat: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hold {
    pub cause: Cause,
    pub waits_for: Vec<Link>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Root {
    pub object: Id,
    pub cause: Cause,
    pub advice: Vec<Advice>,
}

pub fn why(model: &Model, object: &Object, probes: &Probes) -> Why {
    let overlay = Overlay::of(model);
    let (path, seen, roots) = Default::default();
    let mut descent = Descent { overlay: &overlay, probes, path, seen, roots };
    let chain = descent.link(model.stored_form(object), None);
    let mut roots = descent.roots;
    // A controller's complaint repeats what a refusal says more exactly.
    if roots.iter().any(|root| matches!(root.cause, Cause::Refused(_))) {
        roots.retain(|root| !matches!(root.cause, Cause::Reported { .. }));
    }
    Why { chain, roots }
}

/// What holds an object, without following that further. Nothing holds one that is not terminating.
pub fn causes(model: &Model, object: &Object) -> Vec<Cause> {
    let overlay = Overlay::of(model);
    let holding = if object.meta().is_terminating() { holds(&overlay, object) } else { Vec::new() };
    holding.into_iter().map(|(cause, _)| cause).collect()
}

/// The write that would end a cause, if admission could be in its way: the removal of a finalizer, or else a delete.
pub(crate) fn awaited_write(cause: &Cause) -> Option<Option<&str>> {
    match cause {
        Cause::Unfinalized(FinalizerWork::Namespace) | Cause::Untouched(FinalizerWork::Orphan) => None,
        Cause::Finalizer { .. } | Cause::Unfinalized(_) | Cause::Untouched(_) | Cause::Refused(_) => {
            Some(cause.finalizer())
        }
        _ => None,
    }
}

impl Why {
    /// The same answer, with commands that reach the cluster which it is about.
    pub fn with_flags(mut self, flags: &ClusterFlags) -> Why {
        let advice = self.roots.iter_mut().flat_map(|root| &mut root.advice);
        for command in advice.filter_map(|advice| advice.command.as_mut()) {
            *command = flags.add_to(&command);
        }
        self
    }

    pub fn to_value(&self) -> Value {
        let root = |root: &Root| {
            let mut value = root.cause.to_value();
            value.set("object", root.object.to_value());
            value.set("nextSteps", root.advice.iter().map(Advice::to_value).collect::<Value>());
            value
        };
        value!({
            "state": if self.chain.since.is_some() { "Terminating" } else { "Live" },
            "chain": self.chain.to_value(),
            "rootCauses": self.roots.iter().map(root).collect::<Value>(),
        })
    }
}

impl Link {
    fn to_value(&self) -> Value {
        let hold = |hold: &Hold| {
            let mut value = hold.cause.to_value();
            value.set("waitsFor", hold.waits_for.iter().map(Link::to_value).collect::<Value>());
            value
        };
        self.object.to_value_with(value!({
            "terminatingSince": self.since,
            "holds": self.holds.iter().map(hold).collect::<Value>(),
            "repeat": self.is_repeat.then_some(true),
        }))
    }
}
