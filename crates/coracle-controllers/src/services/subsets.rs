//! The canonical grouping of an Endpoints object: ports that have the same addresses share a subset.

use std::collections::BTreeMap;

use coracle_object::{Value, value};

#[derive(Default)]
pub struct Subset {
    /// Each with whether it is ready.
    pub addresses: Vec<(Value, bool)>,
    pub ports: Vec<Value>,
}

impl Subset {
    pub fn read(subset: &Value) -> Subset {
        let listed = |name: &str, ready| subset[name].items().iter().map(move |address| (address.clone(), ready));
        let addresses = listed("addresses", true).chain(listed("notReadyAddresses", false)).collect();
        Subset { addresses, ports: subset["ports"].items().to_vec() }
    }

    pub fn to_value(&self) -> Value {
        let listed =
            |wanted| self.addresses.iter().filter(move |(_, ready)| *ready == wanted).map(|(it, _)| it).collect();
        let [ready, unready, ports] = [listed(true), listed(false), self.ports.iter().collect()]
            .map(|list: Value| (!list.is_zero()).then_some(list));
        value!({ "addresses": ready, "notReadyAddresses": unready, "ports": ports })
    }
}

pub fn repack(subsets: &[Subset]) -> Vec<Subset> {
    let mut sources = BTreeMap::<_, (&Value, Vec<usize>)>::new();
    for (index, subset) in subsets.iter().enumerate() {
        for port in subset.ports.iter().chain(subset.ports.is_empty().then_some(Value::null())) {
            sources.entry(rank(port)).or_insert((port, Vec::new())).1.push(index);
        }
    }
    // Ports from the same subsets have the same addresses, which are then gathered only once.
    let mut ports_by_source = BTreeMap::<_, Vec<_>>::new();
    sources.into_values().for_each(|(port, from)| ports_by_source.entry(from).or_default().push(port));
    let mut packed = BTreeMap::<Vec<_>, Subset>::new();
    for (from, ports) in ports_by_source {
        let mut addresses = BTreeMap::new();
        for (address, ready) in from.iter().flat_map(|&index| &subsets[index].addresses) {
            let identity = (address["ip"].str(), address["targetRef"]["uid"].str());
            addresses.entry(identity).or_insert((address.clone(), true)).1 &= ready;
        }
        let subset =
            packed.entry(addresses.iter().map(|(identity, (_, ready))| (*identity, *ready)).collect()).or_default();
        subset.addresses = addresses.into_values().collect();
        subset.ports.extend(ports.into_iter().filter(|port| port.is_set()).cloned());
    }
    packed.values_mut().for_each(|subset| subset.ports.sort_by_cached_key(rank));
    packed.into_values().filter(|subset| !subset.addresses.is_empty()).collect()
}

/// Clients see ports in upstream's order, which is by the digest of Go's dump of each.
fn rank(port: &Value) -> [u8; 16] {
    let (name, number, protocol) = (port["name"].str(), port["port"].int(), port["protocol"].str());
    digest(port, format_args!("Name:(string){name} Port:(int32){number} Protocol:(v1.Protocol){protocol}"))
}

/// As [`rank`], for the ports of an EndpointSlice.
pub fn rank_in_slice(port: &Value) -> [u8; 16] {
    let (name, number, protocol) = (port["name"].str(), port["port"].int(), port["protocol"].str());
    digest(port, format_args!("Name:(*string){name} Protocol:(*v1.Protocol){protocol} Port:(*int32){number}"))
}

fn digest(port: &Value, first_fields: std::fmt::Arguments) -> [u8; 16] {
    let application = port["appProtocol"].as_str().unwrap_or("<nil>");
    md5::compute(format!("(v1.EndpointPort){{{first_fields} AppProtocol:(*string){application}}}")).0
}

/// Keeps at most `most` addresses, the ready ones first, and each subset its share. Returns whether any had to go.
pub fn truncate(subsets: &mut [Subset], most: usize) -> bool {
    let count = |subset: &Subset, wanted| subset.addresses.iter().filter(|(_, ready)| *ready == wanted).count();
    let (mut room, mut dropped) = (most, false);
    for wanted in [true, false] {
        let (total, available) = (subsets.iter().map(|subset| count(subset, wanted)).sum::<usize>(), room);
        for subset in subsets.iter_mut() {
            let own = count(subset, wanted);
            let (share, mut seen) = ((own * available).div_ceil(total.max(1)).min(own).min(room), 0);
            subset.addresses.retain(|(_, ready)| {
                seen += usize::from(*ready == wanted);
                *ready != wanted || seen <= share
            });
            room -= share;
            dropped |= share < own;
        }
    }
    dropped
}

#[cfg(test)]
mod tests {
    use super::*;

    fn subset(ready: usize, unready: usize) -> Subset {
        let addresses = (0..ready + unready).map(|index| (Value::from(index), index < ready)).collect();
        Subset { addresses, ports: Vec::new() }
    }

    #[test]
    fn truncation_drops_unready_addresses_first_and_keeps_the_proportions() {
        let sizes = |mut subsets: [Subset; 2]| (truncate(&mut subsets, 10), subsets.map(|it| it.addresses.len()));
        assert_eq!(sizes([subset(4, 1), subset(5, 0)]), (false, [5, 5]));
        assert_eq!(sizes([subset(4, 3), subset(4, 3)]), (true, [5, 5]));
        assert_eq!(sizes([subset(16, 3), subset(4, 3)]), (true, [8, 2]));
    }
}
