//! The choices about the controls that tests have over a cluster.

use super::Builder;

#[derive(Clone, Debug, Default)]
pub(crate) struct Controls {
    /// `None` leaves it to where the cluster keeps its objects.
    pub enabled: Option<bool>,
}

impl Builder {
    /// Whether the clock can be advanced and faults can be added. Unless told otherwise, they can in a cluster
    /// that keeps nothing: one with no data folder and no etcd.
    ///
    /// ```
    /// let shared_with_others = coracle::Cluster::builder().test_controls(false);
    /// ```
    pub fn test_controls(mut self, enabled: bool) -> Builder {
        self.controls.enabled = Some(enabled);
        self
    }
}

impl Builder {
    /// Why the cluster is to have no clock to move and no faults, if it is to have none.
    pub(crate) fn obstacle_to_test_controls(&self) -> Option<&'static str> {
        match self.controls.enabled {
            Some(enabled) => (!enabled).then_some("this one was started with test_controls(false)"),
            #[cfg(feature = "etcd")]
            None if self.etcd.is_chosen() => Some("this one keeps its objects in etcd"),
            None => self.data_dir.is_some().then_some("this one keeps its objects in a data folder"),
        }
    }
}
