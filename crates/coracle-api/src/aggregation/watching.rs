//! The controllers' watch on a resource of an aggregated API.

use bytes::BytesMut;
use coracle_object::{Status, User, Value, json};
use coracle_outbound::bare_refusal;
use http_body_util::BodyExt;
use hyper::Method;
use hyper::body::Incoming;

use super::calls::{CHECKING_TIME, Outcall};
use super::{Aggregator, Extension};

/// Several times the largest object that Kubernetes stores.
const LONGEST_EVENT: usize = 16 << 20;

pub struct ExtensionWatch {
    body: Incoming,
    unread: BytesMut,
    /// How much of that is known to hold no newline.
    searched: usize,
}

impl Aggregator {
    pub async fn watch(&self, extension: &Extension, user: &User, target: &str) -> Result<ExtensionWatch, Status> {
        let peer = self.reach(extension).map_err(Status::internal)?;
        let call = Outcall { user, method: Method::GET, target, body: Value::null(), patience: CHECKING_TIME };
        let sending = peer.send(call.request(&peer).map_err(Status::internal)?);
        let response = tokio::time::timeout(call.patience, sending).await.map_err(Status::internal)?;
        let response = response.map_err(Status::internal)?;
        if !response.status().is_success() {
            return Err(bare_refusal(response.status().as_u16(), ""));
        }
        Ok(ExtensionWatch { body: response.into_body(), unread: BytesMut::new(), searched: 0 })
    }
}

impl ExtensionWatch {
    /// The next event, or `None` once the stream has ended or broken.
    pub async fn next(&mut self) -> Option<Value> {
        loop {
            if let Some(place) = self.unread[self.searched..].iter().position(|&byte| byte == b'\n') {
                let line = self.unread.split_to(std::mem::take(&mut self.searched) + place + 1);
                return json::from_slice(&line).ok();
            }
            self.searched = self.unread.len();
            let frame = self.body.frame().await?.ok().filter(|_| self.searched <= LONGEST_EVENT)?;
            self.unread.extend_from_slice(&frame.into_data().unwrap_or_default());
        }
    }
}
