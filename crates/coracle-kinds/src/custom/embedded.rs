//! Resources inside a custom resource, whose type and metadata are checked as any object's.

use coracle_object::{FieldError, Value};
use coracle_schema::custom::Schema;

use crate::apiextensions::kind_name;
use crate::check::{At, Report, metadata};

/// `within` is the path of a value that is not a custom resource's root, and so may be embedded itself.
pub(crate) fn validate(schema: &Schema, value: &Value, within: Option<&str>) -> Vec<FieldError> {
    let mut errors = Vec::new();
    for (path, mut resource) in schema.embedded_resources(value, within.is_some()) {
        // An embedded resource needs no name.
        resource.edit("metadata", |meta| meta.set_default("name", "unnamed"));
        let shape = Schema::of_resource(Value::null()).shape();
        let report = Report::new(&shape, !resource.meta().namespace().is_empty());
        let labels = [within.unwrap_or_default(), &path].into_iter().filter(|label| !label.is_empty());
        check(labels.fold(report.root(&resource, Value::null()), At::under));
        errors.extend(report.finish().errors);
    }
    errors
}

fn check(resource: At) {
    let [api_version, kind] = ["apiVersion", "kind"].map(|key| {
        let at = resource.field(key).required_pointer("");
        at.ensure(!at.is_zero(), "must not be empty").optional()
    });
    let text = api_version.str();
    api_version.ensure(text.matches('/').count() < 2, format_args!("unexpected GroupVersion string: {text}"));
    kind.is(kind_name);
    resource.when(resource["metadata"].is_set()).with(metadata::universal);
}
