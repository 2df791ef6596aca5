//! What a kubelet would refuse to run, with its reasons and messages. Simulated nodes act on these answers, and
//! `coracle check` and `coracle why` report them.
//!
//! Each function is pure, and takes a Pod, or a Pod template that has been given a name and a namespace. A kubelet's
//! stages are, in order, [`admission_refusal`], [`mount_refusals`], [`device_refusal`], [`sandbox_refusal`] and
//! [`container_refusal`]. Whether the Pod fits its node is not judged here.
//!
//! For a container that is really run, [`launch`] and [`files`] give its arguments, variables and volumes, and
//! [`ContainerRuntime`] is what runs it.
//!
//! This crate is a part of Coracle and has no stable interface of its own: depend on `coracle`.

mod admission;
mod container;
mod devices;
mod downward;
mod environment;
mod files;
mod images;
mod launch;
mod probes;
mod references;
mod runtime;
mod sandbox;
mod service_variables;
#[cfg(test)]
mod tests;
mod volumes;

use coracle_object::resources::CSI_DRIVERS;
use coracle_object::{GroupResource, Value};

pub use admission::admission_refusal;
pub use container::container_refusal;
pub use devices::{device_claim_name, device_refusal};
pub use files::{File, Files, files, holds_files, token_projections};
pub use images::{image_matches, repository};
pub use launch::{Launch, VolumeMount, launch, probe_command};
pub use probes::{Probe, port_number, unknown_port};
pub use references::{Reference, references};
pub use runtime::{ContainerRuntime, Exit, News, Order, Orders, PROGRAM_PREFIX, Report, Runtime};
pub use sandbox::{host_names, is_starved, sandbox_refusal};
pub use volumes::{claim_name, files_refusal, mount_refusals, mounted_volumes, persistent_volume};

/// The objects that a Pod may name.
pub trait Objects {
    /// The namespace is empty for a resource that has none.
    fn get(&self, resource: &GroupResource, namespace: &str, name: &str) -> Option<&Value>;

    /// Whether something that is missing is to be taken as there.
    fn is_assumed(&self, _namespace: &str, _missing: &Reference) -> bool {
        false
    }

    /// Whether the Pod's node has this CSI driver.
    fn has_csi_driver(&self, name: &str) -> bool {
        self.get(&CSI_DRIVERS, "", name).is_some()
    }
}

/// Why a Pod or a container does not start.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    /// Of the Pod's status, the container's state or the Event, whichever a kubelet uses.
    pub reason: String,
    pub message: String,
    /// The object or key whose absence is the cause, if that is the cause.
    pub missing: Option<Reference>,
}

impl Refusal {
    pub fn new(reason: impl Into<String>, message: impl Into<String>) -> Refusal {
        Refusal { reason: reason.into(), message: message.into(), missing: None }
    }

    fn for_lack_of(self, missing: &Reference) -> Refusal {
        Refusal { missing: Some(missing.clone()), ..self }
    }
}

/// All but the ephemeral ones, which have no resources.
fn containers_with_resources(spec: &Value) -> impl Iterator<Item = &Value> {
    spec["containers"].items().iter().chain(spec["initContainers"].items())
}

/// As a kubelet's messages name a Pod.
pub fn full_name(pod: &Value) -> String {
    let meta = pod.meta();
    format!("{}_{}({})", meta.name(), meta.namespace(), meta.uid())
}
