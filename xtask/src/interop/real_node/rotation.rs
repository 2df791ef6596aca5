//! A kubelet asks for a year, so the test hands it a certificate that is nearly over.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use coracle_parity::wait_until;
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, Issuer, KeyPair, date_time_ymd};

use crate::interop::tool::Tool;
use crate::real_node::Machine;

const CURRENT: &str = "/var/lib/kubelet/pki/kubelet-client-current.pem";

pub(super) fn renew(machine: &mut Machine) -> Result<()> {
    let read = |name| fs::read_to_string(machine.folder().join("data/pki").join(name));
    let authority = Issuer::from_ca_cert_pem(&read("ca.crt")?, KeyPair::from_pem(&read("ca.key")?)?)?;
    let (mut params, key) = (CertificateParams::default(), KeyPair::generate()?);
    params.distinguished_name.push(DnType::CommonName, "system:node:node-1");
    params.distinguished_name.push(DnType::OrganizationName, "system:nodes");
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ClientAuth];
    let joined = fs::metadata(CURRENT)?.modified()?.duration_since(std::time::UNIX_EPOCH)?;
    params.not_after = date_time_ymd(1970, 1, 1) + joined + Duration::from_secs(3600);
    let ageing = params.signed_by(&key, &authority)?.pem() + &key.serialize_pem();
    fs::write(CURRENT, &ageing)?;
    // Without the token, only the node's own right to renew can get it another.
    let kubectl = Tool::kubectl(machine.cluster())?;
    kubectl.run("delete secrets --namespace=kube-system --field-selector=type=bootstrap.kubernetes.io/token")?;
    machine.restart_kubelet()?;
    let renewed =
        wait_until(Duration::from_secs(180), || Ok(fs::read_to_string(CURRENT).is_ok_and(|now| now != ageing)))?;
    ensure!(renewed, "the kubelet kept its old certificate");
    kubectl.prints("get csr", &["kube-apiserver-client-kubelet system:node:node-1 <none> Approved,Issued"])
}
