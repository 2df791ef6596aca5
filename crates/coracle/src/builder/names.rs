//! The names and the address under which others reach the server.

use std::collections::BTreeSet;
use std::net::IpAddr;

use coracle_object::ip::is_link_local;
use coracle_object::names::dns_subdomain;
use coracle_object::text::quote;

use crate::bad_option::invalid;
use crate::{Builder, Error, host_address};

const USUAL_NAMES: [&str; 7] = [
    "localhost",
    "127.0.0.1",
    "::1",
    "kubernetes",
    "kubernetes.default",
    "kubernetes.default.svc",
    "kubernetes.default.svc.cluster.local",
];

#[derive(Clone, Debug, Default)]
pub(crate) struct NameOptions {
    extra: Vec<String>,
    advertised: Option<IpAddr>,
}

pub(crate) struct Names {
    /// Where Pods and nodes are sent.
    pub advertised: IpAddr,
    pub certified: Vec<String>,
}

impl Builder {
    /// Adds a host name or an address to the serving certificate. May be called again.
    ///
    /// ```
    /// let builder = coracle::Cluster::builder().tls_san("api.example.com").tls_san("192.0.2.10");
    /// ```
    pub fn tls_san(mut self, name: impl Into<String>) -> Builder {
        self.name_options.extra.push(name.into());
        self
    }

    /// The address at which Pods and nodes reach this server. Unless set, it is the one listened on, or this
    /// machine's main one when listening on all.
    pub fn advertise_address(mut self, address: IpAddr) -> Builder {
        self.name_options.advertised = Some(address);
        self
    }

    /// `service_address` is the cluster IP of the `kubernetes` Service.
    pub(crate) fn names(&self, service_address: IpAddr) -> Result<Names, Error> {
        let (NameOptions { extra, advertised }, bound) = (&self.name_options, self.bind_address);
        if let Some(address) = advertised.filter(|&address| !is_of_one_host(address)) {
            let problem =
                format!("no Pod could reach {address}; give an address of this machine that the nodes can reach");
            return Err(invalid("--advertise-address")(problem));
        }
        let listened_on =
            if bound.is_unspecified() { host_address::main() } else { Some(bound).filter(|&own| is_of_one_host(own)) };
        let advertised = advertised.or(listened_on).unwrap_or([127, 0, 0, 1].into());
        let addresses = [advertised, bound, service_address].into_iter().filter(|address| !address.is_unspecified());
        let mut certified: BTreeSet<_> = addresses.map(|address| address.to_string()).collect();
        certified.extend(USUAL_NAMES.map(str::to_owned));
        for name in extra {
            certified.insert(certifiable(name).map_err(invalid("--tls-san"))?);
        }
        Ok(Names { advertised, certified: certified.into_iter().collect() })
    }
}

fn is_of_one_host(address: IpAddr) -> bool {
    !(address.is_unspecified() || address.is_multicast() || is_link_local(address))
}

fn certifiable(name: &str) -> Result<String, String> {
    let lower = name.trim().to_ascii_lowercase();
    if lower.parse::<IpAddr>().is_ok() || dns_subdomain(lower.strip_prefix("*.").unwrap_or(&lower)).is_empty() {
        return Ok(lower);
    }
    Err(format!(
        "{} is no host name or IP address; give one without a scheme or port, such as api.example.com",
        quote(name)
    ))
}
