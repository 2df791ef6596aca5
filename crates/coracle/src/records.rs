//! The routes that `coracle why` and `coracle check` read.

use std::sync::Arc;

use coracle_api::Api;
use coracle_http::{Control, ControlReply, ControlRequest};
use coracle_object::{GroupResource, Key, Status, Value, value};
use futures_util::FutureExt as _;
use futures_util::future::{BoxFuture, ready};

/// `GET /coracle/v1/deletions?group=&resource=&namespace=&name=`
pub(crate) struct Deletions(pub Arc<Api>);

/// `GET /coracle/v1/contested-fields`
pub(crate) struct ContestedFields(pub Arc<Api>);

/// `GET /coracle/v1/service-routes`
pub(crate) struct ServiceRoutes(pub Arc<Api>);

/// `GET /coracle/v1/original`
pub(crate) struct Original(pub Arc<Api>);

fn only_read(request: &ControlRequest) -> Result<(), Status> {
    if (request.method, request.rest) == ("GET", "") { Ok(()) } else { Err(request.unsupported()) }
}

impl Control for Deletions {
    fn serve<'a>(&'a self, request: ControlRequest<'a>) -> BoxFuture<'a, Result<ControlReply, Status>> {
        let found = only_read(&request).and_then(|()| {
            match ["group", "resource", "namespace", "name"].map(|name| request.parameter(name).unwrap_or_default()) {
                [_, "", _, _] | [_, _, _, ""] => {
                    Err(Status::bad_request("the parameters resource and name are needed"))
                }
                [group, resource, namespace, name] => {
                    Ok(self.0.deletions_of(&GroupResource::new(group, resource), &Key::new(namespace, name)))
                }
            }
        });
        ready(found.map(ControlReply::Json)).boxed()
    }
}

impl Control for ContestedFields {
    fn serve<'a>(&'a self, request: ControlRequest<'a>) -> BoxFuture<'a, Result<ControlReply, Status>> {
        ready(only_read(&request).map(|()| ControlReply::Json(self.0.contests().current()))).boxed()
    }
}

impl Control for ServiceRoutes {
    fn serve<'a>(&'a self, request: ControlRequest<'a>) -> BoxFuture<'a, Result<ControlReply, Status>> {
        let items: Value =
            self.0.outbound().routed_services().iter().map(|key| value!({ "service": key.as_str() })).collect();
        ready(only_read(&request).map(|()| ControlReply::Json(value!({ "items": items })))).boxed()
    }
}

impl Control for Original {
    fn serve<'a>(&'a self, request: ControlRequest<'a>) -> BoxFuture<'a, Result<ControlReply, Status>> {
        let record = self.0.settings().original.as_ref().map(|original| ControlReply::Json(original.to_value()));
        let no_copy = || Status::new(404, "NotFound", "this cluster is no copy of another");
        ready(only_read(&request).and_then(|()| record.ok_or_else(no_copy))).boxed()
    }
}
