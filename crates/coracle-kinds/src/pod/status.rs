//! A Pod's status subresource.

use coracle_object::ip::parse_ip;
use coracle_object::{ErrorKind, Value, names};
use rustc_hash::{FxHashMap, FxHashSet};

use super::gates::drop_unused;
use super::{annotations, is_sidecar, is_windows, names_in, security};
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
        drop_unused(status, old, &["extendedResourceClaimStatus"]);
        for list in LISTS {
            status.edit(list, |statuses| drop_unused(statuses, &old[list], &["allocatedResourcesStatus"]));
        }
    });
}

fn validate(pod: At) {
    let (status, spec) = (pod.field("status"), &pod.value()["spec"]);
    pod.with(metadata::standard_update).with(annotations::update);
    status.field("conditions").each(|condition| {
        observed_generation(condition);
        condition.field("type").named("Type").is(names::qualified_name);
    });
    status.field("nominatedNodeName").optional().if_changed().is(names::dns_subdomain);
    observed_generation(status);
    status.field("qosClass").immutable();
    let policy = spec["restartPolicy"].str();
    let sidecars = spec["initContainers"].items().iter().filter(|container| is_sidecar(container));
    stay_terminated(status.field(LISTS[0]), policy, &FxHashSet::default());
    stay_terminated(status.field(LISTS[1]), policy, &sidecars.map(|container| container["name"].str()).collect());
    stay_terminated(status.field(LISTS[2]), "Never", &FxHashSet::default());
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
fn stay_terminated(statuses: At, policy: &str, sidecars: &FxHashSet<&str>) {
    let alive = statuses.value().items().iter().filter(|status| status["state"]["terminated"].is_null());
    let alive: FxHashSet<_> = alive.map(|status| status["name"].str()).collect();
    for (index, old) in statuses.old().items().iter().enumerate() {
        let (name, end) = (old["name"].str(), &old["state"]["terminated"]);
        let restarts =
            policy == "Always" || (policy == "OnFailure" && end["exitCode"].int() != 0) || sidecars.contains(name);
        if end.is_set() && !restarts && alive.contains(name) {
            statuses.index(index).field("state").forbidden("may not be transitioned to non-terminated state");
        }
    }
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
    list.each(|entry| entry.field("ip").unnamed().is(addresses::legacy_ip));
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
}

fn linux_user(user: At, spec: &Value) {
    user.when(is_windows(spec)).forbidden("cannot be set for a windows pod");
    let user = user.when(!is_windows(spec));
    user.field("uid").with(security::identifier);
    user.field("gid").with(security::identifier);
    user.field("supplementalGroups").each(security::identifier);
}
