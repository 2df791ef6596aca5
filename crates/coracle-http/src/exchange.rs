//! What is known of one request, for the metrics and the logs. It holds no credential.

use std::net::IpAddr;
use std::sync::Arc;

use coracle_auth::Target;
use coracle_object::time::Timestamp;
use coracle_object::{Status, User};
use http::request::Parts;

use crate::audit::Trail;

pub(crate) struct Exchange<'a> {
    pub head: &'a Parts,
    pub source: IpAddr,
    pub received: Timestamp,
    pub verb: &'a str,
    /// `None` for a URL that is no resource.
    pub target: Option<Target<'a>>,
    pub dry_run: bool,
    pub caller: Option<Arc<User>>,
    pub impersonated: Option<Arc<User>>,
    /// `None` if it never got that far.
    pub allowed: Option<bool>,
    /// `None` unless an audit policy asks for this request.
    pub audit: Option<Arc<Trail>>,
    /// Looked up only for such a request.
    pub authorization_reason: String,
    pub code: u16,
    pub refusal: Option<Status>,
}
