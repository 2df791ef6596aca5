//! The cloud of the simulated nodes: it gives each LoadBalancer Service an address of each family, which routes nowhere.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use coracle_object::resources::SERVICES;
use coracle_object::{Key, Value, value};

use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Event;
use crate::nodes::cluster_cidr::{after, to_number};

/// 198.18.0.0/15 and 2001:2::/48 are set aside for tests.
const V4_FIRST: IpAddr = IpAddr::V4(Ipv4Addr::new(198, 18, 0, 0));
const V6_FIRST: IpAddr = IpAddr::V6(Ipv6Addr::new(0x2001, 2, 0, 0, 0, 0, 0, 0));
const SIZE: u128 = 1 << 17;

pub static SPEC: Spec = Spec::new("load-balancers", "service-controller", |config| {
    Box::new(LoadBalancers { simulated: config.is_simulated(), last: 0 })
});

struct LoadBalancers {
    simulated: bool,
    /// The highest offset in use.
    last: u128,
}

impl Controller for LoadBalancers {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if self.simulated && change.is(&SERVICES) && change.item["spec"]["type"] == "LoadBalancer" {
            let ingress = change.item.at("status.loadBalancer.ingress").items();
            let offsets = ingress.iter().filter_map(|point| offset_of(point["ip"].str().parse().ok()?));
            self.last = offsets.fold(self.last, u128::max);
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(service) = context.cluster.get(&SERVICES, key).filter(|service| is_waiting(service, context)) else {
            return;
        };
        let asked = service["spec"]["loadBalancerIP"].str().parse::<IpAddr>().ok();
        let families = service["spec"]["ipFamilies"].strings();
        let firsts: Vec<_> = families.map(|family| if family == "IPv6" { V6_FIRST } else { V4_FIRST }).collect();
        if asked.is_none() || firsts.len() > 1 {
            self.last = self.last % (SIZE - 1) + 1;
        }
        let point = |first: &IpAddr| {
            let asked = asked.filter(|asked| firsts.len() == 1 || asked.is_ipv4() == first.is_ipv4());
            value!({ "ip": asked.unwrap_or(after(*first, self.last)).to_string(), "ipMode": "VIP" })
        };
        let mut status = service["status"].clone();
        status.set_at("loadBalancer.ingress", firsts.iter().map(point).collect::<Value>());
        let event = Event::normal(service, "EnsuredLoadBalancer", "Ensured load balancer");
        plan.add(Action::update_status(service, status).noting_success(event));
    }
}

fn offset_of(address: IpAddr) -> Option<u128> {
    let first = if address.is_ipv4() { V4_FIRST } else { V6_FIRST };
    to_number(address).checked_sub(to_number(first)).filter(|offset| *offset < SIZE)
}

/// A Service with a class belongs to whatever implements that class, which a copy of another cluster stands in for.
fn is_waiting(service: &Item, context: &Context) -> bool {
    let has_our_class = service["spec"]["loadBalancerClass"].is_null() || context.cluster.original.is_some();
    let is_ours = service["spec"]["type"] == "LoadBalancer" && has_our_class;
    is_ours && !service.is_terminating() && service.at("status.loadBalancer.ingress").is_zero()
}
