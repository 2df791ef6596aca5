//! A Service's table.

use coracle_object::Value;

use super::Spec;
use crate::networking::load_balancer;
use crate::table::{AGE, Column, NAME, labels_cell, or_none};

pub(super) const COLUMNS: &[Column] = &[
    NAME,
    Column::string("Type", "How it is reached.", |service, _| service.at("spec.type").clone()),
    Column::string("Cluster-IP", "Its address in the cluster.", |service, _| {
        or_none(service.at("spec.clusterIPs")[0].str())
    }),
    Column::string("External-IP", "Its addresses outside.", |service, _| external_cell(service)),
    Column::string("Port(s)", "Its ports, each with its node port.", |service, _| {
        let ports = Spec(&service["spec"]).ports().map(|port| match port.node_port() {
            ..=0 => format!("{}/{}", port.number(), port.protocol()),
            node_port => format!("{}:{node_port}/{}", port.number(), port.protocol()),
        });
        or_none(ports.collect::<Vec<_>>().join(","))
    }),
    AGE,
    Column::string("Selector", "The labels of its Pods.", |service, _| labels_cell(service.at("spec.selector"))).wide(),
];

fn external_cell(service: &Value) -> Value {
    let listed = service.at("spec.externalIPs").strings();
    match service.at("spec.type").str() {
        "ExternalName" => service.at("spec.externalName").clone(),
        "LoadBalancer" => {
            let all: Vec<_> = load_balancer::addresses(service).into_iter().chain(listed).collect();
            if all.is_empty() { "<pending>".into() } else { all.join(",").into() }
        }
        _ => or_none(listed.collect::<Vec<_>>().join(",")),
    }
}

/// The first three, and how many more there are.
pub(super) fn first_few(items: impl Iterator<Item = String>, count: usize) -> String {
    const SHOWN: usize = 3;
    let shown = items.take(SHOWN).collect::<Vec<_>>().join(",");
    if count > SHOWN { format!("{shown} + {} more...", count - SHOWN) } else { shown }
}
