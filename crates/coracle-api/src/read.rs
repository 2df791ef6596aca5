//! Get, list and watch.

mod continuation;
mod list;
mod options;
mod selection;
mod shard;
pub mod table;
mod watch;

use std::sync::Arc;

use coracle_object::{Cause, Status};
use coracle_store::{Object, Store};

pub use self::list::Listing;
pub use self::options::ListOptions;
pub(crate) use self::watch::watch;
pub use self::watch::{Event, Watch};
use crate::subresource::{component_status, scale};
use crate::{Api, Request, shared};

impl Api {
    pub async fn get(&self, request: &Request) -> Result<Arc<Object>, Status> {
        self.get_not_older_than(request, "").await
    }

    pub async fn get_not_older_than(&self, request: &Request, resource_version: &str) -> Result<Arc<Object>, Status> {
        reach(&self.store, options::parse_revision(resource_version).map_err(Status::unexplained)?).await?;
        if component_status::serves(&request.resource) {
            return component_status::get(&self.store, request);
        }
        let object = request.resource.serve(request.live()?).await?;
        if request.subresource == "scale" {
            scale::of(request, &object.value).map(Object::unstored)
        } else {
            Ok(object)
        }
    }

    pub async fn list(&self, request: &Request, options: &ListOptions) -> Result<Listing, Status> {
        list::list(&self.store, request, options).await
    }

    pub async fn watch(&self, request: &Request, options: &ListOptions) -> Result<Watch, Status> {
        watch(&self.store, request, options).await
    }
}

/// Waits for a revision that another server has given out, and refuses one that none has.
async fn reach(store: &Store, revision: u64) -> Result<(), Status> {
    if revision > store.revision() {
        shared::catch_up(store).await?;
    }
    let current = store.revision();
    if revision <= current {
        return Ok(());
    }
    let message = format!("Timeout: Too large resource version: {revision}, current: {current}");
    let cause = Cause {
        reason: "ResourceVersionTooLarge".into(),
        message: "Too large resource version".into(),
        ..Cause::default()
    };
    Err(Status::new(504, "Timeout", message).with_cause(cause).retry_after(1))
}
