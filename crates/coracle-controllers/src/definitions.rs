//! The controllers of CustomResourceDefinitions. They are part of the API server, and always run.

pub mod cleanup;
pub mod naming;

use crate::Config;
use crate::engine::{Controller, Spec, Tier};

const fn spec(name: &'static str, build: fn(&Config) -> Box<dyn Controller>) -> Spec {
    Spec { tier: Tier::Always, field_manager: "kube-apiserver", ..Spec::new(name, "system:apiserver", build) }
}
