//! The part of a terminating namespace that is kept by aggregated APIs, and so is not in the view.

use coracle_object::resources::API_SERVICES;
use coracle_object::time::{Timestamp, add_seconds};
use coracle_object::{Str, Value, value};
use rustc_hash::FxHashMap;

use crate::cluster::Item;
use crate::engine::{Context, Inquiry, Plan, Question};

const RETRY_SECONDS: i64 = 5;

/// The latest sweep of each namespace, and when to sweep again.
#[derive(Default)]
pub struct Sweeps(FxHashMap<Str, (Inquiry, Option<Timestamp>)>);

/// What a sweep found.
#[derive(Default)]
pub struct Swept(Value);

impl Sweeps {
    pub fn forget(&mut self, namespace: &str) {
        self.0.remove(namespace);
    }

    pub fn forget_all(&mut self) {
        self.0.clear();
    }

    /// `None` while a sweep is under way.
    pub fn of(&mut self, namespace: &Item, context: &Context, plan: &mut Plan) -> Option<Swept> {
        if context.cluster.all(&API_SERVICES).all(|service| service.at("spec.service").is_null()) {
            return Some(Swept::default());
        }
        if let Some((sweep, again)) = self.0.get_mut(namespace.name()) {
            let swept = Swept(sweep.answer().unwrap_or_else(|refusal| value!({ "failures": [refusal.to_string()] })));
            let again = *again.get_or_insert(add_seconds(context.now, RETRY_SECONDS));
            if swept.is_clean() || !plan.has_reached(again, context.now) {
                return Some(swept);
            }
        }
        self.0.insert(namespace.name().into(), (plan.ask(namespace, Question::Sweep, context.now), None));
        None
    }
}

impl Swept {
    pub fn is_clean(&self) -> bool {
        ["stale", "failures", "remaining"].iter().all(|list| self.0[*list].is_zero())
    }

    /// Each with its `resource`, `group` and `finalizers`.
    pub fn remaining(&self) -> &[Value] {
        self.0["remaining"].items()
    }

    pub fn discovery_failure(&self) -> Option<String> {
        let stale: Vec<_> =
            self.0["stale"].strings().map(|name| format!("{name}: stale GroupVersion discovery: {name}")).collect();
        let (count, list) = (stale.len(), stale.join(", "));
        (count > 0).then(|| {
            format!("Discovery failed for some groups, {count} failing: unable to retrieve the complete list of server APIs: {list}")
        })
    }

    pub fn failures(&self) -> impl Iterator<Item = String> {
        self.0["failures"].strings().map(str::to_owned)
    }
}
