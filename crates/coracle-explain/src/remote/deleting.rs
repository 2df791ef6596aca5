//! An ordinary delete, and what is left of it.

use coracle_object::resources::SECRETS;
use coracle_object::{Value, value};
use coracle_ownership::Propagation;
use http::Method;

use super::requests::{JSON, exchange, unless_missing};
use super::{Detail, Error, Source};
use crate::{Id, Model, Object};

impl Source {
    /// Deletes this very object, and no later one of its name.
    pub async fn delete(&self, object: &Object, policy: Propagation) -> Result<(), Error> {
        self.delete_if(object, policy, value!({ "uid": object.uid() })).await
    }

    pub(super) async fn delete_if(
        &self,
        object: &Object,
        policy: Propagation,
        preconditions: Value,
    ) -> Result<(), Error> {
        let options = value!({ "propagationPolicy": policy.name(), "preconditions": preconditions });
        let accept = if object.is(&SECRETS) { Detail::Metadata.accept(&SECRETS) } else { JSON };
        unless_missing(exchange(&self.client, Method::DELETE, &object.id().path(), accept, (JSON, &options)).await)
            .map(drop)
    }

    /// Only for an object whose server [honours dry runs](Model::honours_dry_runs).
    pub(super) async fn dry_run_delete(&self, object: &Object) -> Result<Value, Error> {
        let (path, accept) = (object.id().path() + "?dryRun=All", Detail::Metadata.accept(&object.resource.name));
        let options = value!({ "dryRun": ["All"], "propagationPolicy": "Background" });
        exchange(&self.client, Method::DELETE, &path, accept, (JSON, &options)).await
    }

    /// Brings the model up to date on these objects, and says which are still there.
    pub async fn remaining(&self, model: &mut Model, objects: &[Id]) -> Result<Vec<Id>, Error> {
        self.refresh(model, objects.iter().map(|id| id.uid.clone()).collect(), Detail::Least).await?;
        Ok(objects.iter().filter(|id| model.get(&id.uid).is_some()).cloned().collect())
    }
}
