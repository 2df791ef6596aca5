//! Where a PersistentVolume's data lives.

use coracle_object::{Value, names};
use coracle_schema::{go_json, semantic_eq};

use crate::check::diff::diff_json;
use crate::check::{At, Member, paths, references, retired};
use crate::pod::volume::{disks, iscsi};

/// The first one that is set is the volume's source.
const SOURCES: &[Member] = &[
    ("hostPath", disks::host_path),
    ("gcePersistentDisk", |disk| disks::gce_persistent_disk(disk.named("persistentDisk"))),
    ("awsElasticBlockStore", disks::aws_elastic_block_store),
    ("glusterfs", glusterfs),
    ("flocker", disks::flocker),
    ("nfs", disks::nfs),
    ("rbd", disks::rbd),
    ("quobyte", disks::quobyte),
    ("cephfs", |share| _ = share.requires(&["monitors"])),
    ("iscsi", iscsi_target),
    ("cinder", |disk| _ = disk.requires(&["volumeID"]).field("secretRef").if_set().requires(&["name", "namespace"])),
    ("fc", disks::fibre_channel),
    ("flexVolume", disks::flex_volume),
    ("azureFile", |share| {
        _ = share.requires(&["secretName", "shareName"]).field("secretNamespace").if_set().required()
    }),
    ("vsphereVolume", |disk| _ = disk.requires(&["volumePath"])),
    ("photonPersistentDisk", |disk| _ = disk.requires(&["pdID"])),
    ("portworxVolume", |disk| _ = disk.requires(&["volumeID"])),
    ("azureDisk", disks::azure_disk),
    ("scaleIO", disks::scale_io),
    ("local", |disk| _ = disk.field("path").required().with(paths::no_backsteps)),
    ("storageos", |disk| _ = disk.with(disks::storage_os).field("secretRef").if_set().requires(&["namespace"])),
    ("csi", csi),
];

const WITHOUT_MOUNT_ANNOTATION: [&str; 9] =
    ["hostPath", "flocker", "fc", "flexVolume", "portworxVolume", "scaleIO", "local", "storageos", "csi"];

fn chosen(spec: &Value) -> impl Iterator<Item = &'static Member> {
    SOURCES.iter().filter(|(field, _)| spec[*field].is_set())
}

pub(super) fn exactly_one(spec: At, volume_name: &str, has_affinity: bool) {
    for (index, (field, check)) in chosen(&spec).enumerate() {
        let source = spec.field(field);
        if index > 0 && *field != "flexVolume" {
            source
                .named(if *field == "cephfs" { "cephFS" } else { field })
                .forbidden("may not specify more than 1 volume type");
            continue;
        }
        if *field == "iscsi" {
            let portal = source.requires(&["targetPortal"]).field("targetPortal").named("targetportal");
            iscsi::interface_name_fits(portal, volume_name, &source);
        }
        check(source);
        spec.field("nodeAffinity")
            .when(*field == "local" && !has_affinity)
            .missing("Local volume requires node affinity");
    }
    spec.when(chosen(&spec).next().is_none()).missing("must specify a volume type");
    let policy = spec.field("persistentVolumeReclaimPolicy");
    policy
        .when(*policy == "Recycle" && is_root(spec.at("hostPath.path").str()))
        .forbidden("may not be 'recycle' for a hostPath mount of '/'");
}

fn is_root(path: &str) -> bool {
    let descend = |depth: usize, part| match part {
        "" | "." => depth,
        ".." => depth.saturating_sub(1),
        _ => depth + 1,
    };
    path.starts_with('/') && path.split('/').fold(0, descend) == 0
}

fn glusterfs(source: At) {
    let namespace = source.with(disks::glusterfs).field("endpointsNamespace").if_set();
    namespace.ensure(!namespace.is_zero(), "if the endpointnamespace is set, it must be a valid namespace name");
    namespace.optional().is(names::dns_label);
}

fn iscsi_target(source: At) {
    const INVALID: &str = "must be valid format";
    iscsi::target(source, INVALID);
    source.field("secretRef").with(references::local);
    iscsi::initiator(source, INVALID);
}

fn csi(source: At) {
    source.field("driver").with(disks::csi_driver_name);
    source.requires(&["volumeHandle"]);
    for secret in
        ["controllerPublishSecretRef", "controllerExpandSecretRef", "nodePublishSecretRef", "nodeExpandSecretRef"]
    {
        source.field(secret).with(references::secret);
    }
}

pub(super) fn takes_mount_annotation(spec: &Value) -> bool {
    chosen(spec).any(|(field, _)| !WITHOUT_MOUNT_ANNOTATION.contains(field))
}

/// A source stays as it is, except that a CSI volume may be given the secret for expanding it.
pub(super) fn unchanged(spec: At) {
    let only_sources = |spec: &Value| Value::Map(chosen(spec).map(|(field, _)| (*field, &spec[*field])).collect());
    let (old, mut new) = (only_sources(spec.old()), only_sources(&spec));
    if old["csi"].is_set() && old["csi"]["controllerExpandSecretRef"].is_null() {
        new.set_at("csi.controllerExpandSecretRef", Value::Null);
    }
    if !semantic_eq(spec.shape(), &old, &new) {
        // The sources are a struct of their own, which the whole spec prints between its first field and these.
        let [old, new] = [old, new].map(|sources| {
            let whole = go_json(spec.shape(), &sources);
            let after_first = whole.split_once(',').unwrap_or_default().1;
            format!("{{{}}}", after_first.rsplit_once(r#","AccessModes":"#).unwrap_or_default().0)
        });
        let refusal = format!("spec.persistentvolumesource is immutable after creation\n{}", diff_json(&old, &new));
        spec.under("persistentvolumesource").forbidden(refusal);
    }
}

pub(super) fn warn(spec: At) {
    spec.when(spec.count_set(&["flocker", "quobyte"]) == 0).with(retired::volume_source);
}
