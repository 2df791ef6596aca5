//! Where a load balancer can be reached, in the status of a Service or an Ingress.

use std::collections::BTreeSet;

use coracle_object::ip::parse_ip;
use coracle_object::{Value, names};

use crate::check::{At, addresses};

const POINTS: &str = "status.loadBalancer.ingress";

/// Only a Service's points have an `ipMode`.
pub(crate) fn validate(points: At, with_mode: bool) {
    points.each(|point| {
        let (ip, mode) =
            (point.field("ip").optional().with(addresses::legacy_ip), point.field_if_any("ipMode").when(with_mode));
        if ip.is_zero() {
            mode.if_set().forbidden("may not be specified when `ip` is not set");
        } else {
            mode.one_of(&["Proxy", "VIP"]);
        }
        point.field("hostname").optional().is(names::dns_subdomain).with(not_an_address);
    });
}

pub(super) fn not_an_address(host: At) {
    host.ensure(parse_ip(host.str()).is_none(), "must be a DNS name, not an IP address");
}

pub(crate) fn warn(object: At) {
    object.down(POINTS).each(|point| _ = point.field("ip").unnamed().optional().with(addresses::ip_warnings));
}

pub(crate) fn addresses(object: &Value) -> BTreeSet<&str> {
    object.at(POINTS).items().iter().filter_map(|point| point["ip"].as_str().or(point["hostname"].as_str())).collect()
}
