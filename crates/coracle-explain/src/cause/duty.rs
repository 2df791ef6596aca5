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
        }
    }

    pub(crate) fn controller(self) -> &'static str {
        match self {
            Duty::Foreground | Duty::Orphan => "the garbage collector",
            Duty::Namespace | Duty::NamespacePods => "the namespace controller",
            Duty::Definition => "the API server",
            Duty::Claim | Duty::Volume | Duty::AttributesClass => "the volume protection controller",
            Duty::Job => "the Job controller",
        }
    }

    /// Whether the controller only waits for others, and does nothing to them.
    pub(crate) fn is_protection(self) -> bool {
        matches!(self, Duty::Claim | Duty::Volume | Duty::AttributesClass)
    }

    pub(super) fn reason(self) -> &'static str {
        match self {
            Duty::Foreground => "BlockingDependents",
            Duty::Orphan => "OrphaningDependents",
            Duty::Namespace | Duty::NamespacePods | Duty::Definition => "Contents",
            Duty::Claim | Duty::Volume | Duty::AttributesClass | Duty::Job => "Protected",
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
            Duty::Volume => ("claim", " bound to it"),
            Duty::AttributesClass => ("object", " using it"),
        }
    }
}
