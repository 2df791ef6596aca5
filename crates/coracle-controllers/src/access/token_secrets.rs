//! Fills in each Secret of type `kubernetes.io/service-account-token`, and deletes it with its ServiceAccount.

use coracle_object::Key;
use coracle_object::resources::SECRETS;
use coracle_object::text::to_base64;
use coracle_object::well_known::{ACCOUNT_NAME, ACCOUNT_UID};

use crate::Config;
use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use coracle_object::resources::SERVICE_ACCOUNTS;

pub static SPEC: Spec =
    Spec::new("token-secrets", "system:kube-controller-manager", |config| Box::new(TokenSecrets(config.clone())));

struct TokenSecrets(Config);

fn account_named_by(secret: &Item) -> Option<&str> {
    secret.meta().annotation(ACCOUNT_NAME).filter(|_| secret["type"] == "kubernetes.io/service-account-token")
}

impl Controller for TokenSecrets {
    fn observe(&mut self, change: &Change, context: &Context, queue: &mut Queue) {
        let item = change.item;
        if change.is(&SECRETS) && account_named_by(item).is_some() {
            queue.add(&item.key);
        } else if change.is(&SERVICE_ACCOUNTS) && change.new.is_none() {
            let secrets = context.cluster.within(&SECRETS, item.namespace());
            secrets
                .filter(|secret| account_named_by(secret) == Some(item.name()))
                .for_each(|secret| queue.add(&secret.key));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(secret) = context.cluster.get(&SECRETS, key).filter(|secret| !secret.is_terminating()) else { return };
        let Some(name) = account_named_by(secret) else { return };
        let is_meant = |account: &&Item| {
            secret.meta().annotation(ACCOUNT_UID).is_none_or(|uid| uid.is_empty() || uid == account.uid)
        };
        let Some(account) = context.cluster.get(&SERVICE_ACCOUNTS, &secret.sibling(name)).filter(is_meant) else {
            let is_gone = !context.cluster.lacks(&SERVICE_ACCOUNTS, &secret.sibling(name));
            return plan.extend(is_gone.then(|| Action::delete(secret)));
        };
        let mut filled = secret.value.clone();
        let data = &mut filled["data"];
        data.set("ca.crt", to_base64(&self.0.root_ca_pem));
        data.set_default("namespace", to_base64(key.namespace()));
        if data["token"].is_zero() {
            data.set(
                "token",
                self.0.tokens.as_ref().and_then(|tokens| tokens.for_secret(account, key.name())).map(to_base64),
            );
        }
        filled.at_mut("metadata.annotations").set(ACCOUNT_UID, &account.uid);
        if filled != secret.value {
            plan.add(Action::update(secret, filled));
        }
    }
}
