//! The names that kube-controller-manager's `--controllers` takes, present and former.

/// Each of our names, with upstream's names for it or for a part of it.
pub(super) const NAMES: [(&str, &str); 41] = [
    ("attach-detach", "persistentvolume-attach-detach-controller attachdetach"),
    ("autoscaler", "horizontal-pod-autoscaler-controller horizontalpodautoscaling"),
    ("collector", "garbage-collector-controller garbagecollector"),
    ("cron-jobs", "cronjob-controller cronjob"),
    ("csr-approving", "certificatesigningrequest-approving-controller csrapproving"),
    ("csr-cleaner", "certificatesigningrequest-cleaner-controller csrcleaner"),
    ("csr-signing", "certificatesigningrequest-signing-controller csrsigning"),
    ("daemon-sets", "daemonset-controller daemonset"),
    ("deployments", "deployment-controller deployment"),
    ("device-taint-eviction", "device-taint-eviction-controller"),
    ("disruption-budgets", "disruption-controller disruption"),
    ("endpoint-slices", "endpointslice-controller endpointslice"),
    ("endpoint-slices", "endpointslice-mirroring-controller endpointslicemirroring"),
    ("endpoints", "endpoints-controller endpoint"),
    ("ephemeral-volumes", "ephemeral-volume-controller ephemeral-volume"),
    ("jobs", "job-controller job"),
    ("load-balancers", "service-lb-controller service"),
    ("namespaces", "namespace-controller namespace"),
    ("node-lifecycle", "node-lifecycle-controller nodelifecycle node-ipam-controller nodeipam"),
    ("pod-certificate-cleaner", "podcertificaterequest-cleaner-controller"),
    ("pod-collector", "pod-garbage-collector-controller podgc"),
    ("policy-status", "validatingadmissionpolicy-status-controller"),
    ("replica-sets", "replicaset-controller replicaset"),
    ("replication-controllers", "replicationcontroller-controller replicationcontroller"),
    ("resource-claims", "resourceclaim-controller resource-claim-controller"),
    ("resource-quotas", "resourcequota-controller resourcequota"),
    ("role-aggregation", "clusterrole-aggregation-controller clusterrole-aggregation"),
    ("root-ca", "root-ca-certificate-publisher-controller root-ca-cert-publisher"),
    ("service-accounts", "serviceaccount-controller serviceaccount"),
    ("service-cidrs", "service-cidr-controller"),
    ("stateful-sets", "statefulset-controller statefulset"),
    ("storage-migration", "storage-version-migrator-controller"),
    ("taint-eviction", "taint-eviction-controller"),
    ("token-cleaner", "token-cleaner-controller tokencleaner"),
    ("token-secrets", "serviceaccount-token-controller serviceaccount-token"),
    ("trust-bundle", "kube-apiserver-serving-clustertrustbundle-publisher-controller"),
    ("ttl-after-finished", "ttl-after-finished-controller"),
    ("volume-binding", "persistentvolume-binder-controller persistentvolume-binder"),
    ("volume-expansion", "persistentvolume-expander-controller persistentvolume-expander"),
    ("volume-protection", "persistentvolume-protection-controller pv-protection"),
    (
        "volume-protection",
        "persistentvolumeclaim-protection-controller pvc-protection volumeattributesclass-protection-controller",
    ),
];

/// Coracle has none of these, so they can only be left out.
const MISSING: &str = "bootstrap-signer-controller bootstrapsigner cloud-node-lifecycle-controller cloud-node-lifecycle \
    legacy-serviceaccount-token-cleaner-controller legacy-service-account-token-cleaner node-route-controller route \
    selinux-warning-controller \
    storageversion-garbage-collector-controller storage-version-gc ttl-controller ttl";

/// Any name that is not upstream's stays as it is.
pub(super) fn ours(name: &str) -> &str {
    NAMES.iter().find(|(_, names)| names.split(' ').any(|known| known == name)).map_or(name, |(ours, _)| ours)
}

pub(super) fn is_missing(name: &str) -> bool {
    MISSING.split(' ').any(|known| known == name)
}
