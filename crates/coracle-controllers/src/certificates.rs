//! The controllers that approve, sign and clean up requests for certificates, and publish the cluster's trust bundle.

pub mod approval;
pub mod cleaner;
mod serving;
mod signers;
pub mod signing;
pub mod trust_bundle;

use std::sync::Arc;

use coracle_api::Api;
use coracle_auth::{Authority, CertificateRequest};
use coracle_object::text::from_base64;
use coracle_object::{GroupResource, conditions};

use crate::cluster::Item;

static REQUESTS: GroupResource = GroupResource::of("certificates.k8s.io", "certificatesigningrequests");
const ACCOUNT: &str = "certificate-controller";

/// What the decisions about certificates take beyond the view.
pub struct CsrAuthority {
    /// Says what a requester may do, and what the real time is.
    pub api: Arc<Api>,
    pub authority: Arc<Authority>,
    /// The names in the API server's own certificate, which no node may have in its.
    pub server_names: Vec<String>,
}

impl std::fmt::Debug for CsrAuthority {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Certifier").finish_non_exhaustive()
    }
}

fn has(request: &Item, condition: &str) -> bool {
    conditions::find(&request["status"], condition).is_set()
}

fn is_issued(request: &Item) -> bool {
    !request.at("status.certificate").is_zero()
}

fn asked_in(request: &Item) -> Option<CertificateRequest> {
    CertificateRequest::parse(&from_base64(request.at("spec.request").str())?)
}
