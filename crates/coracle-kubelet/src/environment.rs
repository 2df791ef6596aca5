//! A container's environment variables.

use coracle_object::Value;
use coracle_object::resources::SECRETS;
use coracle_object::text::from_base64;
use rustc_hash::FxHashMap;

use crate::container::config_error;
use crate::downward::split_subscript;
use crate::references::{of_env_from, of_variable};
use crate::{Objects, Reference, Refusal, containers_with_resources};

pub(crate) type Variables = FxHashMap<String, String>;

/// Stands for a value that there will be, though it is not known here.
const UNKNOWN: &str = "unknown";
/// Variables that refer to one another can double in length at each step.
const LONGEST_VALUE: usize = 4096;
/// For all of a container's variables. No system gives a process more.
pub(crate) const ROOM: usize = 6 << 20;

/// The first source that is missing.
pub(crate) fn refusal(pod: &Value, container: &Value, objects: &dyn Objects) -> Option<Refusal> {
    let unmet = |source: Option<(Reference, bool)>| {
        let (reference, _) = source.filter(|(_, is_optional)| !is_optional)?;
        Some(config_error(reference.complaint(pod.meta().namespace(), objects)?).for_lack_of(&reference))
    };
    let of_single = |variable: &Value| {
        let unknown = || unknown_container(pod, &variable["valueFrom"]["resourceFieldRef"]).map(config_error);
        unmet(of_variable(variable)).or_else(unknown)
    };
    let of_whole = container["envFrom"].items().iter().find_map(|source| unmet(of_env_from(source)));
    of_whole.or_else(|| container["env"].items().iter().find_map(of_single))
}

/// The complaint about a `resourceFieldRef` to a container that the Pod lacks.
pub(crate) fn unknown_container(pod: &Value, selector: &Value) -> Option<String> {
    let name = selector["containerName"].as_str().filter(|name| !name.is_empty())?;
    let mut containers = containers_with_resources(&pod["spec"]);
    containers.all(|container| container["name"] != name).then(|| format!("container {name} not found"))
}

/// As far as they are known before the container is made, and with long values cut off.
pub(crate) fn variables(pod: &Value, container: &Value, objects: &dyn Objects) -> Variables {
    let known = |source: &Value| match source.at("fieldRef.fieldPath").as_str() {
        Some(path) => field(pod, path).to_owned(),
        None => UNKNOWN.to_owned(),
    };
    let mut variables = Variables::default();
    add_variables(&mut variables, pod, container, objects, &known, LONGEST_VALUE);
    variables
}

/// `downward` gives the value of a `valueFrom` that names the Pod itself. False if they take more than [`ROOM`].
pub(crate) fn add_variables(
    variables: &mut Variables,
    pod: &Value,
    container: &Value,
    objects: &dyn Objects,
    downward: &dyn Fn(&Value) -> String,
    longest: usize,
) -> bool {
    let namespace = pod.meta().namespace();
    let data = |source: &Reference| objects.get(source.resource, namespace, &source.name).map(|found| &found["data"]);
    let mut size = 0;
    let mut add = |variables: &mut Variables, name: String, value: String| {
        size += name.len() + value.len();
        variables.insert(name, value);
        size <= ROOM
    };
    for source in container["envFrom"].items() {
        let Some((reference, _)) = of_env_from(source) else { continue };
        for (key, value) in data(&reference).unwrap_or(Value::null()).map().iter() {
            if !add(variables, format!("{}{key}", source["prefix"].str()), text_of(&reference, value)) {
                return false;
            }
        }
    }
    for variable in container["env"].items() {
        let value = match (of_variable(variable), variable.get("valueFrom")) {
            (Some((reference, is_optional)), _) => {
                match data(&reference).and_then(|data| data.get(reference.key.as_deref()?)) {
                    Some(value) => text_of(&reference, value),
                    None if is_optional => continue,
                    None => UNKNOWN.to_owned(),
                }
            }
            (None, Some(source)) => downward(source),
            (None, None) => expand_up_to(longest, variable["value"].str(), |name| variables.get(name).cloned()),
        };
        if !add(variables, variable["name"].str().to_owned(), value) {
            return false;
        }
    }
    true
}

fn text_of(source: &Reference, value: &Value) -> String {
    if *source.resource != SECRETS {
        return value.str().to_owned();
    }
    String::from_utf8_lossy(&from_base64(value.str()).unwrap_or_default()).into_owned()
}

/// A template has no name or address yet, and controllers add labels to it.
fn field<'a>(pod: &'a Value, path: &str) -> &'a str {
    match split_subscript(path) {
        Some((map, key)) if !pod.meta().uid().is_empty() => pod.at(map)[key].str(),
        _ => pod.at(path).as_str().unwrap_or(UNKNOWN),
    }
}

/// Replaces each `$(NAME)` that has a value, and `$$` by `$`.
pub(crate) fn expand(text: &str, value_of: impl FnMut(&str) -> Option<String>) -> String {
    expand_up_to(LONGEST_VALUE, text, value_of)
}

pub(crate) fn expand_up_to(longest: usize, text: &str, mut value_of: impl FnMut(&str) -> Option<String>) -> String {
    let (mut expanded, mut rest) = (String::new(), text);
    while expanded.len() < longest
        && let Some((before, after)) = rest.split_once('$')
    {
        expanded.push_str(before);
        match after.strip_prefix('(').and_then(|inside| inside.split_once(')')) {
            Some((name, after)) => {
                expanded.push_str(&value_of(name).unwrap_or_else(|| format!("$({name})")));
                rest = after;
            }
            None => {
                expanded.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
            }
        }
    }
    expanded.push_str(rest);
    expanded.truncate(expanded.floor_char_boundary(longest));
    expanded
}
