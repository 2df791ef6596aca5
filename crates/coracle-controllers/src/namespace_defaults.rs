//! What every namespace is given: the `default` ServiceAccount, and the ConfigMap with the cluster's authority.

use coracle_object::well_known::ROOT_CA;
use coracle_object::{GroupResource, Key, Value, value};

use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use coracle_object::resources::{CONFIG_MAPS, NAMESPACES, SERVICE_ACCOUNTS};

const DESCRIPTION_KEY: &str = "kubernetes.io/description";
const DESCRIPTION: &str = "Contains a CA bundle that can be used to verify the kube-apiserver when using internal \
    endpoints such as the internal service IP or kubernetes.default.svc. No other usage is guaranteed across \
    distributions of Kubernetes clusters.";

pub static SERVICE_ACCOUNTS_SPEC: Spec = Spec::new("service-accounts", "service-account-controller", |_| {
    let object = value!({ "apiVersion": "v1", "kind": "ServiceAccount", "metadata": { "name": "default" } });
    Box::new(InEveryNamespace { resource: &SERVICE_ACCOUNTS, object })
});

pub static ROOT_CA_SPEC: Spec = Spec::new("root-ca", "root-ca-cert-publisher", |config| {
    let object = value!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": { "name": ROOT_CA, "annotations": { (DESCRIPTION_KEY): DESCRIPTION } },
        "data": { "ca.crt": &config.root_ca_pem },
    });
    Box::new(InEveryNamespace { resource: &CONFIG_MAPS, object })
});

/// Keys are namespaces.
struct InEveryNamespace {
    resource: &'static GroupResource,
    object: Value,
}

impl Controller for InEveryNamespace {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&NAMESPACES) {
            queue.add(&change.item.key);
        } else if change.is(self.resource) && change.item.name() == self.object.meta().name() {
            queue.add(&Key::parse(change.item.namespace()));
        }
    }

    fn plan(&mut self, namespace: &Key, context: &Context, plan: &mut Plan) {
        if context.cluster.get(&NAMESPACES, namespace).is_none_or(|namespace| namespace.is_terminating()) {
            return;
        }
        let Some(stored) = context.cluster.get(self.resource, &Key::new(namespace.name(), self.object.meta().name()))
        else {
            let mut object = self.object.clone();
            object["metadata"].set("namespace", namespace.name());
            return plan.add(Action::create(self.resource, object));
        };
        let mut mended = stored.value.clone();
        mended.set("data", &self.object["data"]);
        for (key, text) in self.object.meta().annotations().iter() {
            mended["metadata"]["annotations"].set_default(key, text);
        }
        if mended != stored.value {
            plan.add(Action::update(stored, mended));
        }
    }
}
