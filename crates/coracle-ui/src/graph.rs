//! The little that the page needs of every object to draw it.

use coracle_explain::{Gap, Live, Lookup, Model, Object, Readiness, Resource, causes};
use coracle_object::resources::NAMESPACES;
use coracle_object::text::unless_empty;
use coracle_object::{Value, value};

/// Working out a hold may take a walk over a namespace.
const MOST_EXPLAINED: usize = 200;

pub(crate) fn graph(live: &Live, namespace: &str) -> Value {
    let (model, mut explained) = (&live.model, 0..MOST_EXPLAINED);
    // What holds a cluster-scoped object may be in a namespace that is not followed.
    let is_in_sight = |object: &Object| {
        namespace.is_empty() || !object.namespace().is_empty() || object.is(&NAMESPACES) && object.name() == namespace
    };
    let objects = model.objects().map(|object| {
        let holds = object.meta().is_terminating() && is_in_sight(object) && explained.next().is_some();
        node(
            model,
            object,
            if holds { causes(model, object).iter().map(ToString::to_string).collect() } else { Vec::new() },
        )
    });
    value!({
        "objects": objects.collect::<Value>(),
        "types": model.catalog.stored().map(|resource| names(resource)).collect::<Value>(),
        "gaps": model.gaps().iter().map(Gap::to_value).collect::<Value>(),
        "loadingKinds": live.loading.len(),
        "cutOff": live.cut_off.as_ref(),
    })
}

/// What kubectl lets a user call a resource.
fn names(resource: &Resource) -> Value {
    let full = [resource.name.resource.as_str(), resource.singular.as_str(), resource.kind.as_str()];
    let all = full.into_iter().chain(resource.short_names.iter().map(|name| name.as_str()));
    value!({
        "resource": resource.name.to_string(),
        "apiVersion": &resource.api_version,
        "names": all.filter(|name| !name.is_empty()).map(str::to_lowercase).collect::<Value>(),
    })
}

fn node(model: &Model, object: &Object, holds: Vec<String>) -> Value {
    let mut references: Vec<_> = object.meta().owners().collect();
    references.sort_by_key(|reference| !reference.is_controller());
    let (mut owners, mut broken) = (Vec::new(), Vec::new());
    for reference in references {
        match model.owner(object.meta(), reference) {
            Lookup::Present(owner) => owners.push(owner.uid()),
            other => {
                let named = |problem| format!("Owner {}/{} {problem}", reference.kind(), reference.name());
                broken.extend(other.problem(reference).map(named));
            }
        }
    }
    let (readiness, some) = (Readiness::of(object), |list: Value| Some(list).filter(|list| !list.is_zero()));
    value!({
        "uid": object.uid(),
        "resource": object.resource.name.to_string(),
        "kind": &object.resource.kind,
        "namespace": unless_empty(object.namespace()),
        "name": object.name(),
        "owners": some(owners.into()),
        "broken": some(broken.into()),
        "finalizers": some(object["metadata"]["finalizers"].clone()),
        "ready": readiness.as_ref().and_then(|it| it.is_ready),
        "summary": readiness.map(|it| it.summary),
        "terminatingSince": object.terminating_since(),
        "holds": some(holds.into()),
    })
}
