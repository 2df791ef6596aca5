//! Listing what the cluster has assumed.

use std::fmt;

use coracle_http::ControlRequest;
use coracle_kubelet::Reference;
use coracle_object::resources::{CONFIG_MAPS, SECRETS};
use coracle_object::{Status, Value, value};

use super::Controls;
use crate::Cluster;

/// Something that only a running image could tell, and that the cluster took to go well.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Assumption {
    /// `Secret`, `ConfigMap`, `Webhook`, `Conversion`, `APIService`, `Hook`, `CSIDriver` or `PersistentVolumeClaim`.
    pub kind: String,
    /// Empty for what has none.
    pub namespace: String,
    /// Of the object, or of the webhook.
    pub name: String,
    /// What was assumed of it, and why.
    pub message: String,
}

impl fmt::Display for Assumption {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let slash = if self.namespace.is_empty() { "" } else { "/" };
        write!(f, "{} {}{slash}{} {}", self.kind, self.namespace, self.name, self.message)
    }
}

impl Cluster {
    /// What the cluster has assumed so far, in order of kind and name.
    /// [`Builder::assume_nothing`](crate::Builder::assume_nothing) turns each into a failure.
    ///
    /// ```
    /// # #[tokio::main(flavor = "current_thread")]
    /// # async fn main() -> Result<(), coracle::Error> {
    /// let cluster = coracle::Cluster::builder().start().await?;
    /// assert_eq!(cluster.assumptions(), []);
    /// # Ok(())
    /// # }
    /// ```
    pub fn assumptions(&self) -> Vec<Assumption> {
        let public = |coracle_api::Assumption { kind, namespace, name, message }| Assumption {
            kind: kind.to_string(),
            namespace: namespace.to_string(),
            name: name.to_string(),
            message,
        };
        self.api.assumptions().all().into_iter().map(public).collect()
    }
}

pub(super) fn serve(controls: &Controls, request: &ControlRequest) -> Result<Value, Status> {
    match (request.method, request.rest) {
        ("GET", "") => {
            let items: Value = controls.api.assumptions().all().iter().map(coracle_api::Assumption::to_value).collect();
            Ok(value!({ "items": items }))
        }
        ("GET", "maker") => maker(controls, request),
        _ => Err(request.unsupported()),
    }
}

/// Who would be taken to make a missing object. `coracle check` asks this about templates, which may have no Pod yet.
fn maker(controls: &Controls, request: &ControlRequest) -> Result<Value, Status> {
    let [resource, namespace, name] =
        ["resource", "namespace", "name"].map(|it| request.parameter(it).unwrap_or_default());
    let resource = [&SECRETS, &CONFIG_MAPS].into_iter().find(|known| known.resource == resource);
    let resource = resource.filter(|_| !namespace.is_empty() && !name.is_empty()).ok_or_else(|| {
        Status::bad_request("the parameters resource (secrets or configmaps), namespace and name are needed")
    })?;
    let missing = Reference { key: request.parameter("key").map(Into::into), ..Reference::to(resource, name) };
    Ok(value!({ "maker": coracle_controllers::maker_of(&controls.api, namespace, &missing) }))
}
