//! The flags about nodes.

use clap::Args;
use coracle::Builder;

#[derive(Args)]
pub struct NodeFlags {
    /// The range of which each real node gets a /24 for its Pods [default: 10.244.0.0/16]
    #[arg(long, value_name = "CIDR")]
    cluster_cidr: Option<String>,
}

impl NodeFlags {
    pub fn configure(self, builder: Builder) -> Builder {
        self.cluster_cidr.into_iter().fold(builder, Builder::cluster_cidr)
    }
}
