//! Where a custom resource keeps what its scale subresource shows.

use coracle_object::text::{go_type, go_value};
use coracle_object::{FieldError, Str, Value};

use crate::Scale;

/// Paths such as `.spec.size`. The selector's may be empty.
pub(super) struct ScalePaths {
    wanted: Str,
    current: Str,
    selector: Str,
}

impl ScalePaths {
    pub(super) fn new(scale: &Value) -> ScalePaths {
        let [wanted, current, selector] =
            ["specReplicasPath", "statusReplicasPath", "labelSelectorPath"].map(|key| scale[key].to_str());
        ScalePaths { wanted, current, selector }
    }

    pub(super) fn replicas(&self) -> &str {
        self.wanted.trim_start_matches('.')
    }

    pub(super) fn read(&self, object: &Value) -> Result<Scale, String> {
        Ok(Scale {
            wanted: find(object, &self.wanted, "int64")?.as_int(),
            current: find(object, &self.current, "int64")?.int(),
            selector: find(object, &self.selector, "string")?.str().to_owned(),
        })
    }

    pub(super) fn validate(&self, object: &Value, with_spec: bool) -> Vec<FieldError> {
        let replicas = |path: &Str| match find(object, path, "int64").map(Value::int) {
            Ok(count @ ..0) => Some(FieldError::invalid(path.as_str(), count, "should be a non-negative integer")),
            Ok(count) if count > i32::MAX.into() => {
                Some(FieldError::invalid(path.as_str(), count, format!("should be less than or equal to {}", i32::MAX)))
            }
            Ok(_) => None,
            Err(problem) => Some(FieldError::invalid(path.as_str(), 0, problem)),
        };
        let selector = find(object, &self.selector, "string").err();
        let selector = selector.map(|problem| FieldError::invalid(self.selector.as_str(), "", problem));
        [replicas(&self.wanted).filter(|_| with_spec), replicas(&self.current), selector]
            .into_iter()
            .flatten()
            .collect()
    }
}

/// The value of Go type `wanted` at a path, or null if there is nothing.
fn find<'a>(object: &'a Value, path: &str, wanted: &str) -> Result<&'a Value, String> {
    let mismatch = |path: &str, value: &Value, wanted: &str| {
        Err(format!("{path} accessor error: {} is of the type {}, expected {wanted}", go_value(value), go_type(value)))
    };
    let (mut value, mut end) = (object, 0);
    for key in path.split('.').skip(1) {
        end += key.len() + 1;
        if value.is_set() && value.as_map().is_none() {
            return mismatch(&path[..end], value, "map[string]interface{}");
        }
        let Some(child) = value.get(key) else { return Ok(Value::null()) };
        value = child;
    }
    match go_type(value) {
        _ if path.is_empty() => Ok(Value::null()),
        found if found == wanted => Ok(value),
        _ => mismatch(path, value, wanted),
    }
}
