//! A kubelet gets a ServiceAccount's token only for one of its Pods, and for an audience that the Pod needs.

use coracle_auth::{Access, Target};
use coracle_object::resources::{CLAIMS, PODS, VOLUMES};
use coracle_object::text::quote;
use coracle_object::{GroupResource, Status, Str, Value};

use super::NodeWrite;
use crate::access::node::claim_of;
use crate::admission::Verdict;

static DRIVERS: GroupResource = GroupResource::of("storage.k8s.io", "csidrivers");

impl NodeWrite<'_> {
    pub(super) fn on_token(&self) -> Verdict {
        let (request, spec) = (self.attempt.request, &self.object["spec"]);
        let bound = &spec["boundObjectRef"];
        let (name, uid) = (bound["name"].str(), bound["uid"].str());
        let is_to_a_pod = bound["apiVersion"] == "v1" && bound["kind"] == "Pod" && !name.is_empty();
        self.require(is_to_a_pod, "node requested token not bound to a pod")?;
        self.require(!uid.is_empty(), "node requested token with a pod binding without a uid")?;
        let pod = self.attempt.api.stored(&PODS, &request.namespace, name);
        let pod = &pod.ok_or_else(|| Status::not_found(&GroupResource::of("", "pod"), name))?.value;
        let replaced = format!(
            "the UID in the bound object reference ({uid}) does not match the UID in record ({}). The object might have been deleted and then recreated",
            pod.meta().uid()
        );
        self.require(uid == pod.meta().uid(), replaced)?;
        self.require(
            pod.at("spec.nodeName") == self.node,
            "node requested token bound to a pod scheduled on a different node",
        )?;
        self.require(spec["audiences"].items().len() < 2, "node may only request 0 or 1 audiences")?;
        let audience = spec["audiences"][0].str();
        let target = Target {
            version: "v1",
            resource: audience,
            namespace: &request.namespace,
            name: &request.name,
            ..Target::default()
        };
        let granted =
            Access { user: &request.user, verb: "request-serviceaccounts-token-audience", path: None, target };
        let otherwise = format!(
            "audience {} not found in pod spec volume, {} is not authorized to request tokens for this audience",
            quote(audience),
            request.user.name
        );
        self.require(self.needs_audience(pod, audience) || self.attempt.api.permit(&granted).is_ok(), otherwise)
    }

    fn needs_audience(&self, pod: &Value, audience: &str) -> bool {
        pod.at("spec.volumes").items().iter().any(|volume| {
            let projected = volume.at("projected.sources").items().iter().map(|source| &source["serviceAccountToken"]);
            let driver = self.driver_of(pod, volume).and_then(|name| self.attempt.api.stored(&DRIVERS, "", &name));
            let of_driver = driver.iter().flat_map(|driver| driver.value.at("spec.tokenRequests").items());
            projected.chain(of_driver).any(|token| token.is_set() && token["audience"].str() == audience)
        })
    }

    fn driver_of(&self, pod: &Value, volume: &Value) -> Option<Str> {
        let Some(claim) = claim_of(pod, volume) else { return volume.at("csi.driver").as_str().map(Str::from) };
        let claim = self.attempt.api.stored(&CLAIMS, pod.meta().namespace(), &claim)?;
        let bound = self.attempt.api.stored(&VOLUMES, "", claim.value.at("spec.volumeName").str())?;
        bound.value.at("spec.csi.driver").as_str().map(Str::from)
    }
}
