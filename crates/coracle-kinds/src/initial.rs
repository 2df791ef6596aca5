//! The APIServices, FlowSchemas and priority levels that a cluster starts with.

use coracle_object::well_known::AUTOMANAGED;
use coracle_object::{GroupResource, Value, value};

use crate::flow_control::{fixed_level, fixed_schema};

/// Each group and version, with the priority of the group and of the version within it.
const SERVED: &[(&str, &str, i64, i64)] = &[
    ("", "v1", 18000, 1),
    ("apps", "v1", 17800, 15),
    ("events.k8s.io", "v1", 17750, 15),
    ("authentication.k8s.io", "v1", 17700, 15),
    ("authorization.k8s.io", "v1", 17600, 15),
    ("autoscaling", "v2", 17500, 30),
    ("autoscaling", "v1", 17500, 15),
    ("batch", "v1", 17400, 15),
    ("certificates.k8s.io", "v1", 17300, 15),
    ("networking.k8s.io", "v1", 17200, 15),
    ("policy", "v1", 17100, 15),
    ("rbac.authorization.k8s.io", "v1", 17000, 15),
    ("storage.k8s.io", "v1", 16800, 15),
    ("admissionregistration.k8s.io", "v1", 16700, 15),
    ("apiextensions.k8s.io", "v1", 16700, 15),
    ("scheduling.k8s.io", "v1", 16600, 15),
    ("coordination.k8s.io", "v1", 16500, 15),
    ("node.k8s.io", "v1", 16300, 15),
    ("discovery.k8s.io", "v1", 16200, 15),
    ("resource.k8s.io", "v1", 16200, 21),
    ("flowcontrol.apiserver.k8s.io", "v1", 16100, 21),
    ("storagemigration.k8s.io", "v1", 15800, 15),
    ("admissionregistration.k8s.io", "v1beta1", 16700, 12),
    ("admissionregistration.k8s.io", "v1alpha1", 16700, 9),
    ("certificates.k8s.io", "v1beta1", 17300, 9),
    ("certificates.k8s.io", "v1alpha1", 17300, 1),
    ("networking.k8s.io", "v1beta1", 17200, 9),
    ("resource.k8s.io", "v1beta2", 16200, 15),
    ("resource.k8s.io", "v1beta1", 16200, 9),
    ("resource.k8s.io", "v1alpha3", 16200, 1),
    ("storage.k8s.io", "v1beta1", 16800, 9),
    ("storage.k8s.io", "v1alpha1", 16800, 1),
    ("storagemigration.k8s.io", "v1beta1", 15800, 12),
    ("storagemigration.k8s.io", "v1alpha1", 15800, 9),
];

/// Each with its shares, the percentage of them that it lends, its queues and its hand size.
const QUEUING_LEVELS: [(&str, i64, i64, i64, i64); 6] = [
    ("global-default", 20, 50, 128, 6),
    ("leader-election", 10, 0, 16, 4),
    ("node-high", 40, 25, 64, 6),
    ("system", 30, 33, 64, 6),
    ("workload-high", 40, 50, 128, 6),
    ("workload-low", 100, 90, 128, 6),
];

/// `is_served` is asked about each group and version.
pub fn initial_objects(is_served: impl Fn(&str, &str) -> bool) -> impl Iterator<Item = (GroupResource, Value)> {
    let served = SERVED.iter().copied().filter(move |(group, version, ..)| is_served(group, version));
    let services = served.map(|(group, version, of_group, of_version)| {
        let labels = value!({ (AUTOMANAGED): "onstart" });
        let service = value!({
            "metadata": { "name": format!("{version}.{group}"), "labels": labels },
            "spec": { "group": group, "version": version, "groupPriorityMinimum": of_group, "versionPriority": of_version },
        });
        (GroupResource::of("apiregistration.k8s.io", "apiservices"), service)
    });
    let flow_control = |plural, name: &str, spec: Value| {
        let metadata = value!({ "name": name, "annotations": { "apf.kubernetes.io/autoupdate-spec": "true" } });
        (GroupResource::of("flowcontrol.apiserver.k8s.io", plural), value!({ "metadata": metadata, "spec": spec }))
    };
    let level = |name: &str, spec| flow_control("prioritylevelconfigurations", name, spec);
    let queuing = QUEUING_LEVELS.map(|(name, shares, lent, queues, hand)| {
        let response = value!({ "type": "Queue", "queuing": { "queues": queues, "handSize": hand } });
        let limited =
            value!({ "nominalConcurrencyShares": shares, "lendablePercent": lent, "limitResponse": response });
        level(name, value!({ "type": "Limited", "limited": limited }))
    });
    let fixed = ["exempt", "catch-all"]
        .map(|name| [level(name, fixed_level(name)), flow_control("flowschemas", name, fixed_schema(name))]);
    services.chain(queuing).chain(fixed.into_iter().flatten())
}
