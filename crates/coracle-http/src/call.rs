//! What every route is given.

use std::sync::Arc;

use coracle_object::User;
use coracle_object::text::parse_bool;
use http::HeaderName;
use http::header::USER_AGENT;
use http::request::Parts;

use crate::Server;
use crate::audit::Trail;
use crate::limits::Seat;
use crate::query::Query;

/// An authenticated request.
pub(crate) struct Call<'a> {
    pub server: &'a Arc<Server>,
    pub head: &'a Parts,
    pub query: &'a Query<'a>,
    pub user: Arc<User>,
    pub source: std::net::IpAddr,
    /// Held for as long as the request runs.
    pub seat: Option<Arc<Seat>>,
    pub audit: Option<Arc<Trail>>,
    /// The revision that it was admitted at, if other servers may have been further on.
    pub unverified_since: Option<u64>,
}

impl Call<'_> {
    pub fn header(&self, name: HeaderName) -> &str {
        self.head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    pub fn is_read_by_a_person(&self) -> bool {
        match self.query.text("pretty") {
            "" => ["curl", "Wget", "Mozilla"].iter().any(|name| self.header(USER_AGENT).starts_with(name)),
            asked => parse_bool(asked) == Some(true),
        }
    }
}
