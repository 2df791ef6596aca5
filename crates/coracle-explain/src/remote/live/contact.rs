//! Whether the cluster still answers. A quiet watch and a dead one look the same, so it has to be asked.

use std::sync::Arc;
use std::time::Duration;

use coracle_object::{Str, json};
use http::{Request, StatusCode};
use http_body_util::BodyExt as _;
use tokio::sync::watch::Sender;
use tokio::time::{sleep, timeout};

use super::Live;
use crate::remote::{Error, Source, discovery};

const INTERVAL: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(5);
/// Reading it takes the cluster's storage too, and its UID tells one cluster from another.
const LANDMARK: &str = "/api/v1/namespaces/kube-system";

/// Says what went wrong.
pub(super) async fn until_lost(source: &Source, live: &Sender<Live>) -> String {
    let mut known = None;
    loop {
        let check = async {
            // One dropped connection is no loss of contact.
            let uid = match identity(source).await {
                Ok(uid) => uid,
                Err(_) => identity(source).await?,
            };
            Ok::<_, Error>((uid, source.now().await))
        };
        let (uid, now) = match timeout(PATIENCE, check).await {
            Ok(Ok(answer)) => answer,
            Ok(Err(error)) => return in_words(&error),
            Err(_) => return silence(),
        };
        if uid.is_some_and(|uid| *known.get_or_insert_with(|| uid.clone()) != uid) {
            return "another cluster has taken its place".into();
        }
        live.send_if_modified(|live| {
            live.now = now;
            false
        });
        sleep(INTERVAL).await;
    }
}

/// Waits for the cluster, or for one that has taken its place, and finds out what it serves.
pub(super) async fn regain(lost: &Source, live: &Sender<Live>, reopen: &impl AsyncFn() -> Option<Source>) -> Source {
    loop {
        sleep(INTERVAL).await;
        let trouble = match timeout(PATIENCE, identity(lost)).await {
            Ok(Ok(_)) => match discovery::discover(&lost.client).await {
                Ok(catalog) => return Source { catalog: Arc::new(catalog), ..lost.clone() },
                Err(error) => in_words(&error),
            },
            Ok(Err(error)) => {
                if is_about_credentials(&error)
                    && let Some(source) = reopen().await
                {
                    return source;
                }
                in_words(&error)
            }
            Err(_) => silence(),
        };
        live.send_if_modified(|live| live.cut_off.replace(trouble.clone()) != Some(trouble));
    }
}

/// `None` for a user who may not read it. The request is sent once: patience would hide why it fails.
async fn identity(source: &Source) -> Result<Option<Str>, Error> {
    let request = Request::get(LANDMARK).body(Vec::new().into()).map_err(|error| Error::Unfit(error.to_string()))?;
    let (head, body) = source.client.send(request).await?.into_parts();
    let answer = json::from_slice(&body.collect().await?.to_bytes()).unwrap_or_default();
    match head.status {
        StatusCode::OK if answer["kind"] == "Namespace" => Ok(Some(answer.meta().uid().into())),
        StatusCode::FORBIDDEN | StatusCode::NOT_FOUND | StatusCode::TOO_MANY_REQUESTS => Ok(None),
        StatusCode::UNAUTHORIZED => Err(Error::Unauthenticated),
        other => Err(Error::Unexpected(other)),
    }
}

fn is_about_credentials(error: &Error) -> bool {
    matches!(error, Error::Unauthenticated)
        || matches!(error, Error::Unreachable(cause) if cause.contains("certificate"))
}

fn in_words(error: &Error) -> String {
    match error {
        Error::Unreachable(cause) if !is_about_credentials(error) => format!("cannot reach the cluster: {cause}"),
        _ => error.to_string(),
    }
}

fn silence() -> String {
    format!("the cluster has not answered for {} seconds", PATIENCE.as_secs())
}
