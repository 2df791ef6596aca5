//! Requests, and how they fail.

use std::error::Error as _;
use std::mem::replace;
use std::time::Duration;

use coracle_object::{Status, Value, json};
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use http::{Method, Request, Response, StatusCode};
use http_body_util::BodyExt as _;

/// Longer than a webhook may take.
const PATIENCE: Duration = Duration::from_secs(60);
/// Before each further try of a read. They are short, since every command waits them out on an API that is down.
const PAUSES: [Duration; 3] = [Duration::from_millis(50), Duration::from_millis(200), Duration::from_millis(750)];
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
const MOST_THROTTLES: usize = 4;

pub(super) const JSON: &str = "application/json";
pub(super) const MERGE_PATCH: &str = "application/merge-patch+json";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach the cluster: {0}; {advice}", advice = way_to_reach(.0))]
    Unreachable(String),
    #[error("no answer within {} seconds", PATIENCE.as_secs())]
    TimedOut,
    #[error("{0}")]
    Refused(Status),
    #[error("the cluster does not accept the kubeconfig's credentials; log in again, or choose another --context")]
    Unauthenticated,
    /// An answer that does not come from a Kubernetes API, such as a plain-text 404.
    #[error("the server answered {0}")]
    Unexpected(StatusCode),
    /// What was asked does not fit this cluster.
    #[error("{0}")]
    Unfit(String),
}

/// The client's libraries pass a TLS failure on only as text.
fn way_to_reach(cause: &str) -> &'static str {
    match cause.contains("certificate") {
        true => "the kubeconfig may be that of another or an earlier cluster: use the one that this server wrote",
        false => "start it, or choose another with --kubeconfig or --context",
    }
}

impl Error {
    pub fn code(&self) -> Option<u16> {
        match self {
            Error::Refused(status) => Some(status.code),
            Error::Unexpected(code) => Some(code.as_u16()),
            _ => None,
        }
    }

    /// Whether every other request would fail too.
    pub fn is_fatal(&self) -> bool {
        matches!(self, Error::Unreachable(_) | Error::Unauthenticated)
    }

    /// For a list of many failures.
    pub fn brief(&self) -> String {
        if self.code() == Some(403) { "forbidden".into() } else { self.to_string() }
    }
}

impl From<kube::Error> for Error {
    fn from(error: kube::Error) -> Error {
        let deepest = std::iter::successors(error.source(), |&cause| cause.source()).last();
        Error::Unreachable(deepest.map_or_else(|| error.to_string(), ToString::to_string))
    }
}

/// Makes an answer of a 404.
pub(super) fn unless_missing<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    unless_refused(404, outcome)
}

/// Makes an answer of a 409.
pub(super) fn unless_changed<T>(outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    unless_refused(409, outcome)
}

fn unless_refused<T>(code: u16, outcome: Result<T, Error>) -> Result<Option<T>, Error> {
    outcome.map(Some).or_else(|error| if error.code() == Some(code) { Ok(None) } else { Err(error) })
}

pub(super) fn with_query(path: &str, pairs: &[(&str, &str)]) -> String {
    let given = pairs.iter().filter(|(_, value)| !value.is_empty());
    format!("{path}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}

pub(super) async fn read(client: &kube::Client, path: &str, accept: &str) -> Result<Value, Error> {
    exchange(client, Method::GET, path, accept, (JSON, Value::null())).await
}

/// `body` is a media type and a value, which is null for none. A failure that may pass is tried again.
pub(super) async fn exchange(
    client: &kube::Client,
    method: Method,
    path: &str,
    accept: &str,
    body: (&str, &Value),
) -> Result<Value, Error> {
    let attempts = async {
        let (mut pauses, mut throttles, mut was_unauthenticated) = (PAUSES.into_iter(), 0..MOST_THROTTLES, false);
        loop {
            let bytes = if body.1.is_set() { json::to_vec(body.1) } else { Vec::new() };
            let request =
                Request::builder().method(&method).uri(path).header(ACCEPT, accept).header(CONTENT_TYPE, body.0);
            let request =
                request.body(bytes).map_err(|error| Error::Unfit(format!("cannot ask for {path}: {error}")))?;
            let (error, retry_after) = match fetch(client, request).await {
                Ok(response) => match answer(&response) {
                    Ok(value) => return Ok(value),
                    Err(error) => (error, retry_after(&response)),
                },
                Err(error) => (error.into(), None),
            };
            let pause = match (&error, error.code()) {
                // Once, since the client then gets new credentials, perhaps by asking the user.
                (Error::Unauthenticated, _) => (!replace(&mut was_unauthenticated, true)).then_some(PAUSES[0]),
                (_, Some(429)) => throttles.next().map(|_| retry_after.unwrap_or(Duration::from_secs(1))),
                // A write may have been made all the same.
                _ if method != Method::GET => None,
                (Error::Unreachable(_), _) | (_, Some(500 | 502..=504)) => {
                    pauses.next().map(|pause| retry_after.unwrap_or(pause).clamp(pause, LONGEST_PAUSE))
                }
                _ => None,
            };
            let Some(pause) = pause else { return Err(error) };
            tokio::time::sleep(pause).await;
        }
    };
    tokio::time::timeout(PATIENCE, attempts).await.unwrap_or(Err(Error::TimedOut))
}

async fn fetch(client: &kube::Client, request: Request<Vec<u8>>) -> Result<Response<Vec<u8>>, kube::Error> {
    let (head, body) = client.send(request.map(Into::into)).await?.into_parts();
    Ok(Response::from_parts(head, body.collect().await?.to_bytes().into()))
}

fn answer(response: &Response<Vec<u8>>) -> Result<Value, Error> {
    let code = response.status();
    match json::from_slice(response.body()) {
        _ if code == StatusCode::UNAUTHORIZED => Err(Error::Unauthenticated),
        Ok(value) if code.is_success() => Ok(value),
        Ok(value) if value["message"].is_set() => {
            Err(Error::Refused(Status::new(code.as_u16(), value["reason"].str(), value["message"].str())))
        }
        _ => Err(Error::Unexpected(code)),
    }
}

fn retry_after(response: &Response<Vec<u8>>) -> Option<Duration> {
    response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok().map(Duration::from_secs)
}
