//! The subresources that lead to a kubelet. No kubelet can be reached, so this is what comes before dialling one.

use coracle_object::{Status, Value};

use crate::{Api, Request};

const CONNECTING: [&str; 5] = ["attach", "exec", "log", "portforward", "proxy"];

impl Request {
    pub fn connects(&self) -> bool {
        CONNECTING.contains(&self.subresource.as_str())
    }
}

impl Api {
    /// Succeeds only for the log of a Pod that has no node yet, which is empty.
    pub fn connect(&self, request: &Request, container: &str) -> Result<(), Status> {
        let (target, subresource) = (request.live()?, request.subresource.as_str());
        let spec = &target.value["spec"];
        if matches!(subresource, "attach" | "exec" | "log") {
            check_container(spec, &request.name, container).map_err(Status::bad_request)?;
        }
        match subresource {
            "log" if spec["nodeName"].is_zero() => Ok(()),
            _ if subresource != "proxy" && spec["nodeName"].is_zero() => {
                Err(Status::bad_request(format!("pod {} does not have a host assigned", request.name)))
            }
            _ => {
                let message = format!("{subresource} needs a real kubelet, and Coracle cannot reach one yet");
                Err(Status::new(501, "NotImplemented", message))
            }
        }
    }
}

fn check_container(spec: &Value, pod: &str, container: &str) -> Result<(), String> {
    let lists = ["initContainers", "containers", "ephemeralContainers"].into_iter();
    let names: Vec<_> = lists.flat_map(|list| spec[list].items()).map(|each| each["name"].str()).collect();
    match container {
        "" if spec["containers"].items().len() == 1 => Ok(()),
        "" => Err(format!("a container name must be specified for pod {pod}, choose one of: [{}]", names.join(" "))),
        _ if names.contains(&container) => Ok(()),
        _ => Err(format!("container {container} is not valid for pod {pod}")),
    }
}
