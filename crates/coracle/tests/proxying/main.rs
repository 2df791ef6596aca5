//! Requests that go on to other servers: kubelets, Services and aggregated APIs, all mocks on loopback.

mod aggregation;
mod autoscaling;
mod backend;
mod collecting;
mod connections;
mod logs;
mod proxy;
#[path = "../shared/mod.rs"]
mod shared;
mod streams;

use std::io::{BufReader, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::time::Duration;

use coracle::{Builder, Cluster};
use coracle_auth::{Credentials, client_config};
use coracle_object::text::{from_base64, to_base64};
use coracle_object::{Value, conditions, json, value};
use coracle_parity::{Client, Request};
use rustls::{ClientConnection, StreamOwned};
use tokio::runtime::Runtime;

use self::backend::{Backend, read_head};

const PODS: &str = "/api/v1/namespaces/default/pods";
const API_SERVICES: &str = "/apis/apiregistration.k8s.io/v1/apiservices";

type Connection = StreamOwned<ClientConnection, TcpStream>;

struct Lab {
    client: Client,
    cluster: Cluster,
    runtime: Runtime,
}

impl Lab {
    fn of(builder: Builder) -> Lab {
        let (client, cluster, runtime) = shared::start(builder);
        Lab { client, cluster, runtime }
    }

    /// With a Pod `web` on a node whose kubelet is the mock.
    fn with_kubelet(kubelet: &Backend, trusted: bool) -> Lab {
        let mut authority = tempfile::NamedTempFile::new().unwrap();
        authority.write_all(kubelet.authority.as_bytes()).unwrap();
        let builder = Cluster::builder().nodes(0).controllers("service-accounts");
        let lab = Lab::of(if trusted { builder.kubelet_certificate_authority(authority.path()) } else { builder });
        let status = value!({
            "addresses": [{ "type": "Hostname", "address": "real" }, { "type": "InternalIP", "address": "127.0.0.1" }],
            "daemonEndpoints": { "kubeletEndpoint": { "Port": kubelet.port } },
        });
        lab.create("/api/v1/nodes", value!({ "metadata": { "name": "real" }, "status": status }));
        lab.create(PODS, value!({ "metadata": { "name": "web" }, "spec": { "nodeName": "real", "containers": [{ "name": "main", "image": "web" }] } }));
        lab
    }

    /// With these groups served in `v1beta1` by the mock.
    fn with_extension(server: &Backend, groups: &[&str]) -> Lab {
        let lab = Lab::of(Cluster::builder().route_service(format!("default/api=127.0.0.1:{}", server.port)));
        for group in groups {
            let spec = value!({
                "group": *group,
                "version": "v1beta1",
                "groupPriorityMinimum": 2000,
                "versionPriority": 10,
                "service": { "namespace": "default", "name": "api" },
                "caBundle": to_base64(&server.authority),
            });
            lab.create(API_SERVICES, value!({ "metadata": { "name": format!("v1beta1.{group}") }, "spec": spec }));
        }
        lab.advance(0);
        lab
    }

    fn create(&self, path: &str, object: Value) {
        self.client.expect(&Request::new("POST", path).json(&object)).unwrap();
    }

    fn get(&self, path: &str) -> Value {
        self.client.get(path).unwrap().body
    }

    /// Returns once the controllers are idle.
    fn advance(&self, seconds: u64) {
        self.runtime.block_on(self.cluster.advance_clock(Duration::from_secs(seconds))).unwrap();
    }

    fn pem(&self, list: &str, path: &str) -> String {
        let config = json::from_slice(self.cluster.kubeconfig().as_bytes()).unwrap();
        String::from_utf8(from_base64(config[list][0].at(path).str()).unwrap()).unwrap()
    }

    /// As the administrator.
    fn connect(&self, protocol: &str) -> Connection {
        let own = Credentials {
            certificate: self.pem("users", "user.client-certificate-data"),
            key: self.pem("users", "user.client-key-data"),
        };
        let mut tls =
            client_config(Some(self.pem("clusters", "cluster.certificate-authority-data").as_bytes()), Some(&own))
                .unwrap();
        tls.alpn_protocols = vec![protocol.into()];
        let socket = TcpStream::connect(self.cluster.url().trim_start_matches("https://")).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        StreamOwned::new(ClientConnection::new(Arc::new(tls), "localhost".try_into().unwrap()).unwrap(), socket)
    }

    /// Sends a GET with these header lines, and gives the head of the reply, in lower case, and the connection.
    fn open(&self, target: &str, headers: &str) -> (String, Connection) {
        let mut stream = self.connect("http/1.1");
        write!(stream, "GET {target} HTTP/1.1\r\nHost: api\r\n{headers}\r\n").unwrap();
        (read_head(&mut BufReader::with_capacity(1, &mut stream)).to_lowercase(), stream)
    }
}

fn condition<'a>(object: &'a Value, kind: &str) -> &'a Value {
    conditions::find(&object["status"], kind)
}
