//! The cluster as one Pod's kubelet finds it.

use coracle_kubelet::{Objects, Reference};
use coracle_object::resources::{CONFIG_MAPS, CSI_DRIVERS, CSI_NODES};
use coracle_object::well_known::ROOT_CA;
use coracle_object::{GroupResource, Key, Value};

use crate::cluster::{Cluster, Item};
use crate::pod::Pod;
use crate::volumes::provisioner;

pub struct Lookup<'a> {
    cluster: &'a Cluster,
    node: &'a str,
    assume_nothing: bool,
    /// What the Pod misses, and is taken as made.
    pub assumed: Vec<Reference>,
}

impl<'a> Lookup<'a> {
    pub fn new(pod: &'a Item, cluster: &'a Cluster, assume_nothing: bool) -> Lookup<'a> {
        Lookup { cluster, node: Pod(pod).node(), assume_nothing, assumed: Vec::new() }
    }

    /// Whether the node has the driver for certain.
    pub fn has_registered(&self, driver: &str) -> bool {
        let listed = self.cluster.named(&CSI_NODES, self.node).map_or(&[][..], |it| it.at("spec.drivers").items());
        driver == provisioner::NAME || listed.iter().any(|listed| listed["name"] == driver)
    }
}

/// Admission makes every Pod mount it. Its publisher may be a moment behind, or switched off.
pub fn is_root_ca(reference: &Reference) -> bool {
    *reference.resource == CONFIG_MAPS
        && reference.name == ROOT_CA
        && reference.key.as_ref().is_none_or(|key| key == "ca.crt")
}

impl Objects for Lookup<'_> {
    fn get(&self, resource: &GroupResource, namespace: &str, name: &str) -> Option<&Value> {
        self.cluster.get(resource, &Key::new(namespace, name)).map(|item| &item.value)
    }

    fn is_assumed(&self, _: &str, missing: &Reference) -> bool {
        is_root_ca(missing) || self.assumed.contains(missing)
    }

    /// A driver's own Pods would register it, and simulated ones cannot.
    fn has_csi_driver(&self, name: &str) -> bool {
        let may_exist =
            || self.cluster.named(&CSI_DRIVERS, name).is_some() || self.cluster.lacks(&CSI_DRIVERS, &Key::parse(name));
        self.has_registered(name) || (!self.assume_nothing && may_exist())
    }
}
