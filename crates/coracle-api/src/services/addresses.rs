//! Choosing a Service's cluster IPs from the ServiceCIDRs.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use coracle_kinds::service::{IpFamily, Spec};
use coracle_object::ip::{Cidr, parse_ip};
use coracle_object::resources::SERVICE_CIDRS;
use coracle_object::{FieldError, Status, Value};

use super::holding::{Holding, Reservations};
use super::{candidates, invalid};
use crate::Api;

/// The addresses of a block that can be given out: all but the first, and in IPv4 the last.
#[derive(Clone, Copy)]
struct Hosts {
    block: Cidr,
    count: u64,
}

impl Hosts {
    /// Nothing is allocated from an IPv6 block that is larger than a /64.
    fn of(block: Cidr) -> Option<Hosts> {
        let last = u64::MAX.unbounded_shr(64_u32.checked_sub((block.bits() - block.length).into())?);
        Some(Hosts { block: block.network(), count: last.saturating_sub(block.address.is_ipv4().into()) })
    }

    fn family(self) -> IpFamily {
        IpFamily::of(self.block.address)
    }

    /// Counted from 1.
    fn nth(self, place: u64) -> IpAddr {
        match self.block.address {
            IpAddr::V4(network) => Ipv4Addr::from_bits(network.to_bits() + place as u32).into(),
            IpAddr::V6(network) => Ipv6Addr::from_bits(network.to_bits() + u128::from(place)).into(),
        }
    }

    fn contains(self, address: IpAddr) -> bool {
        self.count > 0 && (self.nth(1)..=self.nth(self.count)).contains(&address)
    }
}

fn open_ranges(api: &Api, family: IpFamily) -> Vec<Hosts> {
    let unready = |condition: &Value| condition["type"] == "Ready" && condition["status"] != "True";
    let mut all = api.store.collection(&SERVICE_CIDRS).all("");
    all.retain(|range| {
        !range.meta().is_terminating() && !range.value.at("status.conditions").items().iter().any(unready)
    });
    let blocks = all.iter().flat_map(|range| range.value.at("spec.cidrs").strings()).filter_map(Cidr::parse);
    blocks.filter_map(Hosts::of).filter(|hosts| hosts.family() == family).collect()
}

/// A dry run, like upstream's, knows only this one.
fn default_range(api: &Api, family: IpFamily) -> Result<Hosts, Status> {
    let found = api.settings.service_range.blocks().filter_map(Hosts::of).find(|hosts| hosts.family() == family);
    found.ok_or_else(|| Status::internal(format!("{} is not configured on this cluster", family.name())))
}

/// Gives an address to each of the Service's families that had none in `old`.
pub(super) async fn assign(
    reservations: &mut Reservations<'_>,
    service: &mut Value,
    old: &Value,
) -> Result<(), Status> {
    let (spec, old_spec) = (service["spec"].clone(), &old["spec"]);
    let had_address = old.is_set() && Spec(old_spec).has_address();
    if !Spec(&spec).has_address() || Spec(if had_address { old_spec } else { &spec }).is_headless() {
        return Ok(());
    }
    let families: Vec<_> = spec["ipFamilies"].strings().filter_map(IpFamily::named).collect();
    let held = if had_address { old_spec["ipFamilies"].items().len().max(1) } else { 0 };
    if held >= families.len() {
        return Ok(());
    }
    let mut asked: Vec<_> = spec["clusterIPs"].strings().collect();
    asked.resize(families.len(), "");
    let mut addresses: Vec<_> = asked.iter().map(|text| Value::from(*text)).collect();
    for (index, family) in families.into_iter().enumerate().skip(held) {
        let Some(address) = parse_ip(asked[index]) else {
            addresses[index] = any_free(reservations, family).await?.to_string().into();
            continue;
        };
        if let Some(problem) = take(reservations, address).await? {
            let detail = format!("failed to allocate IP {}: {problem}", asked[index]);
            return Err(invalid(service, &[FieldError::invalid("spec.clusterIPs", asked, detail)]));
        }
    }
    if !had_address {
        service.set_at("spec.clusterIP", &addresses[0]);
    }
    service.set_at("spec.clusterIPs", addresses);
    Ok(())
}

/// Returns why the address cannot be had.
async fn take(reservations: &mut Reservations<'_>, address: IpAddr) -> Result<Option<String>, Status> {
    let (api, family) = (reservations.api, IpFamily::of(address));
    Ok(if reservations.dry_run {
        let hosts = default_range(api, family)?;
        (!hosts.contains(address)).then(|| {
            format!("the provided IP ({address}) is not in the valid range. The range of valid IPs is {}", hosts.block)
        })
    } else if !open_ranges(api, family).iter().any(|hosts| hosts.contains(address)) {
        Some("the provided network does not match the current range".to_owned())
    } else {
        (!reservations.take(Holding::Address(address)).await?).then(|| "provided IP is already allocated".to_owned())
    })
}

async fn any_free(reservations: &mut Reservations<'_>, family: IpFamily) -> Result<IpAddr, Status> {
    if reservations.dry_run {
        return Ok(default_range(reservations.api, family)?.block.address);
    }
    for hosts in open_ranges(reservations.api, family) {
        let kept_low = (hosts.count.saturating_add(2) / 16).clamp(16, 256);
        let choice =
            candidates(reservations.api, 1, hosts.count, kept_low).map(|place| Holding::Address(hosts.nth(place)));
        if let Some(Holding::Address(address)) = reservations.take_first(choice).await? {
            return Ok(address);
        }
    }
    Err(Status::internal("failed to allocate a serviceIP: range is full"))
}
