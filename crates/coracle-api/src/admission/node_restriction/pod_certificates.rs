//! A kubelet asks for a certificate only for one of its Pods, and only as what that Pod is.

use coracle_auth::{Access, Target};
use coracle_object::pods::is_mirror;
use coracle_object::resources::{NODES, PODS, SERVICE_ACCOUNTS};
use coracle_object::text::quote;
use coracle_object::{GroupResource, Status, Value};
use coracle_release::Gate;

use super::NodeWrite;
use crate::admission::Verdict;

impl NodeWrite<'_> {
    /// What a lagging cache could explain is an internal error upstream, so that the kubelet tries again.
    pub(super) fn on_pod_certificate_request(&self) -> Verdict {
        let (request, spec, node) = (self.attempt.request, &self.object["spec"], quote(self.node));
        let operation = format!("{:?}", self.attempt.operation).to_uppercase();
        self.require(self.is_create(), format_args!("unexpected operation {operation}"))?;
        let stated = |field: &str| quote(spec[field].str());
        let other_node = format!(
            "PodCertificateRequest.Spec.NodeName={}, which is not the requesting node {node}",
            stated("nodeName")
        );
        self.require(spec["nodeName"] == self.node, other_node)?;

        let title = quote(&format!("{}/{}", request.namespace, spec["podName"].str()));
        let has_uid = |object: &Value, field: &str, before: &str, after: &str, end: &str| {
            let (stated, actual) = (stated(field), quote(object.meta().uid()));
            let problem = format!("PodCertificateRequest for pod {title} {before}{stated}{after}{actual}{end}");
            if stated == actual { Ok(()) } else { Err(Status::unexplained(problem)) }
        };
        let registered = self.named_in_request("node", &NODES, "", self.node)?;
        has_uid(&registered, "nodeUID", "names node UID ", ", inconsistent with the running node (", ")")?;

        let pod = self.named_in_request("pod", &PODS, &request.namespace, spec["podName"].str())?;
        has_uid(&pod, "podUID", "contains pod UID (", ") which differs from running pod ", "")?;
        let elsewhere = format!("pod {title} is not running on node {node} named in the PodCertificateRequest");
        self.require(pod.at("spec.nodeName") == self.node, elsewhere)?;
        self.require(!is_mirror(&pod), format_args!("pod {title} is a mirror pod"))?;

        let account = pod.at("spec.serviceAccountName").str();
        let other_account = format!(
            "PodCertificateRequest for pod {title} contains serviceAccountName ({}) that differs from running pod ({})",
            stated("serviceAccountName"),
            quote(account)
        );
        self.require(spec["serviceAccountName"] == account, other_account)?;
        let account = self.named_in_request("service account", &SERVICE_ACCOUNTS, &request.namespace, account)?;
        has_uid(
            &account,
            "serviceAccountUID",
            "names service account UID ",
            ", which differs from the running service account (",
            ")",
        )?;

        let unmounted =
            format!("pod {title} does not mount a podCertificate projected volume for signer {}", stated("signerName"));
        self.require(self.may_use_signer(&pod, spec["signerName"].str()), unmounted)
    }

    fn named_in_request(
        &self,
        noun: &str,
        resource: &GroupResource,
        namespace: &str,
        name: &str,
    ) -> Result<Value, Status> {
        let found = self.look_up(resource, namespace, name).map(|found| found.value.clone());
        let title = quote(coracle_object::Key::new(namespace, name).as_str());
        found.map_err(|why| {
            Status::unexplained(format!("while retrieving {noun} {title} named in the PodCertificateRequest: {why}"))
        })
    }

    fn may_use_signer(&self, pod: &Value, signer: &str) -> bool {
        let (api, request) = (self.attempt.api, self.attempt.request);
        let mut sources =
            pod.at("spec.volumes").items().iter().flat_map(|volume| volume.at("projected.sources").items());
        let (resource, name) = (signer.replace('/', ":"), pod.at("spec.serviceAccountName").str());
        let target = Target { resource: &resource, name, ..request.target() };
        let granted =
            Access { user: &request.user, verb: "request-serviceaccounts-podcertificate-signer", path: None, target };
        !api.release().has(Gate::PodCertificateSignerRestriction)
            || sources.any(|source| source.at("podCertificate.signerName") == signer)
            || api.authorizer.permit(&granted).is_ok()
    }
}
