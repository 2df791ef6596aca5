//! ValidatingAdmissionPolicies and their bindings. The mutating ones are in `mutating`.

mod judge;
mod mutating;
mod params;
mod typing;

use coracle_object::{Cause, Status, Str, Value};

pub(super) use self::judge::Policy;
use self::judge::Violation;
pub(super) use self::mutating::{MutatingPolicy, mutate};
pub use self::typing::type_warnings;
use super::Entry;
use super::scope::Scope;
use super::subject::Subject;
use crate::admission::{Attempt, Verdict};

pub(super) struct Binding {
    scope: Scope,
}

impl Binding {
    pub fn compile(spec: &Value) -> Binding {
        Binding { scope: Scope::of(&spec["matchResources"]) }
    }
}

/// Reviews store nothing, and the cluster cannot work without them.
pub(super) fn is_exempt(attempt: &Attempt) -> bool {
    let resource = &attempt.request.resource;
    matches!(resource.info.group.as_str(), "authentication.k8s.io" | "authorization.k8s.io") && !resource.is_custom
}

/// Every policy is heard, for its warnings. The first denial is the answer.
pub(super) async fn enforce(attempt: &Attempt<'_>, object: &Value) -> Verdict {
    let (policies, bindings) =
        (attempt.api.dynamic_admission.policies.current(), attempt.api.dynamic_admission.bindings.current());
    let (subject, mut denial) = (Subject { attempt, object }, None);
    for policy in policies.iter() {
        denial = denial.or(apply(policy, &bindings, subject).await?);
    }
    let Some(Violation { message, reason, .. }) = denial else { return Ok(()) };
    let mut refusal = attempt.forbid(object, &message).with_cause(Cause { message, ..Cause::default() });
    refusal.code = match reason.as_str() {
        "Forbidden" => 403,
        "Unauthorized" => 401,
        "RequestEntityTooLarge" => 413,
        _ => 422,
    };
    refusal.reason = reason;
    Err(refusal)
}

/// The first denial of one policy, in full.
async fn apply(
    policy: &Entry<Policy>,
    bindings: &[Entry<Binding>],
    subject: Subject<'_>,
) -> Result<Option<Violation>, Status> {
    let (name, compiled, api) = (&policy.name, &*policy.compiled, subject.attempt.api);
    let version = match compiled.scope.select(subject) {
        Ok(None) => return Ok(None),
        Ok(Some(version)) => params::resource(api, &policy.source["paramKind"]).map(|params| (version, params)),
        Err(error) => Err(error.to_string()),
    };
    let bindings: Vec<_> = bindings.iter().filter(|binding| binding.source["policyName"] == name.as_str()).collect();
    let (version, param_resource) = match version {
        _ if bindings.is_empty() => return Ok(None),
        Ok(found) => found,
        Err(why) => {
            let message =
                format!("ValidatingAdmissionPolicy '{name}' denied request: failed to configure policy: {why}");
            return Ok(compiled.failure(message));
        }
    };
    let (mut denial, mut annotations) = (None, Vec::new());
    for binding in bindings {
        let judged = async {
            if binding.compiled.scope.select(subject).map_err(|error| error.to_string())?.is_none() {
                return Ok(Vec::new());
            }
            let mut violations = Vec::new();
            for params in
                params::find(param_resource.as_deref(), &binding.source["paramRef"], subject.namespace()).await?
            {
                let mut input = subject
                    .show(&version)
                    .await
                    .map_err(|error| format!("failed to convert object version: {error}"))?;
                input.params = params;
                violations.extend(compiled.judge(input, namespace_object(subject), &mut annotations));
            }
            Ok(violations)
        };
        let misconfigured =
            |why: String| compiled.failure(format!("failed to configure binding: {why}")).map(Violation::unconditional);
        let title = format!("ValidatingAdmissionPolicy '{name}' with binding '{}'", binding.name);
        for violation in judged.await.unwrap_or_else(|why| misconfigured(why).into_iter().collect()) {
            let takes = |action| binding.source["validationActions"].strings().any(|listed| listed == action);
            if takes("Warn") && !violation.always_denies {
                subject.attempt.request.warn(format!("Validation failed for {title}: {}", violation.message));
            }
            if takes("Audit") {
                tracing::info!(policy = %name, binding = %binding.name, failure = ?violation.message, "audit");
                annotate_failure(subject.attempt, name, binding, &violation);
            }
            if takes("Deny") || violation.always_denies {
                denial = denial.or(Some(Violation {
                    message: format!("{title} denied request: {}", violation.message),
                    ..violation
                }));
            }
        }
    }
    annotate(subject.attempt, name, &annotations);
    Ok(denial)
}

/// As upstream's, the audit event has only a request's first failure.
fn annotate_failure(attempt: &Attempt, policy: &str, binding: &Entry<Binding>, violation: &Violation) {
    let [message, policy, name] = [violation.message.as_str(), policy, binding.name.as_str()].map(Value::from);
    let (index, actions) = (violation.index, &binding.source["validationActions"]);
    attempt.request.annotate(
        "validation.policy.admission.k8s.io/validation_failure",
        format_args!(
            r#"[{{"message":{message},"policy":{policy},"binding":{name},"expressionIndex":{index},"validationActions":{actions}}}]"#
        ),
    );
}

/// The different values that a key has under several bindings and parameters are joined.
fn annotate(attempt: &Attempt, policy: &str, annotations: &[(Str, Str)]) {
    const MOST_BYTES: usize = 10 << 10;
    for (key, _) in annotations.iter().filter(|_| attempt.request.audit.is_some()) {
        let mut values = Vec::new();
        for (_, value) in annotations.iter().filter(|(other, _)| other == key) {
            let value = &value[..value.floor_char_boundary(MOST_BYTES)];
            if !values.contains(&value) {
                values.push(value);
            }
        }
        attempt.request.annotate(format_args!("{policy}/{key}"), values.join(", "));
    }
}

/// Null for what is in no namespace.
fn namespace_object(subject: Subject) -> Value {
    let stored = subject.stored_namespace().ok().filter(|_| !subject.is_namespace());
    stored.map(|namespace| namespace.value.clone()).unwrap_or_default()
}
