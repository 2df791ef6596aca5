//! The `x-kubernetes-validations` of a custom resource's schema.

mod cache;
mod compile;
mod field_path;
mod problems;
mod validate;

use std::sync::Arc;

use coracle_object::{FieldError, Str, Value};
use coracle_release::Release;

use compile::Site;

const RULES: &str = "x-kubernetes-validations";

/// Every rule of one schema, compiled.
///
/// ```
/// use coracle_cel::Rules;
/// use coracle_object::value;
///
/// let size = value!({ "type": "integer", "x-kubernetes-validations": [{ "rule": "self >= oldSelf" }] });
/// let rules = Rules::compile(&Default::default(), &value!({ "type": "object", "properties": { "size": size } }));
/// assert!(rules.problems("openAPIV3Schema", false).is_empty());
///
/// let verdict = rules.validate(&value!({ "size": 1 }), Some(&value!({ "size": 2 })));
/// assert_eq!(verdict.errors[0].to_string(), r#"size: Invalid value: "integer": failed rule: self >= oldSelf"#);
/// ```
pub struct Rules(Option<Branch>);

/// What the rules say of an object.
#[derive(Debug, Default)]
pub struct Verdict {
    pub errors: Vec<FieldError>,
    /// Failures of values that an update left as they were, for the client's Warning header.
    pub warnings: Vec<String>,
}

/// A part of the schema that has rules, itself or below.
struct Branch {
    schema: Value,
    site: Option<Arc<Site>>,
    properties: Vec<(Str, Branch)>,
    items: Option<Box<Branch>>,
    values: Option<Box<Branch>>,
}

impl Rules {
    /// Takes an `openAPIV3Schema`. Rules that were compiled lately against an equal schema are not compiled again.
    pub fn compile(release: &Release, schema: &Value) -> Rules {
        Rules(Branch::of(schema, true, release))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Why a CRD with this schema is refused. `path` leads to the `openAPIV3Schema`.
    ///
    /// A schema that an update left `unchanged` is excused from the cost limit of each rule.
    /// Upstream compiles rules only for a schema that is structural.
    pub fn problems(&self, path: &str, unchanged: bool) -> Vec<FieldError> {
        self.0.as_ref().map(|root| problems::find(root, path, unchanged)).unwrap_or_default()
    }

    /// What is wrong with the fields of one node's own rules, which is all that is judged in a schema that is not structural.
    pub fn malformed(release: &Release, node: &Value, path: &str) -> Vec<FieldError> {
        let site = (!node[RULES].items().is_empty()).then(|| cache::site(node, false, release));
        site.map(|site| problems::malformed_in(&site, path)).unwrap_or_default()
    }

    /// Runs the rules on an object that has its defaults and is of the right types. `old` is what an update replaces.
    pub fn validate(&self, new: &Value, old: Option<&Value>) -> Verdict {
        self.0.as_ref().map(|root| validate::run(root, "", new, old, true)).unwrap_or_default()
    }

    /// Runs the rules of any part of a schema on that part's `default`, to which `path` leads.
    pub fn check_default(release: &Release, schema: &Value, path: &str) -> Vec<FieldError> {
        let (Some(branch), default) = (Branch::child(schema, release), &schema["default"]) else { return Vec::new() };
        let mut attempts =
            [Some(default), None].into_iter().map(|old| validate::run(&branch, path, default, old, false).errors);
        attempts.find(|errors| !errors.is_empty()).unwrap_or_default()
    }
}

impl Branch {
    fn of(schema: &Value, resource: bool, release: &Release) -> Option<Branch> {
        let properties = schema.as_map()?.get("properties").into_iter().flat_map(|properties| properties.map().iter());
        let properties: Vec<_> =
            properties.filter_map(|(key, child)| Some((key.clone(), Branch::child(child, release)?))).collect();
        let [items, values] =
            ["items", "additionalProperties"].map(|key| Branch::child(&schema[key], release).map(Box::new));
        let site = (!schema[RULES].items().is_empty()).then(|| cache::site(schema, resource, release));
        let needed = site.is_some() || items.is_some() || values.is_some() || !properties.is_empty();
        needed.then(|| Branch { schema: schema.clone(), site, properties, items, values })
    }

    fn child(schema: &Value, release: &Release) -> Option<Branch> {
        Branch::of(schema, schema["x-kubernetes-embedded-resource"].bool(), release)
    }
}

fn is_map_list(schema: &Value) -> bool {
    schema["x-kubernetes-list-type"] == "map"
}
