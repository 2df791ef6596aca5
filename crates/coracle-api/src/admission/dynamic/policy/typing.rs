//! Checking a policy's expressions against the kinds that it matches. What is found only warns.

use std::collections::BTreeMap;

use coracle_cel::Environment;
use coracle_object::{Value, value};

use super::judge::declare_variables;
use crate::{Catalog, Resource};

const MOST_KINDS: usize = 10;

/// The `status.typeChecking.expressionWarnings` of a ValidatingAdmissionPolicy with this `spec`.
pub fn type_warnings(catalog: &Catalog, spec: &Value) -> Vec<Value> {
    fn typed(resource: &Resource) -> (&str, &coracle_schema::Shape) {
        (&resource.info.kind, &*resource.shape)
    }
    let params = catalog.for_kind(spec.at("paramKind.apiVersion").str(), spec.at("paramKind.kind").str());
    let rules = spec.at("matchConstraints.resourceRules").items();
    let matched = catalog.resources().iter().filter(|resource| rules.iter().any(|rule| names_exactly(rule, resource)));
    let environments = matched.take(MOST_KINDS).map(|resource| {
        let title = format!("{}/{}, Kind={}", resource.info.group, resource.info.version, resource.info.kind);
        (title, declare_variables(Environment::for_kind(typed(resource), params.as_deref().map(typed)), spec))
    });
    let mut environments: BTreeMap<_, _> = environments.collect();

    let mut warnings = Vec::new();
    for (index, validation) in spec["validations"].items().iter().enumerate() {
        for field in ["expression", "messageExpression"].into_iter().filter(|field| validation[*field].is_set()) {
            let findings = environments.iter_mut().filter_map(|(title, environment)| {
                environment.issues(validation[field].str()).map(|issues| format!("{title}: {issues}\n"))
            });
            let warning = findings.collect::<Vec<_>>().join("\n");
            if !warning.is_empty() {
                warnings.push(value!({ "fieldRef": format!("spec.validations[{index}].{field}"), "warning": warning }));
            }
        }
    }
    warnings
}

/// A rule with a wildcard group or version is not checked.
fn names_exactly(rule: &Value, resource: &Resource) -> bool {
    let lists = |key: &str, wanted: &str| rule[key].strings().any(|listed| listed == wanted);
    lists("resources", &resource.info.plural)
        && lists("apiGroups", &resource.info.group)
        && lists("apiVersions", &resource.info.version)
}
