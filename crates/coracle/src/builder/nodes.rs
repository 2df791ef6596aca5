//! The choices about nodes.

use std::path::PathBuf;

use crate::{Builder, shape};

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
        self.nodes_file = Some(file.into());
        self
    }

    /// The range of which each real node gets a /24 for its Pods, or in IPv6 a /64. For dual-stack, give one of each with a
    /// comma. Simulated nodes and their Pods get addresses of the same families.
    ///
    /// Unless set, it is `10.244.0.0/16`, `fd00:10:244::/56` or both, in the families of the Services.
    pub fn cluster_cidr(self, range: impl Into<String>) -> Builder {
        self.shaped(shape::CLUSTER_CIDR, range.into())
    }
}
