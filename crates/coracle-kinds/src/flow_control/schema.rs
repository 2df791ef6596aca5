//! FlowSchema.

use coracle_object::names::{self, Problems};
use coracle_object::{Value, conditions, value};

use crate::check::{At, metadata};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME, or_none};
use crate::{Kind, Traits, Write};

const VERBS: &[&str] = &["create", "delete", "deletecollection", "get", "list", "patch", "proxy", "update", "watch"];
const SUBJECTS: [(&str, &str); 3] = [("ServiceAccount", "serviceAccount"), ("User", "user"), ("Group", "group")];

pub(super) const DEFAULTS: &[TypeDefault] =
    &[("flowcontrol.v1.FlowSchemaSpec", |spec| super::default_zero(spec, "matchingPrecedence", 1000))];

pub(super) static KIND: Kind = Kind {
    name: "FlowSchema",
    traits: Traits { rows_ordered_by: Some("spec.matchingPrecedence"), ..Traits::USUAL },
    validate_create: validate,
    validate_update: validate,
    columns: &[
        NAME,
        Column::string("PriorityLevel", "Where its requests go.", |schema, _| {
            schema.at("spec.priorityLevelConfiguration.name").clone()
        }),
        Column::string("MatchingPrecedence", "The lowest that matches wins.", |schema, _| {
            schema.at("spec.matchingPrecedence").clone()
        }),
        Column::string("DistinguisherMethod", "What tells its flows apart.", |schema, _| {
            or_none(schema.at("spec.distinguisherMethod.type").str())
        }),
        AGE,
        Column::string("MissingPL", "Whether its priority level is missing.", |schema, _| {
            let dangling = conditions::find(&schema["status"], "Dangling");
            if dangling.is_set() { dangling["status"].str() } else { "?" }.into()
        }),
    ],
    ..super::BASE
};

/// The spec of a schema that may not change, or null.
pub(crate) fn fixed_schema(name: &str) -> Value {
    let (precedence, method, groups): (_, _, &[_]) = match name {
        "exempt" => (1, Value::Null, &["system:masters"]),
        "catch-all" => (10000, value!({ "type": "ByUser" }), &["system:unauthenticated", "system:authenticated"]),
        _ => return Value::Null,
    };
    let subjects: Value = groups.iter().map(|group| value!({ "kind": "Group", "group": { "name": *group } })).collect();
    value!({
        "matchingPrecedence": precedence,
        "distinguisherMethod": method,
        "priorityLevelConfiguration": { "name": name },
        "rules": [{
            "subjects": subjects,
            "resourceRules": [{ "verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"], "clusterScope": true }],
            "nonResourceRules": [{ "verbs": ["*"], "nonResourceURLs": ["*"] }],
        }],
    })
}

fn validate(schema: At, _: &Write) {
    metadata::standard(schema, names::dns_subdomain);
    let (name, spec) = (schema.value().meta().name(), schema.field("spec"));
    let precedence = spec.field("matchingPrecedence");
    precedence
        .ensure(precedence.int() > 0, "must be a positive value")
        .ensure(precedence.int() <= 10000, "must not be greater than 10000")
        .ensure(
            precedence.int() != 1 || name == "exempt",
            "only the schema named 'exempt' may have matchingPrecedence 1",
        );
    let method = spec.field("distinguisherMethod").if_set();
    const METHODS: &[&str] = &["ByNamespace", "ByUser"];
    method.under("type").when(!METHODS.contains(&method["type"].str())).unsupported(METHODS);
    spec.down("priorityLevelConfiguration.name")
        .required_because("must reference a priority level")
        .is(names::dns_subdomain);
    for rule in spec.field("rules").items() {
        rule.field("subjects").required_because("subjects must contain at least one value").each(subject);
        rule.when(rule["resourceRules"].is_zero() && rule["nonResourceRules"].is_zero())
            .missing("at least one of resourceRules and nonResourceRules has to be non-empty");
        rule.field("resourceRules").each(resource_rule);
        rule.field("nonResourceRules").each(|rule| {
            rule.field("verbs").with(verbs);
            let urls =
                rule.field("nonResourceURLs").required_because("nonResourceURLs must contain at least one value");
            urls.unless_wildcard("non-resource URLs").each(|url| url.is(non_resource_url));
        });
    }
    super::as_fixed(spec, name, &fixed_schema(name));
}

fn subject(subject: At) {
    let kind = subject.field("kind").one_of(&["Group", "ServiceAccount", "User"]).str();
    let Some((_, own)) = SUBJECTS.into_iter().find(|(known, _)| *known == kind) else { return };
    let details = subject.field(own).required_pointer(&format!("{own} is required when subject kind is '{kind}'"));
    let name = details.field("name").required();
    if kind == "ServiceAccount" {
        name.when(*name != "*").is(names::dns_subdomain);
        details.field("namespace").required_because("must specify namespace for service account").is(names::dns_label);
    }
    for (kind, other) in SUBJECTS.into_iter().filter(|(_, other)| *other != own) {
        subject.field(other).if_set().forbidden(format_args!("{other} is forbidden when subject kind is not '{kind}'"));
    }
}

fn verbs(verbs: At) {
    let verbs = verbs.required_because("verbs must contain at least one value").unless_wildcard("verbs");
    verbs.when(verbs.strings().any(|verb| !VERBS.contains(&verb))).unsupported(VERBS);
}

fn resource_rule(rule: At) {
    rule.field("verbs").with(verbs);
    rule.field("apiGroups")
        .required_because("resource rules must supply at least one api group")
        .unless_wildcard("api groups");
    rule.field("resources")
        .required_because("resource rules must supply at least one resource")
        .unless_wildcard("resources");
    let namespaces = rule.field("namespaces");
    namespaces
        .when(!rule["clusterScope"].bool())
        .required_because("resource rules that are not cluster scoped must supply at least one namespace");
    namespaces.unless_wildcard("namespaces").each(|namespace| {
        for problem in names::dns_label(namespace.str()) {
            namespace.invalid(format_args!("each member of this list must be '*' or a DNS-1123 label; {problem}"));
        }
    });
}

fn non_resource_url(url: &str) -> Problems {
    let faults = [
        (url.is_empty(), "must not be empty"),
        (!url.starts_with('/'), "must start with slash"),
        (url.contains(' '), "must not contain white-space"),
        (url.contains("//"), "must not contain double slash"),
        (url.strip_suffix("/*").unwrap_or(url).contains('*'), "wildcard can only do suffix matching"),
    ];
    faults.into_iter().filter(|(found, _)| *found).take(1).map(|(_, problem)| problem.to_owned()).collect()
}
