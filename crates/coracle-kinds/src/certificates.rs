//! CertificateSigningRequest, and in files of their own the other kinds of its group.

mod pem;
mod pod_request;
mod public_key;
mod spec;
mod status;
mod trust_bundle;

use coracle_object::{Value, conditions, value};

pub(crate) use self::pod_request::longest_life;
pub(crate) use self::spec::signer_name;
use crate::check::{At, metadata};
use crate::group::Group;
use crate::table::{AGE, Column, NAME, human_duration, or_none};
use crate::{Kind, Part, Selectable, Write};

pub(crate) static GROUP: Group =
    Group { kinds: &[&KIND, &trust_bundle::KIND, &pod_request::KIND], defaults: &[pod_request::DEFAULTS] };

static KIND: Kind = Kind {
    api_version: "certificates.k8s.io/v1",
    name: "CertificateSigningRequest",
    ignored_fields: &["spec", "status"],
    prepare,
    validate_create: validate,
    validate_update: validate,
    parts: &[
        Part { ignored_fields: &["spec", "status.conditions"], prepare: status::prepare, validate, ..Part::STATUS },
        Part {
            name: "approval",
            ignored_fields: &["spec", "status.certificate"],
            prepare: status::prepare_approval,
            validate,
            ..Part::STATUS
        },
    ],
    selectable: &[Selectable::Path("spec.signerName")],
    columns: &[
        NAME,
        AGE,
        Column::string("SignerName", "Who is to sign.", |request, _| or_none(request.at("spec.signerName").str())),
        Column::string("Requestor", "Who asked.", |request, _| request.at("spec.username").str().into()),
        Column::string("RequestedDuration", "How long it is to last.", |request, _| {
            or_none(request.at("spec.expirationSeconds").as_int().map(human_duration).unwrap_or_default())
        }),
        Column::string("Condition", "How far it has come.", |request, _| progress(request).into()),
    ],
    ..Kind::BASE
};

fn prepare(request: &mut Value, write: &Write) {
    if !write.is_create() {
        return request.set("spec", &write.old["spec"]);
    }
    let user = write.user;
    let groups: Value = user.groups.iter().cloned().collect();
    let requestor = value!({
        "username": user.name.clone(), "uid": user.uid.clone(), "groups": groups, "extra": user.extra.clone(),
    });
    for (name, fact) in requestor.map().iter() {
        request["spec"].set(name, Some(fact).filter(|fact| !fact.is_zero()));
    }
}

fn validate(request: At, write: &Write) {
    metadata::standard(request, |_| Vec::new());
    request.field("spec").when(write.is_create()).with(spec::validate);
    status::validate(request.field("status"), write.subresource);
    request.when(!write.is_create()).with(metadata::standard_update);
}

fn progress(request: &Value) -> String {
    let has = |kind: &&str| conditions::find(&request["status"], kind).is_set();
    let decision = ["Denied", "Approved"].into_iter().find(has).unwrap_or("Pending");
    let failed = if has(&"Failed") { ",Failed" } else { "" };
    format!("{decision}{failed}{}", if request.at("status.certificate").is_zero() { "" } else { ",Issued" })
}
