use coracle_object::{value, yaml};

use super::{add, model, resource, to};
use crate::{Catalog, Lookup, SecretValues, fields};

#[test]
fn a_type_is_named_as_kubectl_names_it() {
    let catalog = Catalog::new(vec![
        resource("v1", "Service", "services", true, &["svc"]),
        resource("extensions/v1beta1", "Deployment", "deployments", true, &["deploy"]),
        resource("apps/v1", "Deployment", "deployments", true, &["deploy"]),
        resource("serving.knative.dev/v1", "Service", "services", true, &["ksvc", "deployment"]),
    ]);
    let version = |word| catalog.resolve(word).map(|it| it.api_version.as_str());
    assert_eq!(["svc", "Service", "services.v1."].map(version), [Some("v1"); 3]);
    assert_eq!(
        ["ksvc", "service.serving", "services.v1.serving.knative.dev"].map(version),
        [Some("serving.knative.dev/v1"); 3]
    );
    assert_eq!(
        ["deploy.apps", "deployment", "svc.apps"].map(version),
        [Some("apps/v1"), Some("extensions/v1beta1"), None]
    );
    assert_eq!(
        catalog.stored().filter(|it| it.kind == "Deployment").map(|it| &it.api_version).collect::<Vec<_>>(),
        ["apps/v1"]
    );
}

#[test]
fn watch_events_keep_the_indexes_true() {
    let mut model = model();
    let owner = add(&mut model, "ConfigMap/owner", value!({}));
    let dependent = add(&mut model, "ConfigMap/dependent", value!({ "metadata.ownerReferences": [to(&owner)] }));
    let mut reborn = owner.value.clone();
    reborn.set_at("metadata.uid", "reborn");
    model.apply(&owner.resource, &value!({ "type": "ADDED", "object": reborn }));
    model.apply(&owner.resource, &value!({ "type": "DELETED", "object": &owner.value }));
    assert_eq!(model.within("shop").map(|it| it.uid()).collect::<Vec<_>>(), ["dependent", "reborn"]);
    assert!(matches!(model.owner(dependent.meta(), dependent.meta().owners().next().unwrap()), Lookup::Missing));
    model.apply(&owner.resource, &value!({ "type": "DELETED", "object": &dependent.value }));
    assert_eq!(model.dependents("owner").count(), 0);
}

#[test]
fn the_model_keeps_nothing_of_a_secrets_values() {
    let secret =
        add(&mut model(), "Secret/login", value!({ "data.key": "hunter2", "metadata.annotations.copy": "hunter2" }));
    assert!(!secret.value.to_string().contains("hunter2"));
}

#[test]
fn a_manager_of_an_atomic_value_has_all_of_it_and_one_of_an_empty_map_nothing_inside() {
    let set = value!({ "f:spec": { "f:selector": {}, "f:strategy": {}, "f:template": { "f:spec": { "f:containers": {
        "k:{\"name\":\"b\"}": { ".": {}, "f:args": {} },
    } } } } });
    let containers = value!([{ "name": "a", "args": ["x"] }, { "name": "b", "args": ["two\nlines", "yes"] }]);
    let spec = value!({ "selector": { "matchLabels": { "app": "web" } }, "strategy": { "type": "Recreate" }, "template": { "spec": { "containers": containers } } });
    let object = value!({ "metadata": { "managedFields": [{ "manager": "helm", "fieldsV1": set }] }, "spec": &spec });
    let fields = fields(model().catalog.resolve("deployment").unwrap(), &object, SecretValues::Hidden);
    let owned: Vec<_> = fields
        .lines
        .iter()
        .filter(|it| it.value.is_some() && !it.managers.is_empty())
        .map(|it| it.path.as_str())
        .collect();
    let args = r#".spec.template.spec.containers[name="b"].args"#;
    assert_eq!(owned, [".spec.selector.matchLabels.app", &format!("{args}[0]"), &format!("{args}[1]")]);
    let text: String = fields.lines.iter().map(|it| it.text.clone() + "\n").collect();
    assert_eq!(yaml::first_document(text.as_bytes()).unwrap().value["spec"], spec);
}
