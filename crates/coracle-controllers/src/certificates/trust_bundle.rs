//! Keeps one ClusterTrustBundle with the authority that signs the API server's certificate.

use coracle_object::{GroupResource, Key, Value, value};
use ring::digest::{SHA256, digest};

use crate::cluster::Change;
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

static BUNDLES: GroupResource = GroupResource::of("certificates.k8s.io", "clustertrustbundles");
const SIGNER: &str = "kubernetes.io/kube-apiserver-serving";

pub static SPEC: Spec = Spec::new("trust-bundle", "kube-apiserver-serving-clustertrustbundle-publisher", |config| {
    let hash = digest(&SHA256, config.root_ca_pem.as_bytes());
    let suffix: String = hash.as_ref()[..12].iter().map(|byte| format!("{byte:02x}")).collect();
    Box::new(Publisher(value!({
        "apiVersion": "certificates.k8s.io/v1",
        "kind": "ClusterTrustBundle",
        "metadata": { "name": format!("{}:{suffix}", SIGNER.replace('/', ":")) },
        "spec": { "signerName": SIGNER, "trustBundle": &config.root_ca_pem },
    })))
});

/// Holds the bundle as it is to be.
struct Publisher(Value);

impl Controller for Publisher {
    fn start(&mut self, queue: &mut Queue) {
        queue.add(&Key::default());
    }

    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&BUNDLES) && change.item.at("spec.signerName") == SIGNER {
            queue.add(&Key::default());
        }
    }

    fn plan(&mut self, _: &Key, context: &Context, plan: &mut Plan) {
        let is_served =
            |version| context.kinds.resolve(&format!("{}/{version}", BUNDLES.group), "ClusterTrustBundle").is_some();
        if !["v1", "v1beta1", "v1alpha1"].into_iter().any(is_served) {
            return;
        }
        let (wanted, name) = (&self.0, self.0.meta().name());
        match context.cluster.named(&BUNDLES, name) {
            None => plan.add(Action::create(&BUNDLES, wanted.clone())),
            Some(stored) if stored["spec"] != wanted["spec"] => {
                plan.add(Action::patch(stored, value!({ "spec": &wanted["spec"] })))
            }
            Some(_) => {}
        }
        let others = context.cluster.all(&BUNDLES).filter(|it| it.at("spec.signerName") == SIGNER && it.name() != name);
        plan.then().extend(others.filter(|other| !other.is_terminating()).map(Action::delete));
    }
}
