//! Approving or signing a certificate, or publishing a trust bundle, takes a permission on its signer. No client may ask
//! to be a master.

use coracle_auth::{MASTERS, requested_groups};
use coracle_object::Value;
use coracle_object::text::{from_base64, quote};

use super::{Attempt, Mutate, Plugin, Validate, Verdict};

const GROUP: &str = "certificates.k8s.io";
const CLIENT_SIGNER: &str = "kubernetes.io/kube-apiserver-client";

pub(super) static APPROVAL: Plugin = Plugin {
    name: "CertificateApproval",
    handles: |attempt| is_through(attempt, "approval"),
    mutate: Mutate::Nothing,
    validate: Validate::Now(|attempt, request| check_signer(attempt, request, "approve")),
};

pub(super) static SIGNING: Plugin = Plugin {
    name: "CertificateSigning",
    handles: |attempt| is_through(attempt, "status"),
    mutate: Mutate::Nothing,
    validate: Validate::Now(|attempt, request| {
        if request["status"] == attempt.old["status"] { Ok(()) } else { check_signer(attempt, request, "sign") }
    }),
};

pub(super) static TRUST_BUNDLE_ATTEST: Plugin = Plugin {
    name: "ClusterTrustBundleAttest",
    handles: |attempt| attempt.writes("clustertrustbundles.certificates.k8s.io"),
    mutate: Mutate::Nothing,
    validate: Validate::Now(|attempt, bundle| {
        let (signer, user) = (bundle.at("spec.signerName").str(), &attempt.request.user);
        let is_collecting = attempt.old.is_set() && without_ownership(bundle) == without_ownership(attempt.old);
        if signer.is_empty() || is_collecting || attempt.api.authorizer.permits_for_signer(user, "attest", signer) {
            return Ok(());
        }
        Err(attempt.forbid(bundle, format!("user not permitted to attest for signerName {}", quote(signer))))
    }),
};

pub(super) static SUBJECT_RESTRICTION: Plugin = Plugin {
    name: "CertificateSubjectRestriction",
    handles: |attempt| attempt.creates("certificatesigningrequests.certificates.k8s.io"),
    mutate: Mutate::Nothing,
    validate: Validate::Now(|attempt, request| {
        let groups = || requested_groups(&from_base64(request.at("spec.request").str()).unwrap_or_default());
        if request.at("spec.signerName") == CLIENT_SIGNER && groups().iter().any(|group| group == MASTERS) {
            return Err(
                attempt.forbid(request, format!("use of {CLIENT_SIGNER} signer with {MASTERS} group is not allowed"))
            );
        }
        Ok(())
    }),
};

fn is_through(attempt: &Attempt, subresource: &str) -> bool {
    let name = &attempt.request.resource.name;
    attempt.request.subresource == subresource && name.group == GROUP && name.resource == "certificatesigningrequests"
}

/// Without what the garbage collector changes.
fn without_ownership(object: &Value) -> Value {
    let mut rest = object.clone();
    rest["metadata"]
        .map_mut()
        .retain(|field, _| !["ownerReferences", "finalizers", "managedFields"].contains(&field.as_str()));
    rest
}

fn check_signer(attempt: &Attempt, request: &Value, verb: &str) -> Verdict {
    let signer = attempt.old.at("spec.signerName").str();
    if attempt.api.authorizer.permits_for_signer(&attempt.request.user, verb, signer) {
        return Ok(());
    }
    Err(attempt.forbid(request, format!("user not permitted to {verb} requests with signerName {}", quote(signer))))
}
