//! What all Pods share.

use std::net::SocketAddr;
use std::sync::Arc;

use coracle_api::Api;
use coracle_kubelet::Report;
use coracle_object::resources::PODS;
use coracle_object::{Key, Value};
use coracle_sandbox::Sandbox;
use tokio::sync::mpsc::UnboundedSender;

use crate::Program;

pub struct Config {
    pub api: Arc<Api>,
    /// Of two that match an image, the later counts.
    pub programs: Vec<Program>,
    pub sandbox: Sandbox,
    /// Where the API server shows a certificate for the `kubernetes` Service.
    pub api_address: SocketAddr,
    /// What signs that certificate.
    pub root_ca_pem: String,
}

pub(crate) struct Node {
    pub config: Config,
    pub reports: UnboundedSender<Report>,
}

impl std::ops::Deref for Node {
    type Target = Config;

    fn deref(&self) -> &Config {
        &self.config
    }
}

impl Node {
    pub fn program_for(&self, image: &str) -> Option<&Program> {
        self.programs.iter().rfind(|program| program.stands_for(image))
    }

    pub fn is_isolated(&self) -> bool {
        self.sandbox.why_plain().is_none()
    }

    pub fn stored_pod(&self, key: &Key) -> Option<Value> {
        self.api.stored(&PODS, key.namespace(), key.name()).map(|pod| pod.value.clone())
    }
}
