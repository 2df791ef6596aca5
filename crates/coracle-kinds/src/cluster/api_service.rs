//! APIService.

use coracle_object::text::quote;
use coracle_object::{Value, conditions, names, value};

use crate::admission::service_port;
use crate::check::{At, metadata};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Part, Traits, Write};

pub(super) const DEFAULTS: &[TypeDefault] =
    &[("apiregistration.v1.ServiceReference", |service| service.set_default("port", 443))];

pub(super) static KIND: Kind = Kind {
    api_version: "apiregistration.k8s.io/v1",
    name: "APIService",
    traits: Traits { unconditional_update: false, ..Traits::USUAL },
    prepare,
    validate_create: |service, _| validate(service),
    validate_update: |service, _| validate(service.with(metadata::update)),
    parts: &[Part {
        validate: |service, _| {
            let conditions = service.with(metadata::update).down("status.conditions");
            conditions.each(|condition| condition.field("status").one_of(&["True", "False", "Unknown"]));
        },
        ..Part::STATUS_ONLY
    }],
    columns: &[
        NAME,
        Column::string("Service", "What serves the API.", |object, _| match object.at("spec.service") {
            Value::Null => "Local".into(),
            service => format!("{}/{}", service["namespace"].str(), service["name"].str()).into(),
        }),
        Column::string("Available", "Whether it answers.", |object, _| {
            let available = conditions::find(&object["status"], "Available");
            match (available["status"].as_str().unwrap_or("Unknown"), available["reason"].str()) {
                (status @ "True", _) | (status, "") => status.into(),
                (status, reason) => format!("{status} ({reason})").into(),
            }
        }),
        AGE,
    ],
    ..Kind::BASE
};

fn prepare(service: &mut Value, write: &Write) {
    if write.is_create() && service.at("spec.service").is_null() {
        let available = value!({
            "type": "Available",
            "status": "True",
            "lastTransitionTime": write.now,
            "reason": "Local",
            "message": "Local APIServices are always available",
        });
        service.set_at("status.conditions", value!([available]));
    }
}

fn validate(object: At) {
    let spec = object.field("spec");
    let (group, version) = (spec.field("group"), spec.field("version"));
    let expected = format!("{}.{}", version.str(), group.str());
    let name_rule = |name: &str| match names::path_segment(name) {
        problems if problems.is_empty() && name != expected => {
            vec![format!("must be `spec.version+\".\"+spec.group`: {}", quote(&expected))]
        }
        problems => problems,
    };
    metadata::generic(object, name_rule, name_rule);
    group.when(*version != "v1").required_because("only v1 may have an empty group and it better be legacy kube");
    group.optional().is(names::dns_subdomain);
    version.is(names::dns_1035_label);
    for (name, most) in [("groupPriorityMinimum", 20000), ("versionPriority", 1000)] {
        spec.field(name)
            .ensure((1..=most).contains(&spec[name].int()), format_args!("must be positive and less than {most}"));
    }
    let (service, bundle) = (spec.field("service"), spec.field("caBundle").optional());
    let insecure = spec.field("insecureSkipTLSVerify").optional();
    if service.is_null() {
        let bytes = bundle.str().trim_end_matches('=').len() * 3 / 4;
        bundle.invalid_as(format!("{bytes} bytes"), "local APIServices may not have a caBundle");
        insecure.invalid("local APIServices may not have insecureSkipTLSVerify");
    } else {
        service.field("namespace").required();
        service.field("name").required();
        service.field("port").with(service_port);
        insecure.ensure(bundle.is_zero(), "may not be true if caBundle is present");
    }
}
