//! An aggregated ClusterRole has the rules of the roles that it selects.

use coracle_object::selector::Selector;
use coracle_object::{GroupResource, Key, Value, value};
use rustc_hash::FxHashSet;

use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

static ROLES: GroupResource = GroupResource::of("rbac.authorization.k8s.io", "clusterroles");

const NAME: &str = "clusterrole-aggregation-controller";

pub static SPEC: Spec = Spec::new("role-aggregation", NAME, |_| Box::<Aggregation>::default());

#[derive(Default)]
struct Aggregation {
    gathering: std::collections::BTreeSet<Key>,
}

impl Controller for Aggregation {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        if !change.is(&ROLES) {
            return;
        }
        match change.new {
            Some(role) if role["aggregationRule"].is_set() => self.gathering.insert(role.key.clone()),
            _ => self.gathering.remove(&change.item.key),
        };
        let selects_it = |whole: &Item| {
            selectors(whole).any(|selector| change.states().any(|role| selector.matches(role.meta().labels())))
        };
        let is_concerned =
            |key: &&Key| **key == change.item.key || context.cluster.get(&ROLES, key).is_some_and(selects_it);
        self.gathering.iter().filter(is_concerned).for_each(|key| queue.add(key));
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(whole) = context.cluster.get(&ROLES, key).filter(|role| role["aggregationRule"].is_set()) else {
            return;
        };
        let parts = selectors(whole).flat_map(|selector| {
            context
                .cluster
                .all(&ROLES)
                .filter(move |role: &&Item| role.key != *key && selector.matches(role.meta().labels()))
        });
        let mut seen = FxHashSet::default();
        let rules: Value =
            parts.flat_map(|part| part["rules"].items()).filter(|rule| seen.insert(rule.to_string())).collect();
        if rules.items() != whole["rules"].items() {
            let rules = Some(rules).filter(|rules| !rules.is_zero());
            plan.add(Action::apply(whole, NAME, value!({ "rules": rules })));
        }
    }
}

fn selectors(whole: &Item) -> impl Iterator<Item = Selector> {
    let selectors = whole.at("aggregationRule.clusterRoleSelectors").items().iter();
    selectors.filter_map(|selector| Selector::from_label_selector(selector).ok())
}
