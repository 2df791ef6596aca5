//! A blocking Kubernetes client that hides nothing: codes, headers and bodies arrive as they were sent.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use coracle_object::{Value, json};
use ureq::http::{self, HeaderMap};
use ureq::tls::TlsConfig;
use ureq::{Agent, Body};

use crate::kubeconfig::Kubeconfig;
use crate::path::map_entries;

#[derive(Clone, Debug, Default)]
pub struct Request {
    pub method: String,
    /// With its query, already escaped.
    pub path: String,
    /// An empty value leaves a header out.
    pub headers: Vec<(String, String)>,
    pub body: Option<Vec<u8>>,
    /// Leaves out the kubeconfig's credentials.
    pub anonymous: bool,
}

impl Request {
    pub fn new(method: &str, path: impl Into<String>) -> Request {
        Request { method: method.to_owned(), path: path.into(), ..Request::default() }
    }

    pub fn json(self, body: &Value) -> Request {
        let media_type = if self.method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        Request { body: Some(json::to_vec(body)), ..self }.header("Content-Type", media_type)
    }

    /// Replaces any earlier header of this name.
    pub fn header(mut self, name: &str, value: &str) -> Request {
        self.headers.retain(|(other, _)| !other.eq_ignore_ascii_case(name));
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }
}

#[derive(Clone, Debug)]
pub struct Reply {
    pub code: u16,
    /// Parsed if it is JSON, and otherwise a string.
    pub body: Value,
    headers: HeaderMap,
}

impl Reply {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.code)
    }

    /// Without the ways in which 1.17 and 1.34 differ on every request, whatever its API version.
    pub(crate) fn in_any_release(mut self) -> Reply {
        self.headers.remove("Warning");
        let is_obsolete =
            |key: &str, value: &Value| key == "selfLink" || (key == "creationTimestamp" && value.is_null());
        self.body = map_entries(&self.body, &|key, value| (!is_obsolete(key, &value)).then_some(value));
        self
    }

    pub fn header(&self, name: &str) -> Vec<String> {
        self.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).collect()
    }

    /// The text of each `Warning` header.
    pub fn warnings(&self) -> Vec<String> {
        let unquote = |header: String| match header.strip_prefix("299 - ").map(|text| json::from_slice(text.as_bytes()))
        {
            Some(Ok(Value::String(text))) => text.to_string(),
            _ => header,
        };
        self.header("Warning").into_iter().map(unquote).collect()
    }
}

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

/// Asks until `done` says yes, less often the longer it takes, and tells whether it did within `patience`.
pub fn wait_until(patience: Duration, mut done: impl FnMut() -> Result<bool>) -> Result<bool> {
    let began = Instant::now();
    while !done()? {
        if began.elapsed() > patience {
            return Ok(false);
        }
        std::thread::sleep((began.elapsed() / 20).clamp(Duration::from_millis(1), Duration::from_millis(500)));
    }
    Ok(true)
}
