//! The cloud of the simulated nodes: it gives each LoadBalancer Service an address, which routes nowhere.

use std::net::{IpAddr, Ipv4Addr};

use coracle_object::{Key, value};

use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};
use crate::events::Note;
use coracle_object::resources::SERVICES;

/// 198.18.0.0/15 is set aside for tests.
const FIRST: u32 = Ipv4Addr::new(198, 18, 0, 0).to_bits();
const SIZE: u32 = 1 << 17;

pub static SPEC: Spec = Spec::new("load-balancers", "service-controller", |config| {
    Box::new(LoadBalancers { simulated: config.nodes > 0, last: 0 })
});

struct LoadBalancers {
    simulated: bool,
    /// The highest offset in use.
    last: u32,
}

impl Controller for LoadBalancers {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if self.simulated && change.is(&SERVICES) && change.item["spec"]["type"] == "LoadBalancer" {
            let address = change.item.at("status.loadBalancer.ingress")[0]["ip"].str().parse::<Ipv4Addr>();
            let offset =
                address.ok().map(|address| address.to_bits().wrapping_sub(FIRST)).filter(|&offset| offset < SIZE);
            self.last = self.last.max(offset.unwrap_or(0));
            queue.add(&change.item.key);
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let Some(service) = context.cluster.get(&SERVICES, key).filter(|service| is_waiting(service)) else { return };
        let address = service["spec"]["loadBalancerIP"].str().parse::<IpAddr>().unwrap_or_else(|_| {
            self.last = self.last % (SIZE - 1) + 1;
            Ipv4Addr::from_bits(FIRST + self.last).into()
        });
        let mut status = service["status"].clone();
        status.set_at("loadBalancer.ingress", value!([{ "ip": address.to_string(), "ipMode": "VIP" }]));
        let note = Note::normal(service, "EnsuredLoadBalancer", "Ensured load balancer");
        plan.add(Action::update_status(service, status).noting_success(note));
    }
}

/// A Service with a class belongs to whatever implements that class.
fn is_waiting(service: &Item) -> bool {
    let is_ours = service["spec"]["type"] == "LoadBalancer" && service["spec"]["loadBalancerClass"].is_null();
    is_ours && !service.is_terminating() && service.at("status.loadBalancer.ingress").is_zero()
}
