//! Ingress.

use coracle_object::Value;
use coracle_object::names::{self, Problems};
use coracle_release::Gate;

use super::{API_VERSION, load_balancer, typed_reference};
use crate::check::{At, metadata, ports};
use crate::table::{AGE, Column, NAME, or_none};
use crate::{Kind, Part};

const CLASS_ANNOTATION: &str = "kubernetes.io/ingress.class";
const WILDCARD: &str = r"a wildcard DNS-1123 subdomain must start with '*.', followed by a valid DNS subdomain, which must consist of lower case alphanumeric characters, '-' or '.' and end with an alphanumeric character (e.g. '*.example.com', regex used for validation is '\*\.[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";

pub(super) static KIND: Kind = Kind {
    api_version: API_VERSION,
    name: "Ingress",
    generation: &["spec"],
    validate_create: |ingress, _| {
        validate(ingress);
        let class = ingress.at("spec.ingressClassName");
        if let Some(annotated) = ingress.meta().annotation(CLASS_ANNOTATION) {
            let annotation =
                ingress.under("annotations").under(CLASS_ANNOTATION).when(class.is_set() && class != annotated);
            annotation.invalid_as(annotated, "must match `ingressClassName` when both are specified");
        }
    },
    validate_update: |ingress, _| {
        metadata::standard_update(ingress);
        validate(ingress);
    },
    warn: |ingress, write| {
        let by_annotation = ingress.meta().annotation(CLASS_ANNOTATION).is_some();
        ingress.when(write.is_create() && by_annotation && ingress.at("spec.ingressClassName").is_null()).warn_plainly(
            format_args!("annotation \"{CLASS_ANNOTATION}\" is deprecated, please use 'spec.ingressClassName' instead"),
        );
    },
    parts: &[Part {
        validate: |ingress, _| {
            metadata::standard_update(ingress);
            load_balancer::validate(ingress.down("status.loadBalancer.ingress"), false);
        },
        warn: |ingress, _| load_balancer::warn(ingress),
        ..Part::STATUS
    }],
    columns: &[
        NAME,
        Column::string("Class", "Its IngressClass.", |ingress, _| or_none(ingress.at("spec.ingressClassName").str())),
        Column::string("Hosts", "The hosts that its rules match.", |ingress, _| hosts_cell(ingress.at("spec.rules"))),
        Column::string("Address", "Where its load balancer is.", |ingress, _| {
            Vec::from_iter(load_balancer::addresses(ingress)).join(",").into()
        }),
        Column::string("Ports", "The ports that it serves.", |ingress, _| {
            if ingress.at("spec.tls").is_zero() { "80" } else { "80, 443" }.into()
        }),
        AGE,
    ],
    ..Kind::BASE
};

/// Rules without a host are not listed, but count among the rest.
fn hosts_cell(rules: &Value) -> Value {
    const SHOWN: usize = 3;
    let mut unread = rules.items().iter();
    let hosts: Vec<_> = unread.by_ref().filter_map(|rule| rule["host"].as_str()).take(SHOWN).collect();
    match unread.len() {
        _ if hosts.is_empty() => "*".into(),
        0 => hosts.join(",").into(),
        _ => format!("{} + {} more...", hosts.join(","), rules.items().len() - SHOWN).into(),
    }
}

fn host_name(host: &str) -> Problems {
    if !host.contains('*') {
        return names::dns_subdomain(host);
    }
    let well_formed = host.strip_prefix("*.").is_some_and(|domain| domain.split('.').all(names::is_dns_word));
    names::limited(host, 253, well_formed, WILDCARD)
}

fn validate(ingress: At) {
    metadata::standard(ingress, names::dns_subdomain);
    let spec = ingress.field("spec");
    let routes_nothing = spec["rules"].is_zero() && spec["defaultBackend"].is_null();
    spec.when(routes_nothing).invalid_as(Value::Null, "either `defaultBackend` or `rules` must be specified");
    spec.field("defaultBackend").if_set().with(validate_backend);
    spec.field("rules").each(|rule| {
        rule.field("host").optional().with(load_balancer::not_an_address).is(host_name);
        rule.field("http").if_set().field("paths").required().each(validate_path);
    });
    spec.field("tls").each(|tls| {
        tls.field("hosts").each(|host| _ = host.is(host_name));
        tls.field("secretName").optional().is(names::dns_subdomain);
    });
    spec.field("ingressClassName").if_set().is(names::dns_subdomain);
}

fn validate_path(route: At) {
    let (path, kind) = (route.field("path"), route.field("pathType"));
    let absolute = |path: At| _ = path.ensure(path.str().starts_with('/'), "must be an absolute path");
    match kind.as_str() {
        None => return kind.missing("pathType must be specified"),
        Some("Exact" | "Prefix") => {
            absolute(path);
            for part in ["//", "/./", "/../", "%2f", "%2F"] {
                path.ensure(!path.str().contains(part), format_args!("must not contain '{part}'"));
            }
            for end in ["/..", "/."] {
                path.ensure(!path.str().ends_with(end), format_args!("cannot end with '{end}'"));
            }
        }
        Some("ImplementationSpecific") => absolute(path.optional()),
        Some(_) => kind.unsupported(&["Exact", "ImplementationSpecific", "Prefix"]),
    }
    validate_backend(route.field("backend"));
}

fn validate_backend(backend: At) {
    let (resource, service) = (backend.field("resource"), backend.field("service"));
    match (resource.is_set(), service.is_set()) {
        (true, true) => return backend.invalid_as("", "cannot set both resource and service backends"),
        (false, false) => return backend.invalid_as("", "resource or service backend is required"),
        (true, false) => return typed_reference(resource),
        (false, true) => service.field("name").required().with(|name| {
            name.is(if name.has(Gate::RelaxedServiceNameValidation) { names::dns_label } else { names::dns_1035_label })
        }),
    };
    let (name, number) = (service.down("port.name"), service.down("port.number"));
    match (name.is_zero(), number.is_zero()) {
        (false, false) => backend.invalid_as("", "cannot set both port name & port number"),
        (true, true) => backend.missing("port name or number is required"),
        (false, true) => _ = name.is(ports::name),
        (true, false) => ports::number(number),
    }
}
