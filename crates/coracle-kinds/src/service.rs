//! Service, Endpoints and EndpointSlice.
//!
//! Start at `GROUP` below, and `validation.rs`.
//!
//! Addresses and node ports are allocated before a Service is validated, by the layer that can write objects.
//! [`complete`] is the part of that step that needs no I/O.

mod columns;
mod endpoint_slice;
mod endpoints;
mod families;
mod transitions;
mod validation;

use coracle_object::{Items, Value, names, value, view};
use coracle_release::Gate;

use crate::check::metadata;
use crate::group::{Group, TypeDefault};
use crate::networking::load_balancer;
use crate::{Kind, Part, Selectable, Traits};
pub use families::{IpFamily, complete};

pub(crate) static GROUP: Group = Group {
    kinds: &[&KIND, &endpoints::KIND, &endpoint_slice::KIND],
    defaults: &[DEFAULTS, endpoints::DEFAULTS, endpoint_slice::DEFAULTS],
};

static KIND: Kind = Kind {
    api_version: "v1",
    name: "Service",
    traits: Traits { create_on_update: true, returns_deleted: true, ..Traits::USUAL },
    prepare: |service, write| {
        if !write.is_create() {
            transitions::drop_what_the_type_no_longer_needs(service, write.old);
        }
    },
    validate_create: |service, _| {
        let is_relaxed = service.has(Gate::RelaxedServiceNameValidation);
        metadata::standard(service, if is_relaxed { names::dns_label } else { names::dns_1035_label });
        validation::validate(service);
    },
    validate_update: |service, _| {
        metadata::standard_update(service);
        transitions::validate(service.field("spec"));
        validation::validate(service);
    },
    warn: |service, _| validation::warn(service),
    canonicalize: |service| {
        if !Spec(&service["spec"]).has_address() {
            service.set_at("spec.internalTrafficPolicy", Value::Null);
        }
    },
    parts: &[Part {
        validate: |service, _| {
            metadata::standard_update(service);
            let ingress = service.down("status.loadBalancer.ingress");
            if Spec(&service["spec"]).is_load_balancer() {
                load_balancer::validate(ingress, true);
            } else {
                ingress.optional().forbidden("may only be used when `spec.type` is 'LoadBalancer'");
            }
        },
        warn: |service, _| load_balancer::warn(service),
        ..Part::STATUS
    }],
    selectable: &[Selectable::Path("spec.clusterIP"), Selectable::Path("spec.type")],
    columns: columns::COLUMNS,
    ..Kind::BASE
};

view! {
    /// A Service's spec.
    pub struct Spec {
        service_type: &'a str = "type",
        cluster_ips: Items<'a, &'a str> = "clusterIPs",
        ports: Items<'a, Port<'a>> = "ports",
        health_check_port: i64 = "healthCheckNodePort",
    }

    pub struct Port {
        name: &'a str = "name",
        protocol: &'a str = "protocol",
        number: i64 = "port",
        node_port: i64 = "nodePort",
    }
}

impl Spec<'_> {
    /// Whether the type has a cluster IP, which may be `None`.
    pub fn has_address(self) -> bool {
        self.service_type() != "ExternalName"
    }

    pub fn is_headless(self) -> bool {
        self.cluster_ips().eq(["None"])
    }

    pub(crate) fn is_load_balancer(self) -> bool {
        self.service_type() == "LoadBalancer"
    }

    pub fn has_node_ports(self) -> bool {
        matches!(self.service_type(), "NodePort" | "LoadBalancer")
    }

    /// Whether a port that asks for no node port gets one.
    pub fn wants_node_ports(self) -> bool {
        self.has_node_ports() && (!self.is_load_balancer() || self.0["allocateLoadBalancerNodePorts"].bool())
    }

    pub fn has_health_check(self) -> bool {
        self.is_load_balancer() && self.0["externalTrafficPolicy"] == "Local"
    }

    pub fn node_ports(self) -> impl Iterator<Item = i64> {
        self.ports().map(Port::node_port).filter(|port| *port != 0)
    }

    fn is_reached_from_outside(self) -> bool {
        self.has_node_ports() || (self.service_type() == "ClusterIP" && !self.0["externalIPs"].is_zero())
    }
}

const DEFAULTS: &[TypeDefault] = &[
    ("core.v1.Service", |service| {
        if Spec(&service["spec"]).is_load_balancer() {
            let mut ingress = service.at("status.loadBalancer.ingress").clone();
            ingress.edit_items(|point| point.set_default("ipMode", point["ip"].is_set().then_some("VIP")));
            service.set_at("status.loadBalancer.ingress", ingress);
        }
    }),
    ("core.v1.ServiceSpec", default_spec),
    ("core.v1.ServicePort", |port| {
        port.set_default("protocol", "TCP");
        if port["targetPort"].is_zero() {
            port.set("targetPort", port["port"].int());
        }
    }),
];

fn default_spec(spec: &mut Value) {
    spec.set_default("type", "ClusterIP");
    spec.set_default("sessionAffinity", "None");
    match spec["sessionAffinity"].str() {
        "None" => spec.set("sessionAffinityConfig", Value::Null),
        "ClientIP" if spec.at("sessionAffinityConfig.clientIP.timeoutSeconds").is_null() => {
            spec.set("sessionAffinityConfig", value!({ "clientIP": { "timeoutSeconds": 3 * 3600 } }));
        }
        _ => {}
    }
    spec.set_default("externalTrafficPolicy", Spec(spec).is_reached_from_outside().then_some("Cluster"));
    spec.set_default("internalTrafficPolicy", Spec(spec).has_address().then_some("Cluster"));
    spec.set_default("allocateLoadBalancerNodePorts", Spec(spec).is_load_balancer().then_some(true));
}
