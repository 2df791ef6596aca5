//! Approving or signing a certificate takes a permission on its signer, and no client may ask to be a master.

use coracle_auth::{Access, MASTERS, Target, requested_groups};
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
    attempt.request.resource.name.group == GROUP && attempt.request.subresource == subresource
}

fn check_signer(attempt: &Attempt, request: &Value, verb: &str) -> Verdict {
    let signer = attempt.old.at("spec.signerName").str();
    let whole_domain = format!("{}/*", signer.split('/').next().unwrap_or_default());
    let may = |name| {
        let target = Target { group: GROUP, version: "*", resource: "signers", name, ..Target::default() };
        attempt.api.authorizer.would_permit(&Access { user: &attempt.request.user, verb, path: None, target })
    };
    if may(signer) || may(&whole_domain) {
        return Ok(());
    }
    Err(attempt.forbid(request, format!("user not permitted to {verb} requests with signerName {}", quote(signer))))
}
