//! A Service's IP families and cluster IPs.

use std::net::IpAddr;

use coracle_object::ip::parse_ip;
use coracle_object::{FieldError, Value};
use coracle_schema::{Shape, kind_shape};
use rustc_hash::FxHashSet;

use super::{Spec, transitions};
use crate::check::{At, Report, addresses};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum IpFamily {
    V4,
    V6,
}

impl IpFamily {
    pub fn of(address: IpAddr) -> IpFamily {
        if address.to_canonical().is_ipv4() { IpFamily::V4 } else { IpFamily::V6 }
    }

    pub fn name(self) -> &'static str {
        ["IPv4", "IPv6"][self as usize]
    }

    pub fn named(name: &str) -> Option<IpFamily> {
        [IpFamily::V4, IpFamily::V6].into_iter().find(|family| family.name() == name)
    }

    fn other(self) -> IpFamily {
        [IpFamily::V6, IpFamily::V4][self as usize]
    }
}

fn family_of(address: &str) -> Option<IpFamily> {
    parse_ip(address).map(IpFamily::of)
}

/// Keeps what `old` was allocated, and settles the families, so that only the allocations remain to be made.
/// `cluster` has the one or two families of the Service ranges, with the primary first.
pub fn complete(service: &mut Value, old: &Value, cluster: &[IpFamily]) -> Result<(), Vec<FieldError>> {
    let (spec, old) = (&mut service["spec"], &old["spec"]);
    for name in ["clusterIPs", "ipFamilies"] {
        if spec[name].is_zero() {
            spec.remove(name);
        }
    }
    if old.is_set() {
        transitions::keep_allocated(spec, old);
    }
    transitions::follow_cluster_ip(spec, old);
    let same = |name: &str| spec[name] == old[name];
    let settled = old["ipFamilyPolicy"] == "PreferDualStack"
        && ["ipFamilyPolicy", "type", "clusterIPs", "ipFamilies"].into_iter().all(same);
    if settled || !Spec(spec).has_address() {
        return Ok(());
    }
    // Nothing is allocated or selected for such a Service, so it may name any family.
    let unbound = spec["clusterIP"] == "None" && spec["selector"].is_zero();
    spec.set_default("ipFamilyPolicy", &old["ipFamilyPolicy"]);
    spec.set_default("ipFamilyPolicy", if unbound { "RequireDualStack" } else { "SingleStack" });
    check(spec, old, validate)?;
    let single = spec["ipFamilyPolicy"] == "SingleStack";
    for list in ["clusterIPs", "ipFamilies"] {
        // Changing nothing but the policy gives up the second family.
        if single && spec[list] == old[list] && spec[list].items().len() > 1 {
            spec[list].items_mut().truncate(1);
        }
    }
    check(spec, old, |spec| validate_policy(spec, cluster))?;
    let mut families: Vec<_> = spec["ipFamilies"].strings().filter_map(IpFamily::named).collect();
    families.extend(spec["clusterIPs"].strings().skip(families.len()).filter_map(family_of));
    if families.is_empty() {
        families.extend(cluster.first());
    }
    if let ([only], false) = (families.as_slice(), single)
        && (unbound || cluster.len() == 2)
    {
        families.push(only.other());
    }
    spec.set("ipFamilies", families.into_iter().map(IpFamily::name).collect::<Value>());
    check(spec, old, |spec| _ = spec.when(!unbound).with(|spec| validate_configured(spec, cluster)))
}

fn check(spec: &Value, old: &Value, rules: impl FnOnce(At)) -> Result<(), Vec<FieldError>> {
    let shape = kind_shape("v1", "Service").and_then(|service| service.child("spec")).unwrap_or(&Shape::Any);
    let report = Report::new(shape, true);
    rules(report.root(spec, old).under("spec"));
    Some(report.finish().errors).filter(|errors| !errors.is_empty()).map_or(Ok(()), Err)
}

/// What holds in any cluster.
pub(super) fn validate(spec: At) {
    let (addresses, families) = (spec.field("clusterIPs"), spec.field("ipFamilies"));
    if spec["clusterIP"].is_zero() {
        addresses.optional().invalid("must be empty when `clusterIP` is not specified");
    } else {
        addresses.required().ensure(addresses[0] == spec["clusterIP"], "first value must match `clusterIP`");
    }
    let mut seen = FxHashSet::default();
    families.each(|family| _ = family.one_of(&["IPv4", "IPv6"]).unique_in(&mut seen));
    spec.field("ipFamilyPolicy").if_set().one_of(&["PreferDualStack", "RequireDualStack", "SingleStack"]);
    let (count, headless) = (addresses.items().len(), addresses[0] == "None");
    addresses.ensure(!headless || count == 1, "'None' must be the first and only value");
    addresses.items().skip(headless.into()).for_each(|address| _ = address.with(addresses::legacy_ip));
    addresses.ensure(count <= 2, "may only hold up to 2 values");
    let Some(found) = addresses.strings().map(family_of).collect::<Option<Vec<_>>>() else { return };
    let dual = found.contains(&IpFamily::V4) && found.contains(&IpFamily::V6);
    addresses.ensure(count <= 1 || dual, "may specify no more than one IP for each IP family");
    for (index, family) in found.iter().enumerate() {
        let other = family.other().name();
        let detail = format_args!("expected an {other} value as indicated by `ipFamilies[{index}]`");
        addresses.index(index).ensure(families[index] != other, detail);
    }
}

fn validate_policy(spec: At, cluster: &[IpFamily]) {
    let policy = spec.field("ipFamilyPolicy");
    let (addresses, families) = (spec.field("clusterIPs"), spec.field("ipFamilies"));
    if *policy == "SingleStack" {
        for (list, what) in [(addresses, "cluster IPs"), (families, "IP families")] {
            let detail =
                format_args!("must be 'RequireDualStack' or 'PreferDualStack' when multiple {what} are specified");
            policy.ensure(list.items().len() != 2, detail);
        }
    } else {
        for (list, what) in [(addresses, "cluster IP"), (families, "IP family")] {
            let reduced = !list.is_zero() && list.len() < list.old().items().len();
            policy.ensure(!reduced, format_args!("must be 'SingleStack' to release the secondary {what}"));
        }
    }
    for (index, address) in addresses.strings().enumerate().skip(families.items().len()) {
        if let Some(missing) = family_of(address).filter(|family| !cluster.contains(family)) {
            addresses
                .under(&format!("[{index}]"))
                .invalid(format_args!("{} is not configured on this cluster", missing.name()));
        }
    }
}

fn validate_configured(spec: At, cluster: &[IpFamily]) {
    let policy = spec.field("ipFamilyPolicy").when(cluster.len() < 2);
    policy.ensure(*policy != "RequireDualStack", "this cluster is not configured for dual-stack services");
    let is_configured = |name: &str| cluster.iter().any(|family| family.name() == name);
    spec.field("ipFamilies")
        .each(|family| family.ensure(is_configured(family.str()), "not configured on this cluster"));
}
