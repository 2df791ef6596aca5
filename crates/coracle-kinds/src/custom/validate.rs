//! Validating a custom resource.

use std::collections::BTreeSet;

use coracle_object::text::quote;
use coracle_object::{ErrorKind, FieldError, Value, names};

use super::{CustomRules, embedded};
use crate::check::{At, Report, metadata};
use crate::{Findings, Write};

impl CustomRules {
    pub(super) fn findings(&self, object: &Value, write: &Write) -> Findings {
        let report = Report::of(write);
        let root = report.root(object, write.old);
        for (key, wanted) in [("kind", &self.kind), ("apiVersion", &self.api_version)] {
            let found = object[key].str();
            root.field(key).when(wanted != found).invalid_as(found, format_args!("must be {wanted}"));
        }
        let is_own_type = root.error_count() == 0;
        match write.is_create() {
            _ if !is_own_type => {}
            true => metadata::with_any_finalizers(root, names::dns_subdomain),
            false => metadata::update(root),
        }
        let mut content = if is_own_type { self.schema_errors(object, write) } else { Vec::new() };
        if write.subresource.is_empty() {
            content.extend(embedded::validate(&self.schema, object, None));
        }
        // An object that already has repeats may keep them.
        let repeated = self.schema.repeated_items(object);
        if !repeated.is_empty() && self.schema.repeated_items(write.old).is_empty() {
            content.extend(repeated);
        }
        content.into_iter().for_each(|error| root.add(error));
        if root.error_count() == 0 {
            warn_of_finalizers(root.down("metadata.finalizers"));
        }
        let mut findings = report.finish();
        self.run_rules(object, write, &mut findings);
        findings
    }

    /// CEL rules count on the types and limits of the schema, so they run only on an object that keeps them.
    fn run_rules(&self, object: &Value, write: &Write, findings: &mut Findings) {
        use ErrorKind::{NotSupported, Required, TooLong, TooMany, TypeInvalid};
        if self.cel.is_empty() {
            return;
        }
        if findings
            .errors
            .iter()
            .any(|error| matches!(error.kind, NotSupported | Required | TooLong | TooMany | TypeInvalid))
        {
            let detail = "some validation rules were not checked because the object was invalid; \
                          correct the existing errors to complete validation";
            return findings.errors.push(FieldError::invalid("<nil>", Value::Null, detail));
        }
        let verdict = self.cel.validate(object, Some(write.old).filter(|old| old.is_set()));
        findings.errors.extend(verdict.errors);
        findings.warnings.extend(verdict.warnings);
    }

    fn schema_errors(&self, object: &Value, write: &Write) -> Vec<FieldError> {
        let whole = write.subresource.is_empty();
        let mut errors = match (self.schema.property("status"), object.get("status")) {
            _ if whole => self.schema.validate(write.release, object, Some(write.old).filter(|old| old.is_set()), ""),
            (Some(schema), Some(status)) => schema.validate(write.release, status, write.old.get("status"), "status"),
            _ => Vec::new(),
        };
        errors.extend(self.scale.iter().flat_map(|paths| paths.validate(object, whole)));
        errors
    }
}

fn warn_of_finalizers(list: At) {
    let [new, old] = [list.value(), list.old()].map(|list| list.strings().collect::<BTreeSet<_>>());
    for name in new.difference(&old).filter(|name| !metadata::is_standard_finalizer(name)) {
        let advice = if name.contains('.') { " including a path (/)" } else { "" };
        list.warn(format_args!(
            "{}: prefer a domain-qualified finalizer name{advice} to avoid accidental conflicts with other finalizer writers",
            quote(name)
        ));
    }
}
