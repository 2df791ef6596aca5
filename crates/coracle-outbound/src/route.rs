//! Where the calls to a Service go instead.

use std::str::FromStr;

use coracle_object::text::quote;
use coracle_object::{Key, Str, names};

/// Sends the server's calls for a Service to a process outside the cluster.
///
/// Written `NAMESPACE/NAME=HOST:PORT`. The process must show a certificate for `NAME.NAMESPACE.svc`, as in production.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ServiceRoute {
    pub(super) service: Key,
    pub(super) host: Str,
    pub(super) port: u16,
}

impl FromStr for ServiceRoute {
    type Err = String;

    fn from_str(text: &str) -> Result<ServiceRoute, String> {
        let read = || {
            let (service, address) = text.split_once('=')?;
            let ((namespace, name), (host, port)) = (service.split_once('/')?, address.rsplit_once(':')?);
            let host = host.trim_start_matches('[').trim_end_matches(']');
            let is_host = host.parse::<std::net::IpAddr>().is_ok() || names::dns_subdomain(host).is_empty();
            let port = port.parse().ok().filter(|port| *port != 0)?;
            let well_formed = is_host && names::is_dns_word(namespace) && names::is_dns_word(name);
            well_formed.then(|| ServiceRoute { service: Key::new(namespace, name), host: host.into(), port })
        };
        read().ok_or_else(|| {
            format!("{} is not NAMESPACE/NAME=HOST:PORT, such as system/webhook=127.0.0.1:9443", quote(text))
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_needs_a_service_a_host_and_a_port() {
        let route: ServiceRoute = "system/hook=[::1]:9443".parse().unwrap();
        assert_eq!((route.service.as_str(), route.host.as_str(), route.port), ("system/hook", "::1", 9443));
        for text in ["hook=localhost:1", "a/b=localhost", "a/b=:1", "a/b=localhost:0", "a/b=https://localhost:1"] {
            assert!(text.parse::<ServiceRoute>().unwrap_err().contains("NAMESPACE/NAME=HOST:PORT"), "{text}");
        }
    }
}
