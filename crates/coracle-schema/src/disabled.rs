//! Dropping the fields whose feature gate is off, as the type table's `gate=` names them.

use coracle_object::{Str, Value};
use coracle_release::Release;

use crate::Shape;

/// Upstream leaves what is in these as it was sent, and drops the fields only from the objects that are made of them.
const EMBEDDED: [&str; 3] = ["volumeClaimTemplate", "volumeClaimTemplates", "inlineVolumeSpec"];

/// The ways from one kind's root to the fields that a release has switched off.
#[derive(Debug, Default)]
pub struct DisabledFields(Vec<Branch>);

#[derive(Debug)]
struct Branch {
    name: Str,
    /// The gate that is off, where this field itself is dropped.
    gate: Option<&'static str>,
    /// Whether the branches below are those of each value of a map.
    is_map: bool,
    below: DisabledFields,
}

impl DisabledFields {
    pub fn of(shape: &Shape, release: &Release) -> DisabledFields {
        DisabledFields::below(shape, release, &mut Vec::new())
    }

    /// `above` names the structs on the way, since one may hold itself.
    fn below(shape: &Shape, release: &Release, above: &mut Vec<Str>) -> DisabledFields {
        let Some(found) = shape.innermost().as_struct().filter(|found| !above.contains(&found.name)) else {
            return DisabledFields::default();
        };
        above.push(found.name.clone());
        let mut branches = Vec::new();
        for field in found.fields.iter().filter(|field| !EMBEDDED.contains(&field.name.as_str())) {
            let gate = field.facts.gates().find(|gate| !release.has_named(gate));
            let below = match gate {
                Some(_) => DisabledFields::default(),
                None => DisabledFields::below(&field.shape, release, above),
            };
            if gate.is_some() || !below.0.is_empty() {
                let is_map = matches!(field.shape, Shape::Map(_));
                branches.push(Branch { name: field.name.clone(), gate, is_map, below });
            }
        }
        above.pop();
        DisabledFields(branches)
    }

    /// A gate whose fields `old` already has anywhere is spared, so that switching it off loses nothing.
    pub fn drop_from(&self, object: &mut Value, old: &Value) {
        let (mut used, mut spared) = (Vec::new(), Vec::new());
        self.gates_used(object, &mut used);
        if !used.is_empty() {
            self.gates_used(old, &mut spared);
            used.retain(|gate| !spared.contains(gate));
            self.remove(object, &used);
        }
    }

    fn gates_used(&self, value: &Value, used: &mut Vec<&'static str>) {
        value.items().iter().for_each(|item| self.gates_used(item, used));
        for branch in &self.0 {
            let child = &value[&branch.name];
            match branch.gate {
                _ if child.is_null() => {}
                Some(gate) => used.extend((!used.contains(&gate)).then_some(gate)),
                None if branch.is_map => child.map().values().for_each(|entry| branch.below.gates_used(entry, used)),
                None => branch.below.gates_used(child, used),
            }
        }
    }

    fn remove(&self, value: &mut Value, gates: &[&str]) {
        if value.as_list().is_some() {
            return value.edit_items(|item| self.remove(item, gates));
        }
        for branch in &self.0 {
            match branch.gate {
                Some(gate) if gates.contains(&gate) => drop(value.remove(&branch.name)),
                Some(_) => {}
                None if branch.is_map => value.edit(&branch.name, |map| {
                    for key in map.map().clone().keys() {
                        map.edit(key, |entry| branch.below.remove(entry, gates));
                    }
                }),
                None => value.edit(&branch.name, |child| branch.below.remove(child, gates)),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;
    use crate::Types;

    fn written(gates: &str, spec: Value, old_spec: Value) -> Value {
        let release = Release::default().with_feature_gates([gates]).unwrap();
        let disabled = DisabledFields::of(Types::of(release.version()).kind("v1", "Pod").unwrap(), &release);
        let mut pod = value!({ "spec": spec });
        disabled.drop_from(&mut pod, &value!({ "spec": old_spec }));
        pod["spec"].clone()
    }

    #[test]
    fn a_field_is_dropped_unless_its_gate_is_on_or_already_in_use() {
        let with_rules = value!({ "name": "a", "restartPolicyRules": [{ "action": "Restart" }] });
        let sent = value!({ "hostnameOverride": "x", "containers": [&with_rules] });
        let without_rules = value!({ "hostnameOverride": "x", "containers": [{ "name": "a" }] });
        assert_eq!(written("HostnameOverride=true", sent.clone(), Value::Null), without_rules);
        assert_eq!(
            written("", sent, value!({ "initContainers": [&with_rules] })),
            value!({ "containers": [&with_rules] })
        );
    }
}
