//! The flags that say how other machines reach the server.

use std::net::IpAddr;

use clap::Args;
use coracle::Builder;

#[derive(Args)]
pub struct NameFlags {
    /// Add a host name or an address to the serving certificate. May be repeated
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    tls_san: Vec<String>,

    /// The address at which Pods and nodes reach this server [default: the bind address, or this machine's main one]
    #[arg(long, value_name = "IP")]
    advertise_address: Option<IpAddr>,
}

impl NameFlags {
    pub fn configure(self, builder: Builder) -> Builder {
        let builder = self.tls_san.into_iter().fold(builder, Builder::tls_san);
        self.advertise_address.into_iter().fold(builder, Builder::advertise_address)
    }
}
