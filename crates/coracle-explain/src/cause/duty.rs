//! The finalizers that built-in controllers remove.

use coracle_ownership::protection::{ATTRIBUTES_FINALIZER, CLAIM_FINALIZER, JOB_FINALIZER, VOLUME_FINALIZER};
use coracle_ownership::{CLEANUP_FINALIZER, FOREGROUND_FINALIZER, NAMESPACE_FINALIZER, ORPHAN_FINALIZER};

/// The work that a built-in finalizer stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Duty {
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

impl Duty {
    pub fn finalizer(self) -> &'static str {
        match self {
            Duty::Foreground => FOREGROUND_FINALIZER,
            Duty::Orphan => ORPHAN_FINALIZER,
            Duty::Namespace | Duty::NamespacePods => NAMESPACE_FINALIZER,
            Duty::Definition => CLEANUP_FINALIZER,
            Duty::Claim => CLAIM_FINALIZER,
            Duty::Volume => VOLUME_FINALIZER,
            Duty::AttributesClass => ATTRIBUTES_FINALIZER,
            Duty::Job => JOB_FINALIZER,
            Duty::ServiceCidr => "networking.k8s.io/service-cidr-finalizer",
            Duty::LoadBalancer => "service.kubernetes.io/load-balancer-cleanup",
            Duty::Provisioner => "external-provisioner.volume.kubernetes.io/finalizer",
            Duty::VolumePlugin => "kubernetes.io/pv-controller",
        }
    }

    pub(crate) fn controller(self) -> &'static str {
        match self {
            Duty::Foreground | Duty::Orphan => "the garbage collector",
            Duty::Namespace | Duty::NamespacePods => "the namespace controller",
            Duty::Definition => "the API server",
            Duty::Claim | Duty::Volume | Duty::AttributesClass => "the volume protection controller",
            Duty::Job => "the Job controller",
            Duty::ServiceCidr => "the ServiceCIDR controller",
            Duty::LoadBalancer => "the load balancer's controller",
            Duty::Provisioner | Duty::VolumePlugin => "the volume's provisioner",
        }
    }

    /// Whether the controller only waits for others, and does nothing to them.
    pub(crate) fn is_protection(self) -> bool {
        matches!(
            self,
            Duty::Claim
                | Duty::Volume
                | Duty::AttributesClass
                | Duty::ServiceCidr
                | Duty::Provisioner
                | Duty::VolumePlugin
        )
    }

    /// Whether the work is done outside the cluster, where it may fail for good.
    pub(crate) fn is_external(self) -> bool {
        matches!(self, Duty::LoadBalancer | Duty::Provisioner | Duty::VolumePlugin)
    }

    pub(super) fn reason(self) -> &'static str {
        match self {
            Duty::Foreground => "BlockingDependents",
            Duty::Orphan => "OrphaningDependents",
            Duty::Namespace | Duty::NamespacePods | Duty::Definition => "Contents",
            _ => "Protected",
        }
    }

    /// A noun for what it waits for, and the words after that.
    pub(super) fn awaited(self) -> (&'static str, &'static str) {
        match self {
            Duty::Foreground => ("blocking dependent", ""),
            Duty::Orphan => ("dependent", " to be orphaned"),
            Duty::Namespace => ("object", " in it"),
            Duty::NamespacePods => ("Pod", " in it, before the rest"),
            Duty::Definition => ("object", " of its kind"),
            Duty::Claim | Duty::Job => ("Pod", " using it"),
            Duty::Volume | Duty::Provisioner | Duty::VolumePlugin => ("claim", " bound to it"),
            Duty::AttributesClass | Duty::ServiceCidr | Duty::LoadBalancer => ("object", " using it"),
        }
    }
}
