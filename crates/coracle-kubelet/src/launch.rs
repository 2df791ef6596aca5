//! What a kubelet hands to the runtime for one container.

use std::collections::BTreeMap;

use coracle_object::Value;

use crate::environment::{ROOM, add_variables, expand_up_to};
use crate::{Objects, container_refusal, downward, service_variables};

#[derive(Debug)]
pub struct Launch {
    /// Empty leaves it to the image's entrypoint.
    pub command: Vec<String>,
    pub args: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub mounts: Vec<VolumeMount>,
}

#[derive(Debug, PartialEq)]
pub struct VolumeMount {
    pub volume: String,
    /// Absolute.
    pub path: String,
    pub sub_path: String,
    pub is_read_only: bool,
}

/// For a Pod that has its addresses. `services` are `kubernetes` of `default`, and then those of the Pod's namespace.
pub fn launch(pod: &Value, container: &Value, services: &[Value], objects: &dyn Objects) -> Result<Launch, String> {
    if let Some(refusal) = container_refusal(pod, container, objects) {
        return Err(refusal.message);
    }
    let too_long = || "argument list too long".to_owned();
    let mut variables = service_variables::of(pod, services);
    let downward = |source: &Value| downward::text(pod, container, source, objects);
    if !add_variables(&mut variables, pod, container, objects, &downward, ROOM) {
        return Err(too_long());
    }
    let mut room = ROOM;
    let mut expand = |text: &str| {
        let expanded = expand_up_to(room, text, |name| variables.get(name).cloned());
        room -= expanded.len();
        expanded
    };
    let command = container["command"].strings().map(&mut expand).collect();
    let args = container["args"].strings().map(&mut expand).collect();
    let mount = |mount: &Value| VolumeMount {
        volume: mount["name"].str().to_owned(),
        path: format!("/{}", mount["mountPath"].str().trim_matches('/')),
        sub_path: mount["subPathExpr"].as_str().map_or_else(|| mount["subPath"].str().to_owned(), &mut expand),
        is_read_only: mount["readOnly"].bool(),
    };
    let mounts = container["volumeMounts"].items().iter().map(mount).collect();
    if room == 0 {
        return Err(too_long());
    }
    Ok(Launch { command, args, variables: variables.into_iter().collect(), mounts })
}

/// A probe's command sees only the variables that are written out in the Pod.
pub fn probe_command(container: &Value, exec: &Value) -> Vec<String> {
    let written = |name: &str| {
        let variable = container["env"].items().iter().rfind(|variable| variable["name"] == name)?;
        Some(variable["value"].str().to_owned())
    };
    let mut room = ROOM;
    let expand = |word| {
        let expanded = expand_up_to(room, word, written);
        room -= expanded.len();
        expanded
    };
    exec["command"].strings().map(expand).collect()
}
