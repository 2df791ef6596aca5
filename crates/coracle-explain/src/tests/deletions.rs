use coracle_object::{Value, value};

use super::{NOW, add, model, to};
use crate::{Fate, Model, Object, Probe, Probes, Propagation, preview, why};

fn fates(model: &Model, target: &Object, policy: Propagation) -> Vec<String> {
    let effects = preview(model, target, Some(policy), NOW).effects;
    effects.iter().map(|it| format!("{} {}", it.fate.name(), it.object.name)).collect()
}

fn terminating(finalizer: &str, owners: Value) -> Value {
    value!({ "metadata.deletionTimestamp": NOW, "metadata.finalizers": [finalizer], "metadata.ownerReferences": owners })
}

fn roots(model: &Model, object: &Object, probes: &Probes) -> Vec<String> {
    why(model, object, probes).roots.iter().map(|it| format!("{} {}", it.cause.reason(), it.object.name)).collect()
}

#[test]
fn a_fate_that_depends_on_a_race_is_given_both_ways() {
    let mut model = model();
    let top = add(&mut model, "ConfigMap/top", value!({}));
    let mut unblocking = to(&top);
    unblocking.remove("blockOwnerDeletion");
    let middle = add(&mut model, "ConfigMap/middle", value!({ "metadata.ownerReferences": [unblocking] }));
    add(
        &mut model,
        "ConfigMap/held",
        value!({ "metadata.ownerReferences": [to(&middle)], "metadata.finalizers": ["a/b"] }),
    );
    let effects = preview(&model, &top, Some(Propagation::Foreground), NOW).effects;
    let racing: Vec<_> = effects
        .iter()
        .filter(|it| !it.or_else.is_empty())
        .map(|it| (it.object.name.as_str(), it.fate, &it.or_else[..]))
        .collect();
    assert_eq!(racing, [("middle", Fate::Blocked, &[Fate::Deleted][..])]);
}

#[test]
fn an_object_that_is_unblocked_to_break_a_cycle_may_be_kept_for_an_owner_that_is_held() {
    let mut model = model();
    let top = add(&mut model, "ConfigMap/top", value!({}));
    let below = add(&mut model, "ConfigMap/below", value!({ "metadata.ownerReferences": [to(&top)] }));
    let closing = value!({ "metadata.ownerReferences": [to(&below)], "metadata.finalizers": ["a/b"] });
    let top = add(&mut model, "ConfigMap/top", closing);
    let effects = preview(&model, &top, Some(Propagation::Foreground), NOW).effects;
    let below = effects.iter().find(|it| it.object.name == "below").unwrap();
    assert_eq!((below.fate, &below.or_else[..]), (Fate::Blocked, &[Fate::Kept][..]));
}

#[test]
fn a_pod_on_a_dead_node_keeps_the_rest_of_its_namespace_only_since_1_33() {
    let mut model = model();
    let shop = add(&mut model, "Namespace/shop", value!({ "spec.finalizers": ["kubernetes"] }));
    add(&mut model, "Node/dead", value!({ "status.conditions": [{ "type": "Ready", "status": "Unknown" }] }));
    add(&mut model, "Pod/db", value!({ "spec.nodeName": "dead", "spec.terminationGracePeriodSeconds": 30 }));
    add(&mut model, "ConfigMap/prices", value!({}));
    assert_eq!(fates(&model, &shop, Propagation::Background), ["blocked shop", "blocked db", "blocked prices"]);
    std::sync::Arc::get_mut(&mut model.catalog).unwrap().minor = Some(17);
    assert!(fates(&model, &shop, Propagation::Background).contains(&"deleted prices".to_owned()));
}

#[test]
fn a_preview_warns_of_the_volume_that_goes_with_a_claim() {
    let mut model = model();
    let claim = add(&mut model, "PersistentVolumeClaim/data", value!({ "spec.volumeName": "disk" }));
    add(
        &mut model,
        "PersistentVolume/disk",
        value!({ "spec.claimRef.uid": "data", "spec.persistentVolumeReclaimPolicy": "Delete" }),
    );
    let consequences = preview(&model, &claim, None, NOW).consequences;
    assert!(
        matches!(&consequences[..], [it] if it.object.name == "disk" && it.detail.starts_with("is deleted with its data"))
    );
}

#[test]
fn a_request_that_names_no_policy_orphans_a_jobs_pods() {
    let mut model = model();
    let job = add(&mut model, "Job/once", value!({}));
    assert_eq!(preview(&model, &job, None, NOW).policy, Propagation::Orphan);
}

#[test]
fn owners_that_wait_for_each_other_are_a_cycle() {
    let mut model = model();
    let first = add(&mut model, "ConfigMap/first", value!({}));
    let second = add(&mut model, "ConfigMap/second", terminating("foregroundDeletion", value!([to(&first)])));
    let first = add(&mut model, "ConfigMap/first", terminating("foregroundDeletion", value!([to(&second)])));
    assert_eq!(roots(&model, &first, &Probes::default()), ["Cycle first"]);
    assert_eq!(fates(&model, &first, Propagation::Background), ["deleted first", "deleted second"]);
}

