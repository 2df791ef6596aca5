//! Joining as a kubelet does, and what a node can do afterwards.

mod credentials;
mod serving;
mod tokens;

use std::process::{Command, Output};

use coracle_object::text::to_base64;
use coracle_object::{Value, value};
use coracle_parity::{Client, Request, wait_until, yaml};
use rcgen::{CertificateParams, DnType, KeyPair};
use tempfile::{TempDir, tempdir};

use crate::process::{PATIENCE, Up};

const REQUESTS: &str = "/apis/certificates.k8s.io/v1/certificatesigningrequests";
const CLIENT: [&str; 2] = ["kubernetes.io/kube-apiserver-client-kubelet", "client auth"];

struct Site {
    up: Up,
    _folder: TempDir,
}

/// The path of the request that was made for a node, and its key.
fn ask(client: &Client, node: &str, [signer, usage]: [&str; 2], names: &[&str]) -> (String, KeyPair) {
    let mut params = CertificateParams::new(Vec::from_iter(names.iter().map(ToString::to_string))).unwrap();
    params.distinguished_name.push(DnType::CommonName, format!("system:node:{node}"));
    params.distinguished_name.push(DnType::OrganizationName, "system:nodes");
    let key = KeyPair::generate().unwrap();
    let pem = params.serialize_request(&key).unwrap().pem().unwrap();
    let spec = value!({ "request": to_base64(pem), "signerName": signer, "usages": ["digital signature", usage] });
    let request =
        Request::new("POST", REQUESTS).json(&value!({ "metadata": { "generateName": "csr-" }, "spec": spec }));
    (format!("{REQUESTS}/{}", client.expect(&request).unwrap().meta().name()), key)
}

fn wait_for(client: &Client, path: &str, holds: impl Fn(&Value) -> bool) -> Value {
    client.wait_for(path, PATIENCE, holds).unwrap()
}

fn certificate(client: &Client, request: &str) -> Value {
    wait_for(client, request, |request| request.at("status.certificate").is_set()).at("status.certificate").clone()
}

impl Site {
    fn start(flags: &[&str]) -> Site {
        let folder = tempdir().unwrap();
        Site { up: Up::start(folder.path(), &[&["--ephemeral", "--nodes=0"], flags].concat()), _folder: folder }
    }

    fn attempt(&self, arguments: &[&str]) -> Output {
        Command::new(env!("CARGO_BIN_EXE_coracle"))
            .args(arguments)
            .env("KUBECONFIG", &self.up.kubeconfig)
            .output()
            .unwrap()
    }

    fn run(&self, arguments: &[&str]) -> String {
        let output = self.attempt(arguments);
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// Trades a token for a certificate, and registers a Node with these addresses.
    fn join(&self, node: &str, addresses: &[&str]) -> Client {
        let bootstrap = self.run(&["token", "create"]);
        let newcomer = Client::from_kubeconfig(&bootstrap).unwrap();
        let (request, key) = ask(&newcomer, node, CLIENT, &[]);
        let user = value!({ "client-certificate-data": certificate(&newcomer, &request), "client-key-data": to_base64(key.serialize_pem()) });
        let mut config = yaml::parse(&bootstrap).unwrap();
        config["users"].items_mut()[0].set("user", user);
        let client = Client::from_kubeconfig(&config.to_string()).unwrap();
        let addresses: Value =
            addresses.iter().map(|&address| value!({ "type": "Hostname", "address": address })).collect();
        let object = value!({ "metadata": { "name": node }, "status": { "addresses": addresses } });
        client.expect(&Request::new("POST", "/api/v1/nodes").json(&object)).unwrap();
        client
    }
}
