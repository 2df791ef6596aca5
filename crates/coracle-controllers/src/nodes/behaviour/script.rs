//! The behaviour of each container of one Pod.

use coracle_object::Value;
use coracle_object::pods::all_containers;
use coracle_object::text::quote;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Behaviour, ImageRule};

const ANNOTATION_PREFIX: &str = "simulated.coracle/";

pub struct Script<'a> {
    rules: &'a [ImageRule],
    /// Settings and their text, by the container that the annotation names, if it names one.
    annotations: FxHashMap<Option<&'a str>, Vec<(&'a str, &'a str)>>,
}

/// The whole key, the setting, the container and the text of each `PREFIX/SETTING[.CONTAINER]`.
fn annotations(pod: &Value) -> impl Iterator<Item = (&str, &str, Option<&str>, &str)> {
    pod.meta().annotations().iter().filter_map(|(key, text)| {
        let name = key.strip_prefix(ANNOTATION_PREFIX)?;
        let (setting, container) = name.split_once('.').map_or((name, None), |(setting, only)| (setting, Some(only)));
        Some((key.as_str(), setting, container, text.str()))
    })
}

impl<'a> Script<'a> {
    pub fn of(pod: &'a Value, rules: &'a [ImageRule]) -> Script<'a> {
        let mut script = Script { rules, annotations: FxHashMap::default() };
        for (_, setting, container, text) in annotations(pod) {
            script.annotations.entry(container).or_default().push((setting, text));
        }
        script
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty() && self.annotations.is_empty()
    }

    /// The more particular wins: rules in their order, then the Pod's annotations, then the container's.
    /// The Pod's are for its main containers only, so that an init container still lets them start.
    pub fn behaviour(&self, container: &Value, is_main: bool) -> Behaviour {
        let mut behaviour = Behaviour::default();
        self.rules.iter().for_each(|rule| rule.apply(container["image"].str(), &mut behaviour));
        let scopes = is_main.then_some(None).into_iter().chain([Some(container["name"].str())]);
        for (setting, text) in scopes.filter_map(|scope| self.annotations.get(&scope)).flatten() {
            drop(behaviour.set(setting, text));
        }
        behaviour
    }

    /// A sentence for each annotation that has no effect.
    pub fn problems(pod: &Value) -> Vec<String> {
        let names: FxHashSet<_> = all_containers(&pod["spec"]).map(|container| container["name"].str()).collect();
        let problem = |(key, setting, container, text): (&str, &str, Option<&str>, &str)| {
            let absent = container.filter(|name| !names.contains(name));
            let absent = absent.map(|name| format!("the Pod has no container {}", quote(name)));
            let problem = Behaviour::default().set(setting, text).err().or(absent)?;
            Some(format!("Ignoring the annotation {key}: {problem}"))
        };
        annotations(pod).filter_map(problem).collect()
    }
}
