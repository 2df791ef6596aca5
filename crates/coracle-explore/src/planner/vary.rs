//! The plans of `--vary`: each field that a sample's CRD offers, left out or changed, and then changed back.

use coracle_object::resources::CRDS;
use coracle_object::{Str, Value, split_api_version};

use super::{Planner, Priority};
use crate::plan::{Check, Perturbation, Plan, Tolerance, Variation};
use crate::state::{Path, State, show_path};
use crate::story::Step;

const FIRST_ITEM: &str = "[0]";

impl Planner<'_> {
    pub(super) fn variations(&mut self) {
        let (baseline, samples) = (self.baseline, self.samples);
        let opening = samples.opening();
        let Some(outcome) = baseline.outcome(&opening) else { return };
        for (subject, object) in samples.subjects().enumerate() {
            let mut found = Vec::new();
            let schema = &schema_of(object, outcome.first())["properties"]["spec"];
            vary_inside(schema, &object["spec"], &vec![Str::from("spec")], &mut found);
            for (path, value, is_in_sample) in found {
                let how = if value.is_some() { "change" } else { "omit" };
                let name = format!("{how}:{}/{}:{}", object["kind"].str(), object.meta().name(), show_path(&path));
                let priority = if is_in_sample { Priority::Middle } else { Priority::Low };
                let is_omitted = value.is_none();
                let varied = Some(Perturbation::Vary(Variation { subject, path, value }));
                // An object that exists may not be allowed to lose the field, or may never be looked at for it again.
                if is_omitted {
                    let plan = Plan::following(&[Step::Start], format!("create:{name}"), 1);
                    self.add(priority, "omit-at-first", plan.then(Step::Create, varied.clone(), Check::Behaves));
                }
                let plan =
                    Plan::following(&opening, format!("reapply:{name}"), 1).then(Step::Reapply, varied, Check::Behaves);
                self.add(
                    priority,
                    how,
                    plan.then(Step::Reapply, None, Check::Like(opening.clone(), Tolerance::Returned)),
                );
            }
        }
    }
}

fn schema_of<'a>(object: &Value, state: &'a State) -> &'a Value {
    let (group, version) = split_api_version(object["apiVersion"].str());
    let definitions = state.objects.values().filter(|it| it.id.resource == CRDS).map(|it| &it.value["spec"]);
    let own = definitions.filter(|spec| spec["group"] == group && spec["names"]["kind"] == object["kind"]);
    let served = own.flat_map(|spec| spec["versions"].items()).find(|served| served["name"] == version);
    served.map_or(Value::null(), |served| &served["schema"]["openAPIV3Schema"])
}

/// Each find is a path, its new value, and whether the sample has that field.
fn vary_inside(schema: &Value, present: &Value, path: &Path, found: &mut Vec<(Path, Option<Value>, bool)>) {
    let below = |name: &str| [path.as_slice(), &[Str::from(name)]].concat();
    if let Some(first) = present.items().first() {
        return vary_inside(&schema["items"], first, &below(FIRST_ITEM), found);
    }
    for (name, field) in schema["properties"].map().iter() {
        let value = &present[name];
        if value.is_set() && !schema["required"].strings().any(|required| required == name.as_str()) {
            found.push((below(name), None, true));
        }
        if let Some(other) = another_value(field, value) {
            found.push((below(name), Some(other), value.is_set()));
        }
        if value.is_set() {
            vary_inside(field, value, &below(name), found);
        }
    }
}

fn another_value(schema: &Value, given: &Value) -> Option<Value> {
    let current = if given.is_set() { given } else { &schema["default"] };
    if schema["enum"].is_set() {
        return schema["enum"].items().iter().find(|choice| *choice != current).cloned();
    }
    match schema["type"].str() {
        "boolean" => Some((!current.bool()).into()),
        "integer" => {
            let more = current.int().saturating_add(1).max(schema["minimum"].int());
            let is_allowed = schema["maximum"].as_int().is_none_or(|most| more <= most);
            Some(if is_allowed { more } else { current.int() - 1 }.into())
        }
        "string" if schema["pattern"].is_null() && schema["format"].is_null() => {
            Some(format!("{}x", current.str()).into())
        }
        "object" if current.is_null() && schema["required"].is_null() => Some(Value::empty_map()),
        _ => None,
    }
}

pub fn varied(object: &Value, variation: &Variation) -> Value {
    let mut changed = object.clone();
    let Some((name, parents)) = variation.path.split_last() else { return changed };
    let mut parent = &mut changed;
    for step in parents {
        parent = if step == FIRST_ITEM { &mut parent.items_mut()[0] } else { &mut parent[step.as_str()] };
    }
    match &variation.value {
        Some(value) => parent.set(name, value),
        None => drop(parent.remove(name)),
    }
    changed
}
