//! The parts of a status that take more than the right to write it. Upstream refuses these as invalid.

use std::collections::BTreeSet;

use coracle_auth::{Access, Target, service_account_of};
use coracle_object::text::quote;
use coracle_object::{FieldError, Status, User, Value};
use coracle_release::Gate;

use crate::{Authorizer, Request};

const NODE_OF_TOKEN: &str = "authentication.kubernetes.io/node-name";

impl Authorizer {
    /// A permission is on the signer, or on its whole domain.
    pub(crate) fn permits_for_signer(&self, user: &User, verb: &str, signer: &str) -> bool {
        let whole_domain = format!("{}/*", signer.split('/').next().unwrap_or_default());
        [signer, &whole_domain].into_iter().any(|name| {
            let target =
                Target { group: "certificates.k8s.io", version: "*", resource: "signers", name, ..Target::default() };
            self.would_permit(&Access { user, verb, path: None, target })
        })
    }

    /// `verb` is the request's: `update` or `patch`.
    pub(crate) fn check_status_write(
        &self,
        request: &Request,
        verb: &str,
        object: &Value,
        old: &Value,
    ) -> Result<(), Status> {
        let resource = &request.resource;
        if request.subresource != "status" || resource.is_custom {
            return Ok(());
        }
        let errors = match resource.info.kind.as_str() {
            "PodCertificateRequest" if object["status"] != old["status"] => {
                Vec::from_iter(self.signing_error(request, old))
            }
            "ResourceClaim" if resource.release.has(Gate::DRAResourceClaimGranularStatusAuthorization) => {
                let (status, old) = (&object["status"], &old["status"]);
                self.binding_error(request, verb, status, old)
                    .into_iter()
                    .chain(self.driver_errors(request, verb, status, old))
                    .collect()
            }
            _ => Vec::new(),
        };
        if errors.is_empty() {
            return Ok(());
        }
        Err(Status::invalid(&resource.name.group, &resource.info.kind, object.meta().name(), &errors))
    }

    fn signing_error(&self, request: &Request, old: &Value) -> Option<FieldError> {
        let (user, signer) = (&request.user, old.at("spec.signerName").str());
        let detail = || format!("User {} is not permitted to \"sign\" for signer {}", quote(&user.name), quote(signer));
        (!self.permits_for_signer(user, "sign", signer)).then(|| FieldError::forbidden("spec.signerName", detail()))
    }

    /// Allocating or reserving a claim takes a permission for the whole cluster.
    fn binding_error(&self, request: &Request, verb: &str, status: &Value, old: &Value) -> Option<FieldError> {
        if status["allocation"] == old["allocation"] && status["reservedFor"].items() == old["reservedFor"].items() {
            return None;
        }
        let target = Target { subresource: "binding", namespace: "", name: "", ..request.target() };
        let refusal = self.permit(&Access { user: &request.user, verb, path: None, target }).err()?;
        let needed = format!(r#"resource="resourceclaims/binding", verb="{verb}" permission"#);
        let detail = format!("changing status.allocation or status.reservedFor requires {needed}: {refusal}");
        Some(FieldError::forbidden("status", detail))
    }

    /// Reporting on a device takes a permission on its driver. The reports go freely with the allocation.
    fn driver_errors(&self, request: &Request, verb: &str, status: &Value, old: &Value) -> Vec<FieldError> {
        let (after, before) = (status["devices"].items(), old["devices"].items());
        let changed = after.iter().chain(before).filter(|report| after.contains(report) != before.contains(report));
        let drivers: BTreeSet<_> =
            changed.filter(|_| status["allocation"].is_set()).map(|it| it["driver"].str()).collect();
        let prefixes: &[_] = match runs_beside(&request.user, &status["allocation"]) {
            true => &["associated-node", "arbitrary-node"],
            false => &["arbitrary-node"],
        };
        let verbs: Vec<_> = prefixes.iter().map(|prefix| format!("{prefix}:{verb}")).collect();
        let error = |driver| {
            let target = Target { subresource: "driver", name: driver, ..request.target() };
            let access = |verb| Access { user: &request.user, verb, path: None, target };
            if verbs.iter().any(|verb| self.would_permit(&access(verb))) {
                return None;
            }
            let refusal = self.permit(&access(&verbs[0])).err()?;
            let needed = format!(r#"resource="resourceclaims/driver", verb="[{}]" permission"#, verbs.join(" "));
            Some(FieldError::forbidden(
                "status.devices",
                format!("changing status.devices requires {needed}: {refusal}"),
            ))
        };
        drivers.into_iter().filter_map(error).collect()
    }
}

/// Whether the user is the ServiceAccount of a Pod on the one node that has the allocation.
fn runs_beside(user: &User, allocation: &Value) -> bool {
    let [term] = allocation.at("nodeSelector.nodeSelectorTerms").items() else { return false };
    let [field] = term["matchFields"].items() else { return false };
    service_account_of(&user.name).is_some()
        && term["matchExpressions"].is_zero()
        && field["operator"] == "In"
        && user.extra.get(NODE_OF_TOKEN) == Some(&field["values"])
}
