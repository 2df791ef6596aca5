//! The finalizers that built-in controllers remove.

use coracle_ownership::protection::{ATTRIBUTES_FINALIZER, CLAIM_FINALIZER, JOB_FINALIZER, VOLUME_FINALIZER};
use coracle_ownership::{CLEANUP_FINALIZER, FOREGROUND_FINALIZER, NAMESPACE_FINALIZER, ORPHAN_FINALIZER};

/// The work that a built-in finalizer stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FinalizerWork {
    Foreground,
    Orphan,
    Namespace,
    /// The first part of emptying a namespace, since 1.33.
    NamespacePods,
    Definition,
    Claim,
    Volume,
    AttributesClass,
    Job,
    ServiceCidr,
    LoadBalancer,
    /// A CSI provisioner deletes the volume's storage.
    Provisioner,
    /// The same for a volume plugin that is built in.
    VolumePlugin,
}

impl FinalizerWork {
    pub fn finalizer(self) -> &'static str {
        match self {
            FinalizerWork::Foreground => FOREGROUND_FINALIZER,
            FinalizerWork::Orphan => ORPHAN_FINALIZER,
            FinalizerWork::Namespace | FinalizerWork::NamespacePods => NAMESPACE_FINALIZER,
            FinalizerWork::Definition => CLEANUP_FINALIZER,
            FinalizerWork::Claim => CLAIM_FINALIZER,
            FinalizerWork::Volume => VOLUME_FINALIZER,
            FinalizerWork::AttributesClass => ATTRIBUTES_FINALIZER,
            FinalizerWork::Job => JOB_FINALIZER,
            FinalizerWork::ServiceCidr => "networking.k8s.io/service-cidr-finalizer",
            FinalizerWork::LoadBalancer => "service.kubernetes.io/load-balancer-cleanup",
            FinalizerWork::Provisioner => "external-provisioner.volume.kubernetes.io/finalizer",
            FinalizerWork::VolumePlugin => "kubernetes.io/pv-controller",
        }
    }

    pub(crate) fn controller(self) -> &'static str {
        match self {
            FinalizerWork::Foreground | FinalizerWork::Orphan => "the garbage collector",
            FinalizerWork::Namespace | FinalizerWork::NamespacePods => "the namespace controller",
            FinalizerWork::Definition => "the API server",
            FinalizerWork::Claim | FinalizerWork::Volume | FinalizerWork::AttributesClass => {
                "the volume protection controller"
            }
            FinalizerWork::Job => "the Job controller",
            FinalizerWork::ServiceCidr => "the ServiceCIDR controller",
            FinalizerWork::LoadBalancer => "the load balancer's controller",
            FinalizerWork::Provisioner | FinalizerWork::VolumePlugin => "the volume's provisioner",
        }
    }

    /// Whether the controller only waits for others, and does nothing to them.
    pub(crate) fn is_protection(self) -> bool {
        matches!(
            self,
            FinalizerWork::Claim
                | FinalizerWork::Volume
                | FinalizerWork::AttributesClass
                | FinalizerWork::ServiceCidr
                | FinalizerWork::Provisioner
                | FinalizerWork::VolumePlugin
        )
    }

    /// Whether the work is done outside the cluster, where it may fail for good.
    pub(crate) fn is_external(self) -> bool {
        matches!(self, FinalizerWork::LoadBalancer | FinalizerWork::Provisioner | FinalizerWork::VolumePlugin)
    }

    pub(super) fn reason(self) -> &'static str {
        match self {
            FinalizerWork::Foreground => "BlockingDependents",
            FinalizerWork::Orphan => "OrphaningDependents",
            FinalizerWork::Namespace | FinalizerWork::NamespacePods | FinalizerWork::Definition => "Contents",
            _ => "Protected",
        }
    }

    /// A noun for what it waits for, and the words after that.
    pub(super) fn awaited(self) -> (&'static str, &'static str) {
        match self {
            FinalizerWork::Foreground => ("blocking dependent", ""),
            FinalizerWork::Orphan => ("dependent", " to be orphaned"),
            FinalizerWork::Namespace => ("object", " in it"),
            FinalizerWork::NamespacePods => ("Pod", " in it, before the rest"),
            FinalizerWork::Definition => ("object", " of its kind"),
            FinalizerWork::Claim | FinalizerWork::Job => ("Pod", " using it"),
            FinalizerWork::Volume | FinalizerWork::Provisioner | FinalizerWork::VolumePlugin => {
                ("claim", " bound to it")
            }
            FinalizerWork::AttributesClass | FinalizerWork::ServiceCidr | FinalizerWork::LoadBalancer => {
                ("object", " using it")
            }
        }
    }
}
