//! Another server's HTTP reply, as JSON or as the error that Go's client would make of it.

use coracle_object::text::quote;
use coracle_object::{Status, Value, json, value};
use hyper::Response;
use hyper::header::CONTENT_TYPE;

const LONGEST_QUOTE: usize = 2048;

pub fn read(response: &Response<Vec<u8>>) -> Result<Value, Status> {
    let (code, body) = (response.status().as_u16(), response.body());
    let media_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let succeeded = (200..=206).contains(&code);
    match json::from_slice(body) {
        Ok(status) if status["kind"] == "Status" && status["status"] == "Failure" => {
            let mut refusal = Status::new(code, status["reason"].str(), status["message"].str());
            if let Some(name) = status.at("details.name").as_str() {
                refusal.details = value!({ "name": name });
            }
            Err(refusal)
        }
        Ok(review) if succeeded => Ok(review),
        Err(_) if succeeded && body.is_empty() => Err(Status::unexplained(format!(
            "0-length response with status code: {code} and content type: {media_type}"
        ))),
        Err(error) if succeeded => {
            Err(Status::unexplained(format!("couldn't get version/kind; json parse error: {error}")))
        }
        _ if media_type.is_empty() || media_type.starts_with("text/") => {
            Err(bare_refusal(code, String::from_utf8_lossy(&body[..body.len().min(LONGEST_QUOTE)]).trim()))
        }
        _ => Err(bare_refusal(code, "unknown")),
    }
}

/// What a refusal that is no Status stands for.
pub fn bare_refusal(code: u16, text: &str) -> Status {
    let reason = match code {
        400 => "BadRequest",
        401 => "Unauthorized",
        403 => "Forbidden",
        404 => "NotFound",
        405 => "MethodNotAllowed",
        409 => "Conflict",
        429 => "TooManyRequests",
        503 => "ServiceUnavailable",
        504 => "Timeout",
        500.. => "InternalError",
        _ => "",
    };
    Status::new(code, reason, message(code, text))
}

fn message(code: u16, text: &str) -> String {
    let what = match code {
        400 => "rejected our request for an unknown reason",
        401 => "has asked for the client to provide credentials",
        403 | 415 => return text.into(),
        404 => "could not find the requested resource",
        405 => "does not allow this method on the requested resource",
        409 => "reported a conflict",
        422 => "rejected our request due to an error in our request",
        429 => "has received too many requests and has asked us to try again later",
        503 => "is currently unable to handle the request",
        504 => "was unable to return a response in the time allotted, but may still be processing the request",
        500.. => return format!("an error on the server ({}) has prevented the request from succeeding", quote(text)),
        _ => &format!("responded with the status code {code} but did not return more information"),
    };
    format!("the server {what}")
}
