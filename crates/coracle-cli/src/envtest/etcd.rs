//! The stand-in for etcd. Harnesses only wait for its health, so it stores nothing: it tells the API server its
//! data folder, and the API server keeps its objects there.

use std::convert::Infallible;
use std::os::unix::ffi::OsStrExt as _;
use std::os::unix::fs::DirBuilderExt as _;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::future::join_all;
use http::{HeaderValue, Response, StatusCode, Uri};
use http_body_util::Full;
use hyper::body::Bytes;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::TcpListener;

use super::Failure;
use super::go_flags::Flag;

pub const FOLDER_ROUTE: &str = "/coracle/v1/data-dir";
/// Is on that route's answer under `--unsafe-no-fsync`.
pub const NO_FSYNC_HEADER: &str = "coracle-unsafe-no-fsync";

const HELP: &str =
    "Coracle, standing in for etcd. It answers /health, and lends its data folder to Coracle's kube-apiserver.
It does not speak etcd's protocol.

Options:
  --data-dir DIR              Where the API server keeps its objects [default: default.etcd]
  --listen-client-urls LIST   Where to listen [default: http://localhost:2379]
  --unsafe-no-fsync           Let the API server write without waiting for the disk

Example:
  etcd --data-dir=data --listen-client-urls=http://127.0.0.1:2379";

/// What a lone member that keeps no log has no use for.
const MOOT: [&str; 8] = [
    "advertise-client-urls",
    "initial-advertise-peer-urls",
    "initial-cluster",
    "initial-cluster-state",
    "initial-cluster-token",
    "listen-peer-urls",
    "name",
    "wal-dir",
];

/// These would keep someone out, or might.
const PROTECTIVE: [&str; 6] =
    ["auth-token", "cert-file", "client-cert-auth", "config-file", "key-file", "trusted-ca-file"];

pub async fn run(flags: Vec<Flag>) -> Result<(), Failure> {
    if let Some(asked) = flags.iter().find(|flag| flag.asks_for_help() || flag.name == "version") {
        println!("{}", if asked.asks_for_help() { HELP } else { "etcd Version: 3.6.4+coracle" });
        return Ok(());
    }
    let (mut folder, mut urls) = (PathBuf::from("default.etcd"), "http://localhost:2379");
    let mut skips_fsync = false;
    for flag in &flags {
        match flag.name.as_str() {
            "data-dir" => folder = flag.text().into(),
            "listen-client-urls" => urls = flag.text(),
            "unsafe-no-fsync" => skips_fsync = flag.switch().ok_or("--unsafe-no-fsync takes true or false")?,
            name if MOOT.contains(&name) => {}
            name if PROTECTIVE.contains(&name) && flag.switch() != Some(false) => {
                return Err(format!("Coracle's etcd has no --{name}, and ignoring it would weaken security; leave it out, or use a real etcd").into());
            }
            name => tracing::warn!("Coracle's etcd ignores --{name}"),
        }
    }
    let made =
        std::fs::DirBuilder::new().recursive(true).mode(0o700).create(&folder).and_then(|()| folder.canonicalize());
    let folder =
        made.map_err(|error| format!("cannot use {}: {error}; choose another --data-dir", folder.display()))?;
    let mut listeners = Vec::new();
    for url in urls.split(',') {
        let address = plain_address(url)
            .ok_or_else(|| format!("invalid --listen-client-urls: {url:?} is not http://HOST:PORT"))?;
        let bound = TcpListener::bind(&address).await;
        listeners.push(
            bound.map_err(|error| format!("cannot listen on {address}: {error}; choose other --listen-client-urls"))?,
        );
    }
    let folder = Bytes::copy_from_slice(folder.as_os_str().as_bytes());
    join_all(listeners.into_iter().map(|listener| serve(listener, &folder, skips_fsync))).await;
    Ok(())
}

/// The `HOST:PORT` of a URL without TLS.
pub fn plain_address(url: &str) -> Option<String> {
    let url: Uri = url.parse().ok()?;
    (url.scheme_str().unwrap_or("http") == "http").then_some(format!("{}:{}", url.host()?, url.port_u16()?))
}

async fn serve(listener: TcpListener, folder: &Bytes, skips_fsync: bool) {
    loop {
        let Ok((stream, _)) = listener.accept().await else {
            // Usually there are no file descriptors left, which takes time to mend.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let folder = folder.clone();
        let service = service_fn(move |request| {
            std::future::ready(Ok::<_, Infallible>(answer(request.uri().path(), &folder, skips_fsync)))
        });
        tokio::spawn(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(stream), service));
    }
}

fn answer(path: &str, folder: &Bytes, skips_fsync: bool) -> Response<Full<Bytes>> {
    let (code, body) = match path {
        "/health" => (StatusCode::OK, r#"{"health":"true","reason":""}"#.into()),
        "/livez" | "/readyz" => (StatusCode::OK, "ok\n".into()),
        FOLDER_ROUTE => (StatusCode::OK, folder.clone()),
        _ => (StatusCode::NOT_FOUND, "this is Coracle, which does not speak etcd's protocol\n".into()),
    };
    let mut response = Response::new(Full::new(body));
    *response.status_mut() = code;
    if skips_fsync {
        response.headers_mut().insert(NO_FSYNC_HEADER, HeaderValue::from_static("true"));
    }
    response
}
