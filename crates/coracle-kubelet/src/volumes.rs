//! Mounting a Pod's volumes. Until all are mounted, it has no address and no container is made.

use coracle_kinds::pod::node_selector_matches;
use coracle_object::Value;
use coracle_object::pods::all_containers;
use coracle_object::resources::{CSI_DRIVERS, NODES, PVCS, PVS};
use coracle_object::text::{aggregate, quote};
use rustc_hash::FxHashSet;

use crate::environment::unknown_container;
use crate::references::{of_source, sources};
use crate::{Objects, Reference, Refusal};

/// A kubelet ignores a volume that no container uses.
pub fn mounted_volumes(spec: &Value) -> impl Iterator<Item = &Value> {
    let used: FxHashSet<_> = uses(spec, "volumeMounts").chain(uses(spec, "volumeDevices")).collect();
    spec["volumes"].items().iter().filter(move |volume| used.contains(volume["name"].str()))
}

fn uses<'a>(spec: &'a Value, list: &'static str) -> impl Iterator<Item = &'a str> {
    all_containers(spec).flat_map(move |container| container[list].items()).map(|mount| mount["name"].str())
}

/// The name of the PersistentVolumeClaim behind one of a Pod's volumes.
pub fn claim_name(pod: &Value, volume: &Value) -> Option<String> {
    let ephemeral = || volume.get("ephemeral").map(|_| format!("{}-{}", pod.meta().name(), volume["name"].str()));
    volume.at("persistentVolumeClaim.claimName").as_str().map(str::to_owned).or_else(ephemeral)
}

/// The PersistentVolume behind one of a Pod's volumes, once its claim is bound.
pub fn persistent_volume<'a>(pod: &Value, volume: &Value, objects: &'a dyn Objects) -> Option<&'a Value> {
    let claim = objects.get(&PVCS, pod.meta().namespace(), &claim_name(pod, volume)?)?;
    objects.get(&PVS, "", claim.at("spec.volumeName").str()).filter(|_| claim.at("status.phase") == "Bound")
}

/// One for each volume that cannot be mounted. Claims count only once the Pod has a node, since until then they may
/// be waiting for it.
pub fn mount_refusals(pod: &Value, objects: &dyn Objects) -> Vec<Refusal> {
    let refusal = |volume: &Value| match claim_name(pod, volume) {
        Some(_) if pod.at("spec.nodeName").is_null() => None,
        Some(claim) => claim_refusal(pod, volume, &claim, objects),
        None if volume["csi"].is_set() => inline_csi_refusal(volume, objects),
        None => files_refusal(pod, volume, objects),
    };
    mounted_volumes(&pod["spec"]).filter_map(refusal).collect()
}

fn failed(step: &str, volume: &str, problem: &str) -> Refusal {
    Refusal::new("FailedMount", format!("MountVolume.{step} failed for volume {} : {problem}", quote(volume)))
}

/// Each source of a projection reports its first problem.
pub fn files_refusal(pod: &Value, volume: &Value, objects: &dyn Objects) -> Option<Refusal> {
    let (mut problems, mut missing) = (Vec::new(), None);
    for source in sources(volume) {
        let unmet = |reference: Reference| Some((reference.complaint(pod.meta().namespace(), objects)?, reference));
        if let Some((complaint, reference)) = of_source(source).into_iter().find_map(unmet) {
            problems.push(complaint);
            missing.get_or_insert(reference);
        }
        let fields = source.at("downwardAPI.items").items().iter();
        problems.extend(fields.filter_map(|item| unknown_container(pod, &item["resourceFieldRef"])));
    }
    (!problems.is_empty()).then(|| Refusal { missing, ..failed("SetUp", volume["name"].str(), &aggregate(problems)) })
}

fn no_driver(volume: &str, step: &str, call: &str, driver: &str) -> Refusal {
    let problem = format!("driver name {driver} not found in the list of registered CSI drivers");
    failed(step, volume, &format!("kubernetes.io/csi: {call}: {problem}"))
        .for_lack_of(&Reference::to(&CSI_DRIVERS, driver))
}

fn inline_csi_refusal(volume: &Value, objects: &dyn Objects) -> Option<Refusal> {
    let (name, driver) = (volume["name"].str(), volume.at("csi.driver").str());
    if !objects.has_csi_driver(driver) {
        return Some(no_driver(name, "SetUp", "mounter.SetUpAt failed to get CSI client", driver));
    }
    let modes = objects.get(&CSI_DRIVERS, "", driver)?.at("spec.volumeLifecycleModes");
    modes.strings().all(|mode| mode != "Ephemeral").then(|| {
        let supported = modes.strings().map(quote).collect::<Vec<_>>().join(" ");
        let problem = format!(
            "kubernetes.io/csi: mounter.SetupAt failed to check volume lifecycle mode: \
             volume mode \"Ephemeral\" not supported by driver {driver} (only supports [{supported}])"
        );
        failed("SetUp", name, &problem)
    })
}

fn claim_refusal(pod: &Value, volume: &Value, claim: &str, objects: &dyn Objects) -> Option<Refusal> {
    let (name, namespace) = (volume["name"].str(), pod.meta().namespace());
    let unprocessed = |problem: String| {
        let mut all: Vec<_> = mounted_volumes(&pod["spec"]).map(|volume| volume["name"].str()).collect();
        all.sort_unstable();
        let all = all.join(" ");
        let lists = format!("unmounted volumes=[{all}], unattached volumes=[], failed to process volumes=[{name}]");
        Refusal::new("FailedMount", format!("Unable to attach or mount volumes: {lists}: {problem}"))
    };
    let unusable = |problem: &str| unprocessed(format!("error processing PVC {namespace}/{claim}: {problem}"));
    let Some(found) = objects.get(&PVCS, namespace, claim) else {
        let problem = format!("failed to fetch PVC from API server: persistentvolumeclaims {} not found", quote(claim));
        return Some(unusable(&problem).for_lack_of(&Reference::to(&PVCS, claim)));
    };
    if found.meta().is_terminating() {
        return Some(unusable("PVC is being deleted"));
    }
    let Some(bound) = persistent_volume(pod, volume, objects) else { return Some(unusable("PVC is not bound")) };
    let mode = bound.at("spec.volumeMode").as_str().unwrap_or("Filesystem");
    let wrong_list = if mode == "Block" { "volumeMounts" } else { "volumeDevices" };
    if uses(&pod["spec"], wrong_list).any(|used| used == name) {
        return Some(unprocessed(format!("volume {name} has volumeMode {mode}, but is specified in {wrong_list}")));
    }
    let required = bound.at("spec.nodeAffinity.required");
    let node = objects.get(&NODES, "", pod.at("spec.nodeName").str());
    if required.is_set() && node.is_some_and(|node| !node_selector_matches(required, node)) {
        return Some(failed("NodeAffinity check", bound.meta().name(), "no matching NodeSelectorTerms"));
    }
    let driver = bound.at("spec.csi.driver").as_str().filter(|driver| !objects.has_csi_driver(driver))?;
    let call = "attacher.MountDevice failed to create newCsiDriverClient";
    Some(no_driver(bound.meta().name(), "MountDevice", call, driver))
}
