//! A kubelet gets a ServiceAccount's token only for one of its Pods, and for an audience that the Pod needs.

use coracle_auth::{Access, Target};
use coracle_object::resources::{CSI_DRIVERS, PODS, PVCS, PVS};
use coracle_object::text::quote;
use coracle_object::{Status, Value};

use super::NodeWrite;
use crate::access::node::claim_of;
use crate::admission::Verdict;

impl NodeWrite<'_> {
    pub(super) fn on_token(&self) -> Verdict {
        let (request, spec) = (self.attempt.request, &self.object["spec"]);
        let bound = &spec["boundObjectRef"];
        let (name, uid) = (bound["name"].str(), bound["uid"].str());
        let is_to_a_pod = bound["apiVersion"] == "v1" && bound["kind"] == "Pod" && !name.is_empty();
        self.require(is_to_a_pod, "node requested token not bound to a pod")?;
        self.require(!uid.is_empty(), "node requested token with a pod binding without a uid")?;
        let pod = &self.look_up(&PODS, &request.namespace, name)?.value;
        let replaced = format!(
            "the UID in the bound object reference ({uid}) does not match the UID in record. The object might have been deleted and then recreated"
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
        let is_needed = self.needs_audience(pod, audience).map_err(|missing| {
            self.attempt.forbid(self.object, format!("error validating audience {}: {missing}", quote(audience)))
        })?;
        self.require(is_needed || self.attempt.api.authorizer.permit(&granted).is_ok(), otherwise)
    }

    fn needs_audience(&self, pod: &Value, audience: &str) -> Result<bool, Status> {
        let (volumes, mut missing) = (pod.at("spec.volumes").items(), None);
        let is_for_it = |token: &Value| token.is_set() && token["audience"].str() == audience;
        let mut projected = volumes.iter().flat_map(|volume| volume.at("projected.sources").items());
        let is_needed = projected.any(|source| is_for_it(&source["serviceAccountToken"]))
            || volumes.iter().any(|volume| {
                let driver = self.driver_of(pod, volume).unwrap_or_else(|error| {
                    missing.get_or_insert(error);
                    Value::Null
                });
                driver.at("spec.tokenRequests").items().iter().any(is_for_it)
            });
        missing.filter(|_| !is_needed).map_or(Ok(is_needed), Err)
    }

    /// The CSIDriver that mounts a volume, or null.
    fn driver_of(&self, pod: &Value, volume: &Value) -> Result<Value, Status> {
        let mut source = volume.clone();
        if let Some(claim) = claim_of(pod, volume) {
            let claim = self.look_up(&PVCS, pod.meta().namespace(), &claim)?;
            source = self.look_up(&PVS, "", claim.value.at("spec.volumeName").str())?.value["spec"].clone();
        }
        let Some(name) = source.at("csi.driver").as_str() else { return Ok(Value::Null) };
        Ok(self.look_up(&CSI_DRIVERS, "", name)?.value.clone())
    }
}
