//! Gives each group and version that a CRD serves a local APIService.

use coracle_object::resources::{API_SERVICES, CRDS};
use coracle_object::well_known::AUTOMANAGED;
use coracle_object::{Key, value};

use crate::cluster::{Change, Item};
use crate::engine::{Action, Context, Controller, Plan, Queue, Spec};

pub static SPEC: Spec = Spec::of_api_server("api-service-registration", |_| Box::new(Registration));

/// Keys are APIServices.
struct Registration;

fn served_versions(definition: &Item) -> impl Iterator<Item = &str> {
    let versions = definition.at("spec.versions").items().iter();
    versions.filter(|version| version["served"].bool()).map(|version| version["name"].str())
}

impl Controller for Registration {
    fn observe(&mut self, change: &Change, _: &Context, queue: &mut Queue) {
        if change.is(&API_SERVICES) && change.item.at("metadata.labels")[AUTOMANAGED] != "onstart" {
            queue.add(&change.item.key);
        } else if change.is(&CRDS) && change.touches(&["spec.versions"]) {
            let group = change.item.at("spec.group").str();
            let versions = change.states().flat_map(served_versions);
            versions.for_each(|version| queue.add(&Key::parse(&format!("{version}.{group}"))));
        }
    }

    fn plan(&mut self, key: &Key, context: &Context, plan: &mut Plan) {
        let (version, group) = key.name().split_once('.').unwrap_or_default();
        let is_wanted = context.cluster.all(&CRDS).any(|definition| {
            *definition.at("spec.group") == *group && served_versions(definition).any(|served| served == version)
        });
        let spec = value!({ "group": group, "version": version, "groupPriorityMinimum": 1000, "versionPriority": 100 });
        match context.cluster.get(&API_SERVICES, key) {
            None if is_wanted => {
                let metadata = value!({ "name": key.name(), "labels": { (AUTOMANAGED): "true" } });
                let object = value!({ "apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": metadata, "spec": spec });
                plan.add(Action::create(&API_SERVICES, object));
            }
            Some(stored) if stored.at("metadata.labels")[AUTOMANAGED] == "true" && !stored.is_terminating() => {
                let mut mended = stored.value.clone();
                mended.set("spec", spec);
                if !is_wanted {
                    plan.add(Action::delete(stored));
                } else if mended != stored.value {
                    plan.add(Action::update(stored, mended));
                }
            }
            _ => {}
        }
    }
}
