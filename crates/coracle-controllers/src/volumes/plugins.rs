//! What is left of the volume plugins that were once part of Kubernetes.

use crate::cluster::Item;

/// Each plugin that has become a CSI driver, with its field in a volume, and that driver.
const MIGRATED: [(&str, &str, &str); 7] = [
    ("aws-ebs", "awsElasticBlockStore", "ebs.csi.aws.com"),
    ("azure-disk", "azureDisk", "disk.csi.azure.com"),
    ("azure-file", "azureFile", "file.csi.azure.com"),
    ("cinder", "cinder", "cinder.csi.openstack.org"),
    ("gce-pd", "gcePersistentDisk", "pd.csi.storage.gke.io"),
    ("portworx-volume", "portworxVolume", "pxd.portworx.com"),
    ("vsphere-volume", "vsphereVolume", "csi.vsphere.vmware.com"),
];

/// The plugin of a PersistentVolume, and the driver that has taken over from it.
pub fn migration(volume: &Item) -> Option<(&'static str, &'static str)> {
    MIGRATED.iter().find(|(_, field, _)| volume["spec"][*field].is_set()).map(|&(plugin, _, driver)| (plugin, driver))
}

/// The program outside Kubernetes that acts for a provisioner's name.
pub fn external_name(provisioner: &str) -> Result<&str, String> {
    let Some(plugin) = provisioner.strip_prefix("kubernetes.io/") else { return Ok(provisioner) };
    let driver = MIGRATED.iter().find(|(migrated, ..)| *migrated == plugin).map(|(.., driver)| *driver);
    driver.ok_or_else(|| format!("no volume plugin matched name: {provisioner}"))
}
