//! A Pod's volumes.

pub(crate) mod disks;
mod files;
pub(crate) mod iscsi;
pub(super) mod overlaps;
mod projected_certificates;

use coracle_object::text::quote;
use coracle_object::{Value, names};
use coracle_release::Gate;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::check::resources::amount;
use crate::check::{At, Member, metadata, paths, references};
use crate::group::TypeDefault;
use crate::storage::claim_spec;

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("core.v1.Volume", |volume| {
        if volume.map().keys().all(|field| field == "name") {
            volume.set("emptyDir", Value::empty_map());
        }
    }),
    ("core.v1.SecretVolumeSource", readable_by_all),
    ("core.v1.ConfigMapVolumeSource", readable_by_all),
    ("core.v1.DownwardAPIVolumeSource", readable_by_all),
    ("core.v1.ProjectedVolumeSource", readable_by_all),
    ("core.v1.ServiceAccountTokenProjection", |token| token.set_default("expirationSeconds", 3600)),
    ("core.v1.HostPathVolumeSource", |source| source.set_default("type", "")),
    ("core.v1.ISCSIVolumeSource", iscsi::defaults),
    ("core.v1.ISCSIPersistentVolumeSource", iscsi::defaults),
    ("core.v1.RBDVolumeSource", disks::rbd_defaults),
    ("core.v1.RBDPersistentVolumeSource", disks::rbd_defaults),
    ("core.v1.ScaleIOVolumeSource", disks::scale_io_defaults),
    ("core.v1.ScaleIOPersistentVolumeSource", disks::scale_io_defaults),
    ("core.v1.AzureDiskVolumeSource", disks::azure_disk_defaults),
];

/// The first one that is set is the volume's source.
const SOURCES: &[Member] = &[
    ("emptyDir", empty_dir),
    ("hostPath", disks::host_path),
    ("gitRepo", |git| paths::descending(git.requires(&["repository"]).field("directory"))),
    ("gcePersistentDisk", |disk| disks::gce_persistent_disk(disk.named("persistentDisk"))),
    ("awsElasticBlockStore", disks::aws_elastic_block_store),
    ("secret", |secret| files::keys(secret.requires(&["secretName"]))),
    ("nfs", disks::nfs),
    ("iscsi", iscsi::in_pod),
    ("glusterfs", disks::glusterfs),
    ("flocker", disks::flocker),
    ("persistentVolumeClaim", |claim| _ = claim.requires(&["claimName"])),
    ("rbd", disks::rbd),
    ("cinder", |disk| references::local(disk.requires(&["volumeID"]).field("secretRef"))),
    ("cephfs", |share| _ = share.requires(&["monitors"])),
    ("quobyte", disks::quobyte),
    ("downwardAPI", files::downward_api),
    ("fc", disks::fibre_channel),
    ("flexVolume", disks::flex_volume),
    ("configMap", |config_map| files::keys(config_map.requires(&["name"]))),
    ("azureFile", |share| _ = share.requires(&["secretName", "shareName"])),
    ("vsphereVolume", |disk| _ = disk.requires(&["volumePath"])),
    ("photonPersistentDisk", |disk| _ = disk.requires(&["pdID"])),
    ("portworxVolume", |disk| _ = disk.requires(&["volumeID"])),
    ("azureDisk", disks::azure_disk),
    ("storageos", disks::storage_os),
    ("projected", files::projected),
    ("scaleIO", disks::scale_io),
    ("csi", csi),
    ("ephemeral", |source| _ = source.field("volumeClaimTemplate").required_pointer("").with(claim_template)),
    ("image", |source| _ = source.field("pullPolicy").required().one_of(&["Always", "IfNotPresent", "Never"])),
];

fn readable_by_all(source: &mut Value) {
    source.set_default("defaultMode", 0o644);
}

/// Returns the valid volumes by name. `pod_name` is empty in a template.
pub(super) fn volumes<'a>(list: At<'a>, pod_name: &str) -> FxHashMap<&'a str, &'a Value> {
    let ephemeral = list.value().items().iter().filter(|volume| !pod_name.is_empty() && volume["ephemeral"].is_set());
    let made_claims: FxHashSet<_> = ephemeral.map(|volume| claim_name(pod_name, volume)).collect();
    let mut valid = FxHashMap::default();
    list.each(|volume| {
        let name = volume.field("name");
        let sound = volume.passes(|volume| {
            source(volume, pod_name);
            name.required().is(names::dns_label);
            name.when(valid.contains_key(name.str())).duplicate();
        });
        sound.with(|volume| valid.insert(name.str(), volume.value()));
        volume.field("persistentVolumeClaim").if_set().field("claimName").with(|claim| {
            claim.ensure(
                !made_claims.contains(claim.str()),
                "must not reference a PVC that gets created for an ephemeral volume",
            )
        });
    });
    valid
}

fn claim_name(pod_name: &str, volume: &Value) -> String {
    format!("{pod_name}-{}", volume["name"].str())
}

fn source(volume: At, pod_name: &str) {
    let mut chosen = None;
    for (field, check) in SOURCES.iter().filter(|(field, _)| volume[*field].is_set()) {
        if *chosen.get_or_insert(*field) == *field {
            volume.field(field).with(check);
        } else {
            let label = match *field {
                "cephfs" => "cephFS",
                "downwardAPI" => "downwarAPI",
                other => other,
            };
            volume.under(label).forbidden("may not specify more than 1 volume type");
        }
        if *field == "iscsi" {
            iscsi::interface_name_fits(volume.field("name"), volume["name"].str(), &volume["iscsi"]);
        }
    }
    volume.when(chosen.is_none()).missing("must specify a volume type");
    if chosen == Some("image") && (!pod_name.is_empty() || volume.has(Gate::ImageVolumeReferenceInTemplates)) {
        volume.down("image.reference").required();
    }
    if chosen == Some("ephemeral") && !pod_name.is_empty() {
        let (name, claim) = (volume.field("name").optional(), claim_name(pod_name, &volume));
        names::dns_subdomain(&claim)
            .iter()
            .for_each(|problem| name.invalid(format_args!("PVC name {}: {problem}", quote(&claim))));
    }
}

fn empty_dir(source: At) {
    let limit = source.field("sizeLimit");
    limit.when(amount(&limit).is_negative()).forbidden("SizeLimit field must be a valid resource quantity");
    let mode = source.field("mode");
    mode.ensure((0..=0o1777).contains(&mode.int()), "must be a number between 0 and 01777 (octal), both inclusive");
}

fn csi(source: At) {
    source.field("driver").with(disks::csi_driver_name);
    let secret = source.field("nodePublishSecretRef").if_set();
    secret.field("name").required();
    secret.field("name").optional().unnamed().named("name").is(names::dns_subdomain);
}

fn claim_template(template: At) {
    template.field("metadata").with(metadata::template);
    template.field("spec").with(claim_spec);
}
