//! The log of a container on a simulated node, served as a kubelet would.

use std::sync::Arc;

use bytes::Bytes;
use coracle_object::selector::{FieldSelector, FieldTerm};
use coracle_object::text::quote;
use coracle_object::time::{Clock, Timestamp, add_seconds};
use coracle_object::{Status, Value};
use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream};

use super::Connector;
use crate::{ListOptions, Request, Watch, read};

/// What simulated containers print.
pub trait SimulatedLogs: Send + Sync {
    /// All that the container's latest run has printed, or the run before it, oldest first.
    /// `status` is its entry in the Pod's status. It has started, so there is such a run.
    fn lines(&self, pod: &Value, status: &Value, previous: bool) -> Vec<LogLine>;
}

pub struct LogLine {
    pub time: Timestamp,
    /// With its newline, if it has one.
    pub text: String,
}

struct Reader {
    source: Option<Arc<dyn SimulatedLogs>>,
    clock: Arc<dyn Clock>,
    container: String,
    options: Value,
    /// How many lines have been sent or skipped.
    seen: usize,
    room: usize,
}

fn status_of<'a>(pod: &'a Value, container: &str) -> &'a Value {
    let lists = ["containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses"].into_iter();
    let mut statuses = lists.flat_map(|list| pod["status"][list].items());
    statuses.find(|status| status["name"] == container).unwrap_or(Value::null())
}

pub(super) fn check_started(pod: &Value, container: &str, previous: bool) -> Result<(), String> {
    let status = status_of(pod, container);
    let (state, has_ended_before) = (&status["state"], status.at("lastState.terminated").is_set());
    let subject = format!("container {} in pod {}", quote(container), quote(pod.meta().name()));
    Err(match state.at("waiting.reason").str() {
        _ if status.is_null() => format!("{subject} is not available"),
        _ if previous && !has_ended_before => format!("previous terminated {subject} not found"),
        _ if has_ended_before || state["running"].is_set() || state["terminated"].is_set() => return Ok(()),
        "ErrImagePull" => format!("{subject} is waiting to start: image can't be pulled"),
        "ImagePullBackOff" => format!("{subject} is waiting to start: trying and failing to pull image"),
        "" => format!("{subject} is waiting to start - no logs yet"),
        reason => format!("{subject} is waiting to start: {reason}"),
    })
}

impl Connector {
    pub(super) async fn simulated_log(
        &self,
        request: &Request,
        pod: &Value,
        container: &str,
        options: &Value,
    ) -> Result<BoxStream<'static, Bytes>, Status> {
        let previous = options["previous"].bool();
        check_started(pod, container, previous).map_err(Status::bad_request)?;
        let room = options["limitBytes"].as_int().and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX);
        let mut reader = Reader {
            source: self.simulated_logs.get().cloned(),
            clock: self.clock.clone(),
            container: container.into(),
            options: options.clone(),
            seen: 0,
            room,
        };
        let first = stream::iter([reader.read(pod, options["tailLines"].as_int())]);
        let status = status_of(pod, container);
        if !options["follow"].bool() || previous || status.at("state.running").is_null() {
            return Ok(first.boxed());
        }
        let named = FieldTerm { field: "metadata.name".into(), value: request.name.to_string(), equal: true };
        let only_this = ListOptions { fields: FieldSelector(vec![named]), ..ListOptions::default() };
        let watch = read::watch(&self.store, &request.about(&request.namespace, ""), &only_this).await?;
        Ok(first.chain(reader.follow(watch, status["containerID"].clone())).boxed())
    }
}

impl Reader {
    /// The lines that have not been seen yet.
    fn read(&mut self, pod: &Value, tail: Option<i64>) -> Bytes {
        let (options, status) = (&self.options, status_of(pod, &self.container));
        let source = self.source.as_ref();
        let lines = source.map(|logs| logs.lines(pod, status, options["previous"].bool())).unwrap_or_default();
        let skipped = tail.map_or(self.seen, |tail| lines.len().saturating_sub(tail.try_into().unwrap_or(usize::MAX)));
        let since = options["sinceSeconds"].as_int().map(|seconds| add_seconds(self.clock.now(), -seconds));
        let since = since.or(options["sinceTime"].time()).unwrap_or(Timestamp::MIN);
        let shown = |LogLine { time, text }: &LogLine| match options["timestamps"].bool() {
            true => format!("{time:.9} {text}"),
            false => text.clone(),
        };
        let text: String = lines.iter().skip(skipped).filter(|line| line.time >= since).map(shown).collect();
        let length = text.len().min(self.room);
        (self.seen, self.room) = (self.seen.max(lines.len()), self.room - length);
        Bytes::from(text).slice(..length)
    }

    /// Goes on until the run ends.
    fn follow(self, watch: Watch, run: Value) -> BoxStream<'static, Bytes> {
        let next = async |(mut reader, mut watch, run): (Reader, Watch, Value)| {
            if reader.room == 0 || !watch.changed().await {
                return None;
            }
            let Some(event) = watch.read().await.ok()?.pop() else { return Some((Bytes::new(), (reader, watch, run))) };
            let status = status_of(&event.object.value, &reader.container);
            if event.kind == "DELETED" || status["containerID"] != run {
                return None;
            }
            let text = reader.read(&event.object.value, None);
            if status.at("state.running").is_null() {
                reader.room = 0;
            }
            Some((text, (reader, watch, run)))
        };
        stream::unfold((self, watch, run), next).boxed()
    }
}
