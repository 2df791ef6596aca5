//! What the recorded suite cannot show: WebSockets, compression, and the warning on removed versions.

use std::io::Read as _;
use std::net::TcpStream;

use coracle_object::text::to_base64;
use coracle_object::{json, value};
use coracle_parity::Request;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject as _;
use rustls::{ClientConfig, ClientConnection, RootCertStore, StreamOwned};
use tempfile::tempdir;
use tokio_tungstenite::tungstenite::{self, ClientRequestBuilder};

use crate::process::Up;

const SECRETS: &str = "/api/v1/namespaces/default/secrets";

#[test]
fn a_watch_over_websocket_takes_its_token_as_a_subprotocol_and_sends_a_message_for_each_event() {
    let folder = tempdir().unwrap();
    std::fs::write(folder.path().join("tokens.csv"), "browse,root,1,system:masters\n").unwrap();
    let up = Up::start(folder.path(), &["--data-dir=data", "--token-auth-file=tokens.csv"]);
    up.post(SECRETS, &value!({ "metadata": { "name": "before" } }));

    let mut roots = RootCertStore::empty();
    roots.add(CertificateDer::from_pem_file(folder.path().join("data/pki/ca.crt")).unwrap()).unwrap();
    let config =
        ClientConfig::builder_with_provider(coracle_auth::crypto_provider()).with_safe_default_protocol_versions();
    let config = config.unwrap().with_root_certificates(roots).with_no_client_auth();
    let address = up.get("/api")["serverAddressByClientCIDRs"][0]["serverAddress"].to_str();
    let session = ClientConnection::new(config.into(), "localhost".try_into().unwrap()).unwrap();
    let request =
        ClientRequestBuilder::new(format!("wss://{address}{SECRETS}?watch=1&timeoutSeconds=60").parse().unwrap())
            .with_sub_protocol(format!("base64url.bearer.authorization.k8s.io.{}", to_base64("browse")))
            .with_sub_protocol("watch");
    let stream = StreamOwned::new(session, TcpStream::connect(address.as_str()).unwrap());
    let (mut socket, response) = tungstenite::client(request, stream).unwrap();
    assert_eq!(response.headers()["Sec-WebSocket-Protocol"], "watch");

    up.post(SECRETS, &value!({ "metadata": { "name": "after" } }));
    for name in ["before", "after"] {
        let event = json::from_slice(socket.read().unwrap().into_text().unwrap().as_bytes()).unwrap();
        assert_eq!((event["type"].str(), event["object"].meta().name()), ("ADDED", name));
    }
}

#[test]
fn only_a_large_reply_is_compressed() {
    let folder = tempdir().unwrap();
    let up = Up::start(folder.path(), &["--ephemeral"]);
    let list = || up.client.send_unparsed(&Request::new("GET", SECRETS).header("Accept-Encoding", "gzip")).unwrap().1;
    assert_eq!(json::from_slice(&list()).unwrap()["kind"], "SecretList");

    up.post(SECRETS, &value!({ "metadata": { "name": "large" }, "stringData": { "text": "x".repeat(200_000) } }));
    let mut plain = Vec::new();
    flate2::read::GzDecoder::new(list().as_slice()).read_to_end(&mut plain).unwrap();
    assert_eq!(json::from_slice(&plain).unwrap()["items"], up.get(SECRETS)["items"]);
}

#[test]
fn a_removed_version_is_served_only_on_request_and_with_a_warning() {
    let (folder, path) = (tempdir().unwrap(), "/apis/extensions/v1beta1/deployments");
    assert_eq!(Up::start(folder.path(), &["--ephemeral"]).client.get(path).unwrap().code, 404);
    let reply = Up::start(folder.path(), &["--ephemeral", "--legacy-apis"]).client.get(path).unwrap();
    assert_eq!(reply.body["kind"], "DeploymentList");
    assert_eq!(
        reply.warnings(),
        ["extensions/v1beta1 Deployment is deprecated in v1.8+, unavailable in v1.16+; use apps/v1 Deployment"]
    );
}

#[test]
fn a_low_soft_limit_on_open_files_does_not_limit_connections() {
    let (folder, mut limited) = (tempdir().unwrap(), std::process::Command::new("sh"));
    let script = r#"ulimit -Sn 40; exec "$0" up --port=0 --data-dir=. >/dev/null"#;
    limited.args(["-c", script, env!("CARGO_BIN_EXE_coracle")]).current_dir(&folder);
    let up = Up::spawn(&mut limited, folder.path().join("kubeconfig"));
    let address = up.url().replace("https://", "");
    let held: Vec<_> = (0..50).map(|_| TcpStream::connect(&address).unwrap()).collect();
    assert_eq!(up.get(SECRETS)["kind"], "SecretList");
    // A server that was short of files would have answered only after hanging up on the first ones.
    held[0].set_nonblocking(true).unwrap();
    assert_eq!(held[0].peek(&mut [0]).unwrap_err().kind(), std::io::ErrorKind::WouldBlock);
}
