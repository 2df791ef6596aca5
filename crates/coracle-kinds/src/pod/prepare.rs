//! What the server writes into a Pod before it validates it.

use coracle_object::pods::CONTAINER_LISTS;
use coracle_object::{Value, value};
use coracle_release::{Gate, Release};

use super::affinity::BETWEEN_PODS;
use super::defaults::{align_service_account, pod_level_resources};
use super::profiles::{self, CONTAINER_APP_ARMOR, annotation_for};
use super::warnings::USE_APP_ARMOR_FIELD;
use super::{PREFERRED, REQUIRED, is_windows, prepare_template, qos_class};
use crate::Write;

pub(super) fn prepare(pod: &mut Value, write: &Write) {
    prepare_template(pod, write.old, write.release);
    pod.edit("spec", align_service_account);
    if write.release.has(Gate::PodLevelResourcesFixDefaulting) {
        match write.is_create() {
            true => pod.edit("spec", |spec| pod_level_resources(spec, write.release)),
            // A client that does not know the field must not lose it.
            false => pod.edit("spec", |spec| spec.set_default("resources", &write.old["spec"]["resources"])),
        }
    }
    if !write.is_create() {
        return;
    }
    let class = pod["status"]["qosClass"].as_str().unwrap_or_else(|| qos_class_in(write.release, &pod["spec"]));
    let conditions = (!pod["spec"]["schedulingGates"].is_zero()).then(|| {
        value!([{
            "type": "PodScheduled",
            "status": "False",
            "lastProbeTime": null,
            "lastTransitionTime": write.now,
            "reason": "SchedulingGated",
            "message": "Scheduling is blocked due to non-empty scheduling gates",
        }])
    });
    pod.set("status", value!({ "phase": "Pending", "qosClass": class, "conditions": conditions }));
    let metadata = pod["metadata"].clone();
    pod.edit("spec", |spec| {
        narrow_selectors(spec, &metadata["labels"], write.release);
        app_armor_from_annotations(spec, &metadata["annotations"]);
    });
    if !write.release.has(Gate::NoAppArmorAnnotations) {
        annotations_from_app_armor(pod);
    }
}

/// `matchLabelKeys` and `mismatchLabelKeys` take their values from the Pod's labels, once.
fn narrow_selectors(spec: &mut Value, labels: &Value, release: &Release) {
    let narrow = |term: &mut Value| {
        for (keys, operator) in [("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")] {
            for key in term[keys].clone().strings().filter(|key| labels[*key].is_set()) {
                let rule = value!({ "key": key, "operator": operator, "values": [&labels[key]] });
                if term["labelSelector"].is_set() {
                    term["labelSelector"]["matchExpressions"].items_mut().push(rule);
                }
            }
        }
    };
    spec.edit("affinity", |affinity| {
        for name in BETWEEN_PODS {
            affinity.edit(name, |pods| {
                pods.edit(REQUIRED, |terms| terms.edit_items(narrow));
                pods.edit(PREFERRED, |all| all.edit_items(|preference| preference.edit("podAffinityTerm", narrow)));
            });
        }
    });
    if release.has(Gate::MatchLabelKeysInPodTopologySpreadSelectorMerge) {
        spec.edit("topologySpreadConstraints", |constraints| constraints.edit_items(narrow));
    }
}

/// The profile that a container has only by annotation, null if that spells none.
fn annotated_profile(spec: &Value, container: &Value, annotations: &Value) -> Option<(String, Value)> {
    let (key, text) = annotation_for(annotations, CONTAINER_APP_ARMOR, container)?;
    let profile = Some(profiles::from_annotation(text, false)).filter(|profile| {
        profile["localhostProfile"].as_str().is_none_or(|name| (1..4096).contains(&name.len()) && name.trim() == name)
    });
    let profile = profile.unwrap_or_default();
    let inherited = profile.is_set() && profile == spec["securityContext"]["appArmorProfile"];
    (!is_windows(spec) && !inherited && container["securityContext"]["appArmorProfile"].is_null())
        .then_some((key, profile))
}

pub(super) fn warn_of_app_armor_annotations(pod: &Value, write: &Write) -> Vec<String> {
    let (spec, annotations) = (&pod["spec"], &pod["metadata"]["annotations"]);
    let containers = CONTAINER_LISTS.iter().filter(|_| write.is_create()).flat_map(|list| spec[*list].items());
    let annotated = containers.filter_map(|container| annotated_profile(spec, container, annotations));
    annotated.map(|(key, _)| format!("metadata.annotations[{key}]: {USE_APP_ARMOR_FIELD}")).collect()
}

fn app_armor_from_annotations(spec: &mut Value, annotations: &Value) {
    let sent = spec.clone();
    for list in CONTAINER_LISTS {
        spec.edit(list, |containers| {
            containers.edit_items(|container| {
                if let Some((_, profile)) = annotated_profile(&sent, container, annotations) {
                    container.set_at("securityContext.appArmorProfile", profile);
                }
            });
        });
    }
}

fn annotations_from_app_armor(pod: &mut Value) {
    let spec = pod["spec"].clone();
    for container in CONTAINER_LISTS.iter().flat_map(|list| spec[*list].items()).filter(|_| !is_windows(&spec)) {
        let own = container.at("securityContext.appArmorProfile");
        let profile = if own.is_set() { own } else { spec.at("securityContext.appArmorProfile") };
        let text = match profile["type"].str() {
            "Unconfined" => "unconfined".to_owned(),
            "RuntimeDefault" => "runtime/default".to_owned(),
            "Localhost" if profile["localhostProfile"].is_set() => {
                format!("localhost/{}", profile["localhostProfile"].str())
            }
            _ => continue,
        };
        let (key, annotations) =
            (format!("{CONTAINER_APP_ARMOR}{}", container["name"].str()), pod.at_mut("metadata.annotations"));
        if annotations.get(&key).is_none() {
            annotations.set(&key, text);
        }
    }
}

/// For subresources that write a part of the spec.
pub(super) fn keep_all_but_spec(pod: &mut Value, old: &Value, spec: Value) {
    pod.set("spec", spec);
    pod.set("status", &old["status"]);
    for field in ["deletionTimestamp", "labels", "annotations", "finalizers", "ownerReferences"] {
        pod["metadata"].set(field, &old["metadata"][field]);
    }
}

/// Pod-level resources decide the class, but with the fix only if they name any.
pub(super) fn qos_class_in(release: &Release, spec: &Value) -> &'static str {
    let names_none = spec["resources"]["requests"].is_zero() && spec["resources"]["limits"].is_zero();
    let mut spec = spec.clone();
    if names_none && release.has(Gate::PodLevelResourcesFixKubeletQOSClass) {
        spec.remove("resources");
    }
    qos_class(&spec)
}
