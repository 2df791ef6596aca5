//! References from one object to another.

use coracle_object::names;

use super::At;

/// A `LocalObjectReference` that must name something if it is set.
pub(crate) fn local(reference: At) {
    reference.if_set().field("name").required();
}

/// A `SecretReference` that must give a valid name and namespace if it is set.
pub(crate) fn secret(reference: At) {
    reference.if_set().field("name").required().is(names::dns_subdomain);
    reference.if_set().field("namespace").required().is(names::dns_label);
}
