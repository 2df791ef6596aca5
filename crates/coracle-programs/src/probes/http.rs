//! HTTP and gRPC probes.

use std::error::Error;
use std::sync::Arc;

use bytes::Bytes;
use coracle_object::Value;
use coracle_object::resources::NODES;
use coracle_object::text::quote;
use http_body_util::{BodyExt, Full, Limited};
use hyper::client::conn::{http1, http2};
use hyper::header::{HeaderName, LOCATION};
use hyper::{Request, Response};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::task::JoinSet;
use tokio_rustls::TlsConnector;

use super::handlers::{Failure, Target};

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

const MOST_REDIRECTS: usize = 10;

fn first_path(action: &Value) -> String {
    format!("/{}", action["path"].str().trim_start_matches('/'))
}

pub fn url(target: &Target, action: &Value) -> String {
    format!("{}://{}{}", action["scheme"].str().to_lowercase(), target.address, first_path(action))
}

/// Only a redirect to another path is followed. Any other counts as a success.
pub async fn get(target: &Target<'_>, action: &Value) -> Result<(), Failure> {
    let failed = |why: &str| Failure::Failed(format!("Get {}: {why}", quote(&url(target, action))));
    let mut path = first_path(action);
    for _ in 0..MOST_REDIRECTS {
        let reply = fetch(target, action, &path).await.map_err(|error| failed(&error.to_string()))?;
        let location = reply.headers().get(LOCATION).and_then(|location| location.to_str().ok());
        match (reply.status().as_u16(), location) {
            (301..=303 | 307 | 308, Some(next)) if next.starts_with('/') => path = next.to_owned(),
            (200..400, _) => return Ok(()),
            (code, _) => return Err(Failure::Answered(format!("HTTP probe failed with statuscode: {code}"))),
        }
    }
    Err(failed(&format!("stopped after {MOST_REDIRECTS} redirects")))
}

fn user_agent(target: &Target) -> String {
    let node = target.run.node.api.stored(&NODES, "", target.run.object["spec"]["nodeName"].str());
    let version = node.as_ref().map_or("", |node| node.value["status"]["nodeInfo"]["kubeletVersion"].str());
    format!("kube-probe/{}", version.trim_start_matches('v').split('.').take(2).collect::<Vec<_>>().join("."))
}

async fn fetch(target: &Target<'_>, action: &Value, path: &str) -> Fallible<Response<()>> {
    let mut request = Request::get(path.replace(' ', "%20")).body(Full::<Bytes>::default())?;
    for header in action["httpHeaders"].items() {
        request
            .headers_mut()
            .try_append(header["name"].str().parse::<HeaderName>()?, header["value"].str().parse()?)?;
    }
    let (host, agent) = (target.address.to_string(), user_agent(target));
    for (name, text) in [("host", host.as_str()), ("user-agent", &agent), ("accept", "*/*"), ("connection", "close")] {
        request.headers_mut().try_entry(name)?.or_try_insert(text.parse()?)?;
    }
    let socket = target.connect().await?;
    if action["scheme"] != "HTTPS" {
        return exchange(socket, request).await;
    }
    // A kubelet does not verify the certificate.
    let tls = TlsConnector::from(Arc::new(coracle_auth::client_config(None, None)?));
    exchange(tls.connect(target.address.ip().into(), socket).await?, request).await
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    request: Request<Full<Bytes>>,
) -> Fallible<Response<()>> {
    let (mut sender, connection) =
        http1::Builder::new().title_case_headers(true).handshake(TokioIo::new(stream)).await?;
    let mut driving = JoinSet::new();
    driving.spawn(connection);
    let (head, body) = sender.send_request(request).await?.into_parts();
    // Hanging up on a server that is still writing would fill its log with errors.
    _ = Limited::new(body, 10 << 10).collect().await;
    Ok(Response::from_parts(head, ()))
}

pub async fn check_grpc_health(target: &Target<'_>, service: &str) -> Result<(), Failure> {
    let failed = |error| Failure::Failed(format!("error: health rpc probe failed: {error}"));
    let status = match ask_grpc_health(target, service).await.map_err(failed)?[..] {
        // After five bytes of framing, the first field.
        [_, _, _, _, _, 8, 1, ..] => return Ok(()),
        [_, _, _, _, _, 8, 2, ..] => "NOT_SERVING",
        [_, _, _, _, _, 8, 3, ..] => "SERVICE_UNKNOWN",
        _ => "UNKNOWN",
    };
    Err(Failure::Answered(format!("service unhealthy (responded with {})", quote(status))))
}

/// `grpc.health.v1.Health/Check`, whose request and reply have one field each.
async fn ask_grpc_health(target: &Target<'_>, service: &str) -> Fallible<Bytes> {
    let (mut message, mut length) = (vec![0x0a], service.len());
    while length >= 0x80 {
        message.push(length as u8 | 0x80);
        length >>= 7;
    }
    message.push(length as u8);
    message.extend(service.bytes());
    let framed = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
    let request = Request::post(format!("http://{}/grpc.health.v1.Health/Check", target.address))
        .header("content-type", "application/grpc")
        .header("te", "trailers")
        .header("user-agent", user_agent(target))
        .body(Full::new(Bytes::from(framed)))?;
    let (mut sender, connection) =
        http2::handshake(TokioExecutor::new(), TokioIo::new(target.connect().await?)).await?;
    let mut driving = JoinSet::new();
    driving.spawn(connection);
    let (head, body) = sender.send_request(request).await?.into_parts();
    if let Some(problem) = head.headers.get("grpc-message") {
        return Err(String::from_utf8_lossy(problem.as_bytes()).into());
    }
    Ok(Limited::new(body, 10 << 10).collect().await?.to_bytes())
}
