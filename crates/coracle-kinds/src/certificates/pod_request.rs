//! PodCertificateRequest.

mod status;

use coracle_object::text::from_base64;
use coracle_object::{ErrorKind, Value, names};
use coracle_release::Gate;
use x509_parser::error::X509Error;
use x509_parser::prelude::{FromDer, SubjectPublicKeyInfo, X509CertificationRequest};

use super::public_key::Key;
use super::signer_name;
use crate::check::{At, labels, metadata, syntax};
use crate::group::TypeDefault;
use crate::table::{Column, NAME};
use crate::{Alias, Kind, Part, Selectable, Traits};

const DAY: i64 = 24 * 3600;
const MOST_KEY_BYTES: usize = 10 * 1024;

pub(super) const DEFAULTS: &[TypeDefault] = &[
    ("certificates.v1.PodCertificateRequestSpec", default_life),
    ("certificates.v1beta1.PodCertificateRequestSpec", default_life),
    ("certificates.v1alpha1.PodCertificateRequestSpec", default_life),
];

/// It cannot be selected by its namespace.
const ALPHA: Alias = Alias {
    selectable: &[
        ("metadata.name", "metadata.name"),
        ("spec.nodeName", "spec.nodeName"),
        ("spec.podName", "spec.podName"),
        ("spec.signerName", "spec.signerName"),
    ],
    ..Alias::same_fields("certificates.k8s.io/v1alpha1")
};

/// It is stored in the only version that has both ways to give a key.
pub(super) static KIND: Kind = Kind {
    api_version: "certificates.k8s.io/v1beta1",
    name: "PodCertificateRequest",
    aliases: &[Alias::same_fields("certificates.k8s.io/v1"), ALPHA],
    traits: Traits { unconditional_update: false, ..Traits::USUAL },
    // Upstream ignores none, so whoever sends a status manages it, although it is dropped. Nobody manages `kind`.
    ignored_fields: &["kind"],
    validate_create: |request, _| {
        metadata::standard(request, names::dns_subdomain);
        spec(request.field("spec"));
    },
    validate_update: |request, _| _ = request.with(metadata::standard_update).field("spec").immutable(),
    parts: &[Part { validate: status::validate, ..Part::STATUS_ONLY }],
    selectable: &[
        Selectable::Path("spec.nodeName"),
        Selectable::Path("spec.podName"),
        Selectable::Path("spec.signerName"),
    ],
    columns: &[
        NAME,
        Column::string("PodName", "The Pod that it is for.", |it, _| it.at("spec.podName").clone()),
        Column::string("ServiceAccountName", "The Pod's account.", |it, _| it.at("spec.serviceAccountName").clone()),
        Column::string("NodeName", "The Pod's node.", |it, _| it.at("spec.nodeName").clone()),
        Column::string("SignerName", "Who is to sign.", |it, _| it.at("spec.signerName").clone()),
        Column::string("State", "How far it has come.", |it, _| {
            status::outcome(&it["status"]).unwrap_or("Pending").into()
        }),
    ],
    ..Kind::BASE
};

fn default_life(spec: &mut Value) {
    spec.set_default("maxExpirationSeconds", DAY);
}

/// The most seconds that a Pod's certificate from this signer may last.
pub(crate) fn longest_life(signer: &str) -> i64 {
    let domain = signer.split('/').next().unwrap_or_default();
    if domain == "kubernetes.io" || domain.ends_with(".kubernetes.io") { DAY } else { 91 * DAY }
}

fn bytes_of(field: &Value) -> Vec<u8> {
    from_base64(field.str()).unwrap_or_default()
}

/// As `invalid`, with no value shown.
fn refuse(at: At, detail: &str) {
    at.error(ErrorKind::Invalid, None, detail);
}

fn spec(spec: At) {
    let signer = spec.field("signerName").required().with(signer_name);
    for (name, uid) in [("podName", "podUID"), ("serviceAccountName", "serviceAccountUID"), ("nodeName", "nodeUID")] {
        spec.field(name).is(names::dns_subdomain);
        spec.field(uid).ensure(!spec[uid].is_zero(), "must not be empty").at_most_bytes(128);
    }
    let annotations = spec.field("unverifiedUserAnnotations");
    for key in annotations.map().keys() {
        annotations.holding(&key.to_lowercase().into()).with(syntax::domain_prefixed_path);
    }
    annotations.with(labels::annotations_size);

    let most = longest_life(signer.str());
    let life = spec.field("maxExpirationSeconds");
    life.ensure((3600..=most).contains(&life.int()), format_args!("must be in the range [3600, {most}]"));

    match ["stubPKCS10Request", "pkixPublicKey", "proofOfPossession"].map(|name| !spec[name].is_zero()) {
        _ if !spec.has(Gate::PodCertificateStubRequests) => key_and_proof(spec),
        [false, true, true] => key_and_proof(spec),
        [true, false, false] => stub_request(spec.field("stubPKCS10Request")),
        _ => refuse(spec, "exactly one of (stubPKCS10Request) or (pkixPublicKey, proofOfPossession) must be set"),
    }
}

fn key_and_proof(spec: At) {
    let (key, proof) = (spec.field("pkixPublicKey"), spec.field("proofOfPossession"));
    if let Some(field) = [key, proof].into_iter().find(|field| bytes_of(field).len() > MOST_KEY_BYTES) {
        return field.too_long(MOST_KEY_BYTES);
    }
    let encoded = bytes_of(&key);
    let Ok(([], info)) = SubjectPublicKeyInfo::from_der(&encoded) else {
        return key.invalid("must be a valid PKIX-serialized public key");
    };
    match Key::of(&info) {
        Ok(key) if key.has_signed(spec["podUID"].str().as_bytes(), &bytes_of(&proof)) => {}
        Ok(_) => refuse(proof, "could not verify proof-of-possession signature"),
        Err((Some(shown), why)) => key.invalid_as(shown, why),
        Err((None, why)) => key.invalid(why),
    }
}

fn stub_request(stub: At) {
    let encoded = bytes_of(&stub);
    if encoded.len() > MOST_KEY_BYTES {
        return stub.too_long(MOST_KEY_BYTES);
    }
    let Ok(([], request)) = X509CertificationRequest::from_der(&encoded) else {
        return refuse(stub, "must be a valid PKCS#10 CSR");
    };
    match (Key::of(&request.certification_request_info.subject_pki), request.verify_signature()) {
        (Err((_, why)), _) => refuse(stub, why),
        (Ok(_), Ok(())) | (Ok(Key::P521), Err(X509Error::SignatureUnsupportedAlgorithm)) => {}
        (Ok(_), Err(_)) => refuse(stub, "invalid signature"),
    }
}

/// The key that a valid spec asks a certificate for, as DER.
fn requested_key(spec: &Value) -> Vec<u8> {
    match X509CertificationRequest::from_der(&bytes_of(&spec["stubPKCS10Request"])) {
        Ok((_, request)) => request.certification_request_info.subject_pki.raw.to_vec(),
        Err(_) => bytes_of(&spec["pkixPublicKey"]),
    }
}
