//! MutatingWebhookConfiguration and ValidatingWebhookConfiguration.

use coracle_object::{Value, names};
use rustc_hash::FxHashSet;

use super::client_config::client_config;
use super::matching;
use crate::check::syntax::review_versions;
use crate::check::{At, labels, metadata};
use crate::group::TypeDefault;
use crate::table::{AGE, Column, NAME};
use crate::{Kind, Write};

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("admissionregistration.v1.ValidatingWebhook", default_webhook),
    ("admissionregistration.v1.MutatingWebhook", |webhook| {
        default_webhook(webhook);
        webhook.set_default("reinvocationPolicy", "Never");
    }),
    ("admissionregistration.v1.ServiceReference", |service| service.set_default("port", 443)),
];

pub(super) static MUTATING: Kind = Kind { name: "MutatingWebhookConfiguration", ..EITHER };
pub(super) static VALIDATING: Kind = Kind { name: "ValidatingWebhookConfiguration", ..EITHER };

const EITHER: Kind = Kind {
    generation: &["webhooks"],
    generation_is_exact: true,
    validate_create: validate,
    validate_update: validate,
    columns: &[
        NAME,
        Column::integer("Webhooks", "The number of webhooks.", |it, _| it["webhooks"].items().len().into()),
        AGE,
    ],
    ..super::BASE
};

fn default_webhook(webhook: &mut Value) {
    matching::default_selectors(webhook);
    webhook.set_default("failurePolicy", "Fail");
    webhook.set_default("timeoutSeconds", 10);
}

fn validate(configuration: At, _: &Write) {
    metadata::with_any_finalizers(configuration, names::dns_subdomain);
    let mut seen = FxHashSet::default();
    for webhook in configuration.field("webhooks").items() {
        webhook.field("name").required().with(fully_qualified);
        webhook.field("rules").each(matching::rule);
        webhook.field("failurePolicy").one_of(&["Fail", "Ignore"]);
        webhook.field("matchPolicy").one_of(&["Equivalent", "Exact"]);
        webhook
            .field("sideEffects")
            .required_pointer("must specify one of None, NoneOnDryRun")
            .one_of(&["None", "NoneOnDryRun"]);
        let timeout = webhook.field("timeoutSeconds");
        timeout.ensure((1..=30).contains(&timeout.int()), "the timeout value must be between 1 and 30 seconds");
        webhook.field("namespaceSelector").with(labels::selector);
        webhook.field("objectSelector").with(labels::selector);
        webhook.field_if_any("reinvocationPolicy").if_set().one_of(&["IfNeeded", "Never"]);
        webhook.field("clientConfig").with(client_config);
        matching::conditions(webhook.field("matchConditions"), false);
        webhook
            .field("admissionReviewVersions")
            .required_because("must specify one of v1, v1beta1")
            .with(review_versions);
        webhook.field("name").optional().unique_in(&mut seen);
    }
}

fn fully_qualified(name: At) {
    name.passes(|name| name.is_joined(names::dns_subdomain, ",")).ensure(
        name.str().split('.').count() >= 3,
        "should be a domain with at least three segments separated by dots",
    );
}