#[test]
fn a_dependent_with_an_unserved_owner_holds_a_foreground_delete() {
    let mut model = model();
    let top = add(&mut model, "ConfigMap/top", terminating("foregroundDeletion", Value::Null));
    let lost = value!({ "apiVersion": "extensions/v1beta1", "kind": "Deployment", "name": "old", "uid": "old" });
    add(&mut model, "ConfigMap/odd", value!({ "metadata.ownerReferences": [to(&top), lost] }));
    let answer = why(&model, &top, &Probes::default());
    assert!(
        answer.roots[0].advice[0]
            .command
            .as_ref()
            .unwrap()
            .contains(r#"{"op":"remove","path":"/metadata/ownerReferences/1"}"#)
    );
}

#[test]
fn a_webhook_without_endpoints_is_dead_unless_a_dry_run_gets_through() {
    let mut model = model();
    let held = add(&mut model, "ConfigMap/held", terminating("a/b", Value::Null));
    let rules = value!([{ "operations": ["*"], "apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"] }]);
    let webhook = value!({ "name": "guard", "rules": rules, "clientConfig": { "service": { "namespace": "shop", "name": "hook" } } });
    add(&mut model, "MutatingWebhookConfiguration/guard", value!({ "webhooks": [webhook] }));
    add(&mut model, "Service/hook", value!({}));
    assert_eq!(roots(&model, &held, &Probes::default()), ["DeadWebhook held"]);
    assert_eq!(roots(&model, &held, &Probes::from_iter([("held".into(), Probe::Accepted)])), ["Finalizer held"]);
    let denial = Probe::Refused(r#"admission webhook "guard" denied the request: not on Fridays"#.into());
    let answer = why(&model, &held, &Probes::from_iter([("held".into(), denial)]));
    assert!(
        answer.roots[0].cause.to_string().ends_with("of MutatingWebhookConfiguration/guard refuses: not on Fridays")
    );
    add(
        &mut model,
        "EndpointSlice/hook-1",
        value!({ "metadata.labels": { "kubernetes.io/service-name": "hook" }, "endpoints": [{}] }),
    );
    assert_eq!(roots(&model, &held, &Probes::default()), ["Finalizer held"]);
}

#[test]
fn a_service_cidr_is_held_only_by_an_address_that_no_other_covers() {
    let mut model = model();
    let fields =
        value!({ "spec.cidrs": ["10.1.0.0/24"], "metadata.finalizers": ["networking.k8s.io/service-cidr-finalizer"] });
    let range = add(&mut model, "ServiceCIDR/extra", fields);
    assert_eq!(fates(&model, &range, Propagation::Background), ["deleted extra"]);
    add(&mut model, "Service/web", value!({}));
    let address = value!({
        "metadata.labels": { "ipaddress.kubernetes.io/managed-by": "ipallocator.k8s.io" },
        "spec.parentRef": { "namespace": "shop", "name": "web" },
    });
    add(&mut model, "IPAddress/10.1.0.7", address);
    let effect = preview(&model, &range, None, NOW).effects.remove(0);
    assert!(effect.fate == Fate::Blocked && effect.detail.ends_with("Service/web"), "{effect:?}");
    add(&mut model, "ServiceCIDR/wide", value!({ "spec.cidrs": ["10.1.0.0/16"] }));
    assert_eq!(fates(&model, &range, Propagation::Background), ["deleted extra"]);
}

#[test]
fn a_load_balancer_or_a_provisioner_is_expected_to_let_go_until_it_is_overdue() {
    for (id, finalizer) in [
        ("Service/it", "service.kubernetes.io/load-balancer-cleanup"),
        ("PersistentVolume/it", "external-provisioner.volume.kubernetes.io/finalizer"),
        ("PersistentVolume/it", "kubernetes.io/pv-controller"),
    ] {
        let mut model = model();
        let live = add(&mut model, id, value!({ "metadata.finalizers": [finalizer] }));
        assert_eq!(fates(&model, &live, Propagation::Background), ["deleted it"]);
        assert_eq!(preview(&model, &live, None, NOW).notes.len(), 1);
        let stuck = add(&mut model, id, terminating(finalizer, Value::Null));
        assert_eq!(fates(&model, &stuck, Propagation::Background), ["blocked it"]);
        assert_eq!(roots(&model, &stuck, &Probes::default()), ["Finalizer it"]);
    }
}

#[test]
fn a_provisioner_waits_for_the_claim() {
    let mut model = model();
    add(&mut model, "PersistentVolumeClaim/data", value!({}));
    let mut fields = terminating("external-provisioner.volume.kubernetes.io/finalizer", Value::Null);
    fields.set("spec.claimRef.uid", "data");
    fields.set("status.phase", "Bound");
    let volume = add(&mut model, "PersistentVolume/disk", fields);
    assert_eq!(roots(&model, &volume, &Probes::default()), ["InUse data"]);
}
