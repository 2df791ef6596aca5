//! Choosing a Service's cluster IP from the ServiceCIDRs.

use std::net::{IpAddr, Ipv4Addr};
use std::ops::Range;

use coracle_kinds::service::Spec;
use coracle_object::ip::{Cidr, parse_ip};
use coracle_object::resources::SERVICE_RANGES;
use coracle_object::{FieldError, Status, Value};

use super::holding::{Holding, Reservations};
use super::{candidates, invalid};
use crate::Api;

fn number(address: IpAddr) -> Option<u64> {
    if let IpAddr::V4(address) = address { Some(address.to_bits().into()) } else { None }
}

/// All of an IPv4 range but its first and last address.
fn hosts(range: Cidr) -> Option<Range<u64>> {
    let network = number(range.address)?;
    Some(network + 1..network + (1 << (32 - range.length)) - 1)
}

fn open_ranges(api: &Api) -> Vec<Range<u64>> {
    let unready = |condition: &Value| condition["type"] == "Ready" && condition["status"] != "True";
    let mut all = api.store.collection(&SERVICE_RANGES).all("");
    all.retain(|range| {
        !range.meta().is_terminating() && !range.value.at("status.conditions").items().iter().any(unready)
    });
    all.iter()
        .flat_map(|range| range.value.at("spec.cidrs").strings())
        .filter_map(Cidr::parse)
        .filter_map(hosts)
        .collect()
}

pub(super) async fn assign(
    reservations: &mut Reservations<'_>,
    service: &mut Value,
    old: &Value,
) -> Result<(), Status> {
    let spec = Spec(&service["spec"]);
    if !spec.has_address() || spec.is_headless() || (old.is_set() && Spec(&old["spec"]).has_address()) {
        return Ok(());
    }
    let asked = service.at("spec.clusterIP").str();
    let Some(address) = parse_ip(asked) else {
        let address = any_free(reservations).await?.to_string();
        service.set_at("spec.clusterIPs", vec![address.as_str()]);
        service.set_at("spec.clusterIP", address);
        return Ok(());
    };
    let Some(problem) = take(reservations, address).await? else { return Ok(()) };
    let detail = format!("failed to allocate IP {asked}: {problem}");
    Err(invalid(service, &[FieldError::invalid("spec.clusterIPs", service.at("spec.clusterIPs"), detail)]))
}

/// Returns why the address cannot be had. A dry run, like upstream's, only asks whether it is in the default range.
async fn take(reservations: &mut Reservations<'_>, address: IpAddr) -> Result<Option<String>, Status> {
    let within = |hosts: &Range<u64>| number(address).is_some_and(|number| hosts.contains(&number));
    Ok(if reservations.dry_run {
        let range = reservations.api.settings.service_range.cidr();
        (!hosts(range).iter().any(within)).then(|| {
            format!("the provided IP ({address}) is not in the valid range. The range of valid IPs is {range}")
        })
    } else if !open_ranges(reservations.api).iter().any(within) {
        Some("the provided network does not match the current range".to_owned())
    } else {
        (!reservations.take(Holding::Address(address)).await?).then(|| "provided IP is already allocated".to_owned())
    })
}

async fn any_free(reservations: &mut Reservations<'_>) -> Result<IpAddr, Status> {
    if reservations.dry_run {
        return Ok(reservations.api.settings.service_range.cidr().address);
    }
    for hosts in open_ranges(reservations.api) {
        let count = hosts.end.saturating_sub(hosts.start);
        let numbers = candidates(reservations.api, hosts.start, count, ((count + 2) / 16).clamp(16, 256));
        let choice = numbers.map(|number| Holding::Address(Ipv4Addr::from_bits(number as u32).into()));
        if let Some(Holding::Address(address)) = reservations.take_first(choice).await? {
            return Ok(address);
        }
    }
    Err(Status::internal("failed to allocate a serviceIP: range is full"))
}
