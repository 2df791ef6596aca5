//! Seccomp and AppArmor profiles, as fields and as the annotations that came before them.

use coracle_object::{Value, value};

use super::{containers, is_windows};
use crate::check::{At, paths};

pub(super) const POD_SECCOMP: &str = "seccomp.security.alpha.kubernetes.io/pod";
pub(super) const CONTAINER_SECCOMP: &str = "container.seccomp.security.alpha.kubernetes.io/";
pub(super) const CONTAINER_APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
const TYPES: &[&str] = &["Localhost", "RuntimeDefault", "Unconfined"];

/// The profile that an annotation spells, or null. Only seccomp knows Docker's name for the default.
pub(super) fn from_annotation(text: &str, is_seccomp: bool) -> Value {
    match (text, text.strip_prefix("localhost/")) {
        ("unconfined", _) => value!({ "type": "Unconfined" }),
        ("runtime/default", _) => value!({ "type": "RuntimeDefault" }),
        ("docker/default", _) if is_seccomp => value!({ "type": "RuntimeDefault" }),
        (_, Some(name)) => value!({ "type": "Localhost", "localhostProfile": name }),
        _ => Value::Null,
    }
}

/// The annotation with `prefix` that is about a container.
pub(super) fn annotation_for<'a>(annotations: &'a Value, prefix: &str, container: &Value) -> Option<(String, &'a str)> {
    let key = (!annotations.is_zero()).then(|| format!("{prefix}{}", container["name"].str()))?;
    annotations.get(&key).map(|text| (key, text.str()))
}

pub(super) fn seccomp(profile: At) {
    profile.field("type").required_because("type is required when seccompProfile is set").one_of(TYPES);
    if profile["type"] == "Localhost" {
        profile
            .field("localhostProfile")
            .required_pointer("must be set when seccomp type is Localhost")
            .with(paths::descending);
    } else if profile["localhostProfile"].is_set() {
        profile.under("localhostProfile").invalid("can only be set when seccomp type is Localhost");
    }
}

pub(super) fn app_armor(profile: At) {
    let name = profile.field("localhostProfile");
    match profile.field("type").required_because("type is required when appArmorProfile is set").one_of(TYPES).str() {
        "Localhost" => {
            name.required_because("must be set when AppArmor type is Localhost")
                .ensure(name.str().trim() == name.str(), "must not be padded with whitespace")
                .at_most_bytes(4095);
        }
        "RuntimeDefault" | "Unconfined" => name.if_set().invalid("can only be set when AppArmor type is Localhost"),
        _ => {}
    }
}

/// Where a profile is given both ways, the two must say the same.
pub(super) fn agree_with_annotations(spec: At, annotations: &Value) {
    if let Some(text) = annotations.get(POD_SECCOMP) {
        agree(spec.down("securityContext.seccompProfile"), text.str(), "seccomp");
    }
    for container in containers(spec) {
        if let Some((_, text)) = annotation_for(annotations, CONTAINER_SECCOMP, &container) {
            agree(container.down("securityContext.seccompProfile"), text, "seccomp");
        }
    }
    for container in containers(spec).filter(|_| !is_windows(&spec)) {
        if let Some((_, text)) = annotation_for(annotations, CONTAINER_APP_ARMOR, &container) {
            let own = container.down("securityContext.appArmorProfile");
            agree(
                if own.is_set() { own } else { own.holding(spec.at("securityContext.appArmorProfile")) },
                text,
                "apparmor",
            );
        }
    }
}

fn agree(profile: At, annotation: &str, noun: &str) {
    let profile = profile.when(TYPES.contains(&profile["type"].str()));
    let spelled = from_annotation(annotation, noun == "seccomp");
    if spelled["type"] != profile["type"] {
        profile.field("type").forbidden(format_args!("{noun} type in annotation and field must match"));
    } else if spelled["type"] == "Localhost" && spelled["localhostProfile"] != profile["localhostProfile"] {
        profile.field("localhostProfile").forbidden(format_args!("{noun} profile in annotation and field must match"));
    }
}
