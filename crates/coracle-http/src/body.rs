//! Reading a request's body, and parsing it by its Content-Type.

use std::time::Duration;

use bytes::Bytes;
use coracle_api::{Body, Patch, Request};
use coracle_object::text::quote;
use coracle_object::{Status, Value};
use coracle_schema::{Types, normalize, protobuf};
use futures_util::StreamExt as _;
use http::header::{CONTENT_TYPE, EXPECT};
use http::request::Parts;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body as _, Incoming};
use tokio::sync::OwnedSemaphorePermit;

use crate::accept::Format;
use crate::call::Call;
use crate::limits::SMALL_BODY_BYTES;
use crate::refusals;

const MOST_BYTES: usize = 3 * 1024 * 1024;
const READ_TIME: Duration = Duration::from_secs(60);
/// As much as Go reads of a body that nobody wanted.
const MOST_SKIPPED_BYTES: usize = 256 << 10;
const SKIP_TIME: Duration = Duration::from_secs(5);

pub(crate) const APPLY: &str = "application/apply-patch+yaml";
const JSON_PATCH: &str = "application/json-patch+json";
const MERGE_PATCH: &str = "application/merge-patch+json";
const STRATEGIC_PATCH: &str = "application/strategic-merge-patch+json";

/// A body, and the room that it takes until this is dropped.
pub(crate) struct Received {
    pub bytes: Bytes,
    _room: Option<OwnedSemaphorePermit>,
}

/// A request's body, until something takes it.
pub(crate) struct Unread(pub Option<Incoming>);

impl Unread {
    pub fn take(&mut self) -> UnsyncBoxBody<Bytes, hyper::Error> {
        self.0.take().map(BodyExt::boxed_unsync).unwrap_or_default()
    }

    /// Whether an HTTP/1 connection can serve another request. For that, a body that a refusal has left unread must be
    /// read to its end: hyper would otherwise hang up without warning, under the client's next request.
    pub async fn skip(self, head: &Parts) -> bool {
        let Some(body) = self.0.filter(|body| !body.is_end_stream()) else { return true };
        let skipping = Limited::new(body, MOST_SKIPPED_BYTES).into_data_stream().all(async |chunk| chunk.is_ok());
        !head.headers.contains_key(EXPECT) && tokio::time::timeout(SKIP_TIME, skipping).await == Ok(true)
    }
}

pub(crate) async fn read(call: &Call<'_>, body: &mut Unread) -> Result<Received, Status> {
    let late = |_| Status::new(408, "Timeout", "the request's body did not arrive in time");
    tokio::time::timeout(READ_TIME, collect(call, body.take())).await.map_err(late)?
}

async fn collect(call: &Call<'_>, mut body: UnsyncBoxBody<Bytes, hyper::Error>) -> Result<Received, Status> {
    let announced = body.size_hint().exact().map(|bytes| usize::try_from(bytes).unwrap_or(usize::MAX));
    let (mut bytes, mut count, mut room) = (Vec::new(), 0, None);
    // Too large a body is still read for a while, or a client that is busy sending would never see the refusal.
    while count < 4 * MOST_BYTES
        && let Some(frame) = body.frame().await
    {
        let frame = frame.map_err(|error| Status::bad_request(format!("cannot read the request's body: {error}")))?;
        let chunk = frame.into_data().unwrap_or_default();
        count += chunk.len();
        if count.max(announced.unwrap_or_default()) > MOST_BYTES {
            (bytes, room) = (Vec::new(), None);
            continue;
        }
        if count > SMALL_BODY_BYTES && room.is_none() {
            room = Some(call.server.limits.room_for(announced.unwrap_or(MOST_BYTES) as u32).await?);
        }
        bytes.extend_from_slice(&chunk);
    }
    if count > MOST_BYTES {
        return Err(Status::new(
            413,
            "RequestEntityTooLarge",
            format!("Request entity too large: limit is {MOST_BYTES}"),
        ));
    }
    Ok(Received { bytes: bytes.into(), _room: room })
}

pub(crate) fn media_type<'a>(call: &'a Call) -> &'a str {
    call.header(CONTENT_TYPE).split(';').next().unwrap_or_default().trim()
}

fn format(call: &Call) -> Result<Format, Status> {
    let known = Some(media_type(call)).filter(|named| !named.is_empty()).map_or(Some(Format::Json), Format::named);
    known.ok_or_else(|| {
        refusals::unknown_format("application/json, application/yaml, application/vnd.kubernetes.protobuf")
    })
}

/// The body of a POST or PUT.
pub(crate) fn object(call: &Call, request: &Request, bytes: Bytes) -> Result<Body, Status> {
    let (api_version, kind) = request.body_type();
    parse(call, format(call)?, &bytes, &api_version, kind).map_err(|problem| {
        let sample = sample(&bytes);
        Status::bad_request(format!(
            "the object provided is unrecognized (must be of type {kind}): {problem} ({sample})"
        ))
    })
}

