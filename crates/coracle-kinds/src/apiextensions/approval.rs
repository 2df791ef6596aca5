//! The annotation that a definition needs in order to use one of Kubernetes' own groups.

use coracle_object::Value;
use coracle_schema::go::Url;

use crate::check::At;

pub const APPROVAL_ANNOTATION: &str = "api-approved.kubernetes.io";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Approval {
    Approved,
    Bypassed,
    Missing,
    Invalid,
}

impl Approval {
    /// `None` for a group that needs no approval.
    pub fn of(definition: &Value) -> Option<Approval> {
        let group = format!(".{}", definition.at("spec.group").str());
        (group.ends_with(".k8s.io") || group.ends_with(".kubernetes.io")).then(|| {
            match definition.meta().annotation(APPROVAL_ANNOTATION).unwrap_or_default() {
                "" => Approval::Missing,
                text if text.starts_with("unapproved") => Approval::Bypassed,
                text if Url::parse(text).is_ok_and(|url| !url.scheme.is_empty() && !url.host.is_empty()) => {
                    Approval::Approved
                }
                _ => Approval::Invalid,
            }
        })
    }

    /// What is wrong, if the annotation is missing or invalid.
    pub fn complaint(self) -> String {
        let form =
            if self == Approval::Invalid { r#" with either a URL or a reason starting with "unapproved""# } else { "" };
        format!(
            "protected groups must have approval annotation \"{APPROVAL_ANNOTATION}\"{form}, \
             see https://github.com/kubernetes/enhancements/pull/1111"
        )
    }
}

pub(super) fn validate(definition: At) {
    let annotation = definition.down("metadata.annotations").key(APPROVAL_ANNOTATION);
    match Approval::of(&definition) {
        Some(approval @ Approval::Missing) => annotation.missing(approval.complaint()),
        Some(approval @ Approval::Invalid) => annotation.invalid(approval.complaint()),
        _ => {}
    }
}
