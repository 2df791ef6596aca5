//! A Pod's `log`.

use bytes::Bytes;
use coracle_object::{FieldError, Status, Value};
use coracle_outbound::is_simulated_node;
use futures_util::stream::BoxStream;

use super::simulated_log::check_started;
use super::{Connector, Destination, container_of, kubelet};
use crate::Request;

/// The options that a kubelet takes, under the same names.
const PASSED_ON: [&str; 7] =
    ["follow", "limitBytes", "previous", "sinceSeconds", "sinceTime", "tailLines", "timestamps"];

pub enum Log {
    /// The Pod has no node yet.
    None,
    Simulated(BoxStream<'static, Bytes>),
    AtKubelet(Destination),
}

impl Connector {
    pub(super) async fn log(&self, request: &Request, options: &Value) -> Result<Log, Status> {
        let errors = validate(options);
        if !errors.is_empty() {
            return Err(Status::invalid("", "PodLogOptions", &request.name, &errors));
        }
        let pod = &request.live()?.value;
        let container = container_of(pod, options["container"].str())?;
        if pod.at("spec.nodeName").is_zero() {
            return Ok(Log::None);
        }
        let node = &self.node_of(request, pod)?.value;
        let peer = if !is_simulated_node(node) {
            self.kubelet(kubelet::address_of(node)?, !options["insecureSkipTLSVerifyBackend"].bool())?
        } else if let Some(peer) = self.programs_kubelet(pod, Some(container)) {
            check_started(pod, container, options["previous"].bool()).map_err(Status::bad_request)?;
            peer
        } else {
            return self.simulated_log(request, pod, container, options).await.map(Log::Simulated);
        };
        let given = PASSED_ON.into_iter().filter(|name| options[*name].is_set());
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Ok(Log::AtKubelet(Destination {
            peer,
            path: format!("/containerLogs/{}/{container}", request.key()),
            parameters: given.map(|name| (name, text(&options[name]))).collect(),
        }))
    }
}

fn validate(options: &Value) -> Vec<FieldError> {
    let below = |name: &str, least: i64, rule: &str| {
        options[name].as_int().filter(|number| *number < least).map(|number| FieldError::invalid(name, number, rule))
    };
    let since = match options["sinceSeconds"].is_set() && options["sinceTime"].is_set() {
        true => Some(FieldError::forbidden("[]", "at most one of `sinceTime` or `sinceSeconds` may be specified")),
        false => below("sinceSeconds", 1, "must be greater than 0"),
    };
    let errors = [
        below("tailLines", 0, "must be greater than or equal to 0"),
        below("limitBytes", 1, "must be greater than 0"),
        since,
        options["stream"].is_set().then(|| FieldError::forbidden("stream", "may not be specified")),
    ];
    errors.into_iter().flatten().collect()
}
