//! What is asked for, and of whom.

use coracle_object::names::{self, Problems};
use coracle_object::text::quote;
use rustc_hash::FxHashSet;

use super::pem;
use crate::check::At;

const USAGES: &[&str] = &[
    "any",
    "cert sign",
    "client auth",
    "code signing",
    "content commitment",
    "crl sign",
    "data encipherment",
    "decipher only",
    "digital signature",
    "email protection",
    "encipher only",
    "ipsec end system",
    "ipsec tunnel",
    "ipsec user",
    "key agreement",
    "key encipherment",
    "microsoft sgc",
    "netscape sgc",
    "ocsp signing",
    "s/mime",
    "server auth",
    "signing",
    "timestamping",
];

pub(super) fn validate(spec: At) {
    let request = spec.field("request");
    if let Err(problem) = pem::check_request(request.str()) {
        request.invalid(problem);
    }
    let mut seen = FxHashSet::default();
    spec.field("usages").required().each(|usage| usage.one_of(USAGES)).each(|usage| usage.unique_in(&mut seen));
    let signer = spec.field("signerName").required().with(signer_name);
    signer
        .ensure(*signer != "kubernetes.io/legacy-unknown", "the legacy signerName is not allowed via this API version");
    let seconds = spec.field("expirationSeconds").if_set();
    seconds.ensure(seconds.int() >= 600, "may not specify a duration less than 600 seconds (10 minutes)");
}

pub(crate) fn signer_name(name: At) {
    let Some((domain, path)) = name.str().split_once('/').filter(|(_, path)| !path.contains('/')) else {
        return name.invalid("must be a fully qualified domain and path of the form 'example.com/signer-name'");
    };
    name.when(domain.len() > 253).too_long(253);
    first_bad_label(name, domain, names::dns_label);
    name.when(!domain.contains('.'))
        .invalid_as(domain, "should be a domain with at least two segments separated by dots");
    first_bad_label(name, path, names::dns_subdomain);
    name.at_most_bytes(571);
}

fn first_bad_label(name: At, part: &str, rule: fn(&str) -> Problems) {
    if let Some(label) = part.split('.').find(|label| !rule(label).is_empty()) {
        for problem in rule(label) {
            name.invalid_as(part, format_args!("validating label {}: {problem}", quote(label)));
        }
    }
}
