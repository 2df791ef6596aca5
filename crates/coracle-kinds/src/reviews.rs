//! The kinds that ask about identity and access. They are answered, and never stored.

use crate::Kind;
use crate::check::{At, labels};
use crate::group::Group;

pub(crate) static GROUP: Group = Group {
    kinds: &[
        &Kind { api_version: "authentication.k8s.io/v1", name: "TokenReview", ..Kind::BASE },
        &Kind { api_version: "authentication.k8s.io/v1", name: "SelfSubjectReview", ..Kind::BASE },
        &Kind { name: "SelfSubjectRulesReview", ..AUTHORIZATION },
        &Kind { name: "SubjectAccessReview", validate_create: |review, _| about_anyone(review, ""), ..AUTHORIZATION },
        &Kind { name: "LocalSubjectAccessReview", validate_create: |review, _| local(review), ..AUTHORIZATION },
        &Kind {
            name: "SelfSubjectAccessReview",
            validate_create: |review, _| {
                one_question(review.field("spec"));
                selectors(review.down("spec.resourceAttributes"));
                no_metadata(review, "");
            },
            ..AUTHORIZATION
        },
    ],
    defaults: &[&[("authentication.v1.TokenRequestSpec", |spec| spec.set_default("expirationSeconds", 3600))]],
};

const AUTHORIZATION: Kind = Kind { api_version: "authorization.k8s.io/v1", ..Kind::BASE };

fn about_anyone(review: At, allowed_metadata: &str) {
    let spec = review.field("spec");
    one_question(spec);
    spec.field("user").ensure(
        !(spec["user"].is_zero() && spec["groups"].is_zero()),
        "at least one of user or group must be specified",
    );
    selectors(spec.field("resourceAttributes"));
    no_metadata(review, allowed_metadata);
}

fn local(review: At) {
    about_anyone(review, "namespace");
    let namespace = review.down("spec.resourceAttributes").if_set().field("namespace");
    namespace.ensure(namespace.str() == review.meta().namespace(), "must match metadata.namespace");
    review.down("spec.nonResourceAttributes").if_set().invalid("disallowed on this kind of request");
}

fn one_question(spec: At) {
    let (on_object, on_path) = (spec.field("resourceAttributes"), spec.field("nonResourceAttributes"));
    on_path.if_set().ensure(on_object.is_null(), "cannot be specified in combination with resourceAttributes");
    on_object.ensure(
        on_object.is_set() || on_path.is_set(),
        "exactly one of nonResourceAttributes or resourceAttributes must be specified",
    );
}

fn no_metadata(review: At, allowed: &str) {
    let is_empty =
        review["metadata"].map().iter().all(|(key, value)| key == "managedFields" || key == allowed || value.is_null());
    review
        .field("metadata")
        .ensure(is_empty, if allowed.is_empty() { "must be empty" } else { "must be empty except for namespace" });
}

/// An operator that this version does not know is let through, since it can only narrow the question.
fn selectors(attributes: At) {
    for name in ["fieldSelector", "labelSelector"] {
        let selector = attributes.field(name).if_set();
        let (raw, requirements) = (selector.field("rawSelector"), selector.field("requirements"));
        raw.optional().ensure(requirements.is_zero(), "may not specified at the same time as requirements");
        requirements.when(raw.is_zero()).required_because(&format!(
            "when {} is specified, requirements or rawSelector is required",
            selector.path()
        ));
        requirements.each(|requirement| {
            requirement.field("key").when(name == "fieldSelector").required_because("must be specified");
            labels::values_suit_operator(requirement);
            requirement.when(name == "labelSelector").with(labels::requirement_syntax);
        });
    }
}
