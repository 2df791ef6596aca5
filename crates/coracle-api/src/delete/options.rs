//! `metav1.DeleteOptions`.

use coracle_object::{ErrorKind, FieldError, GroupResource, Status, Str, Value, value};
use coracle_ownership::{DeleteRequest, Propagation, is_container};

use crate::Request;
use crate::request::{check_dry_run, invalid_options};

/// The dry run of a delete is in its [`Request`], like that of any write.
#[derive(Clone, Debug, Default)]
pub struct DeleteOptions {
    pub request: DeleteRequest,
    pub uid: Option<Str>,
    pub resource_version: Option<Str>,
}

impl DeleteOptions {
    /// The options, and whether they ask for a dry run.
    pub fn parse(options: &Value) -> Result<(DeleteOptions, bool), Status> {
        let (policy, orphan_dependents) = (&options["propagationPolicy"], options["orphanDependents"].as_bool());
        let propagation = Propagation::named(policy.str());
        let mut errors = Vec::new();
        if policy.is_set() && orphan_dependents.is_some() {
            let detail = "orphanDependents and deletionPropagation cannot be both set";
            errors.push(FieldError::new(ErrorKind::Invalid, "propagationPolicy", detail).showing(policy));
        }
        if policy.is_set() && propagation.is_none() {
            errors.push(FieldError::not_supported(
                "propagationPolicy",
                policy,
                &["Foreground", "Background", "Orphan", "nil"],
            ));
        }
        errors.extend(check_dry_run(&options["dryRun"]));
        invalid_options("DeleteOptions", &errors)?;
        let precondition = |name: &str| options["preconditions"][name].as_str().map(Str::from);
        let request =
            DeleteRequest { propagation, orphan_dependents, grace_seconds: options["gracePeriodSeconds"].as_int() };
        let parsed =
            DeleteOptions { request, uid: precondition("uid"), resource_version: precondition("resourceVersion") };
        Ok((parsed, !options["dryRun"].is_zero()))
    }

    /// As admission is shown them.
    pub fn to_value(&self, dry_run: bool) -> Value {
        let preconditions = value!({ "uid": self.uid.as_ref(), "resourceVersion": self.resource_version.as_ref() });
        value!({
            "apiVersion": "meta.k8s.io/v1",
            "kind": "DeleteOptions",
            "dryRun": dry_run.then(|| value!(["All"])),
            "gracePeriodSeconds": self.request.grace_seconds,
            "orphanDependents": self.request.orphan_dependents,
            "propagationPolicy": self.request.propagation.map(Propagation::name),
            "preconditions": Some(preconditions).filter(|set| !set.is_zero()),
        })
    }

    pub(crate) fn check_preconditions(&self, request: &Request, live: &Value) -> Result<(), Status> {
        let (resource, meta) = (&request.resource, live.meta());
        let preconditions = [
            ("UID", &self.uid, meta.uid(), "deleted and then recreated"),
            ("ResourceVersion", &self.resource_version, meta.resource_version(), "modified"),
        ];
        for (what, wanted, found, guess) in preconditions {
            let Some(wanted) = wanted.as_ref().filter(|wanted| **wanted != found) else { continue };
            if is_container(&resource.name) {
                let why =
                    format!("Precondition failed: {what} in precondition: {wanted}, {what} in object meta: {found}");
                return Err(Status::conflict(&resource.name, &request.name, why));
            }
            let why = format!(
                "the {what} in the precondition ({wanted}) does not match the {what} in record ({found}). \
                 The object might have been {guess}"
            );
            let kind = GroupResource::new(&resource.stored_name().group, &resource.info.kind);
            return Err(Status::conflict(&kind, &request.name, why));
        }
        Ok(())
    }
}
