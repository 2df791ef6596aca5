//! The little that the page needs of every object to draw it.

use coracle_explain::{Gap, Lookup, Model, Object, Readiness, causes};
use coracle_object::resources::EVENTS;
use coracle_object::text::unless_empty;
use coracle_object::{Value, value};

/// Working out a hold may take a walk over a namespace.
const MOST_EXPLAINED: usize = 200;

pub(crate) fn graph(model: &Model, namespace: &str) -> Value {
    let mut explained = 0..MOST_EXPLAINED;
    let objects = model.objects().map(|object| {
        let holds = object.meta().is_terminating() && explained.next().is_some();
        node(
            model,
            object,
            if holds { causes(model, object).iter().map(ToString::to_string).collect() } else { Vec::new() },
        )
    });
    let gaps = model.gaps();
    let unread = model.catalog.stored().filter(|it| it.name != EVENTS && !model.covers(&it.name, namespace));
    let loading = unread.filter(|it| gaps.iter().all(|gap| gap.what != it.name.to_string())).count();
    value!({
        "objects": objects.collect::<Value>(),
        "gaps": gaps.iter().map(Gap::to_value).collect::<Value>(),
        "loadingKinds": loading,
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
