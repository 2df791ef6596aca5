//! What upstream's API server does for aggregated APIs, beside proxying.

pub mod authentication;
pub mod availability;
pub mod registration;
