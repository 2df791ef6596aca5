//! What is left of the volume plugins that were once part of Kubernetes.

/// Each plugin that has become a CSI driver, with that driver.
const MIGRATED: [(&str, &str); 7] = [
    ("aws-ebs", "ebs.csi.aws.com"),
    ("azure-disk", "disk.csi.azure.com"),
    ("azure-file", "file.csi.azure.com"),
    ("cinder", "cinder.csi.openstack.org"),
    ("gce-pd", "pd.csi.storage.gke.io"),
    ("portworx-volume", "pxd.portworx.com"),
    ("vsphere-volume", "csi.vsphere.vmware.com"),
];

/// The program outside Kubernetes that acts for a provisioner's name.
pub fn external_name(provisioner: &str) -> Result<&str, String> {
    let Some(plugin) = provisioner.strip_prefix("kubernetes.io/") else { return Ok(provisioner) };
    let driver = MIGRATED.iter().find(|(migrated, _)| *migrated == plugin).map(|(_, driver)| *driver);
    driver.ok_or_else(|| format!("no volume plugin matched name: {provisioner}"))
}
