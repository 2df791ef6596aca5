//! The Endpoints and EndpointSlices of the `kubernetes` Service.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, SocketAddr};

use coracle_object::resources::{ENDPOINT_SLICES, ENDPOINTS};
use coracle_object::well_known::{SERVICE_NAME, SKIP_MIRROR};
use coracle_object::{GroupResource, Status, Value, value};
use coracle_store::{Change, Cursor, Object};

use crate::{Api, DeleteOptions};

const NAME: &str = "kubernetes";

/// Waits until one of the Service's objects may have changed.
pub(super) async fn next_change(mut cursor: Cursor) {
    let is_other = |change: &Change| !change.key.name().starts_with(NAME);
    while cursor.read().is_ok_and(|changes| changes.iter().all(is_other)) {
        cursor.changed().await;
    }
}

pub(super) fn servers_in(endpoints: Option<&Object>) -> BTreeSet<SocketAddr> {
    let subsets = endpoints.into_iter().flat_map(|endpoints| endpoints.value["subsets"].items());
    let servers = subsets.flat_map(|subset| {
        let port = u16::try_from(subset["ports"][0]["port"].int()).unwrap_or_default();
        subset["addresses"]
            .items()
            .iter()
            .filter_map(move |address| Some((address["ip"].str().parse::<IpAddr>().ok()?, port).into()))
    });
    servers.collect()
}

/// `seen` is the Endpoints from which `servers` was worked out, so that a race with another server is lost safely.
pub(super) async fn publish(api: &Api, seen: Option<&Object>, servers: &BTreeSet<SocketAddr>) -> Result<(), Status> {
    if servers.is_empty() && seen.is_none_or(|endpoints| endpoints.meta().label(SKIP_MIRROR).is_none()) {
        return Ok(());
    }
    // Servers that share a host differ in their ports, and a subset or a slice has only one set of those.
    let mut by_port: BTreeMap<u16, Vec<String>> = BTreeMap::new();
    servers.iter().for_each(|server| by_port.entry(server.port()).or_default().push(server.ip().to_string()));
    let ports = |port: u16| value!([{ "name": "https", "port": i64::from(port), "protocol": "TCP" }]);
    let subsets = by_port.iter().map(|(&port, hosts)| {
        value!({ "addresses": hosts.iter().map(|ip| value!({ "ip": ip })).collect::<Value>(), "ports": ports(port) })
    });
    match seen {
        Some(stale) if servers.is_empty() => remove(api, &ENDPOINTS, stale).await?,
        _ => {
            put(api, &ENDPOINTS, NAME, seen, (SKIP_MIRROR, "true"), value!({ "subsets": subsets.collect::<Value>() }))
                .await?
        }
    }
    let slice_name = |number: usize| if number == 0 { NAME.to_owned() } else { format!("{NAME}-{number}") };
    let slice = |number| api.stored(&ENDPOINT_SLICES, "default", &slice_name(number));
    for (number, (&port, hosts)) in by_port.iter().enumerate() {
        let endpoints: Value =
            hosts.iter().map(|ip| value!({ "addresses": [ip], "conditions": { "ready": true } })).collect();
        let family = if hosts[0].contains(':') { "IPv6" } else { "IPv4" };
        let content = value!({ "addressType": family, "endpoints": endpoints, "ports": ports(port) });
        put(api, &ENDPOINT_SLICES, &slice_name(number), slice(number).as_deref(), (SERVICE_NAME, NAME), content)
            .await?;
    }
    let spare: Vec<_> =
        (by_port.len()..).map_while(slice).filter(|spare| spare.meta().label(SERVICE_NAME) == Some(NAME)).collect();
    for stale in spare.iter().rev() {
        remove(api, &ENDPOINT_SLICES, stale).await?;
    }
    Ok(())
}

/// Writes nothing if the object already has the label and the content.
async fn put(
    api: &Api,
    resource: &GroupResource,
    name: &str,
    seen: Option<&Object>,
    (label, text): (&str, &str),
    content: Value,
) -> Result<(), Status> {
    let mut object = seen.map_or_else(|| value!({ "metadata": { "name": name } }), |seen| seen.value.clone());
    object.at_mut("metadata.labels").set(label, text);
    content.map().iter().for_each(|(field, part)| object.set(field, part));
    match seen {
        Some(seen) if seen.value == object => Ok(()),
        Some(_) => Box::pin(api.update(&api.own_request(resource, "default", name)?, object)).await.map(drop),
        None => Box::pin(api.create(&api.own_request(resource, "default", "")?, object)).await.map(drop),
    }
}

async fn remove(api: &Api, resource: &GroupResource, seen: &Object) -> Result<(), Status> {
    let options =
        DeleteOptions { resource_version: Some(seen.revision.to_string().into()), ..DeleteOptions::default() };
    Box::pin(api.delete(&api.own_request(resource, "default", seen.meta().name())?, &options)).await.map(drop)
}
