//! How a definition converts between its versions.

use coracle_object::Value;
use coracle_object::text::from_base64;
use x509_parser::pem::Pem;

use crate::admission::client_config;
use crate::check::At;
use crate::check::syntax::review_versions;

pub(super) fn validate(spec: At, established: bool) {
    let conversion = spec.field("conversion");
    let strategy = conversion.field("strategy");
    let may_convert = *strategy == "None" || !spec["preserveUnknownFields"].bool();
    strategy.ensure(may_convert, "must be None if spec.preserveUnknownFields is true");
    strategy.required().one_of(&["None", "Webhook"]);

    let webhook = conversion.field("webhook").unnamed();
    let config = webhook.field("clientConfig").named("webhookClientConfig");
    let versions = webhook.field("conversionReviewVersions");
    if *strategy != "Webhook" {
        for setting in [config.if_set(), versions.optional()] {
            setting.forbidden("should not be set when strategy is not set to Webhook");
        }
        return;
    }
    config.required_pointer("required when strategy is set to Webhook").with(client_config);
    // An injector may fill in a placeholder later, so only a bundle that works is kept from breaking.
    let bundle = config.field("caBundle");
    bundle
        .when(established && is_usable(bundle.old()))
        .ensure(is_usable(&bundle), "unable to load root certificates: unable to parse bytes as PEM block");
    versions.required().with(review_versions);
}

fn is_usable(bundle: &Value) -> bool {
    let bytes = from_base64(bundle.str()).unwrap_or_default();
    let mut blocks = Pem::iter_from_buffer(&bytes).map_while(Result::ok);
    bytes.is_empty() || blocks.any(|block| block.label == "CERTIFICATE" && block.parse_x509().is_ok())
}
