//! What a controller is, and what it is given.

use coracle_object::time::Timestamp;
use coracle_object::{GroupResource, Key, Status, User, Value};
use coracle_release::Release;

use super::{Action, Plan, Queue};
use crate::Config;
use crate::cluster::{Change, Cluster};

/// Decides, and does nothing itself. Keys mean whatever the controller likes; most use their object's.
pub trait Controller: Send {
    /// Names the keys to plan at the start, beyond those that the existing objects lead to.
    fn start(&mut self, _queue: &mut Queue) {}

    /// Whether objects that were copied from another cluster are planned at the start too.
    fn acts_on_copies(&self) -> bool {
        false
    }

    /// Hears that an aggregated resource has been listed whole, or is no longer served.
    fn kinds_changed(&mut self, _context: &Context, _queue: &mut Queue) {}

    /// Takes what the container runtime has reported, if it is this controller's business.
    fn hear(&mut self, _report: &mut Option<coracle_kubelet::Report>, _queue: &mut Queue) {}

    /// Sees each change once, in order, and names the keys that it affects. At the start, each object is a creation.
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue);

    /// Called only when the view holds the results of the key's previous plan.
    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan);
}

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub cluster: &'a Cluster,
    pub release: &'a Release,
    pub kinds: &'a dyn Kinds,
    pub now: Timestamp,
    /// Why the previous plan for this key failed, unless it merely lost a race.
    pub failure: Option<&'a Failure>,
}

pub struct Failure {
    pub action: Action,
    pub refusal: Status,
}

/// The kinds that are served.
pub trait Kinds {
    fn resolve(&self, api_version: &str, kind: &str) -> Option<Kind>;

    fn serves(&self, resource: &GroupResource) -> bool;

    /// Whether an aggregated API serves it. The view's copies of such objects are in no order with anything else.
    fn is_aggregated(&self, _resource: &GroupResource) -> bool {
        false
    }

    /// What checking a ValidatingAdmissionPolicy's `spec` against the kinds that it matches finds.
    fn type_warnings(&self, _policy: &Value) -> Vec<Value> {
        Vec::new()
    }
}

pub struct Kind {
    pub resource: GroupResource,
    pub namespaced: bool,
}

/// The smallest `--controllers` setting that includes a controller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    /// Part of the API server upstream, so it has no name on the command line and cannot be turned off.
    Always,
    Ownership,
    All,
}

/// A controller's row in the registry.
pub struct Spec {
    /// As `--controllers` spells it. Several controllers may share one.
    pub name: &'static str,
    pub tier: Tier,
    /// A ServiceAccount in `kube-system`, or a whole user name that starts with `system:`.
    pub account: &'static str,
    /// The source of its Events.
    pub component: &'static str,
    pub field_manager: &'static str,
    pub build: fn(&Config) -> Box<dyn Controller>,
}

impl Spec {
    /// A controller of kube-controller-manager whose Events bear the name of its account.
    pub const fn new(name: &'static str, account: &'static str, build: fn(&Config) -> Box<dyn Controller>) -> Spec {
        Spec { name, tier: Tier::All, account, component: account, field_manager: "kube-controller-manager", build }
    }

    /// A controller that upstream runs inside the API server.
    pub const fn of_api_server(name: &'static str, build: fn(&Config) -> Box<dyn Controller>) -> Spec {
        Spec { tier: Tier::Always, field_manager: "kube-apiserver", ..Spec::new(name, "system:apiserver", build) }
    }

    pub fn user(&self) -> User {
        if self.account == "system:apiserver" {
            return User::new(self.account, &["system:masters", "system:authenticated"]);
        }
        if self.account.starts_with("system:") {
            return User::new(self.account, &["system:authenticated"]);
        }
        let groups = ["system:serviceaccounts", "system:serviceaccounts:kube-system", "system:authenticated"];
        User::new(&format!("system:serviceaccount:kube-system:{}", self.account), &groups)
    }
}
