//! The legacy versions' `rollback`: a note on the Deployment, which its controller acts on.

use coracle_object::{FieldError, Status, Value, value};
use coracle_store::Object;

use super::{amend, approve};
use crate::{Api, Reply, Request};

pub(super) async fn roll_back(api: &Api, request: &Request, rollback: Value) -> Result<Reply, Status> {
    let (name, revision) = (rollback["name"].str(), rollback.at("rollbackTo.revision").int());
    let errors = [
        name.is_empty().then(|| FieldError::required("name", "name is required")),
        (revision < 0).then(|| FieldError::invalid("rollback.version", revision, "must be greater than or equal to 0")),
    ];
    let errors: Vec<_> = errors.into_iter().flatten().collect();
    if !errors.is_empty() {
        return Err(Status::invalid("apps", "DeploymentRollback", name, &errors));
    }
    if name != request.name {
        return Err(Status::bad_request("name in URL does not match name in DeploymentRollback object"));
    }
    approve(api, request, &rollback).await?;
    let noted = amend(&api.storage, request, |deployment| {
        let annotations = deployment.at_mut("metadata.annotations");
        rollback["updatedAnnotations"].map().iter().for_each(|(key, text)| annotations.set(key, text));
        annotations.set("deprecated.deployment.rollback.to", revision.to_string());
        Ok(())
    });
    let message = format!("rollback request for deployment {name:?} succeeded");
    let status = value!({ "kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success", "message": message, "code": 200 });
    Ok(Reply { code: 201, revision: noted.await?, object: Object::unstored(status) })
}
