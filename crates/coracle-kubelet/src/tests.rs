//! What a real kubelet cannot show. Its own answers are in the parity suite, under `kubelet/`.

use coracle_object::{GroupResource, Value, value};

use crate::environment::expand;
use crate::{Objects, Reference, Refusal, container_refusal, mount_refusals, references};

fn refusals(pod: &Value, objects: &dyn Objects) -> Vec<Refusal> {
    let of_container = container_refusal(pod, &pod["spec"]["containers"][0], objects);
    mount_refusals(pod, objects).into_iter().chain(of_container).collect()
}

struct Nothing {
    assumed: &'static str,
}

impl Objects for Nothing {
    fn get(&self, _: &GroupResource, _: &str, _: &str) -> Option<&Value> {
        None
    }

    fn is_assumed(&self, _: &str, missing: &Reference) -> bool {
        missing.name == self.assumed
    }
}

fn template(container: Value, volumes: Value) -> Value {
    value!({ "metadata": { "name": "web", "namespace": "shop" }, "spec": { "containers": [container], "volumes": volumes } })
}

#[test]
fn a_template_is_not_refused_for_what_only_its_pods_will_have() {
    let ordinal = value!({ "fieldRef": { "fieldPath": "metadata.labels['apps.kubernetes.io/pod-index']" } });
    let container = value!({
        "name": "main",
        "image": "web:1",
        "env": [{ "name": "INDEX", "valueFrom": ordinal }],
        "volumeMounts": [{ "name": "data", "subPathExpr": "$(INDEX)" }],
    });
    let pod = template(container, value!([{ "name": "data", "ephemeral": {} }]));
    assert_eq!(refusals(&pod, &Nothing { assumed: "" }), []);
}

#[test]
fn only_what_is_required_mounted_and_not_assumed_is_missing() {
    let secret =
        |name: &str, optional: bool| value!({ "name": name, "secret": { "secretName": name, "optional": optional } });
    let mounts = ["made", "lost", "optional"].map(|name| value!({ "name": name })).to_vec();
    let volumes =
        value!([secret("made", false), secret("lost", false), secret("optional", true), secret("unused", false)]);
    let pod = template(value!({ "name": "main", "image": "web:1", "volumeMounts": mounts }), volumes);
    assert_eq!(references(&pod["spec"]).map(|reference| reference.name).collect::<Vec<_>>(), ["made", "lost"]);

    let [refusal] = &refusals(&pod, &Nothing { assumed: "made" })[..] else { panic!("one is missing") };
    assert_eq!(refusal.missing.as_ref().unwrap().name, "lost");
}

#[test]
fn expansion_keeps_what_it_does_not_know_and_stays_short() {
    let value_of = |name: &str| (name == "A").then(|| "a".repeat(3));
    assert_eq!(expand("$(A) $$(A) $(B) $A $(A", value_of), "aaa $(A) $(B) $A $(A");
    assert_eq!(expand(&"$(A)".repeat(1 << 20), value_of).len(), 4096);
}
