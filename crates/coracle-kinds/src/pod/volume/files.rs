//! Volumes whose files come from the API: keys of ConfigMaps and Secrets, facts about the Pod, and tokens.

use rustc_hash::FxHashSet;

use super::projected_certificates::{pod_certificate, trust_bundle};
use crate::check::{At, paths};
use crate::pod::container::downward;
use crate::pod::security::identifier;

fn mode(mode: At) {
    mode.ensure((0..=0o777).contains(&mode.int()), "must be a number between 0 and 0777 (octal), both inclusive");
}

fn file_defaults(source: At) {
    source.field("defaultMode").with(mode);
    source.field("defaultUser").with(identifier);
}

fn path(file: At) {
    file.field("path").required().with(paths::unreserved);
}

fn key_file(file: At) {
    file.requires(&["key"]).with(path).field("mode").with(mode);
    file.field("user").with(identifier);
}

/// Its errors are reported at the volume's source, without the item's place.
fn fact_file(file: At) {
    let file = file.unnamed().unnamed().with(path);
    let (field, resource) = (file.field("fieldRef"), file.field("resourceFieldRef"));
    field.if_set().with(|at| downward::field(at, downward::FILE_FIELDS));
    match (field.is_set(), resource.is_set()) {
        (true, true) => {
            file.invalid_as("resource", "fieldRef and resourceFieldRef can not be specified simultaneously")
        }
        (true, false) => {}
        (false, true) => downward::resource(resource, true),
        (false, false) => file.missing("one of fieldRef and resourceFieldRef is required"),
    }
    file.field("mode").with(mode);
    file.field("user").with(identifier);
}

/// A Secret or a ConfigMap as a volume.
pub(super) fn keys(source: At) {
    file_defaults(source);
    source.field("items").each(key_file);
}

pub(super) fn downward_api(source: At) {
    file_defaults(source);
    source.field("items").each(fact_file);
}

pub(super) fn projected(volume: At) {
    const CONFLICT: &str = "conflicting duplicate paths";
    file_defaults(volume);
    let mut seen = FxHashSet::default();
    volume.field("sources").each(|source| {
        let mut repeats = |path| !str::is_empty(path) && !seen.insert(path);
        for keys in ["secret", "configMap"].map(|name| source.field(name).if_set()) {
            keys.requires(&["name"]).field("items").each(|file| {
                key_file(file);
                volume.when(repeats(file.field("path").str())).invalid_as(keys["name"].str(), CONFLICT);
            });
        }
        source.down("downwardAPI.items").each(|file| {
            fact_file(file);
            volume.when(repeats(file.field("path").str())).invalid_as(&file["path"], CONFLICT);
        });
        source.field("serviceAccountToken").if_set().with(|token| {
            let life = token.field("expirationSeconds");
            life.ensure(life.int() >= 600, "may not specify a duration less than 10 minutes");
            life.ensure(life.int() <= 1 << 32, "may not specify a duration larger than 2^32 seconds");
            path(token.unnamed().unnamed().unnamed());
        });
        let bundle = source.field("clusterTrustBundle").if_set().with(trust_bundle);
        volume.when(repeats(bundle.field("path").str())).invalid_as(&bundle["path"], CONFLICT);
        let certificate = source.field("podCertificate").if_set().with(pod_certificate);
        for file in ["credentialBundlePath", "keyPath", "certificateChainPath"].map(|name| certificate.field(name)) {
            volume.when(repeats(file.str())).invalid_as(file.value(), CONFLICT);
        }
        for file in [source.field("serviceAccountToken"), bundle, certificate] {
            file.if_set().field("user").with(identifier);
        }
        source.when(source.len() > 1).forbidden("may not specify more than 1 volume type per source");
    });
}
