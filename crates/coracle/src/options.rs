//! The builder's choices, parsed and read, so that a bad one shows before the data folder is touched.

use std::path::Path;

use coracle_api::{AdmissionConfig, Chain, Issuer};
use coracle_auth::{SigningKey, TokenFile};
use coracle_controllers::ImageRule;
use coracle_http::{AuditLog, AuditPolicy};
use coracle_outbound::ServiceRoute;
use coracle_store::Codec;

use crate::bad_option::{invalid, read, unreachable_file};
use crate::builder::OwnTls;
use crate::manifests::{self, Manifest};
use crate::shape::Shape;
use crate::{Builder, Error};

pub(crate) struct Options {
    /// What was given of it.
    pub shape: Shape,
    pub routes: Vec<ServiceRoute>,
    pub admission: Chain,
    pub manifests: Vec<Manifest>,
    pub token_file: TokenFile,
    pub signing_key: Option<SigningKey>,
    pub issuer: Issuer,
    pub tls: OwnTls,
    pub kubelet_authority: Option<Vec<u8>>,
    pub pod_rules: Vec<ImageRule>,
    pub programs: Vec<coracle_programs::Program>,
    pub codec: Codec,
    pub audit_log: Option<AuditLog>,
}

fn admission_config(builder: &Builder) -> Result<AdmissionConfig, Error> {
    let Some(file) = &builder.access.admission_config_file else { return Ok(AdmissionConfig::default()) };
    let folder = file.parent().unwrap_or(Path::new(""));
    read("--admission-control-config-file", file, |text| AdmissionConfig::parse(text, folder))
}

fn open_audit_log(builder: &Builder) -> Result<Option<AuditLog>, Error> {
    let policy = builder.access.audit_policy_file.as_deref();
    let policy = policy.map(|file| read("--audit-policy-file", file, AuditPolicy::parse)).transpose()?;
    let Some(path) = &builder.audit_log else { return Ok(None) };
    AuditLog::open(path, policy).map(Some).map_err(|error| unreachable_file("--audit-log-path", path, &error))
}

impl Options {
    pub fn check(builder: &Builder) -> Result<Options, Error> {
        let routes = builder.service_routes.iter().map(|route| route.parse()).collect::<Result<_, _>>();
        let admission = Chain::new(&builder.enabled_plugins, &builder.disabled_plugins, admission_config(builder)?);
        let tokens = |file| read("--token-auth-file", file, TokenFile::parse);
        let signing_key = |file| read("--service-account-signing-key-file", file, SigningKey::from_pem);
        let codec = builder.storage.codec()?;
        let shape = builder.given_shape(&codec)?;
        // These two are made again once the stored shape is known.
        builder.names(builder.settings(&shape.without_gates().parse()?)?.service_range.first_host())?;
        Ok(Options {
            shape,
            routes: routes.map_err(invalid("--route-service"))?,
            admission: admission.map_err(invalid("admission plugins"))?,
            manifests: manifests::read(&builder.manifests)?,
            token_file: builder.token_file.as_deref().map(tokens).transpose()?.unwrap_or_default(),
            signing_key: builder.signing_key_file.as_deref().map(signing_key).transpose()?,
            issuer: builder.access.issuer()?,
            tls: builder.access.tls()?,
            kubelet_authority: builder.outbound.read_kubelet_authority()?,
            pod_rules: builder.controls.pod_rules()?,
            programs: builder.checked_programs()?,
            codec,
            audit_log: open_audit_log(builder)?,
        })
    }
}
