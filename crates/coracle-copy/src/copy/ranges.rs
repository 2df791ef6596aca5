//! The ranges that the original's Services have their addresses and node ports from, as far as they show.

use std::net::IpAddr;

use coracle_object::ip::{Cidr, parse_ip};
use coracle_object::resources::SERVICES;

use super::Draft;

const USUAL_NODE_PORTS: [i64; 2] = [30000, 32767];

impl Draft {
    /// For each family, the smallest usual block that holds its addresses. A copied ServiceCIDR overrules this.
    pub(super) fn service_range(&self) -> Option<String> {
        let services = self.get(&SERVICES, "default", "kubernetes").into_iter().chain(self.all(&SERVICES));
        let texts = services
            .flat_map(|it| it["spec"]["clusterIP"].as_str().into_iter().chain(it["spec"]["clusterIPs"].strings()));
        let addresses: Vec<_> = texts.filter_map(parse_ip).collect();
        let block = |is_v4: bool| {
            let family = addresses.iter().copied().filter(|address| address.is_ipv4() == is_v4);
            let address: IpAddr = family.clone().next()?;
            let blocks = if is_v4 { 12..=16 } else { 108..=112 }.map(|length| Cidr { address, length }.network());
            let holds_all = |block: &Cidr| family.clone().all(|address| block.contains(address));
            Some(blocks.clone().rfind(holds_all).or(blocks.clone().next())?.to_string())
        };
        let is_v4_first = addresses.first()?.is_ipv4();
        Some(Vec::from_iter([is_v4_first, !is_v4_first].into_iter().filter_map(block)).join(","))
    }

    pub(super) fn node_ports(&self) -> Option<String> {
        let ports = self.all(&SERVICES).flat_map(|service| service["spec"]["ports"].items());
        let ports = ports.map(|port| port["nodePort"].int()).filter(|port| (1..=65535).contains(port));
        let ports = ports.chain(USUAL_NODE_PORTS);
        let range = [ports.clone().min()?, ports.max()?];
        (range != USUAL_NODE_PORTS).then(|| format!("{}-{}", range[0], range[1]))
    }
}
