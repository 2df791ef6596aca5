use std::io::{Read, Write};

use coracle_object::{json, value};
use tokio_tungstenite::tungstenite::protocol::Role;
use tokio_tungstenite::tungstenite::{Message, WebSocket};

use crate::backend::{Backend, Stream, echo, reply, send};
use crate::{Connection, Lab, PODS};

const SPDY: &str = "Connection: Upgrade\r\nUpgrade: SPDY/3.1\r\nX-Stream-Protocol-Version: v4.channel.k8s.io\r\n";
const EXIT: &str = r#"{"status":"Failure","reason":"NonZeroExitCode"}"#;

fn websocket(lab: &Lab, rest: &str, protocols: &str) -> (String, WebSocket<Connection>) {
    let headers = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: a2V5";
    let (head, stream) =
        lab.open(&format!("{PODS}/web/{rest}"), &format!("{headers}\r\nSec-WebSocket-Protocol: {protocols}\r\n"));
    (head, WebSocket::from_raw_socket(stream, Role::Client, None))
}

fn frame(stream: &mut Stream, first: u32, flags: u32, payload: &[u8]) {
    send(stream, [&first.to_be_bytes(), &(flags << 24 | payload.len() as u32).to_be_bytes(), payload].concat());
}

/// Copies stdin and resizes to stdout, and exits when stdin is closed. The headers are not compressed.
fn cat(stream: &mut Stream) -> Option<()> {
    send(stream, "HTTP/1.1 101 \r\nConnection: Upgrade\r\nUpgrade: SPDY/3.1\r\n\r\n");
    let mut streams = std::collections::HashMap::new();
    loop {
        let mut head = [0; 8];
        stream.read_exact(&mut head).ok()?;
        let mut payload = vec![0; u32::from_be_bytes([0, head[5], head[6], head[7]]) as usize];
        stream.read_exact(&mut payload).ok()?;
        match u32::from_be_bytes(*head.first_chunk()?) {
            0x8003_0001 => {
                let headers = String::from_utf8_lossy(&payload);
                let kind =
                    ["error", "stdin", "stdout", "stderr", "resize"].into_iter().find(|kind| headers.contains(kind))?;
                streams.insert(kind, u32::from_be_bytes(*payload.first_chunk()?));
                frame(stream, 0x8003_0002, 0, &payload[..4]);
            }
            0x8000_0000.. => {}
            id if head[4] == 1 && id == streams["stdin"] => {
                frame(stream, streams["error"], 1, EXIT.as_bytes());
                frame(stream, streams["stdout"], 1, &[]);
            }
            _ if payload == b"crash" => return stream.get_ref().sock.shutdown(std::net::Shutdown::Both).ok(),
            _ => frame(stream, streams["stdout"], 0, &payload),
        }
    }
}

fn until_closed(socket: &mut WebSocket<Connection>) -> Vec<Vec<u8>> {
    std::iter::from_fn(|| socket.read().ok().filter(Message::is_binary))
        .map(|message| message.into_data().to_vec())
        .collect()
}

#[test]
fn version_five_is_translated_with_resizing_the_end_of_input_and_the_exit_code() {
    let kubelet = Backend::start(|_, stream| _ = cat(stream));
    let lab = Lab::with_kubelet(&kubelet, true);
    let (head, mut socket) =
        websocket(&lab, "exec?command=cat&command=a+b&stdin=1&stdout=1&stderr=1&tty=1", "v5.channel.k8s.io");
    assert!(head.contains("sec-websocket-protocol: v5.channel.k8s.io"), "{head}");
    assert_eq!(
        kubelet.last().line(),
        "POST /exec/default/web/main?command=cat&command=a+b&error=1&input=1&output=1&tty=1"
    );
    for message in [&b"\x04size"[..], b"\x00text", b"\xff\x00"] {
        socket.send(Message::binary(message)).unwrap();
    }
    assert_eq!(
        until_closed(&mut socket),
        [&b"\x01"[..], b"\x01size", b"\x01text", &[b"\x03", EXIT.as_bytes()].concat()]
    );
}

