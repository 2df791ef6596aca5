//! Upstream's signers, and what each agrees to sign.

use std::collections::BTreeSet;

use coracle_auth::{CertificateRequest, NODES_GROUP};
use coracle_object::Value;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Signer {
    Client,
    KubeletClient,
    KubeletServing,
}

const SIGNATURE: &str = "digital signature";
const ENCIPHERMENT: &str = "key encipherment";

impl Signer {
    pub fn of(spec: &Value) -> Option<Signer> {
        match spec["signerName"].str() {
            "kubernetes.io/kube-apiserver-client" => Some(Signer::Client),
            "kubernetes.io/kube-apiserver-client-kubelet" => Some(Signer::KubeletClient),
            "kubernetes.io/kubelet-serving" => Some(Signer::KubeletServing),
            _ => None,
        }
    }

    pub fn check(self, spec: &Value, asked: &CertificateRequest) -> Result<(), String> {
        let usages: BTreeSet<_> = spec["usages"].strings().collect();
        if self == Signer::Client {
            return match spec["usages"]
                .strings()
                .find(|usage| ![SIGNATURE, ENCIPHERMENT, "client auth"].contains(usage))
            {
                Some(other) => Err(format!("invalid usage for client certificate: {other}")),
                None if usages.contains("client auth") => Ok(()),
                None => Err("missing required usage for client certificate: client auth".to_owned()),
            };
        }
        let is_client = self == Signer::KubeletClient;
        let (has_hosts, has_addresses) = (!asked.host_names.is_empty(), !asked.addresses.is_empty());
        let usual = BTreeSet::from([if is_client { "client auth" } else { "server auth" }, SIGNATURE, ENCIPHERMENT]);
        let has_usual_usages = usages.symmetric_difference(&usual).all(|&usage| usage == ENCIPHERMENT);
        let unusual = format!("usages did not match [{}]", Vec::from_iter(usual).join(" "));
        let name =
            (!asked.common_name.starts_with("system:node:"), "subject common name does not begin with system:node:");
        let faults = [
            (asked.groups != [NODES_GROUP], "subject organization is not system:nodes"),
            (!is_client && !has_hosts && !has_addresses, "DNS or IP subjectAltName is required"),
            (is_client && has_hosts, "DNS subjectAltNames are not allowed"),
            (!asked.emails.is_empty(), "Email subjectAltNames are not allowed"),
            (is_client && has_addresses, "IP subjectAltNames are not allowed"),
            (!asked.uris.is_empty(), "URI subjectAltNames are not allowed"),
            (is_client && name.0, name.1),
            (!has_usual_usages, &unusual),
            name,
        ];
        faults.into_iter().find(|(is_at_fault, _)| *is_at_fault).map_or(Ok(()), |(_, fault)| Err(fault.to_owned()))
    }
}
