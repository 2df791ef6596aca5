//! DefaultTolerationSeconds: a Pod rides out five minutes of its node being unwell, unless it says otherwise.

use std::sync::LazyLock;

use coracle_object::well_known::{NOT_READY, UNREACHABLE};
use coracle_object::{Value, value};

use super::{Attempt, Mutate, Plugin, Validate, Verdict};

pub(super) static PLUGIN: Plugin = Plugin {
    name: "DefaultTolerationSeconds",
    handles: |attempt| attempt.writes("pods"),
    mutate: Mutate::Now(tolerate),
    validate: Validate::Nothing,
};

/// Built once, so that all Pods share them.
static USUAL: LazyLock<Value> = LazyLock::new(|| {
    let toleration =
        |key| value!({ "key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300 });
    [NOT_READY, UNREACHABLE].into_iter().map(toleration).collect()
});

fn tolerate(_: &Attempt, pod: &mut Value) -> Verdict {
    if pod.at("spec.tolerations").is_zero() {
        pod.set_at("spec.tolerations", &*USUAL);
        return Ok(());
    }
    for usual in USUAL.items() {
        let covers =
            |own: &Value| ["key", "effect"].iter().all(|&part| own[part].is_zero() || own[part] == usual[part]);
        if !pod.at("spec.tolerations").items().iter().any(covers) {
            pod.at_mut("spec.tolerations").items_mut().push(usual.clone());
        }
    }
    Ok(())
}
