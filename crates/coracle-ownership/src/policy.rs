//! Which policy a deletion follows.

use coracle_object::Meta;

pub const ORPHAN_FINALIZER: &str = "orphan";
pub const FOREGROUND_FINALIZER: &str = "foregroundDeletion";

/// What happens to the dependents of a deleted object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Propagation {
    /// The owner goes at once, and its dependents follow.
    Background,
    /// The owner stays until its blocking dependents are gone.
    Foreground,
    /// The dependents stay, and lose their reference.
    Orphan,
}

impl Propagation {
    pub fn named(name: &str) -> Option<Propagation> {
        [Self::Background, Self::Foreground, Self::Orphan].into_iter().find(|policy| policy.name() == name)
    }

    /// As `propagationPolicy` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Background => "Background",
            Self::Foreground => "Foreground",
            Self::Orphan => "Orphan",
        }
    }

    /// The finalizer that holds an object while the collector carries this policy out.
    pub fn finalizer(self) -> Option<&'static str> {
        match self {
            Self::Background => None,
            Self::Foreground => Some(FOREGROUND_FINALIZER),
            Self::Orphan => Some(ORPHAN_FINALIZER),
        }
    }

    pub(crate) fn of_finalizer(finalizer: &str) -> Option<Propagation> {
        [Self::Foreground, Self::Orphan].into_iter().find(|policy| policy.finalizer() == Some(finalizer))
    }

    /// The policy that an object's own finalizers ask for.
    pub fn asked_by(meta: Meta) -> Option<Propagation> {
        meta.finalizers().find_map(Propagation::of_finalizer)
    }
}

/// The parts of `DeleteOptions` that decide what a deletion does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct DeleteRequest {
    pub propagation: Option<Propagation>,
    pub orphan_dependents: Option<bool>,
    pub grace_seconds: Option<i64>,
}

/// What a resource does, in the version of the request, when nobody names a policy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum DefaultPolicy {
    #[default]
    Delete,
    Orphan,
    /// The collector ignores the resource, so no finalizer may wait for it.
    Unsupported,
}

impl DeleteRequest {
    /// The request beats a finalizer that is already there, which beats the default.
    pub fn policy(&self, meta: Meta, default: DefaultPolicy) -> Propagation {
        let orphan_if = |orphan| if orphan { Propagation::Orphan } else { Propagation::Background };
        if default == DefaultPolicy::Unsupported {
            return Propagation::Background;
        }
        (self.orphan_dependents.map(orphan_if))
            .or(self.propagation)
            .or_else(|| Propagation::asked_by(meta))
            .unwrap_or_else(|| orphan_if(default == DefaultPolicy::Orphan))
    }
}
