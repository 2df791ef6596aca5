//! An etcd that lets only root compact.

use std::convert::Infallible;
use std::future::ready;

use http::{HeaderMap, HeaderValue, Request, Response};
use http_body_util::{BodyExt as _, Full};
use hyper::body::{Bytes, Incoming};
use hyper::server::conn::http2;
use hyper::service::service_fn;
use hyper_util::rt::{TokioExecutor, TokioIo};
use tempfile::tempdir;
use tokio::net::TcpListener;

use crate::process::refusal;

/// It finds no key, and denies everything else.
async fn serve(listener: TcpListener) {
    let answer = |request: Request<Incoming>| {
        let code = if request.uri().path().ends_with("/Range") { "0" } else { "7" };
        let trailers = HeaderMap::from_iter([("grpc-status".parse().unwrap(), HeaderValue::from_static(code))]);
        let empty_message = Full::new(Bytes::from_static(if code == "0" { &[0; 5] } else { &[] }));
        ready(Ok::<_, Infallible>(Response::new(empty_message.with_trailers(ready(Some(Ok(trailers)))))))
    };
    while let Ok((stream, _)) = listener.accept().await {
        tokio::spawn(
            http2::Builder::new(TokioExecutor::new()).serve_connection(TokioIo::new(stream), service_fn(answer)),
        );
    }
}

#[test]
fn a_server_that_may_not_compact_does_not_start_unless_that_is_left_to_others() {
    let (folder, runtime) = (tempdir().unwrap(), tokio::runtime::Runtime::new().unwrap());
    let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
    let etcd = format!("--etcd=http://{}", listener.local_addr().unwrap());
    runtime.spawn(serve(listener));
    let said = refusal(folder.path(), &[&etcd, "--pki-dir=pki", "--port=0"]);
    assert!(said.contains("only root compact") && said.contains("--auto-compaction-retention"), "{said}");
    assert!(!folder.path().join("pki").exists());
    // It then gets as far as its first write.
    let said = refusal(folder.path(), &[&etcd, "--pki-dir=pki", "--port=0", "--etcd-compaction-interval=0"]);
    assert!(!said.contains("compact") && folder.path().join("pki").exists(), "{said}");
}
