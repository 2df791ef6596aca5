//! AlwaysPullImages: a Pod cannot use an image that its node has pulled with another's credentials.

use coracle_object::pods::{CONTAINER_LISTS, all_containers};
use coracle_object::text::aggregate;
use coracle_object::{FieldError, Value};

use super::{Attempt, Mutate, Plugin, Validate, Verdict};

pub(super) static PLUGIN: Plugin = Plugin {
    name: "AlwaysPullImages",
    handles: |attempt| attempt.writes("pods"),
    mutate: Mutate::Now(pull_always),
    validate: Validate::Now(check),
};

/// A Pod from before the plugin was switched on may still be relabelled.
fn has_new_image(pod: &Value, old: &Value) -> bool {
    let is_known = |new: &Value| all_containers(&old["spec"]).any(|known| known["image"] == new["image"]);
    old.is_null() || !all_containers(&pod["spec"]).all(is_known)
}

fn pull_always(attempt: &Attempt, pod: &mut Value) -> Verdict {
    if has_new_image(pod, attempt.old) {
        for list in CONTAINER_LISTS {
            pod["spec"].edit(list, |containers| containers.edit_items(|it| it.set("imagePullPolicy", "Always")));
        }
    }
    Ok(())
}

fn check(attempt: &Attempt, pod: &Value) -> Verdict {
    let mut refusals = Vec::new();
    for list in CONTAINER_LISTS {
        for (index, container) in pod["spec"][list].items().iter().enumerate() {
            let policy = &container["imagePullPolicy"];
            if policy != "Always" && has_new_image(pod, attempt.old) {
                let error =
                    FieldError::not_supported(format!("spec.{list}[{index}].imagePullPolicy"), policy, &["Always"]);
                refusals.push(attempt.forbid(pod, error).message.clone());
            }
        }
    }
    if refusals.is_empty() { Ok(()) } else { Err(attempt.forbid(pod, aggregate(refusals))) }
}
