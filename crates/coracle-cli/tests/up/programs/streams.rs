//! Logs, exec, attach and port-forward. Version 5 of exec goes over SPDY behind the API server, and version 4 does not.

use std::io::Read as _;
use std::net::TcpStream;
use std::sync::Arc;

use coracle_auth::{Credentials, client_config};
use coracle_object::text::from_base64;
use rustls::{ClientConnection, StreamOwned};
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tokio_tungstenite::tungstenite::{Message, WebSocket, client};

use super::*;

const V4: &str = "v4.channel.k8s.io";
const V5: &str = "v5.channel.k8s.io";

struct Session {
    socket: WebSocket<StreamOwned<ClientConnection, TcpStream>>,
    channels: [Vec<u8>; 4],
}

impl Session {
    fn open(lab: &Lab, rest: &str, protocol: &str) -> Session {
        let user = lab.kubeconfig()["users"][0]["user"].clone();
        let [certificate, key] = ["client-certificate-data", "client-key-data"]
            .map(|field| String::from_utf8(from_base64(user[field].str()).unwrap()).unwrap());
        let tls = Arc::new(client_config(None, Some(&Credentials { certificate, key })).unwrap());
        let address = lab.up.url().replace("https://", "");
        let tcp = TcpStream::connect(&address).unwrap();
        tcp.set_read_timeout(Some(PATIENCE)).unwrap();
        let stream = StreamOwned::new(ClientConnection::new(tls, "localhost".try_into().unwrap()).unwrap(), tcp);
        let mut request = format!("wss://{address}{PODS}/{rest}").into_client_request().unwrap();
        request.headers_mut().insert("sec-websocket-protocol", protocol.parse().unwrap());
        Session { socket: client(request, stream).unwrap().0, channels: Default::default() }
    }

    fn exec(lab: &Lab, script: &str, options: &str, protocol: &str) -> Session {
        let script = percent_encoding::utf8_percent_encode(script, percent_encoding::NON_ALPHANUMERIC);
        Session::open(lab, &format!("web/exec?command=sh&command=-c&command={script}&stdout=1&{options}"), protocol)
    }

    fn send(&mut self, channel: u8, bytes: &[u8]) {
        self.socket.send(Message::binary([&[channel], bytes].concat())).unwrap();
    }

    /// Reads until the channel has this text, or to the end.
    fn read(&mut self, until: Option<(usize, &str)>) -> [String; 4] {
        let text =
            |channels: &[Vec<u8>; 4]| channels.each_ref().map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        while !until.is_some_and(|(channel, wanted)| text(&self.channels)[channel].contains(wanted)) {
            match self.socket.read() {
                Ok(Message::Binary(bytes)) => self.channels[usize::from(bytes[0])].extend(&bytes[1..]),
                Ok(Message::Close(_)) if until.is_none() => break,
                other => panic!("{other:?} after {:?}", text(&self.channels)),
            }
        }
        text(&self.channels)
    }
}

#[test]
fn exec_runs_beside_the_program_with_input_output_and_an_exit_code() {
    in_both_ways(|lab| {
        let rest = "{volumes: [{name: v, emptyDir: {}}], container: {env: [{name: WHO, value: me}], volumeMounts: [{name: v, mountPath: /v}]}}";
        lab.shell("web", "echo shared > /v/file; echo up; exec sleep 600", rest);
        lab.log_with("web", "up\n");
        for protocol in [V4, V5] {
            let mut session = Session::exec(
                &lab,
                "read -r word; echo $word $WHO; cat /v/file >&2; exit 3",
                "stdin=1&stderr=1",
                protocol,
            );
            session.send(0, b"hello\n");
            let [_, stdout, stderr, outcome] = session.read(None);
            assert_eq!([stdout, stderr], ["hello me\n", "shared\n"]);
            if protocol == V4 {
                assert_eq!(session.socket.get_mut().read(&mut [0]).unwrap(), 0);
            }
            assert_eq!(parse(&outcome)["details"]["causes"], parse("[{reason: ExitCode, message: '3'}]"));
        }
        let mut session = Session::exec(&lab, "wc -c; head -c 1000000 /dev/zero", "stdin=1", V5);
        session.send(0, &[7; 300_000]);
        session.send(255, &[0]);
        let [_, stdout, _, outcome] = session.read(None);
        assert_eq!(
            (stdout.trim_start().len(), parse(&outcome)["status"].str()),
            ("300000\n".len() + 1_000_000, "Success")
        );

        let [.., outcome] = Session::open(&lab, "web/exec?command=no-such-command&stdout=1", V5).read(None);
        assert!(outcome.contains("no-such-command") && outcome.contains("No such file"), "{outcome}");
    });
}

#[test]
fn a_terminal_has_a_size_and_turns_control_c_into_a_signal() {
    in_both_ways(|lab| {
        lab.shell("web", "exec sleep 600", "");
        lab.pod("web", is_ready);
        let script = "trap 'echo interrupted; exit' INT; while :; do stty size; sleep 0.05; done";
        let mut session = Session::exec(&lab, script, "stdin=1&tty=1", V5);
        session.send(4, b"{\"Width\":91,\"Height\":17}\n");
        session.read(Some((1, "17 91\r\n")));
        session.send(0, b"\x03");
        assert!(session.read(None)[1].contains("interrupted"));
    });
}

#[test]
fn attach_joins_the_program_and_a_followed_log_ends_with_it() {
    in_both_ways(|lab| {
        lab.shell("web", "echo up; cat; echo end", "{restartPolicy: Never, container: {stdin: true, stdinOnce: true}}");
        lab.log_with("web", "up\n");
        let followed = std::thread::scope(|scope| {
            let following = scope.spawn(|| lab.log("web", "follow=true"));
            let mut session = Session::open(&lab, "web/attach?stdin=1&stdout=1", V5);
            session.send(0, b"hello\n");
            session.send(255, &[0]);
            assert_eq!(session.read(None)[1], "hello\nend\n");
            following.join().unwrap()
        });
        assert_eq!([followed, lab.log("web", "tailLines=1")], ["up\nhello\nend\n", "end\n"]);
    });
}

#[test]
fn port_forward_leads_to_the_pods_loopback() {
    in_both_ways(|lab| {
        let port = lab.peer("web", "default");
        let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut session = Session::open(&lab, &format!("web/portforward?ports={port},{closed}"), V4);
        session.send(0, b"GET /name HTTP/1.1\r\n\r\n");
        let [data, _, _, error] = session.read(None);
        assert!(data.ends_with("\r\n\r\nweb") && error.contains("connection refused"), "{data} {error}");
        assert_eq!(session.channels[1], port.to_le_bytes());
    });
}
