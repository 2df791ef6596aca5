//! Requests, and how they fail.

use std::error::Error as _;
use std::time::Duration;

use coracle_object::{Status, Value, json};
use http::header::{ACCEPT, CONTENT_TYPE, RETRY_AFTER};
use http::{Method, Request, StatusCode};
use http_body_util::BodyExt as _;

/// Longer than a webhook may take.
const PATIENCE: Duration = Duration::from_secs(60);
const TRIES: usize = 5;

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
    pub(super) fn is_fatal(&self) -> bool {
        matches!(self, Error::Unreachable(_) | Error::Unauthenticated)
    }

    /// For a list of many failures.
    pub(super) fn brief(&self) -> String {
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

/// `body` is a media type and a value, which is null for none.
pub(super) async fn exchange(
    client: &kube::Client,
    method: Method,
    path: &str,
    accept: &str,
    body: (&str, &Value),
) -> Result<Value, Error> {
    let attempts = async {
        let mut tries = 1..TRIES;
        loop {
            let bytes = if body.1.is_set() { json::to_vec(body.1) } else { Vec::new() };
            let request =
                Request::builder().method(&method).uri(path).header(ACCEPT, accept).header(CONTENT_TYPE, body.0);
            let request =
                request.body(bytes.into()).map_err(|error| Error::Unfit(format!("cannot ask for {path}: {error}")))?;
            let (head, answer) = client.send(request).await?.into_parts();
            let answer = json::from_slice(&answer.collect().await?.to_bytes());
            if head.status == StatusCode::TOO_MANY_REQUESTS && tries.next().is_some() {
                let seconds = head.headers.get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse().ok());
                tokio::time::sleep(Duration::from_secs(seconds.unwrap_or(1))).await;
                continue;
            }
            return match answer {
                _ if head.status == StatusCode::UNAUTHORIZED => Err(Error::Unauthenticated),
                Ok(value) if head.status.is_success() => Ok(value),
                Ok(value) if value["message"].is_set() => Err(Error::Refused(Status::new(
                    head.status.as_u16(),
                    value["reason"].str(),
                    value["message"].str(),
                ))),
                _ => Err(Error::Unexpected(head.status)),
            };
        }
    };
    tokio::time::timeout(PATIENCE, attempts).await.unwrap_or(Err(Error::TimedOut))
}
