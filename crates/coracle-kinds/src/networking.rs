//! The `networking.k8s.io` group.

mod addresses;
mod ingress;
mod ingress_class;
pub(crate) mod load_balancer;
mod network_policy;

use coracle_object::names;

use crate::check::At;
use crate::group::Group;

const API_VERSION: &str = "networking.k8s.io/v1";

pub(crate) static GROUP: Group = Group {
    kinds: &[
        &ingress::KIND,
        &ingress_class::KIND,
        &network_policy::KIND,
        &addresses::IP_ADDRESS,
        &addresses::SERVICE_CIDR,
    ],
    defaults: &[ingress_class::DEFAULTS, network_policy::DEFAULTS],
};

/// A reference by API group, kind and name.
fn typed_reference(reference: At) {
    reference.field("apiGroup").if_set().is(names::dns_subdomain);
    reference.field("kind").required().is(names::path_segment);
    reference.field("name").required().is(names::path_segment);
}
