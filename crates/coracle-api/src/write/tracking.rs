//! Recording who set which field, and merging an apply, across a resource's versions.

use coracle_object::time::Timestamp;
use coracle_object::{Status, Str, Value, split_api_version};
use coracle_patch::{Manager, Versions};
use coracle_schema::{Shape, Stage};
use parking_lot::Mutex;

use super::Form;
use super::decode::{Decoded, decode_applied};

const ENTRIES: &str = "metadata.managedFields";

/// The object with its managedFields. `live` is null on create.
pub(super) async fn track(
    form: &Form<'_>,
    decoded: Decoded<'_>,
    live: &Value,
    now: Timestamp,
) -> Result<Value, Status> {
    match decoded {
        Decoded::Object(object) => track_sent(form, live, object, now).await,
        Decoded::Apply { configuration, force } => {
            let mut merged = merge_applied(form, live, &configuration.value, force, now).await?;
            decode_applied(form, configuration, &mut merged, live)?;
            Ok(merged)
        }
    }
}

/// Records who set what. A failure of that never stops the write, but loses all managedFields, as it does upstream.
pub(crate) async fn track_sent(
    form: &Form<'_>,
    live: &Value,
    mut object: Value,
    now: Timestamp,
) -> Result<Value, Status> {
    let mut compared = form.request.at_stage(Stage::Compared, object.clone())?;
    if form.request.has_empties() {
        // An empty list here clears them.
        compared.set_at(ENTRIES, object.at(ENTRIES));
    }
    let compared = as_stored_and_served(form, &compared).unwrap_or(compared);
    let before = if live.is_null() { form.blank() } else { live.clone() };
    let entries = as_manager(form, now, |manager| {
        let mut tracked = compared.clone();
        manager.track(&before, &mut tracked, live.is_null()).map(|()| tracked.at(ENTRIES).clone())
    });
    let entries = entries.await.inspect_err(|error| tracing::debug!(%error, "cannot update managedFields"));
    object.set_at(ENTRIES, entries.unwrap_or_default());
    Ok(object)
}

async fn merge_applied(
    form: &Form<'_>,
    live: &Value,
    configuration: &Value,
    force: bool,
    now: Timestamp,
) -> Result<Value, Status> {
    let before = if live.is_null() { form.blank() } else { live.clone() };
    let applied = as_manager(form, now, |manager| manager.apply(&before, configuration, live.is_null(), force)).await;
    if form.request.subresource == "scale" {
        return form.request.resource.scheme.check_applied_scale(live, configuration, applied);
    }
    applied
}

async fn as_manager(
    form: &Form<'_>,
    now: Timestamp,
    run: impl Fn(Manager) -> Result<Value, Status>,
) -> Result<Value, Status> {
    let request = form.request;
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
        resource.scheme.version(api_version).filter(|_| in_group).map(|(shape, _)| shape)
    }

    fn convert(&self, object: &Value, api_version: &str) -> Result<Option<Value>, Status> {
        let resource = &self.form.request.resource;
        let scheme = &resource.scheme;
        if scheme.quirks().drops_unknown_versions && self.shape(api_version).is_none() {
            return Ok(None);
        }
        if let Some(converted) = scheme.convert_now(object, api_version) {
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
        if !request.resource.scheme.quirks().ignores_fields_in_all_versions && api_version != self.form.api_version {
            return &[];
        }
        if request.subresource == "scale" { &[] } else { request.resource.rules.ignored_fields(&request.subresource) }
    }
}

/// A writer also owns what conversion adds to a built-in object. `None` if it needs no conversion.
fn as_stored_and_served(form: &Form, object: &Value) -> Option<Value> {
    let resource = &form.request.resource;
    if form.kind != resource.info.kind || resource.api_version == resource.hook_version {
        return None;
    }
    let stored = resource.scheme.convert_now(object, &resource.hook_version)?.ok()?;
    let mut served = resource.scheme.convert_now(&stored, &resource.api_version)?.ok()?;
    served.set_at(ENTRIES, object.at(ENTRIES));
    Some(served)
}

/// Whether they are equal apart from their managedFields.
pub(crate) fn has_same_content(applied: &Value, live: &Value) -> bool {
    let mut content = applied.clone();
    content.set_at(ENTRIES, live.at(ENTRIES));
    content == *live
}
