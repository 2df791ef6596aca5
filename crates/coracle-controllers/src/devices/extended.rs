//! Extended resources that a DeviceClass stands for. The scheduler asks for them in a claim of its own making.

use std::cmp::Reverse;

use coracle_kinds::check::resources::amount;
use coracle_kinds::devices::{CLASS_RESOURCE_PREFIX, EXTENDED_CLAIM_ANNOTATION};
use coracle_kinds::pod::is_sidecar;
use coracle_object::names::GENERATED_ALPHABET;
use coracle_object::resources::RESOURCE_CLAIMS;
use coracle_object::{Key, Str, Value, value};
use coracle_release::Gate;

use super::{DEVICE_CLASSES, PROTECTION, reference_to};
use crate::cluster::Item;
use crate::engine::Context;
use crate::pod::Pod;

/// Of the classes with that `extendedResourceName`, the latest.
pub fn class_for<'a>(resource: &str, context: &Context<'a>) -> Option<&'a Item> {
    if !resource.contains('/') || !context.release.has(Gate::DRAExtendedResource) {
        return None;
    }
    if let Some(name) = resource.strip_prefix(CLASS_RESOURCE_PREFIX) {
        return context
            .cluster
            .named(&DEVICE_CLASSES, name)
            .filter(|_| context.release.has(Gate::ImplicitExtendedResources));
    }
    let classes =
        context.cluster.all(&DEVICE_CLASSES).filter(|class| class.at("spec.extendedResourceName") == resource);
    classes.min_by_key(|class| Reverse(class.meta().created()))
}

/// The claims that earlier attempts have made for the Pod.
pub fn made_for<'a>(pod: &'a Item, context: &Context<'a>) -> impl Iterator<Item = &'a Item> + use<'a> {
    let owned = context.cluster.controlled(pod, &RESOURCE_CLAIMS);
    owned.filter(|claim| claim.meta().annotation(EXTENDED_CLAIM_ANNOTATION) == Some("true"))
}

/// A claim that is yet to be created, and what the Pod's status is to say of it.
pub struct Draft {
    pub claim: Item,
    pub status: Value,
}

/// One container's need of one resource.
struct Need<'a> {
    container: &'a str,
    /// Among the init containers and then the others.
    place: usize,
    request: String,
    count: i64,
    is_lasting: bool,
}

/// `resources` are those that devices are to provide, each with its class.
pub fn draft(pod: &Item, resources: &[&(Str, &Item)], context: &Context) -> Draft {
    let (mut requests, mut mappings) = (Vec::new(), Vec::new());
    for (resource, class) in resources {
        let needs = needs(pod, resource, context);
        for need in needs.iter().filter(|need| need.is_lasting) {
            requests.push((need.request.clone(), class.name(), need.count));
            mappings.push((need.place, need.container, resource, need.request.clone()));
        }
        // The others run one at a time, so one request serves for the most that any of them still lacks.
        let passing: Vec<_> =
            needs.iter().filter(|need| !need.is_lasting).map(|need| (need, borrowed(need, &needs))).collect();
        let neediest =
            passing.iter().min_by_key(|(_, (_, lacking))| Reverse(*lacking)).filter(|(_, (_, lacking))| *lacking > 0);
        requests.extend(neediest.map(|(need, (_, lacking))| (need.request.clone(), class.name(), *lacking)));
        for (need, (lenders, lacking)) in &passing {
            let extra = neediest.filter(|_| *lacking > 0).map(|(neediest, _)| *neediest);
            mappings.extend(
                lenders
                    .iter()
                    .copied()
                    .chain(extra)
                    .map(|it| (need.place, need.container, resource, it.request.clone())),
            );
        }
    }
    requests.sort();
    mappings.sort_by_key(|(place, ..)| *place);
    let requests = requests.into_iter().map(|(name, class, count)| {
        value!({ "name": name, "exactly": { "deviceClassName": class, "allocationMode": "ExactCount", "count": count } })
    });
    let mappings = mappings.into_iter().map(|(_, container, resource, request)| {
        value!({ "containerName": container, "resourceName": resource, "requestName": request })
    });
    let claim = claim(pod, requests.collect(), context);
    let status = value!({ "requestMappings": mappings.collect::<Value>(), "resourceClaimName": claim.name() });
    Draft { claim, status }
}

fn needs<'a>(pod: &'a Item, resource: &str, context: &Context) -> Vec<Need<'a>> {
    let (first, shares) = (Pod(pod).init_containers(), context.release.has(Gate::InitContainersShareDevices));
    let need = |(place, container): (usize, &'a Value)| {
        let requested = container.at("resources.requests");
        let index = requested.map().keys().position(|name| name == resource)?;
        Some(Need {
            container: container["name"].str(),
            place,
            request: format!("container-{place}-request-{index}"),
            count: Some(amount(&requested[resource]).value()).filter(|count| *count > 0)?,
            is_lasting: !shares || place >= first.len() || is_sidecar(container),
        })
    };
    first.iter().chain(Pod(pod).containers()).enumerate().filter_map(need).collect()
}

/// The needs of later containers whose devices an init container can use meanwhile, and how many it then lacks.
fn borrowed<'a>(own: &Need, needs: &'a [Need<'a>]) -> (Vec<&'a Need<'a>>, i64) {
    let (mut lenders, mut lacking) = (Vec::new(), own.count);
    for later in needs.iter().filter(|need| need.is_lasting && need.place > own.place) {
        if lacking > 0 {
            lenders.push(later);
            lacking -= later.count;
        }
    }
    (lenders, lacking)
}

/// It has its name already, so that the same plan can allocate it.
fn claim(pod: &Item, requests: Value, context: &Context) -> Item {
    let prefix = format!("{}-extended-resources-", pod.name());
    let hash = md5::compute(format!("{} {}", pod.uid, pod.revision)).0;
    let suffix =
        hash[..5].iter().map(|byte| char::from(GENERATED_ALPHABET[usize::from(*byte) % GENERATED_ALPHABET.len()]));
    let name: String = prefix.chars().take(58).chain(suffix).collect();
    let metadata = value!({
        "name": &name,
        "generateName": &prefix[..prefix.len().min(253)],
        "namespace": pod.namespace(),
        "annotations": { (EXTENDED_CLAIM_ANNOTATION): "true" },
        "finalizers": [PROTECTION],
        "ownerReferences": [reference_to(pod, context.release)],
    });
    let spec = value!({ "devices": { "requests": requests } });
    let claim =
        value!({ "apiVersion": "resource.k8s.io/v1", "kind": "ResourceClaim", "metadata": metadata, "spec": spec });
    Item::new(RESOURCE_CLAIMS.clone(), Key::new(pod.namespace(), &name), 0, claim)
}