fn parse(call: &Call, format: Format, bytes: &Bytes, api_version: &str, kind: &str) -> Result<Body, String> {
    let untyped = |problem: &str| format!("couldn't get version/kind; json parse error: {problem}");
    let body = match format {
        Format::Json => Body::from_json(bytes.clone()).map_err(|error| untyped(&error.problem))?,
        Format::Yaml => Body::from_yaml(bytes).map_err(|error| format!("yaml: {error}"))?,
        Format::Protobuf => {
            protobuf::decode_or(types(call), bytes, api_version, kind).map_err(|error| error.to_string())?.into()
        }
    };
    if let Some(key) =
        ["apiVersion", "kind"].into_iter().find(|key| !matches!(body.value[*key], Value::String(_) | Value::Null))
    {
        let found = body.value[key].type_name();
        return Err(untyped(&format!("json: cannot unmarshal {found} into Go struct field .{key} of type string")));
    }
    match &body.value {
        Value::Map(_) | Value::Null => Ok(body),
        other => Err(untyped(&format!(
            r#"json: cannot unmarshal {} into Go value of type struct {{ APIVersion string "json:\"apiVersion,omitempty\""; Kind string "json:\"kind,omitempty\"" }}"#,
            other.type_name()
        ))),
    }
}

fn types(call: &Call) -> Types {
    Types::of(call.server.api.release().version())
}

/// The start of a body, as an error shows it.
fn sample(bytes: &[u8]) -> String {
    const SHOWN: usize = 30;
    let (start, more) = (&bytes[..bytes.len().min(SHOWN)], if bytes.len() > SHOWN { " ..." } else { "" });
    match start {
        [] => "<empty>".to_owned(),
        [b'{', ..] => format!("{}{more}", String::from_utf8_lossy(start)),
        _ => start.iter().map(|byte| format!("{byte:02x}")).chain([more.to_owned()]).collect(),
    }
}

pub(crate) fn delete_options(call: &Call, bytes: Bytes) -> Result<Value, Status> {
    if bytes.is_empty() {
        return call.query.delete_options();
    }
    let mut options =
        parse(call, format(call)?, &bytes, "meta.k8s.io/v1", "DeleteOptions").map_err(Status::unexplained)?.value;
    if !matches!(options["kind"].str(), "" | "DeleteOptions") {
        let [kind, version] = ["kind", "apiVersion"].map(|key| quote(options[key].str()));
        return Err(Status::unexplained(format!(
            "no kind {kind} is registered for version {version} in scheme \"pkg/apis/meta/internalversion/scheme/register.go:27\""
        )));
    }
    if let Some(shape) = types(call).named("meta.v1.DeleteOptions") {
        normalize(shape, &mut options, Value::null()).map_err(Status::unexplained)?;
    }
    Ok(options)
}

/// Refuses a patch of a kind that the resource does not take.
pub(crate) fn check_patch_type(call: &Call, request: &Request) -> Result<(), Status> {
    match (media_type(call), request.resource.is_custom) {
        (JSON_PATCH | MERGE_PATCH | APPLY, _) | (STRATEGIC_PATCH, false) => Ok(()),
        (_, true) => Err(refusals::unknown_format(&[JSON_PATCH, MERGE_PATCH, APPLY].join(", "))),
        (_, false) => Err(refusals::unknown_patch_type()),
    }
}

pub(crate) fn patch(call: &Call, bytes: Bytes) -> Result<Patch, Status> {
    let mismatch = |value: &Value, wanted: &str| {
        format!("json: cannot unmarshal {} into Go value of type {wanted}", value.type_name())
    };
    const MAP: &str = "map[string]interface {}";
    if media_type(call) == APPLY {
        let refuse = |problem: String| Status::bad_request(format!("error decoding YAML: {problem}"));
        let configuration =
            Body::from_yaml(&bytes).map_err(|error| refuse(format!("error converting YAML to JSON: yaml: {error}")))?;
        if !matches!(configuration.value, Value::Map(_) | Value::Null) {
            return Err(refuse(format!(
                "error unmarshaling JSON: while decoding JSON: {}",
                mismatch(&configuration.value, MAP)
            )));
        }
        return Ok(Patch::Apply { configuration, force: call.query.flag("force").unwrap_or_default() });
    }
    let prefix = if media_type(call) == STRATEGIC_PATCH { "" } else { "error decoding patch: " };
    let refuse = |problem: String| Status::bad_request(format!("{prefix}{problem}"));
    let body = Body::from_json(bytes).map_err(|error| refuse(error.problem))?;
    match (media_type(call), &body.value) {
        (JSON_PATCH, _) => Ok(Patch::Json(body)),
        (MERGE_PATCH, Value::Map(_)) => Ok(Patch::Merge(body)),
        (STRATEGIC_PATCH, Value::Map(_) | Value::Null) => Ok(Patch::Strategic(body.with_whole_numbers())),
        (_, other) => Err(refuse(mismatch(other, MAP))),
    }
}
