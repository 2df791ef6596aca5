//! DefaultIngressClass: an Ingress that names no class gets the newest default one.

use std::cmp::Reverse;

use coracle_object::{GroupResource, Value};

use super::{Attempt, Mutate, Plugin, Validate, Verdict};

static CLASSES: GroupResource = GroupResource::of("networking.k8s.io", "ingressclasses");

pub(super) static PLUGIN: Plugin = Plugin {
    name: "DefaultIngressClass",
    handles: |attempt| attempt.creates("ingresses.networking.k8s.io"),
    mutate: Mutate::Now(name_class),
    validate: Validate::Nothing,
};

fn name_class(attempt: &Attempt, ingress: &mut Value) -> Verdict {
    let classes = attempt.api.store.collection(&CLASSES).all("");
    let defaults = classes
        .iter()
        .filter(|class| class.meta().annotation("ingressclass.kubernetes.io/is-default-class") == Some("true"));
    if let Some(newest) = defaults.min_by_key(|class| Reverse(class.meta().created()))
        && ingress.meta().annotation("kubernetes.io/ingress.class").is_none()
    {
        ingress["spec"].set_default("ingressClassName", newest.meta().name());
    }
    Ok(())
}
