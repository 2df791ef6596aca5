//! Coracle's own routes, under `/coracle/v1/`. RBAC sees them as non-resource URLs, so they are for administrators
//! until a role grants them.

use std::sync::Arc;

use coracle_object::{Status, User, Value, json};
use futures_util::future::BoxFuture;

use crate::accept::Offer;
use crate::body::Unread;
use crate::call::Call;
use crate::response::{self, Pieces, Response};
use crate::{Server, body, refusals};

pub(crate) const PREFIX: &str = "/coracle/v1/";

/// Serves `/coracle/v1/NAME` and everything under it.
pub trait Control: Send + Sync {
    fn serve<'a>(&'a self, request: ControlRequest<'a>) -> BoxFuture<'a, Result<ControlReply, Status>>;

    /// Whether its work is dropped when the client hangs up. Otherwise it is finished, as a write is.
    fn ends_with_its_client(&self) -> bool {
        false
    }
}

/// An authorized request.
pub struct ControlRequest<'a> {
    /// In capitals.
    pub method: &'a str,
    /// What follows the control's name and a slash.
    pub rest: &'a str,
    /// JSON, or null if there was none.
    pub body: Value,
    pub user: &'a Arc<User>,
    query: &'a crate::query::Query<'a>,
}

pub enum ControlReply {
    Json(Value),
    Bytes(Pieces),
}

impl ControlRequest<'_> {
    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.query.get(name)
    }

    /// The refusal for a method or path that the control does not have.
    pub fn unsupported(&self) -> Status {
        if self.rest.is_empty() { refusals::wrong_method() } else { refusals::no_such_resource() }
    }
}

pub(crate) fn ends_with_its_client(server: &Server, path: &str) -> bool {
    let Some(name) = path.strip_prefix(PREFIX).and_then(|rest| rest.split('/').next()) else { return false };
    server.controls.iter().any(|(known, control)| *known == name && control.ends_with_its_client())
}

pub(crate) async fn serve(call: &Call<'_>, path: &str, body: &mut Unread) -> Result<Response, Status> {
    let (name, rest) = path.split_once('/').unwrap_or((path, ""));
    let Some((_, control)) = call.server.controls.iter().find(|(known, _)| *known == name) else {
        return Ok(response::no_such_page());
    };
    let received = body::read(call, body).await?;
    let body = match received.bytes.trim_ascii() {
        [] => Value::default(),
        text => {
            json::from_slice(text).map_err(|error| Status::bad_request(format!("the body is not JSON: {error}")))?
        }
    };
    let request = ControlRequest { method: call.head.method.as_str(), rest, body, user: &call.user, query: call.query };
    match control.serve(request).await? {
        ControlReply::Json(document) => response::document(&document, Offer::JSON),
        ControlReply::Bytes(pieces) => response::of_pieces(call, "application/octet-stream", pieces),
    }
}
