//! Field ownership across a resource's versions.

use coracle_object::{Status, Str, Value, split_api_version};
use coracle_patch::{Manager, Versions};
use coracle_schema::Shape;
use parking_lot::Mutex;

use super::Form;
use crate::Api;

const ENTRIES: &str = "metadata.managedFields";

/// Tracking is synchronous and a conversion may not be. So a conversion that needs a webhook fails the run and
/// is noted; once it has been fetched, the run starts again.
struct Conversions<'a> {
    form: &'a Form<'a>,
    fetched: Vec<(Value, Str, Result<Value, Status>)>,
    wanted: Mutex<Option<(Value, Str)>>,
}

impl Versions for Conversions<'_> {
    fn shape(&self, api_version: &str) -> Option<Shape> {
        if api_version == self.form.api_version {
            return Some(self.form.shape.clone());
        }
        // Upstream knows the types of one group at a time, and drops the entries made through another.
        let resource = &self.form.request.resource;
        let in_group = split_api_version(api_version).0 == resource.info.group;
        resource.family.version(api_version).filter(|_| in_group).map(|(shape, _)| shape)
    }

    fn convert(&self, object: &Value, api_version: &str) -> Result<Option<Value>, Status> {
        let resource = &self.form.request.resource;
        let family = &resource.family;
        if !resource.is_custom && self.shape(api_version).is_none() {
            return Ok(None);
        }
        if let Some(converted) = family.convert_now(object, api_version) {
            return converted.map(Some);
        }
        let known = self.fetched.iter().find(|(from, version, _)| version == api_version && from == object);
        let Some((.., converted)) = known else {
            *self.wanted.lock() = Some((object.clone(), api_version.into()));
            return Err(Status::internal("conversion pending"));
        };
        converted.clone().map(Some)
    }

    fn ignored(&self, api_version: &str) -> &[&'static str] {
        let request = self.form.request;
        // Upstream knows what a custom resource resets only in the version of the request.
        if request.resource.is_custom && api_version != self.form.api_version {
            return &[];
        }
        if request.subresource == "scale" { &[] } else { request.resource.rules.ignored_fields(&request.subresource) }
    }
}

impl Api {
    async fn as_manager(
        &self,
        form: &Form<'_>,
        run: impl Fn(Manager) -> Result<Value, Status>,
    ) -> Result<Value, Status> {
        let (request, now) = (form.request, self.now());
        let mut versions = Conversions { form, fetched: Vec::new(), wanted: Mutex::new(None) };
        loop {
            let (name, subresource) = (request.manager(), &request.subresource);
            let name = if name.is_empty() { "unknown" } else { name };
            let outcome = run(Manager { name, subresource, api_version: &form.api_version, now, versions: &versions });
            let Some((object, api_version)) = versions.wanted.get_mut().take() else { return outcome };
            let converted = request.resource.convert_unpruned(object.clone(), &api_version).await;
            versions.fetched.push((object, api_version, converted));
        }
    }

    /// Records who set what. `live` is null on create. A failure never stops the write, but loses all
    /// managedFields, as it does upstream.
    pub(super) async fn track(&self, form: &Form<'_>, live: &Value, mut object: Value) -> Value {
        let before = if live.is_null() { form.blank() } else { live.clone() };
        let compared = as_stored_and_served(form, &object).unwrap_or_else(|| object.clone());
        let entries = self.as_manager(form, |manager| {
            let mut tracked = compared.clone();
            manager.track(&before, &mut tracked, live.is_null()).map(|()| tracked.at(ENTRIES).clone())
        });
        let entries = entries.await.inspect_err(|error| tracing::debug!(%error, "cannot update managedFields"));
        object.set_at(ENTRIES, entries.unwrap_or_default());
        object
    }

    pub(super) async fn merge_applied(
        &self,
        form: &Form<'_>,
        live: &Value,
        configuration: &Value,
        force: bool,
    ) -> Result<Value, Status> {
        let before = if live.is_null() { form.blank() } else { live.clone() };
        let applied = self.as_manager(form, |manager| manager.apply(&before, configuration, live.is_null(), force));
        if form.request.resource.is_custom && form.request.subresource == "scale" {
            return applied_to_custom_scale(live, configuration, applied.await);
        }
        applied.await
    }
}

/// A writer also owns what conversion adds to a built-in object. `None` if it needs no conversion.
fn as_stored_and_served(form: &Form, object: &Value) -> Option<Value> {
    let resource = &form.request.resource;
    if form.kind != resource.info.kind || resource.api_version == resource.hook_version {
        return None;
    }
    let stored = resource.family.convert_now(object, &resource.hook_version)?.ok()?;
    let mut served = resource.family.convert_now(&stored, &resource.api_version)?.ok()?;
    served.set_at(ENTRIES, object.at(ENTRIES));
    Some(served)
}

/// Upstream cannot convert the Scale of a custom resource once apply has taken it apart. So only an apply that finds an
/// owner, and changes nothing, succeeds.
fn applied_to_custom_scale(
    live: &Value,
    configuration: &Value,
    applied: Result<Value, Status>,
) -> Result<Value, Status> {
    let refusal = |stage: &str, name: &str| {
        Status::unexplained(format!(
            "{stage} object ({name}; autoscaling/v1, Kind=Scale) to proper version: \
             request to convert CR to an invalid group/version: autoscaling/v1"
        ))
    };
    if live.at(ENTRIES).is_null() {
        return Err(refusal("failed to create manager for existing fields: failed to convert live", "/"));
    }
    let applied = applied?;
    if !has_same_content(&applied, live) {
        let meta = configuration.meta();
        return Err(refusal("failed to convert new", &format!("{}/{}", meta.namespace(), meta.name())));
    }
    Ok(applied)
}

/// Whether they are equal apart from their managedFields.
pub(super) fn has_same_content(applied: &Value, live: &Value) -> bool {
    let mut content = applied.clone();
    content.set_at(ENTRIES, live.at(ENTRIES));
    content == *live
}
