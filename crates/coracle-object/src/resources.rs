//! The built-in resources that the server and the controllers name.

use crate::GroupResource;

pub static PVCS: GroupResource = GroupResource::of("", "persistentvolumeclaims");
pub static CONFIG_MAPS: GroupResource = GroupResource::of("", "configmaps");
pub static ENDPOINTS: GroupResource = GroupResource::of("", "endpoints");
pub static EVENTS: GroupResource = GroupResource::of("", "events");
pub static NAMESPACES: GroupResource = GroupResource::of("", "namespaces");
pub static NODES: GroupResource = GroupResource::of("", "nodes");
pub static PODS: GroupResource = GroupResource::of("", "pods");
pub static REPLICATION_CONTROLLERS: GroupResource = GroupResource::of("", "replicationcontrollers");
pub static QUOTAS: GroupResource = GroupResource::of("", "resourcequotas");
pub static SECRETS: GroupResource = GroupResource::of("", "secrets");
pub static SERVICES: GroupResource = GroupResource::of("", "services");
pub static SERVICE_ACCOUNTS: GroupResource = GroupResource::of("", "serviceaccounts");
pub static PVS: GroupResource = GroupResource::of("", "persistentvolumes");

pub static CONTROLLER_REVISIONS: GroupResource = GroupResource::of("apps", "controllerrevisions");
pub static DAEMON_SETS: GroupResource = GroupResource::of("apps", "daemonsets");
pub static DEPLOYMENTS: GroupResource = GroupResource::of("apps", "deployments");
pub static REPLICA_SETS: GroupResource = GroupResource::of("apps", "replicasets");
pub static STATEFUL_SETS: GroupResource = GroupResource::of("apps", "statefulsets");

pub static API_SERVICES: GroupResource = GroupResource::of("apiregistration.k8s.io", "apiservices");
pub static HPAS: GroupResource = GroupResource::of("autoscaling", "horizontalpodautoscalers");
pub static ATTRIBUTES_CLASSES: GroupResource = GroupResource::of("storage.k8s.io", "volumeattributesclasses");
pub static CRDS: GroupResource = GroupResource::of("apiextensions.k8s.io", "customresourcedefinitions");
pub static PDBS: GroupResource = GroupResource::of("policy", "poddisruptionbudgets");
pub static CRON_JOBS: GroupResource = GroupResource::of("batch", "cronjobs");
pub static ENDPOINT_SLICES: GroupResource = GroupResource::of("discovery.k8s.io", "endpointslices");
pub static JOBS: GroupResource = GroupResource::of("batch", "jobs");
pub static LEASES: GroupResource = GroupResource::of("coordination.k8s.io", "leases");
pub static STORAGE_CLASSES: GroupResource = GroupResource::of("storage.k8s.io", "storageclasses");
pub static CSI_DRIVERS: GroupResource = GroupResource::of("storage.k8s.io", "csidrivers");
pub static CSI_NODES: GroupResource = GroupResource::of("storage.k8s.io", "csinodes");
pub static PRIORITY_CLASSES: GroupResource = GroupResource::of("scheduling.k8s.io", "priorityclasses");
pub static RUNTIME_CLASSES: GroupResource = GroupResource::of("node.k8s.io", "runtimeclasses");
pub static RESOURCE_CLAIMS: GroupResource = GroupResource::of("resource.k8s.io", "resourceclaims");

pub static IP_ADDRESSES: GroupResource = GroupResource::of("networking.k8s.io", "ipaddresses");
pub static SERVICE_CIDRS: GroupResource = GroupResource::of("networking.k8s.io", "servicecidrs");

/// A collection that is not served.
pub static SERVER_HEARTBEATS: GroupResource = GroupResource::of("internal.coracle", "serverheartbeats");
