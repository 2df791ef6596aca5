//! Sending a review to an admission or conversion webhook, with the redirects and retries of Go's client.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_object::text::quote;
use coracle_object::{Key, Value, json};
use coracle_schema::go::Url;
use hyper::header::{ACCEPT, CONTENT_TYPE, HOST, REFERER, RETRY_AFTER, USER_AGENT};
use hyper::{Method, Response};

use super::{Address, Outbound, Peer, Trust, clean, outgoing, redirect, reply};

const MOST_RETRIES: usize = 10;
/// The first request counts too.
const MOST_HOPS: usize = 10;

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// The `clientConfig` cannot be used.
    #[error("{0}")]
    Configuration(String),
    #[error("{0}")]
    Failed(String),
}

/// One review on its way.
struct Delivery<'a> {
    outbound: &'a Outbound,
    client_config: &'a Value,
    /// Where each try begins.
    url: Url,
    review: Bytes,
}

/// One request of a try.
struct Hop {
    url: Url,
    method: Method,
    referer: Option<String>,
}

impl Outbound {
    /// Sends a review to where a `WebhookClientConfig` points, and gives the JSON that comes back.
    /// The timeout covers every try, and runs on real time, as the other end does.
    pub async fn post(&self, client_config: &Value, review: &Value, timeout: Duration) -> Result<Value, CallError> {
        let url = first_url(client_config, timeout)?;
        let delivery = Delivery { outbound: self, client_config, url, review: json::to_vec(review).into() };
        let Ok(response) = tokio::time::timeout(timeout, delivery.with_retries()).await else {
            return Err(failed(&redirect::spelt(&delivery.url), "context deadline exceeded"));
        };
        reply::read(&response?).map_err(|refusal| CallError::Failed(refusal.to_string()))
    }
}

fn first_url(client_config: &Value, timeout: Duration) -> Result<Url, CallError> {
    let service = &client_config["service"];
    let url = match client_config["url"].as_str() {
        Some(url) => Url::parse(url).map_err(CallError::Configuration)?,
        None => {
            let host = format!("{}.{}.svc:{}", service["name"].str(), service["namespace"].str(), service["port"]);
            Url { host, path: service["path"].str().into(), ..Url::default() }
        }
    };
    let (path, query) = (clean(&url.escaped_path()), format!("timeout={}s", timeout.as_secs()));
    Ok(Url { scheme: "https".into(), path, query, ..url })
}

fn failed(url: &str, why: impl std::fmt::Display) -> CallError {
    CallError::Failed(format!("Post {}: {why}", quote(url)))
}

/// How long the server asks to be left alone, if it asks to be tried again. A date is not understood.
fn retry_after(response: &Response<Vec<u8>>) -> Option<Duration> {
    if !matches!(response.status().as_u16(), 429 | 500..) {
        return None;
    }
    let seconds: i64 = response.headers().get(RETRY_AFTER)?.to_str().ok()?.parse().ok()?;
    Some(Duration::from_secs(seconds.max(0).unsigned_abs()))
}

impl Delivery<'_> {
    async fn with_retries(&self) -> Result<Response<Vec<u8>>, CallError> {
        for _ in 0..MOST_RETRIES {
            let response = self.with_redirects().await?;
            let Some(pause) = retry_after(&response) else { return Ok(response) };
            tokio::time::sleep(pause).await;
        }
        self.with_redirects().await
    }

    async fn with_redirects(&self) -> Result<Response<Vec<u8>>, CallError> {
        let mut hop = Hop { url: self.url.clone(), method: Method::POST, referer: None };
        let mut last_location = String::new();
        for _ in 0..MOST_HOPS {
            let response = self.send(&hop).await?;
            let Some((method, location)) = redirect::of(&response, hop.method) else { return Ok(response) };
            let from = redirect::spelt(&hop.url);
            let url = redirect::resolve(&hop.url, &location).map_err(|why| failed(&from, why))?;
            let leaves_tls = hop.url.scheme == "https" && url.scheme == "http";
            hop = Hop { url, method, referer: (!leaves_tls).then_some(from) };
            last_location = location;
        }
        Err(failed(&last_location, format!("stopped after {MOST_HOPS} redirects")))
    }

    async fn send(&self, Hop { url, method, referer }: &Hop) -> Result<Response<Vec<u8>>, CallError> {
        let peer = self.peer_for(url)?;
        let mut head = hyper::Request::builder()
            .method(method)
            .uri(redirect::target(url))
            .header(HOST, &url.host)
            .header(USER_AGENT, "kube-apiserver-admission")
            .header(CONTENT_TYPE, "application/json")
            .header(ACCEPT, "application/json, */*");
        if let Some(referer) = referer {
            head = head.header(REFERER, referer);
        }
        let body = if method == Method::POST { self.review.clone() } else { Bytes::new() };
        let request = head.body(outgoing(body)).map_err(|error| failed(&redirect::spelt(url), error))?;
        peer.exchange(request).await.map_err(|why| failed(&redirect::spelt(url), why))
    }

    fn peer_for(&self, url: &Url) -> Result<Arc<Peer>, CallError> {
        let refuse = |why: String| failed(&redirect::spelt(url), why);
        let (trust, usual_port) = match url.scheme.as_str() {
            "https" => (Trust::Webhook { bundle: self.client_config["caBundle"].to_str() }, 443),
            "http" => (Trust::Plain, 80),
            other => return Err(refuse(format!("unsupported protocol scheme {}", quote(other)))),
        };
        let (host, port) = match url.hostname_and_port() {
            ("", _) => return Err(refuse("http: no Host in request URL".into())),
            (host, "") => (host, usual_port),
            (host, port) => (host, port.parse().map_err(|_| refuse(format!("invalid port {port}")))?),
        };
        let mut address = Address { name: host.into(), host: host.into(), port };
        let service = &self.client_config["service"];
        if service.is_set() {
            // Wherever a Service sends the call on to, the certificate must be the Service's own.
            address.name = self.url.hostname_and_port().0.into();
            if address.host == address.name {
                let key = Key::new(service["namespace"].str(), service["name"].str());
                let resolved = self.outbound.resolve(&key, port);
                (address.host, address.port) = resolved.map_err(|unserved| refuse(unserved.explain(&key, port)))?;
            }
        }
        self.outbound.peer(address, trust).map_err(CallError::Configuration)
    }
}
