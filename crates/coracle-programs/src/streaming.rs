//! The kubelet's server, to which the API server passes `log`, `exec`, `attach` and `portforward` as to a real one.
//! It listens nowhere: each connection is made in memory, after the API server has authorized the request.
//!
//! Start at `connect` below.

mod exec;
mod port_forward;
mod session;
mod spdy;
mod websocket;

use std::convert::Infallible;
use std::sync::Arc;

use bytes::Bytes;
use coracle_object::text::quote;
use coracle_object::time::add_seconds;
use coracle_object::{Key, Value};
use futures_util::StreamExt;
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::StatusCode;
use hyper::body::{Frame, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::io::DuplexStream;

use crate::log::Selection;
use crate::{Programs, Run};

type Request = hyper::Request<Incoming>;
type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;

struct Query(Vec<(String, String)>);

impl Query {
    fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |(own, _)| own == name).map(|(_, text)| text.as_str())
    }

    fn is_on(&self, name: &str) -> bool {
        self.all(name).any(|text| matches!(text, "1" | "true"))
    }

    fn parsed<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.all(name).next()?.parse().ok()
    }
}

pub fn connect(programs: Arc<Programs>) -> DuplexStream {
    let (client, server) = tokio::io::duplex(64 << 10);
    // The API server keeps idle connections, which must not keep the runtime in turn.
    let programs = Arc::downgrade(&programs);
    let service = service_fn(move |request| {
        let programs = programs.upgrade();
        async move {
            let response = match programs {
                Some(programs) => answer(&programs, request).await,
                None => text(StatusCode::SERVICE_UNAVAILABLE, "the cluster has stopped"),
            };
            Ok::<_, Infallible>(response)
        }
    });
    tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(server), service).with_upgrades());
    client
}

fn text(code: StatusCode, text: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Full::new(text.into()).boxed_unsync());
    *response.status_mut() = code;
    response
}

async fn answer(programs: &Programs, request: Request) -> Response {
    let uri = request.uri().clone();
    let query = Query(form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect());
    let mut segments = uri.path().split('/').skip(1);
    let [verb, namespace, name, container] = [(); 4].map(|()| segments.next().unwrap_or_default());
    let key = Key::new(namespace, name);
    if verb == "portForward" {
        let network = async { programs.pod(&key)?.network().await };
        return match network.await {
            Some(network) => port_forward::serve(request, &query, key, network),
            None => text(StatusCode::NOT_FOUND, "pod does not exist"),
        };
    }
    let run = find_run(programs, &key, container, query.is_on("previous"));
    if verb == "containerLogs" {
        return run.map_or_else(|| text(StatusCode::OK, ""), |run| log(&run, &query));
    }
    match run.and_then(|run| Some((run.place()?, run))) {
        Some((place, run)) => exec::serve(request, &query, run, place, verb == "attach"),
        None => text(StatusCode::INTERNAL_SERVER_ERROR, format!("container not found ({})", quote(container))),
    }
}

fn find_run(programs: &Programs, key: &Key, container: &str, previous: bool) -> Option<Arc<Run>> {
    let pod = programs.node.stored_pod(key)?;
    let lists = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"].into_iter();
    let status: &Value = lists.flat_map(|list| pod["status"][list].items()).find(|it| it["name"] == container)?;
    let holder = if previous { &status["lastState"]["terminated"] } else { status };
    programs.pod(key)?.run(holder["containerID"].str())
}

fn log(run: &Run, query: &Query) -> Response {
    let recent = query.parsed("sinceSeconds").map(|seconds: i64| add_seconds(run.node.api.now(), -seconds));
    let selection = Selection {
        follow: query.is_on("follow"),
        timestamps: query.is_on("timestamps"),
        since: recent.or(query.parsed("sinceTime")),
        tail_lines: query.parsed("tailLines"),
        limit_bytes: query.parsed("limitBytes"),
    };
    let frames = run.log.read(selection).map(|bytes| Ok(Frame::data(bytes)));
    Response::new(StreamBody::new(frames).boxed_unsync())
}
