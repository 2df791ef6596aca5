//! The choices about nodes.

use coracle_controllers::ClusterCidr;

use crate::{Builder, Error};

#[derive(Clone, Debug, Default)]
pub(crate) struct NodeOptions {
    cluster_cidr: Option<String>,
}

impl NodeOptions {
    pub fn cluster_cidr(&self) -> Result<ClusterCidr, Error> {
        let parsed = self.cluster_cidr.as_deref().map(str::parse).transpose();
        Ok(parsed.map_err(|problem| Error::Option { option: "--cluster-cidr", problem })?.unwrap_or_default())
    }
}

impl Builder {
    /// The IPv4 range of which each real node gets a /24 for its Pods. It is 10.244.0.0/16 unless set.
    pub fn cluster_cidr(mut self, range: impl Into<String>) -> Builder {
        self.node_options.cluster_cidr = Some(range.into());
        self
    }
}
