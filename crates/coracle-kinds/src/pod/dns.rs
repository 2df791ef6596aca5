//! What a Pod's resolver and hosts file are told.

use coracle_object::names::{self, Problems};
use coracle_release::Gate;

use crate::check::{At, addresses, syntax};

/// `is_everything` when the policy is `None`, so that the config must stand alone.
pub(super) fn config(config: At, is_everything: bool) {
    let complete = config.passes(|config| {
        let config = config.when(is_everything).required_pointer("must provide `dnsConfig` when `dnsPolicy` is None");
        config
            .field("nameservers")
            .required_because("must provide at least one DNS nameserver when `dnsPolicy` is None");
    });
    complete.if_set().with(|config| {
        let (servers, searches) = (config.field("nameservers"), config.field("searches"));
        servers.ensure(servers.len() <= 3, "must not have more than 3 nameservers");
        servers.each(|server| server.with(addresses::legacy_ip));
        searches.ensure(searches.len() <= 32, "must not have more than 32 search paths");
        let with_spaces: usize = searches.strings().map(|domain| domain.len() + 1).sum();
        searches.ensure(
            with_spaces <= 2049,
            "must not have more than 2048 characters (including spaces) in the search list",
        );
        for domain in searches.items() {
            let name = domain.str().strip_suffix('.').unwrap_or(domain.str());
            match domain.may_use(Gate::RelaxedDNSSearchValidation) {
                true => domain.when(domain.str() != ".").text_is(name, search_domain),
                false => domain.text_is(name, names::dns_subdomain),
            };
        }
        config.field("options").each(|option| option.field("name").unnamed().required_because("must not be empty"));
    });
}

fn search_domain(text: &str) -> Problems {
    const SHAPE: &str = r"a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '_', '-' or '.', and must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is '_?[a-z0-9]([-_a-z0-9]*[a-z0-9])?(\._?[a-z0-9]([-_a-z0-9]*[a-z0-9])?)*')";
    let well_formed = text.split('.').all(|label| syntax::is_lower_word(label.strip_prefix('_').unwrap_or(label)));
    names::limited(text, 253, well_formed, SHAPE)
}

pub(super) fn host_alias(alias: At) {
    alias.field("ip").with(addresses::legacy_ip);
    alias.field("hostnames").each(|name| name.is(names::dns_subdomain));
}
