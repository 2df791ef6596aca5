//! The objects that a kubelet must read to run a Pod.

use coracle_object::pods::{all_containers, is_mirror};
use coracle_object::resources::{CONFIG_MAPS, PVCS, RESOURCE_CLAIMS, SECRETS, SERVICE_ACCOUNTS};
use coracle_object::{GroupResource, Key, Value};

/// The volume sources with a `secretRef`, both in a Pod and in a PersistentVolume.
const WITH_SECRET: [&str; 7] = ["cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos"];

pub(super) type Reference = (&'static GroupResource, Key);

/// Sorted, and each once. A mirror Pod has none, since a node could make one that names anything.
pub(super) fn of_pod(pod: &Value) -> Vec<Reference> {
    if is_mirror(pod) {
        return Vec::new();
    }
    let (spec, mut found) = (&pod["spec"], Vec::new());
    let volumes = spec["volumes"].items();
    let mut add = |resource, name: &str| {
        found.extend((!name.is_empty()).then(|| (resource, Key::new(pod.meta().namespace(), name))));
    };
    add(&SERVICE_ACCOUNTS, spec["serviceAccountName"].str());
    secrets_in(spec).chain(volumes.iter().flat_map(secrets_in_volume)).for_each(|name| add(&SECRETS, name));
    let mounted = volumes.iter().flat_map(|volume| sources(volume).map(|source| source.at("configMap.name").str()));
    configmaps_in(spec).chain(mounted).for_each(|name| add(&CONFIG_MAPS, name));
    volumes.iter().filter_map(|volume| claim_of(pod, volume)).for_each(|name| add(&PVCS, &name));
    let devices = spec["resourceClaims"].items().iter().chain(pod.at("status.resourceClaimStatuses").items());
    for claim in devices.chain([pod.at("status.extendedResourceClaimStatus")]) {
        add(&RESOURCE_CLAIMS, claim["resourceClaimName"].str());
    }
    found.sort_unstable();
    found.dedup();
    found
}

/// A volume, and what it projects.
fn sources(volume: &Value) -> impl Iterator<Item = &Value> {
    volume.at("projected.sources").items().iter().chain([volume])
}

fn in_environment<'a>(spec: &'a Value, one: &'static str, all: &'static str) -> impl Iterator<Item = &'a str> {
    let containers = all_containers(spec);
    let names = containers.flat_map(move |container| {
        let singles = container["env"].items().iter().map(move |variable| &variable["valueFrom"][one]["name"]);
        singles.chain(container["envFrom"].items().iter().map(move |source| &source[all]["name"]))
    });
    names.filter_map(Value::as_str)
}

/// Those that a Pod's spec names outside its volumes.
pub(crate) fn secrets_in(spec: &Value) -> impl Iterator<Item = &str> {
    let for_pulling = spec["imagePullSecrets"].items().iter().filter_map(|secret| secret["name"].as_str());
    for_pulling.chain(in_environment(spec, "secretKeyRef", "secretRef"))
}

/// Those that a Pod's spec names outside its volumes.
pub(crate) fn configmaps_in(spec: &Value) -> impl Iterator<Item = &str> {
    in_environment(spec, "configMapKeyRef", "configMapRef")
}

fn secrets_in_volume(volume: &Value) -> impl Iterator<Item = &str> {
    let direct =
        ["secret.secretName", "azureFile.secretName", "csi.nodePublishSecretRef.name"].map(|path| volume.at(path));
    let referred = WITH_SECRET.map(|source| &volume[source]["secretRef"]["name"]);
    let projected = volume.at("projected.sources").items().iter().map(|source| source.at("secret.name"));
    direct.into_iter().chain(referred).chain(projected).filter_map(Value::as_str)
}

/// The name of the PersistentVolumeClaim behind one of a Pod's volumes.
pub(crate) fn claim_of(pod: &Value, volume: &Value) -> Option<String> {
    let ephemeral = || volume["ephemeral"].is_set().then(|| format!("{}-{}", pod.meta().name(), volume["name"].str()));
    volume.at("persistentVolumeClaim.claimName").as_str().map(str::to_owned).or_else(ephemeral)
}

/// The namespace and name of each Secret that mounting a PersistentVolume takes. A CSI controller's are not among them.
pub(super) fn secrets_to_mount(spec: &Value) -> impl Iterator<Item = (&str, &str)> {
    let of_csi = ["nodePublishSecretRef", "nodeStageSecretRef", "nodeExpandSecretRef"].map(|field| &spec["csi"][field]);
    let referred = WITH_SECRET.into_iter().map(|source| &spec[source]["secretRef"]).chain(of_csi);
    let azure = (spec.at("azureFile.secretNamespace"), spec.at("azureFile.secretName"));
    referred.map(|secret| (&secret["namespace"], &secret["name"])).chain([azure]).filter_map(|(namespace, name)| {
        Some((namespace.as_str().unwrap_or(spec.at("claimRef.namespace").str()), name.as_str()?))
    })
}
