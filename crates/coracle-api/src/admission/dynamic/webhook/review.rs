//! The `AdmissionReview`, out and back.

use coracle_cel::Input;
use coracle_object::text::{from_base64, quote};
use coracle_object::{Status, Value, json, split_api_version, value};
use coracle_schema::{kind_shape, normalize};

const CURRENT: &str = "admission.k8s.io/v1";

/// In the first of the webhook's `versions` that is known.
pub(super) fn request(versions: &Value, uid: &str, shown: &Input) -> Result<Value, String> {
    let version = versions.strings().find(|version| matches!(*version, "v1" | "v1beta1"));
    let version = version.ok_or(
        "could not create admission objects: webhook does not accept known AdmissionReview versions (v1, v1beta1)",
    )?;
    let mut request = shown.request.clone();
    request["uid"] = uid.into();
    request["object"] = shown.object.clone();
    request["oldObject"] = shown.old_object.clone();
    // These are there even when they are null.
    request["options"] = shown.request["options"].clone();
    Ok(value!({ "kind": "AdmissionReview", "apiVersion": format!("admission.k8s.io/{version}"), "request": request }))
}

/// The `response`, if it answers what was sent.
pub(super) fn response(sent: &Value, received: &Value, mutating: bool) -> Result<Value, String> {
    let mut response = received["response"].clone();
    if let Some(problem) = mistyped(&response) {
        return Err(format!("failed to call webhook: {problem}"));
    }
    let (uid, patched, typed) = (&sent["request"]["uid"], !response["patch"].is_zero(), response["patchType"].is_set());
    let (group, version) = split_api_version(received["apiVersion"].str());
    let problem = match (patched, typed) {
        _ if response.is_null() => "webhook response was absent".into(),
        // The older version was lenient, and has only one type of patch.
        _ if sent["apiVersion"] != CURRENT => {
            response.set("patchType", "JSONPatch");
            return Ok(response);
        }
        _ if response["uid"] != *uid => format!("expected response.uid={uid}, got {}", quote(response["uid"].str())),
        _ if received["apiVersion"] != CURRENT || received["kind"] != "AdmissionReview" => {
            format!(
                "expected webhook response of {CURRENT}, Kind=AdmissionReview, got {group}/{version}, Kind={}",
                received["kind"].str()
            )
        }
        (true, _) if !mutating => "validating webhook may not return response.patch".into(),
        (_, true) if !mutating => "validating webhook may not return response.patchType".into(),
        (true, false) => "webhook returned response.patch but not response.patchType".into(),
        (false, true) => "webhook returned response.patchType but not response.patch".into(),
        _ => return Ok(response),
    };
    Err(format!("received invalid webhook response: {problem}"))
}

/// What would stop Go from decoding a response.
fn mistyped(response: &Value) -> Option<String> {
    let fields = [
        ("allowed", "bool", "bool"),
        ("uid", "string", "types.UID"),
        ("status", "object", "v1.Status"),
        ("patch", "string", "[]uint8"),
        ("warnings", "array", "[]string"),
    ];
    let wrong = fields.iter().find(|(key, wanted, _)| response[*key].is_set() && response[*key].type_name() != *wanted);
    let Some((key, _, go_type)) = wrong else {
        let patch = response["patch"].str();
        let offset =
            || patch.find(|c: char| !c.is_ascii_alphanumeric() && !"+/=".contains(c)).unwrap_or(patch.len() / 4 * 4);
        return from_base64(patch).is_none().then(|| format!("illegal base64 data at input byte {}", offset()));
    };
    let found = response[*key].type_name();
    Some(format!(
        "json: cannot unmarshal {found} into Go struct field AdmissionResponse.response.{key} of type {go_type}"
    ))
}

/// The operations in a response; null if it has none.
pub(super) fn patch(response: &Value) -> Result<Value, String> {
    let Some(text) = from_base64(response["patch"].str()).filter(|text| !text.is_empty()) else {
        return Ok(Value::Null);
    };
    let undecodable = |why: String| format!("received undecodable patch in webhook response: {why}");
    match json::from_slice(&text).map_err(|error| undecodable(error.to_string()))? {
        Value::Null => Ok(Value::Null),
        Value::List(operations) if operations.is_empty() => Ok(Value::Null),
        Value::List(_) if response["patchType"] != "JSONPatch" => {
            Err(format!("unsupported patch type {}", response["patchType"]))
        }
        operations @ Value::List(_) => Ok(operations),
        other => Err(undecodable(format!(
            "json: cannot unmarshal {} into Go value of type jsonpatch.Patch",
            other.type_name()
        ))),
    }
}

/// The webhook chooses everything in its refusal, but cannot make it look like a success.
pub(super) fn denial(quoted_name: &str, status: &Value) -> Status {
    let explanation = [&status["message"], &status["reason"]].into_iter().map(Value::str).find(|text| !text.is_empty());
    let ending = explanation.map_or_else(|| " without explanation".into(), |text| format!(": {text}"));
    let code = u16::try_from(status["code"].int().max(400)).ok().filter(|code| *code < 1000).unwrap_or(500);
    let mut denial = Status::new(
        code,
        status["reason"].str(),
        format!("admission webhook {quoted_name} denied the request{ending}"),
    );
    let mut status = status.clone();
    if kind_shape("meta.k8s.io/v1", "Status").is_some_and(|shape| normalize(shape, &mut status, Value::null()).is_ok())
    {
        denial.details = status["details"].clone();
    }
    denial
}
