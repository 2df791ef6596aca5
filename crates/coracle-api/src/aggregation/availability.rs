//! Whether the server behind an APIService answers.

use coracle_object::Value;
use coracle_object::text::quote;
use coracle_outbound::Unserved;
use hyper::Method;

use super::calls::{CHECKING_TIME, Outcall, aggregator_user};
use super::{Aggregator, Extension};

impl Aggregator {
    /// Fails with the reason and the message for the Available condition.
    pub async fn check(&self, extension: &Extension) -> Result<(), (&'static str, String)> {
        if self.stands_in_for(extension) {
            self.assume_available(extension).await;
            return Ok(());
        }
        let (key, port) = extension.service();
        let service = format!("service/{} in {}", key.name(), quote(key.namespace()));
        self.outbound.resolve(&key, port).map_err(|unserved| match &unserved {
            Unserved::NoService => ("ServiceNotFound", format!("{service} is not present")),
            Unserved::NoPort => ("ServicePortError", format!("{service} is not listening on port {port}")),
            Unserved::NoEndpointLists => ("EndpointsNotFound", format!("cannot find endpointslices for {service}")),
            Unserved::NoEndpoints { port_name } => {
                let name = quote(port_name);
                ("MissingEndpoints", format!("endpointslices for {service} have no addresses with port name {name}"))
            }
            Unserved::Simulated => ("FailedDiscoveryCheck", unserved.explain(&key, port)),
        })?;
        let failed = |why| ("FailedDiscoveryCheck", why);
        let (peer, target) = (self.reach(extension).map_err(failed)?, format!("/apis/{}", extension.api_version()));
        let url = format!("https://{}{target}", peer.authority());
        let call = Outcall {
            user: &aggregator_user(),
            method: Method::GET,
            target: &target,
            body: Value::null(),
            patience: CHECKING_TIME,
        };
        let problem = match call.send_to(&peer).await {
            Ok(reply) if reply.status().is_success() => return Ok(()),
            Ok(reply) => format!("bad status from {url}: {}", reply.status().as_u16()),
            Err(why) => format!("Get {}: {why}", quote(&url)),
        };
        Err(failed(format!("failing or missing response from {url}: {problem}")))
    }
}
