//! A Service's IP families and cluster IPs, in a cluster that has one family.

use std::net::IpAddr;

use coracle_object::ip::parse_ip;
use coracle_object::{FieldError, Value};
use coracle_schema::{Shape, kind_shape};
use rustc_hash::FxHashSet;

use super::{Spec, transitions};
use crate::check::{At, Report, addresses};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    V4,
    V6,
}

impl Family {
    pub fn of(address: IpAddr) -> Family {
        if address.to_canonical().is_ipv4() { Family::V4 } else { Family::V6 }
    }

    pub fn name(self) -> &'static str {
        ["IPv4", "IPv6"][self as usize]
    }

    fn other(self) -> Family {
        [Family::V6, Family::V4][self as usize]
    }
}

fn family_of(address: &str) -> Option<Family> {
    parse_ip(address).map(Family::of)
}

/// Keeps what `old` was allocated, and settles the families, so that only the allocations remain to be made.
pub fn complete(service: &mut Value, old: &Value, cluster: Family) -> Result<(), Vec<FieldError>> {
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
    if single && spec["ipFamilies"] == old["ipFamilies"] && spec["ipFamilies"].items().len() > 1 {
        spec["ipFamilies"].items_mut().truncate(1);
    }
    check(spec, old, |spec| validate_policy(spec, cluster))?;
    if !unbound {
        check(spec, old, |spec| validate_configured(spec, cluster))?;
    }
    spec.set_default("ipFamilies", vec![cluster.name()]);
    if unbound && !single && spec["ipFamilies"].items().len() == 1 {
        let second = if spec["ipFamilies"][0] == cluster.name() { cluster.other() } else { cluster };
        spec["ipFamilies"].items_mut().push(second.name().into());
    }
    Ok(())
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
    addresses.items().skip(headless.into()).for_each(|address| _ = address.is(addresses::legacy_ip));
    addresses.ensure(count <= 2, "may only hold up to 2 values");
    let Some(found) = addresses.strings().map(family_of).collect::<Option<Vec<_>>>() else { return };
    let dual = found.contains(&Family::V4) && found.contains(&Family::V6);
    addresses.ensure(count <= 1 || dual, "may specify no more than one IP for each IP family");
    for (index, family) in found.iter().enumerate() {
        let other = family.other().name();
        let detail = format_args!("expected an {other} value as indicated by `ipFamilies[{index}]`");
        addresses.index(index).ensure(families[index] != other, detail);
    }
}

fn validate_policy(spec: At, cluster: Family) {
    let policy = spec.field("ipFamilyPolicy");
    let (addresses, families) = (spec.field("clusterIPs"), spec.field("ipFamilies"));
    if *policy == "SingleStack" {
        for (list, what) in [(addresses, "cluster IPs"), (families, "IP families")] {
            let detail =
                format_args!("must be 'RequireDualStack' or 'PreferDualStack' when multiple {what} are specified");
            policy.ensure(list.items().len() != 2, detail);
        }
    } else {
        let reduced = families.is_set() && families.items().len() < families.old().items().len();
        policy.ensure(!reduced, "must be 'SingleStack' to release the secondary IP family");
    }
    for (index, address) in addresses.strings().enumerate().skip(families.items().len()) {
        addresses.under(&format!("[{index}]")).ensure(
            family_of(address) != Some(cluster.other()),
            format_args!("{} is not configured on this cluster", cluster.other().name()),
        );
    }
}

fn validate_configured(spec: At, cluster: Family) {
    let policy = spec.field("ipFamilyPolicy");
    policy.ensure(*policy != "RequireDualStack", "this cluster is not configured for dual-stack services");
    spec.field("ipFamilies")
        .each(|family| _ = family.ensure(*family == cluster.name(), "not configured on this cluster"));
}
