//! A blocking Kubernetes client that hides nothing: codes, headers and bodies arrive as they were sent.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use coracle_object::{Value, json};
use ureq::http;
use ureq::tls::TlsConfig;
use ureq::{Agent, Body};

use crate::kubeconfig::Kubeconfig;
use crate::{Reply, Request, wait_until};

#[derive(Clone)]
pub struct Client {
    server: String,
    token: Option<String>,
    known: Agent,
    anonymous: Agent,
}

impl Client {
    pub fn from_kubeconfig(text: &str) -> Result<Client> {
        let config = Kubeconfig::parse(text)?;
        let (known, anonymous) = (agent(config.tls(config.certificate.clone())), agent(config.tls(None)));
        Ok(Client { server: config.server, token: config.token, known, anonymous })
    }

    pub fn from_file(kubeconfig: &Path) -> Result<Client> {
        let read = || Client::from_kubeconfig(&std::fs::read_to_string(kubeconfig)?);
        read().with_context(|| format!("cannot use the kubeconfig {}", kubeconfig.display()))
    }

    pub fn get(&self, path: &str) -> Result<Reply> {
        self.send(&Request::new("GET", path))
    }

    pub fn send(&self, request: &Request) -> Result<Reply> {
        read_whole(self.open(request)?)
    }

    /// The code and the bytes, for a benchmark that must not time the client's parser.
    pub fn send_unparsed(&self, request: &Request) -> Result<(u16, Vec<u8>)> {
        let (head, body) = self.open(request)?.into_parts();
        Ok((head.status.as_u16(), body.into_with_config().read_to_vec()?))
    }

    /// The body of a request that has to succeed.
    pub fn expect(&self, request: &Request) -> Result<Value> {
        let reply = self.send(request)?;
        ensure!(reply.is_success(), "{} {}: {} {}", request.method, request.path, reply.code, reply.body["message"]);
        Ok(reply.body)
    }

    /// The body at `path`, once it is as wanted.
    pub fn wait_for(&self, path: &str, patience: Duration, holds: impl Fn(&Value) -> bool) -> Result<Value> {
        let mut body = Value::Null;
        let came = wait_until(patience, || {
            body = self.get(path)?.body;
            Ok(holds(&body))
        })?;
        ensure!(came, "{path} is still {body}");
        Ok(body)
    }

    /// A reply whose body lists the first `count` events, or all that came before the server ended the watch.
    pub fn watch(&self, request: &Request, count: usize) -> Result<Reply> {
        let response = self.open(request)?;
        if !response.status().is_success() {
            return read_whole(response);
        }
        let (head, body) = response.into_parts();
        let events = BufReader::new(body.into_reader()).lines().take(count);
        let events = events.map(|line| Ok(json::from_slice(line?.as_bytes())?)).collect::<Result<Value>>()?;
        Ok(Reply { code: head.status.as_u16(), body: events, headers: head.headers })
    }

    /// A response that stays open, and is never read, until it is dropped.
    pub fn open_unread(&self, request: &Request) -> Result<impl Sized + use<>> {
        let response = self.open(request)?;
        ensure!(response.status().is_success(), "{} {}: {}", request.method, request.path, response.status());
        Ok(response)
    }

    fn open(&self, request: &Request) -> Result<http::Response<Body>> {
        let mut head =
            http::Request::builder().method(&*request.method).uri(format!("{}{}", self.server, request.path));
        for (name, value) in request.headers.iter().filter(|(_, value)| !value.is_empty()) {
            head = head.header(name, value);
        }
        if let Some(token) = self.token.as_ref().filter(|_| !request.anonymous) {
            head = head.header("Authorization", format!("Bearer {token}"));
        }
        let agent = if request.anonymous { &self.anonymous } else { &self.known };
        let response = match &request.body {
            Some(body) => agent.run(head.body(body)?),
            None => agent.run(head.body(())?),
        };
        response.with_context(|| format!("no answer to {} {}", request.method, request.path))
    }
}

fn agent(tls: TlsConfig) -> Agent {
    Agent::config_builder()
        .tls_config(tls)
        .proxy(None)
        .http_status_as_error(false)
        .allow_non_standard_methods(true)
        .max_redirects(0)
        .max_idle_connections(32)
        .max_idle_connections_per_host(32)
        .max_response_header_size(1 << 20)
        .timeout_recv_response(Some(Duration::from_secs(90)))
        .timeout_per_read(Some(Duration::from_secs(90)))
        .user_agent("parity/v1")
        .accept("application/json")
        .build()
        .new_agent()
}

fn read_whole(response: http::Response<Body>) -> Result<Reply> {
    let (head, body) = response.into_parts();
    let is_json = body.mime_type() == Some("application/json");
    let mut bytes = Vec::new();
    body.into_reader().read_to_end(&mut bytes)?;
    let parsed = if is_json { json::from_slice(&bytes).ok() } else { None };
    let body = parsed.unwrap_or_else(|| String::from_utf8_lossy(&bytes).as_ref().into());
    Ok(Reply { code: head.status.as_u16(), body, headers: head.headers })
}
