//! Volume sources that Pods and PersistentVolumes have in common.

use coracle_object::{Value, names};

use crate::check::{At, paths, references};

pub(crate) fn host_path(source: At) {
    const TYPES: &[&str] =
        &["", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket"];
    source.field("path").required().with(paths::no_backsteps).with(|_| source.field("type").one_of(TYPES));
}

fn partition(source: At) {
    let partition = source.field("partition");
    partition.ensure((0..=255).contains(&partition.int()), "must be between 1 and 255, inclusive");
}

pub(crate) fn gce_persistent_disk(source: At) {
    source.requires(&["pdName"]).with(partition);
}

pub(crate) fn aws_elastic_block_store(source: At) {
    source.requires(&["volumeID"]).with(partition);
}

pub(crate) fn nfs(source: At) {
    let path = source.requires(&["server", "path"]).field("path");
    path.ensure(paths::is_absolute(path.str()), "must be an absolute path");
}

pub(crate) fn glusterfs(source: At) {
    source.requires(&["endpoints", "path"]);
}

pub(crate) fn rbd(source: At) {
    source.requires(&["monitors", "image"]);
}

pub(super) fn rbd_defaults(source: &mut Value) {
    source.set_default("pool", "rbd");
    source.set_default("user", "admin");
    source.set_default("keyring", "/etc/ceph/keyring");
}

pub(crate) fn scale_io(source: At) {
    source.requires(&["gateway", "system", "volumeName"]);
}

pub(super) fn scale_io_defaults(source: &mut Value) {
    source.set_default("storageMode", "ThinProvisioned");
    source.set_default("fsType", "xfs");
}

pub(crate) fn flocker(source: At) {
    match source.count_set(&["datasetName", "datasetUUID"]) {
        0 => source.missing("one of datasetName and datasetUUID is required"),
        1 => {}
        _ => source.invalid_as("resource", "datasetName and datasetUUID can not be specified simultaneously"),
    }
    source.field("datasetName").ensure(!source["datasetName"].str().contains('/'), "must not contain '/'");
}

pub(crate) fn quobyte(source: At) {
    const PAIRS: &str = "must be a host:port pair or multiple pairs separated by commas";
    let is_pair = |text: &str| {
        let Some((host, port)) = text.rsplit_once(':') else { return false };
        let bracketed = host.strip_prefix('[').and_then(|host| host.strip_suffix(']'));
        !port.contains(['[', ']'])
            && bracketed.map_or(!host.contains(['[', ']', ':']), |host| !host.contains(['[', ']']))
    };
    source.field("registry").required_because(PAIRS).with(|registry| {
        if source["tenant"].str().len() > 64 {
            source.field("tenant").missing("must be a UUID and may not exceed a length of 64 characters");
        } else {
            registry.str().split(',').filter(|pair| !is_pair(pair)).for_each(|_| registry.invalid(PAIRS));
        }
    });
    source.requires(&["volume"]);
}

pub(crate) fn fibre_channel(source: At) {
    let targets = source.field("targetWWNs");
    match ["targetWWNs", "wwids"].into_iter().filter(|name| !source[*name].is_zero()).count() {
        0 => targets.missing("must specify either targetWWNs or wwids, but not both"),
        1 => {}
        _ => targets.invalid("targetWWNs and wwids can not be specified simultaneously"),
    }
    source
        .field("lun")
        .when(!targets.is_zero())
        .required_pointer("lun is required if targetWWNs is specified")
        .between(0, 255);
}

pub(crate) fn flex_volume(source: At) {
    for (key, option) in source.requires(&["driver"]).field("options").entries() {
        let domain = format!(".{}", key.split('/').next().unwrap_or_default().to_lowercase());
        let reserved = domain.ends_with(".kubernetes.io") || domain.ends_with(".k8s.io");
        option.when(reserved).invalid_as(key, "kubernetes.io and k8s.io namespaces are reserved");
    }
}

pub(crate) fn azure_disk(source: At) {
    source.requires(&["diskName", "diskURI"]);
    source.field("cachingMode").one_of(&["None", "ReadOnly", "ReadWrite"]);
    let (start, form) = match source.field("kind").one_of(&["Dedicated", "Managed", "Shared"]).str() {
        "Managed" => (
            "/subscriptions/",
            "/subscriptions/{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/{disk-id}",
        ),
        _ => ("https://", "https://{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd"),
    };
    source.field("diskURI").when(!source["diskURI"].str().starts_with(start)).unsupported(&[form]);
}

pub(super) fn azure_disk_defaults(source: &mut Value) {
    source.set_default("cachingMode", "ReadWrite");
    source.set_default("kind", "Shared");
    source.set_default("fsType", "ext4");
    source.set_default("readOnly", false);
}

pub(crate) fn storage_os(source: At) {
    source.field("volumeName").required().is(names::dns_label);
    source.field("volumeNamespace").optional().is(names::dns_label);
    source.field("secretRef").with(references::local);
}

pub(crate) fn csi_driver_name(name: At) {
    name.required();
    name.at_most_bytes(63).is(|text| names::dns_subdomain(&text.to_lowercase()));
}
