//! A Pod's status subresource.

use coracle_object::ip::parse_ip;
use coracle_object::{ErrorKind, Value, names};
use coracle_release::Gate;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Restart, annotations, is_windows, names_in, restart_after};
use crate::check::{At, addresses, metadata};
use crate::{Part, Write};

const LISTS: [&str; 3] = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"];

pub(super) const PART: Part = Part {
    ignored_fields: &["spec", "metadata.deletionTimestamp", "metadata.ownerReferences"],
    prepare,
    validate: |pod, _| validate(pod),
    warn: |pod, _| {
        for list in ["status.podIPs", "status.hostIPs"] {
            pod.down(list).each(|entry| addresses::ip_warnings(entry.field("ip")));
        }
    },
    ..Part::STATUS
};

/// Writers that do not know a field must not lose it.
fn prepare(pod: &mut Value, write: &Write) {
    let old = &write.old["status"];
    for path in ["metadata.deletionTimestamp", "metadata.ownerReferences"] {
        pod.set_at(path, write.old.at(path));
    }
    pod.edit("status", |status| {
        status.set_default("qosClass", &old["qosClass"]);
        status.set_default("observedGeneration", &old["observedGeneration"]);
        let mut observed = FxHashMap::<_, Vec<_>>::default();
        for condition in old["conditions"].items().iter().rev() {
            observed.entry(condition["type"].str()).or_default().push(&condition["observedGeneration"]);
        }
        status.edit("conditions", |conditions| {
            conditions.edit_items(|condition| {
                let generation = observed.get_mut(condition["type"].str()).and_then(Vec::pop);
                condition.set_default("observedGeneration", generation);
            });
        });
    });
}

fn validate(pod: At) {
    let (status, spec) = (pod.field("status"), &pod.value()["spec"]);
    pod.with(metadata::standard_update).with(annotations::update);
    let holder = if pod.has(Gate::PodConditionsPath) { status } else { status.named("metadata") };
    holder.field("conditions").each(|condition| {
        observed_generation(condition);
        condition.field("type").named("Type").is(names::qualified_name);
    });
    status.field("nominatedNodeName").optional().if_changed().is(names::dns_subdomain);
    let was_bound = !pod.old()["spec"]["nodeName"].is_zero() && pod.has(Gate::ClearingNominatedNodeNameAfterBinding);
    let nominated = status.field("nominatedNodeName").optional().if_changed();
    nominated.when(was_bound).forbidden("may not be set on pods that are already bound to a node");
    observed_generation(status);
    status.field("qosClass").immutable();
    let rules = ["containers", "initContainers"].iter().flat_map(|list| spec[*list].items());
    let mut rules = rules.flat_map(|container| container["restartPolicyRules"].items());
    let policy =
        if rules.any(|rule| rule["action"] == "RestartAllContainers") { "Always" } else { spec["restartPolicy"].str() };
    stay_terminated(status.field(LISTS[0]), policy, &spec["containers"]);
    stay_terminated(status.field(LISTS[1]), policy, &spec["initContainers"]);
    stay_terminated(status.field(LISTS[2]), "Never", Value::null());
    for (statuses, containers) in LISTS.into_iter().zip(["containers", "initContainers", "ephemeralContainers"]) {
        status.field(statuses).each(|status| device_health(status, &spec[containers]));
    }
    status.field(LISTS[2]).when(!pod.has(Gate::EphemeralContainerDeviceHealth)).each(|status| {
        status.field("allocatedResourcesStatus").optional().forbidden("must not be specified in container status");
    });
    status.field("extendedResourceClaimStatus").if_set().with(|claim| extended_resource_claim(claim, spec));
    status.field("resourceClaimStatuses").with(|list| claim_statuses(list, spec));
    status.field("podIPs").with(one_address_for_each_family);
    let first_host = status.field("hostIPs").optional().index(0).field("ip");
    first_host.ensure(first_host.str() == status["hostIP"].str(), "must be equal to `hostIP`");
    status.field("hostIPs").with(one_address_for_each_family);
    for list in LISTS {
        status.field(list).each(|container| container.down("user.linux").if_set().with(|user| linux_user(user, spec)));
    }
}

fn observed_generation(holder: At) {
    holder
        .field("observedGeneration")
        .ensure(holder["observedGeneration"].int() >= 0, "must be a non-negative integer");
}

/// A container that its policy does not restart cannot come back to life.
fn stay_terminated(statuses: At, policy: &str, containers: &Value) {
    let specs: FxHashMap<_, _> = names_in(containers).zip(containers.items()).collect();
    let alive = statuses.value().items().iter().filter(|status| status["state"]["terminated"].is_null());
    let alive: FxHashSet<_> = alive.map(|status| status["name"].str()).collect();
    for (index, old) in statuses.old().items().iter().enumerate() {
        let (name, end) = (old["name"].str(), &old["state"]["terminated"]);
        let spec = specs.get(name).copied().unwrap_or(Value::null());
        let restarts = restart_after(spec, policy, end["exitCode"].int()) != Restart::No;
        if end.is_set() && !restarts && alive.contains(name) {
            statuses.index(index).field("state").forbidden("may not be transitioned to non-terminated state");
        }
    }
}

