//! The admission and conversion webhooks that both servers call, on loopback.

use std::collections::HashMap;
use std::net::Ipv4Addr;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use coracle_object::text::to_base64;
use coracle_object::{Str, Value, json, value};
use http_body_util::BodyExt;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tokio::net::TcpListener;
use tokio::runtime::{Builder, Runtime};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;

/// A user whose requests no admission webhook hears of.
pub const UNSEEN: &str = "unseen";
pub const SEEN: &str = "seen";
/// A user whose objects get a label, and if they are custom resources, a field that their schema lacks.
pub const MUTATED: &str = "seen-and-mutated";

/// Admission requests, each with the name of its `webhook`, by server and by their user's UID.
type Heard = Mutex<HashMap<(usize, Str), Vec<Value>>>;

pub struct Webhooks {
    port: u16,
    authority: String,
    heard: Arc<Heard>,
    _runtime: Runtime,
}

impl Webhooks {
    pub fn start() -> Result<Webhooks> {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params.distinguished_name.push(DnType::CommonName, "authority");
        let (authority, key) = (CertifiedIssuer::self_signed(params, KeyPair::generate()?)?, KeyPair::generate()?);
        let leaf = CertificateParams::new([Ipv4Addr::LOCALHOST.to_string()])?.signed_by(&key, &authority)?;
        let tls = ServerConfig::builder_with_provider(coracle_auth::crypto_provider());
        let tls = tls.with_safe_default_protocol_versions()?.with_no_client_auth();
        let key = key.serialize_der().try_into().map_err(anyhow::Error::msg)?;
        let tls = TlsAcceptor::from(Arc::new(tls.with_single_cert(vec![leaf.der().clone()], key)?));

        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
        let listener = runtime.block_on(TcpListener::bind((Ipv4Addr::LOCALHOST, 0)))?;
        let (port, heard) = (listener.local_addr()?.port(), Arc::<Heard>::default());
        runtime.spawn(serve(listener, tls, heard.clone()));
        Ok(Webhooks { port, authority: to_base64(authority.pem()), heard, _runtime: runtime })
    }

    pub fn client_config(&self, server: usize, webhook: &str) -> Value {
        let url = format!("https://{}:{}/{server}/{webhook}", Ipv4Addr::LOCALHOST, self.port);
        value!({ "url": url, "caBundle": self.authority.as_str() })
    }

    /// `phase` is `mutating` or `validating`. One webhook hears each request as it was made, and another hears those of
    /// kinds with several versions in `v1`.
    pub fn configuration(&self, server: usize, phase: &str) -> Value {
        let webhook = |name: String, groups: Value, version: &str| {
            let condition = format!("request.userInfo.username.startsWith('{SEEN}')");
            value!({
                "name": format!("{name}.example.com"),
                "clientConfig": self.client_config(server, &name),
                "rules": [{ "apiGroups": groups, "apiVersions": [version], "operations": ["*"], "resources": ["*/*"] }],
                "matchConditions": [{ "name": "seen", "expression": condition }],
                "sideEffects": "None",
                "admissionReviewVersions": ["v1"],
                "timeoutSeconds": 30,
            })
        };
        let as_made = webhook(phase.to_owned(), value!(["*"]), "*");
        let converted = webhook(format!("{phase}-v1"), value!(["autoscaling", "example.com"]), "v1");
        value!({ "metadata": { "name": "differ" }, "webhooks": [as_made, converted] })
    }

    /// What a server has sent about a user with this UID, since that was last asked.
    pub fn take_heard(&self, server: usize, uid: &str) -> Vec<Value> {
        self.heard.lock().expect("no holder panics").remove(&(server, uid.into())).unwrap_or_default()
    }
}

async fn serve(listener: TcpListener, tls: TlsAcceptor, heard: Arc<Heard>) {
    while let Ok((socket, _)) = listener.accept().await {
        let (tls, heard) = (tls.clone(), heard.clone());
        tokio::spawn(async move {
            socket.set_nodelay(true)?;
            let service = service_fn(|request| answer(request, &heard));
            anyhow::Ok(http1::Builder::new().serve_connection(TokioIo::new(tls.accept(socket).await?), service).await?)
        });
    }
}

async fn answer(call: hyper::Request<Incoming>, heard: &Heard) -> Result<hyper::Response<String>> {
    let (head, body) = call.into_parts();
    let (server, webhook) = head.uri.path().trim_start_matches('/').split_once('/').unwrap_or_default();
    let review = json::from_slice(&body.collect().await?.to_bytes())?;
    let request = &review["request"];
    let mut response = if webhook == "convert" { convert(request) } else { admit(webhook, request) };
    response.set("uid", &request["uid"]);
    if webhook != "convert" {
        let (key, mut noted) = ((server.parse()?, request["userInfo"]["uid"].to_str()), request.clone());
        noted.set("uid", Value::Null);
        noted.set("webhook", webhook);
        heard.lock().expect("no holder panics").entry(key).or_default().push(noted);
    }
    let reply = value!({ "apiVersion": &review["apiVersion"], "kind": &review["kind"], "response": response });
    Ok(hyper::Response::builder().header("Content-Type", "application/json").body(reply.to_string())?)
}

fn admit(webhook: &str, request: &Value) -> Value {
    let object = &request["object"];
    if request["operation"] == "CONNECT" && webhook == "validating" {
        return value!({ "allowed": false, "status": { "message": "nothing is there to connect to" } });
    }
    if webhook != "mutating" || request["userInfo"]["username"] != MUTATED || object["metadata"].is_null() {
        return value!({ "allowed": true });
    }
    let mut labels = object["metadata"]["labels"].clone();
    labels.set("mutated", "yes");
    let mut operations = vec![value!({ "op": "add", "path": "/metadata/labels", "value": labels })];
    if request["kind"]["group"] == "example.com" && object["spec"]["colour"] == "two" {
        operations.push(value!({ "op": "add", "path": "/spec/stray", "value": 1 }));
    }
    value!({ "allowed": true, "patchType": "JSONPatch", "patch": to_base64(Value::from(operations).to_string()) })
}

/// `spec.size` of v1 is `spec.length` in the other versions. All else is passed on, whether or not they know it.
fn convert(request: &Value) -> Value {
    let version = &request["desiredAPIVersion"];
    let (from, to) = if version.str().ends_with("/v1") { ("length", "size") } else { ("size", "length") };
    let mut objects = request["objects"].clone();
    objects.edit_items(|object| {
        object.set("apiVersion", version);
        object.edit("spec", |spec| spec.remove(from).into_iter().for_each(|moved| spec.set(to, moved)));
    });
    value!({ "result": { "status": "Success" }, "convertedObjects": objects })
}
