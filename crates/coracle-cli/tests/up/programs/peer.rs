//! This test binary as a Pod's program: a small HTTP server that does what its path says.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};

use coracle_object::text::to_base64;
use coracle_object::{Value, json, value};
use coracle_parity::Client;

/// Its container. It listens on `port`, and prints which that is.
pub fn container(port: u16) -> Value {
    value!({
        "name": "main",
        "image": "peer",
        "args": ["--exact", "programs::peer::serve", "--ignored", "--nocapture"],
        "env": [{ "name": "PEER_PORT", "value": port.to_string() }],
    })
}

#[test]
#[ignore = "it is no test, but the program that the others run"]
fn serve() {
    let Ok(port) = std::env::var("PEER_PORT") else { return };
    // Without namespaces, it stays on the host's loopback.
    let host = if std::env::var_os("KUBECONFIG").is_some() { "127.0.0.1" } else { "0.0.0.0" };
    let listener = TcpListener::bind(format!("{host}:{port}")).unwrap();
    println!("listening on [{}]", listener.local_addr().unwrap().port());
    let mut sick = String::new();
    for mut stream in listener.incoming().flatten() {
        let mut lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let Some(first) = lines.next() else { continue };
        lines.for_each(drop);
        let path = first.split(' ').nth(1).unwrap();
        let (verb, rest) = path[1..].split_once('/').unwrap_or((&path[1..], ""));
        let text = match verb {
            "fetch" => fetch(rest).unwrap_or_else(|error| format!("{:?}", error.kind())),
            "api" => api_client().get(&format!("/{rest}")).unwrap().code.to_string(),
            "fail" => std::mem::replace(&mut sick, rest.to_owned()),
            _ => std::env::var("HOSTNAME").unwrap(),
        };
        let code = if verb == sick { 500 } else { 200 };
        _ = write!(stream, "HTTP/1.1 {code} \r\nConnection: close\r\nContent-Length: {}\r\n\r\n{text}", text.len());
    }
}

fn fetch(address: &str) -> std::io::Result<String> {
    let (mut stream, mut reply) = (TcpStream::connect(address)?, String::new());
    stream.write_all(b"GET /name HTTP/1.1\r\n\r\n")?;
    stream.read_to_string(&mut reply)?;
    Ok(reply.rsplit('\n').next().unwrap().to_owned())
}

/// As clients do it: `KUBECONFIG`, or else the in-cluster configuration.
fn api_client() -> Client {
    let read = |path: &str| std::fs::read_to_string(path).unwrap();
    let (cluster, token) = match std::env::var("KUBECONFIG") {
        Ok(file) => {
            let config = json::from_slice(read(&file).as_bytes()).unwrap();
            (config["clusters"][0]["cluster"].clone(), read(config["users"][0]["user"]["tokenFile"].str()))
        }
        Err(_) => {
            let [host, port] =
                ["HOST", "PORT"].map(|part| std::env::var(format!("KUBERNETES_SERVICE_{part}")).unwrap());
            let [authority, token] =
                ["ca.crt", "token"].map(|name| read(&format!("/var/run/secrets/kubernetes.io/serviceaccount/{name}")));
            let server = format!("https://{host}:{port}");
            (value!({ "server": server, "certificate-authority-data": to_base64(authority) }), token)
        }
    };
    let config = value!({
        "current-context": "it",
        "contexts": [{ "name": "it", "context": { "cluster": "it", "user": "it" } }],
        "clusters": [{ "name": "it", "cluster": cluster }],
        "users": [{ "name": "it", "user": { "token": token } }],
    });
    Client::from_kubeconfig(&config.to_string()).unwrap()
}

impl super::Lab {
    /// Starts a Pod of it on a port that is free, and gives that.
    pub fn peer(&self, name: &str, account: &str) -> u16 {
        let spec = value!({ "serviceAccountName": account, "containers": [container(0)] });
        self.up.post(super::PODS, &value!({ "metadata": { "name": name }, "spec": spec }));
        self.log_with(name, "]\n").split(['[', ']']).nth(1).unwrap().parse().unwrap()
    }

    /// Through the API server's proxy.
    pub fn ask(&self, pod: &str, port: u16, path: &str) -> String {
        self.text(&format!("{}/{pod}:{port}/proxy/{path}", super::PODS))
    }
}
