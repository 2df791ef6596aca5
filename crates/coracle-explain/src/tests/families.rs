use coracle_object::{Value, value};

use super::{add, model, to};
use crate::{Model, Node, Object, history, reaping, tree};

fn workload(model: &mut Model, id: &str, labels: Value) -> Object {
    let fields = value!({ "metadata.labels": &labels, "spec.selector.matchLabels": &labels, "spec.template.metadata.labels": labels });
    add(model, id, fields)
}

fn outline(node: &Node) -> String {
    let below: Vec<_> = node.branches.iter().map(outline).collect();
    format!("{}{}", node.object.name, if below.is_empty() { String::new() } else { format!("({})", below.join(" ")) })
}

#[test]
fn a_deployment_has_only_the_loose_pods_that_its_own_selector_matches() {
    let mut model = model();
    let web = workload(&mut model, "Deployment/web", value!({ "app": "web" }));
    add(&mut model, "ReplicaSet/set", value!({ "metadata.labels.app": "web", "spec.selector.matchLabels.hash": "1" }));
    let both = add(&mut model, "Pod/both", value!({ "metadata.labels": { "app": "web", "hash": "1" } }));
    add(&mut model, "Pod/direct", value!({ "metadata.labels.app": "web" }));
    add(&mut model, "Pod/only-the-sets", value!({ "metadata.labels.hash": "1" }));
    assert_eq!(outline(&tree(&model, &web).object), "web(set(both) direct)");
    assert_eq!(tree(&model, &both).owners.iter().map(outline).collect::<Vec<_>>(), ["set(web)"]);
}

#[test]
fn what_a_vanished_controller_controls_is_still_not_for_another_to_take() {
    let mut model = model();
    let web = workload(&mut model, "ReplicaSet/web", value!({ "app": "web" }));
    let controller =
        value!({ "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "older", "controller": true });
    add(
        &mut model,
        "Pod/taken",
        value!({ "metadata.labels.app": "web", "metadata.ownerReferences": [controller, to(&web)] }),
    );
    assert_eq!(outline(&tree(&model, &web).object), "web");
}

#[test]
fn an_empty_selector_takes_nothing() {
    let mut model = model();
    let greedy = workload(&mut model, "ReplicaSet/greedy", value!({}));
    add(&mut model, "Pod/bystander", value!({}));
    assert_eq!(reaping(&model, &greedy).dependents, []);
}

#[test]
fn with_no_references_at_all_a_broad_deployment_spares_a_narrow_ones_set_and_pods() {
    let mut model = model();
    let broad = workload(&mut model, "Deployment/broad", value!({ "app": "web" }));
    let narrow = workload(&mut model, "Deployment/narrow", value!({ "app": "web", "tier": "two" }));
    for (name, labels) in
        [("a", value!({ "app": "web", "hash": "a" })), ("b", value!({ "app": "web", "tier": "two", "hash": "b" }))]
    {
        add(&mut model, &format!("Pod/pod-{name}"), value!({ "metadata.labels": &labels }));
        workload(&mut model, &format!("ReplicaSet/{name}"), labels);
    }
    let reaped =
        |target| reaping(&model, target).dependents.iter().map(|(id, _)| id.name.to_string()).collect::<Vec<_>>();
    assert_eq!((reaped(&broad), reaped(&narrow)), (vec!["pod-a".into(), "a".into()], vec!["pod-b".into(), "b".into()]));
}

#[test]
fn a_cycle_is_drawn_once() {
    let mut model = model();
    let first = add(&mut model, "ConfigMap/first", value!({}));
    let second = add(&mut model, "ConfigMap/second", value!({ "metadata.ownerReferences": [to(&first)] }));
    let first = add(&mut model, "ConfigMap/first", value!({ "metadata.ownerReferences": [to(&second)] }));
    let tree = tree(&model, &first);
    assert_eq!([outline(&tree.object), outline(&tree.owners[0])], ["first(second(first))", "second(first)"]);
}

#[test]
fn history_orders_by_number_and_tells_changes_by_the_names_in_a_list() {
    let mut model = model();
    let with_env = |env: Value, revision: &str| {
        value!({
            "metadata.labels.app": "web",
            "metadata.annotations": { "deployment.kubernetes.io/revision": revision },
            "spec.selector.matchLabels.app": "web",
            "spec.template.spec.containers": [{ "name": "main", "env": env }],
        })
    };
    add(&mut model, "ReplicaSet/a", with_env(value!([{ "name": "NEW" }, { "name": "MODE", "value": "fast" }]), "10"));
    add(&mut model, "ReplicaSet/b", with_env(value!([{ "name": "MODE", "value": "slow" }]), "9"));
    let web = add(&mut model, "Deployment/web", with_env(value!([{ "name": "MODE", "value": "fast" }]), "10"));
    let history = history(&model, &web).unwrap();
    let paths: Vec<_> = history.revisions[1]
        .changes
        .iter()
        .chain(&history.pending)
        .map(|it| it.path.rsplit(".env").next().unwrap())
        .collect();
    assert_eq!(paths, [r#"[name="MODE"].value"#, r#"[name="NEW"]"#, r#"[name="NEW"]"#]);
    assert!(history.revisions.iter().all(|it| !it.is_current));
}

#[test]
fn a_reap_names_what_a_namespace_takes_along() {
    let mut model = model();
    let tenant = add(&mut model, "ClusterRole/tenant", value!({}));
    let fields = value!({ "spec.finalizers": ["kubernetes"], "metadata.ownerReferences": [to(&tenant)] });
    let shop = add(&mut model, "Namespace/shop", fields);
    let prices = add(&mut model, "ConfigMap/prices", value!({}));
    for target in [&tenant, &shop] {
        assert_eq!(reaping(&model, target).contents, [(prices.id(), shop.id())]);
    }
}
