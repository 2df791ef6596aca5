//! Removes the Secret of a bootstrap token that has expired.

use coracle_auth::bootstrap_token::{NAMESPACE, SECRET_TYPE, expiry};
use coracle_object::Key;
use coracle_object::resources::SECRETS;

use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

pub static SPEC: Spec = Spec::new("token-cleaner", "token-cleaner", |_| Box::new(TokenCleaner));

struct TokenCleaner;

impl Controller for TokenCleaner {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&SECRETS) && change.item.namespace() == NAMESPACE {
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let secret = context.cluster.get(&SECRETS, key);
        let Some(secret) = secret.filter(|secret| secret["type"] == SECRET_TYPE && !secret.is_terminating()) else {
            return;
        };
        if expiry(secret).is_some_and(|end| plan.has_reached(end, context.now)) {
            plan.add(Action::delete(secret));
        }
    }
}
