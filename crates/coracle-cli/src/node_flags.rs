//! The flags about nodes.

use std::path::PathBuf;

use clap::Args;
use coracle::Builder;

#[derive(Args)]
pub struct NodeFlags {
    /// Take the simulated nodes from a YAML file: groups: [{name, count, zones, labels, taints, capacity}]
    #[arg(long, value_name = "FILE", conflicts_with = "nodes")]
    nodes_file: Option<PathBuf>,

    /// The range of which each real node gets a /24 for its Pods, or in IPv6 a /64; for dual-stack, one of each with a comma [default: 10.244.0.0/16 and fd00:10:244::/56, in the families of the Services]
    #[arg(long, value_name = "CIDR")]
    cluster_cidr: Option<String>,
}

impl NodeFlags {
    pub fn configure(self, builder: Builder) -> Builder {
        let builder = self.nodes_file.into_iter().fold(builder, Builder::nodes_file);
        self.cluster_cidr.into_iter().fold(builder, Builder::cluster_cidr)
    }
}
