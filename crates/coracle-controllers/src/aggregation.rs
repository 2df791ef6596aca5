//! What upstream's API server does for aggregated APIs, beside proxying.

pub mod authentication;
pub mod availability;
pub mod registration;

use crate::Config;
use crate::engine::{Controller, Spec, Tier};

const fn spec(name: &'static str, build: fn(&Config) -> Box<dyn Controller>) -> Spec {
    Spec { tier: Tier::Always, field_manager: "kube-apiserver", ..Spec::new(name, "system:apiserver", build) }
}