#[test]
fn a_kubelet_that_goes_away_is_not_taken_for_a_command_that_succeeded() {
    let kubelet = Backend::start(|_, stream| _ = cat(stream));
    let lab = Lab::with_kubelet(&kubelet, true);
    let (_, mut socket) = websocket(&lab, "attach?stdin=1&stdout=1", "v5.channel.k8s.io");
    socket.send(Message::binary(&b"\x00crash"[..])).unwrap();
    let outcome = &until_closed(&mut socket)[1][1..];
    assert!(outcome.starts_with(br#"{"metadata":{},"status":"Failure","message":"#));
    assert_eq!(json::from_slice(outcome).unwrap()["reason"], "InternalError");
}

#[test]
fn other_protocols_pass_through_without_credentials_and_end_with_the_server() {
    let kubelet = Backend::start(|_, stream| echo(stream));
    let lab = Lab::with_kubelet(&kubelet, true);
    websocket(&lab, "exec?command=ls&stdout=1", "base64url.bearer.authorization.k8s.io.eA, v4.channel.k8s.io");
    assert_eq!(kubelet.last().header("sec-websocket-protocol"), ["v4.channel.k8s.io"]);

    let identity = "Authorization: Bearer own\r\nImpersonate-User: jo\r\nImpersonate-Group: system:masters\r\n";
    let (head, mut stream) = lab.open(&format!("{PODS}/web/portforward?ports=80,81"), &format!("{SPDY}{identity}"));
    let (heard, mut echoed) = (kubelet.last(), [0; 4]);
    assert!(head.starts_with("http/1.1 101") && !heard.head.contains("Impersonate") && !heard.head.contains("Bearer"));
    assert_eq!(heard.line(), "GET /portForward/default/web?port=80%2C81");
    stream.write_all(b"ping").and_then(|()| stream.read_exact(&mut echoed)).unwrap();
    assert_eq!(&echoed, b"ping");

    lab.runtime.block_on(lab.cluster.stop());
    assert_eq!(stream.read_exact(&mut echoed).unwrap_err().kind(), std::io::ErrorKind::UnexpectedEof);
}

#[test]
fn port_forwarding_is_tunnelled_in_a_websocket() {
    let kubelet = Backend::start(|_, stream| echo(stream));
    let lab = Lab::with_kubelet(&kubelet, true);
    let (head, mut socket) = websocket(&lab, "portforward", "SPDY/3.1+portforward.k8s.io");
    assert!(head.contains("sec-websocket-protocol: spdy/3.1+portforward.k8s.io"), "{head}");
    assert_eq!(kubelet.last().header("x-stream-protocol-version"), ["portforward.k8s.io"]);
    socket.send(Message::binary(&b"frame"[..])).unwrap();
    assert_eq!(socket.read().unwrap().into_data(), &b"frame"[..]);
}

#[test]
fn admission_judges_a_connection_by_its_options() {
    let kubelet = Backend::start(|_, stream| reply(stream, 404, "", "no such container"));
    let lab = Lab::with_kubelet(&kubelet, true);
    let rule =
        value!({ "apiGroups": [""], "apiVersions": ["v1"], "operations": ["CONNECT"], "resources": ["pods/exec"] });
    let spec = value!({ "matchConstraints": { "resourceRules": [rule] }, "validations": [{ "expression": "object.command != ['sh']" }] });
    let group = "/apis/admissionregistration.k8s.io/v1";
    lab.create(
        &format!("{group}/validatingadmissionpolicies"),
        value!({ "metadata": { "name": "shells" }, "spec": spec }),
    );
    let binding =
        value!({ "metadata": { "name": "shells" }, "spec": { "policyName": "shells", "validationActions": ["Deny"] } });
    lab.create(&format!("{group}/validatingadmissionpolicybindings"), binding);
    let code = |command: &str| lab.open(&format!("{PODS}/web/exec?command={command}"), SPDY).0[9..12].to_owned();
    assert_eq!([code("sh"), code("ls")], ["422", "404"]);
    assert_eq!(lab.get(&format!("{PODS}/web/exec?command=ls"))["message"], "Upgrade request required");
    assert_eq!(kubelet.lines().len(), 1);
}

#[test]
fn a_kubelet_cannot_redirect_a_session() {
    let kubelet = Backend::start(|_, stream| reply(stream, 302, "Location: https://127.0.0.1:1/\r\n", ""));
    let lab = Lab::with_kubelet(&kubelet, true);
    let passed_on = lab.open(&format!("{PODS}/web/exec?command=ls&stdout=1"), SPDY).0;
    for head in [passed_on, websocket(&lab, "exec?command=ls&stdout=1", "v5.channel.k8s.io").0] {
        assert!(head.starts_with("http/1.1 500") && !head.contains("location"), "{head}");
    }
}