/// A status names a resource or a claim of its container.
fn device_health(status: At, containers: &Value) {
    let container = || containers.items().iter().find(|container| container["name"] == status["name"]);
    status.field("allocatedResourcesStatus").each(|resource| {
        let (name, own) = (resource.field("name"), container().map(|container| &container["resources"]));
        let is_named = |claim: &Value| match claim["request"].as_str() {
            Some(request) => name.str() == format!("claim:{}/{request}", claim["name"].str()),
            None => name.str() == format!("claim:{}", claim["name"].str()),
        };
        match own {
            None => {}
            Some(own) if name.str().starts_with("claim:") => {
                const DETAIL: &str = "must match one of the container's resource claims in a format 'claim:<claimName>/<request>' or 'claim:<claimName>' if request is empty";
                name.ensure(own["claims"].items().iter().any(is_named), DETAIL);
            }
            Some(own) => {
                name.ensure(own["requests"][name.str()].is_set(), "must match one of the container's resource requests");
            }
        }
        let mut seen = FxHashSet::default();
        resource.field("resources").each(|device| {
            device.field("health").one_of(&["Healthy", "Unhealthy", "Unknown"]);
            device.field("resourceID").unique_in(&mut seen);
            device.field("message").at_most_bytes(1024);
        });
    });
}

fn extended_resource_claim(claim: At, spec: &Value) {
    let containers = spec["containers"].items().iter().chain(spec["initContainers"].items());
    let containers: FxHashMap<_, _> = containers.map(|it| (it["name"].str(), &it["resources"]["requests"])).collect();
    let (mut resources, mut requests) = (FxHashSet::default(), FxHashSet::default());
    let mappings = claim.field("requestMappings").required_because("at least one request mapping is required");
    mappings.each(|mapping| {
        let [container, resource, request] =
            ["containerName", "resourceName", "requestName"].map(|it| mapping.field(it));
        container.ensure(
            containers.contains_key(container.str()),
            "must match the name of an entry in spec.initContainers.name or spec.containers.name",
        );
        resource.ensure(
            containers.get(container.str()).is_none_or(|requests| requests[resource.str()].is_set()),
            "must match the extended resource name of an entry in spec.initContainers.resources.requests or spec.containers.resources.requests",
        );
        claim.under("requestName").holding(request.value()).is(names::dns_label);
        let may_repeat = claim.has(Gate::InitContainersShareDevices);
        container.when(!resources.insert((container.str(), resource.str())) && !may_repeat).duplicate();
        request.when(!requests.insert((container.str(), request.str()))).duplicate();
    });
    claim.field("resourceClaimName").required().is(names::dns_subdomain);
}

fn claim_statuses(list: At, spec: &Value) {
    let (claims, mut seen): (FxHashSet<_>, _) = (names_in(&spec["resourceClaims"]).collect(), FxHashSet::default());
    list.each(|status| {
        let name = status.field("name");
        name.ensure(claims.contains(name.str()), "must match the name of an entry in `spec.resourceClaims`")
            .unique_in(&mut seen);
        status.field("resourceClaimName").if_set().named("name").is(names::dns_subdomain);
    });
}

fn one_address_for_each_family(list: At) {
    list.each(|entry| entry.field("ip").unnamed().with(addresses::legacy_ip));
    if list.len() < 2 {
        return;
    }
    let texts = || list.value().items().iter().map(|entry| entry["ip"].str());
    if let Some((index, text)) = texts().enumerate().find(|(_, text)| parse_ip(text).is_none()) {
        list.error(
            ErrorKind::Internal,
            None,
            format_args!("failed to check for dual stack with error:invalid IP[{index}]: {text}"),
        );
    }
    list.ensure(addresses::is_dual_stack(texts().map(parse_ip)), "may specify no more than one IP for each IP family");
    let mut seen = FxHashSet::default();
    list.when(!list.has(Gate::CommonAddressValidation))
        .each(|entry| _ = entry.field("ip").unnamed().unique_in(&mut seen));
}

fn linux_user(user: At, spec: &Value) {
    user.when(is_windows(spec)).forbidden("cannot be set for a windows pod");
    let user = user.when(!is_windows(spec));
    let most = if user.has(Gate::LargeUserIdsInStatus) { u32::MAX.into() } else { i32::MAX.into() };
    user.field("uid").between(0, most);
    user.field("gid").between(0, i32::MAX.into());
    user.field("supplementalGroups").each(|group| group.between(0, i32::MAX.into()));
}
