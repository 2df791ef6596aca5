//! The choices about nodes.

use std::path::PathBuf;

use coracle_controllers::{ClusterCidr, MOST_NODES, NodeGroups};

use crate::bad_option::{invalid, read};
use crate::{Builder, Error};

#[derive(Clone, Debug, Default)]
pub(crate) struct NodeOptions {
    cluster_cidr: Option<String>,
    file: Option<PathBuf>,
}

impl NodeOptions {
    /// Without a file there are none, and `count` plain nodes instead.
    pub fn groups(&self, count: usize) -> Result<Option<NodeGroups>, Error> {
        match &self.file {
            Some(file) => read("--nodes-file", file, |text| NodeGroups::parse(text.as_bytes())).map(Some),
            None if count > MOST_NODES => {
                Err(invalid("--nodes")(format!("{count} is too many; give at most {MOST_NODES}")))
            }
            None => Ok(None),
        }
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
