//! The choices about nodes.

use std::path::{Path, PathBuf};

use coracle_controllers::{ClusterCidr, NodeGroups};
use coracle_object::text::is_printable;

use crate::bad_option::invalid;
use crate::{Builder, Error};

#[derive(Clone, Debug, Default)]
pub(crate) struct NodeOptions {
    cluster_cidr: Option<String>,
    file: Option<PathBuf>,
}

fn read_groups(path: &Path) -> Result<NodeGroups, Error> {
    let parsed = std::fs::read(path).map_err(|error| error.to_string()).and_then(|bytes| NodeGroups::parse(&bytes));
    parsed.map_err(|problem| {
        let problem = format!("{}: {problem}", path.display()).replace(|c| !is_printable(c), "\u{fffd}");
        Error::Option { option: "--nodes-file", problem }
    })
}

impl NodeOptions {
    pub fn groups(&self) -> Result<Option<NodeGroups>, Error> {
        self.file.as_deref().map(read_groups).transpose()
    }

    pub fn cluster_cidr(&self) -> Result<ClusterCidr, Error> {
        let parsed = self.cluster_cidr.as_deref().map(str::parse).transpose();
        Ok(parsed.map_err(invalid("--cluster-cidr"))?.unwrap_or_default())
    }
}

impl Builder {
    /// Takes the simulated nodes from a YAML file of groups, in place of [`nodes`](Builder::nodes) plain ones.
    ///
    /// ```yaml
    /// groups:
    ///   - name: gpu                  # its nodes are gpu-1, gpu-2…
    ///     count: 2
    ///     zones: [east, west]
    ///     labels: {accelerator: a100}
    ///     taints: [{key: dedicated, value: ml, effect: NoSchedule}]
    ///     capacity: {cpu: 16, memory: 64Gi, example.com/gpu: 4}
    /// ```
    pub fn nodes_file(mut self, file: impl Into<PathBuf>) -> Builder {
        self.node_options.file = Some(file.into());
        self
    }

    /// The IPv4 range of which each real node gets a /24 for its Pods. It is 10.244.0.0/16 unless set.
    pub fn cluster_cidr(mut self, range: impl Into<String>) -> Builder {
        self.node_options.cluster_cidr = Some(range.into());
        self
    }
}
