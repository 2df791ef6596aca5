//! Kinds that aggregated APIs serve.

use coracle_object::resources::{API_SERVICES, NAMESPACES};
use coracle_object::time::SignedDuration;
use coracle_object::value;

use super::{NOW, add, model_with, resource, to};
use crate::{Fate, Model, check, preview, reaping};

fn openshift() -> Model {
    model_with(vec![resource("project.openshift.io/v1", "Project", "projects", false, &[])])
}

#[test]
fn a_project_is_its_namespace_whichever_list_comes_first() {
    for order in [["Namespace/shop", "Project/shop"], ["Project/shop", "Namespace/shop"]] {
        let mut model = openshift();
        let forms = order.map(|id| add(&mut model, id, value!({ "spec.finalizers": ["kubernetes"] })));
        add(&mut model, "ConfigMap/prices", value!({}));
        for (role, owner) in ["ClusterRole/a", "ClusterRole/b"].iter().zip(&forms) {
            add(&mut model, role, value!({ "metadata.ownerReferences": [to(owner)] }));
        }
        let other = add(&mut model, "ClusterRole/other", value!({}));
        add(&mut model, "ClusterRole/shared", value!({ "metadata.ownerReferences": [to(&other), to(&forms[0])] }));

        assert_eq!(check(&model, "", SignedDuration::ZERO, &[], NOW).findings, []);
        assert_eq!(reaping(&model, &other).dependents, []);
        for target in &forms {
            let plan = preview(&model, target, None, NOW);
            let deleted: Vec<_> = plan.with_fate(Fate::Deleted).map(|it| it.object.to_string()).collect();
            assert_eq!(deleted, ["ConfigMap/prices", "Namespace/shop", "ClusterRole/a", "ClusterRole/b"]);
        }
    }
}

#[test]
fn a_project_that_goes_out_of_sight_leaves_its_namespace() {
    let mut model = openshift();
    let [_, project] = ["Namespace/shop", "Project/shop"].map(|id| add(&mut model, id, value!({})));
    model.apply(&project.resource, &value!({ "type": "DELETED", "object": &project.value }));
    model.replace(&project.resource.name, "", Vec::new());
    assert!(model.named(&NAMESPACES, "", "shop").is_some());
}

#[test]
fn a_custom_object_goes_with_its_definition_though_another_api_mirrors_it() {
    let kinds = [("a.example.com/v1", "Mirror", "mirrors"), ("b.example.com/v1", "Pool", "pools")];
    let mut model = model_with(kinds.map(|(version, kind, plural)| resource(version, kind, plural, false, &[])).into());
    add(&mut model, "Pool/main", value!({}));
    add(&mut model, "Mirror/main", value!({}));
    let definition = add(&mut model, "CustomResourceDefinition/pools.b.example.com", value!({}));
    let plan = preview(&model, &definition, None, NOW);
    assert!(plan.with_fate(Fate::Deleted).any(|it| it.object.to_string() == "Pool/main"));
}

#[test]
fn a_dry_run_goes_only_to_a_server_that_is_known_to_honour_it() {
    let mut model = openshift();
    let [namespace, project] = ["namespace", "project"].map(|kind| model.catalog.resolve(kind).unwrap().clone());
    assert!(!model.honours_dry_runs(&project));
    for (spec, is_local) in [(value!({ "version": "v1" }), true), (value!({ "service": { "name": "api" } }), false)] {
        add(&mut model, "APIService/v1.project.openshift.io", value!({ "spec": spec }));
        assert_eq!(model.honours_dry_runs(&project), is_local);
    }
    model.forget(&API_SERVICES);
    assert!(model.honours_dry_runs(&namespace) && !model.honours_dry_runs(&project));
}

#[test]
fn nobody_can_empty_a_namespace_of_objects_that_need_a_dead_conversion_webhook() {
    for (stored, blocked) in [("v1", 2), ("v2", 0)] {
        let mut model = model_with(vec![resource("example.com/v2", "Widget", "widgets", true, &[])]);
        let definition = value!({
            "spec.versions": [{ "name": stored, "storage": true }],
            "spec.conversion.webhook.clientConfig.service": { "namespace": "shop", "name": "gone" },
        });
        add(&mut model, "CustomResourceDefinition/widgets.example.com", definition);
        add(&mut model, "Widget/gear", value!({}));
        let namespace = add(&mut model, "Namespace/shop", value!({ "spec.finalizers": ["kubernetes"] }));
        assert_eq!(preview(&model, &namespace, None, NOW).with_fate(Fate::Blocked).count(), blocked, "{stored}");
    }
}
