//! Which names a kubelet may serve under without an administrator's word.
//!
//! A node writes its own addresses, so they are only a claim. Whoever trusts the cluster's authority would take the
//! holder for whatever the certificate names, so it must name nothing that is known to be someone else.

use std::net::IpAddr;

use coracle_auth::CertificateRequest;
use coracle_object::ip::{Cidr, parse_ip};
use coracle_object::resources::{ENDPOINTS, NAMESPACES, NODES, SERVICE_CIDRS};
use coracle_object::text::quote;
use coracle_object::{Key, names};

use crate::cluster::{Cluster, Item};

/// One spelling for each address and host name.
fn canonical(name: &str) -> String {
    parse_ip(name).map_or_else(|| name.trim_end_matches('.').to_ascii_lowercase(), |ip| ip.to_canonical().to_string())
}

fn addresses(node: &Item) -> impl Iterator<Item = String> {
    node.at("status.addresses").items().iter().map(|address| canonical(address["address"].str()))
}

fn is_of_the_api_server(name: &str, server_names: &[String], cluster: &Cluster) -> bool {
    let wildcard = name.split_once('.').map(|(_, parent)| format!("*.{parent}"));
    let endpoints = cluster.get(&ENDPOINTS, &Key::new("default", "kubernetes"));
    let listed = endpoints
        .iter()
        .flat_map(|endpoints| endpoints["subsets"].items())
        .flat_map(|subset| subset["addresses"].items());
    let mut known =
        server_names.iter().map(String::as_str).chain(listed.map(|address| address["ip"].str())).map(canonical);
    known.any(|own| own == name || Some(own) == wildcard)
}

fn is_of_a_service(name: &str, cluster: &Cluster) -> bool {
    let mut blocks =
        cluster.all(&SERVICE_CIDRS).flat_map(|range| range["spec"]["cidrs"].strings()).filter_map(Cidr::parse);
    match name.parse() {
        Ok(address) => blocks.any(|block| block.contains(address)),
        // A Pod's search path completes `NAME.NAMESPACE`.
        Err(_) if name.split_once('.').is_some_and(|(_, rest)| cluster.named(&NAMESPACES, rest).is_some()) => true,
        Err(_) => name.split('.').skip(2).any(|label| label == "svc"),
    }
}

pub(super) fn check(
    node: &str,
    asked: &CertificateRequest,
    server_names: &[String],
    cluster: &Cluster,
) -> Result<(), String> {
    let own = cluster.named(&NODES, node).ok_or_else(|| format!("there is no Node {}", quote(node)))?;
    let hosts = asked.host_names.iter().map(|host| canonical(host));
    for name in hosts.chain(asked.addresses.iter().map(IpAddr::to_string)) {
        let is_claimed_by =
            |other: &Item| other.name() != node && (other.name() == name || addresses(other).any(|own| own == name));
        let is_one_host = match name.parse::<IpAddr>() {
            Ok(address) => !address.is_loopback() && !address.is_unspecified(),
            Err(_) => names::dns_subdomain(&name).is_empty(),
        };
        let faults = [
            (!addresses(own).any(|address| address == name), "is not among the Node's addresses"),
            (is_of_the_api_server(&name, server_names, cluster), "is also a name of the API server"),
            (!is_one_host, "does not name one host"),
            (is_of_a_service(&name, cluster), "could be a Service"),
            (cluster.all(&NODES).any(is_claimed_by), "is also a name of another Node"),
        ];
        if let Some((_, fault)) = faults.into_iter().find(|(is_at_fault, _)| *is_at_fault) {
            return Err(format!("{} {fault}", quote(&name)));
        }
    }
    Ok(())
}
