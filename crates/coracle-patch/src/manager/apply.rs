//! Server-side apply: merge, prune what is no longer applied, and refuse to change what others own.

use coracle_object::{Status, Value, split_api_version};
use coracle_schema::{Shape, zero};

use super::conflicts::Conflicts;
use super::entries::{self, Entry};
use super::{Manager, failed, is_built_in, last_applied, managed_fields, set_managed_fields, without_identity};
use crate::fields::check::{Repeats, check};
use crate::fields::merge::merge;
use crate::fields::owned::fields_of;

impl Manager<'_> {
    /// The live object with `configuration` applied, not yet normalised or defaulted.
    ///
    /// On create, `live` is the zero object of the type. The configuration must be raw, as the client sent it.
    pub fn apply(&self, live: &Value, configuration: &Value, creating: bool, force: bool) -> Result<Value, Status> {
        let shape = self.shape()?;
        let stored = managed_fields(live);
        let mut entries = entries::read_stored(stored);
        if entries.is_empty() && !creating {
            let stand_in = Manager { name: "before-first-apply", ..*self };
            stand_in.record_update(&shape, [&zero(&shape), live], &mut entries, false).map_err(|why| {
                let live = describe(live);
                Status::unexplained(format!(
                    "failed to create manager for existing fields: \
                     failed to convert new object ({live}) to smd typed: {why}"
                ))
            })?;
        }
        self.check_inputs(&shape, live, configuration)?;
        if !is_built_in(&shape) {
            self.follow_schemas(live, &mut entries)?;
        }

        let owner = self.owner(true);
        let previous = entries::take(&mut entries, &owner);
        let fields = self.ownable(fields_of(&shape, configuration), self.api_version);
        let mut own = Entry::new(owner, Value::Null, fields);
        let mut result = merge(&shape, live, configuration);
        if let Some(previous) = &previous {
            result = self.prune(result, previous, &own, &entries).map_err(failed("to prune fields"))?;
        }

        let changes = self.changes(&shape, [live, &result], &entries)?;
        if !force {
            let mut conflicts = Conflicts::between(&changes, &entries);
            if self.name == last_applied::KUBECTL && !conflicts.is_empty() {
                conflicts.excuse(&last_applied::still_in_force(&shape, live, self.api_version));
            }
            conflicts.into_result()?;
        }
        changes.disown(&mut entries);

        own.fields = without_identity(&own.fields);
        match &previous {
            Some(previous) => own.fields.share_with(&previous.fields),
            None => self.share_with_recent(&configuration["kind"], &mut own.fields),
        }
        own.time = if result == *live { previous.map(|entry| entry.time).unwrap_or_default() } else { self.now.into() };
        entries.push(own);
        let mut written = entries::write(stored, entries);
        written.share_with(stored);
        set_managed_fields(&mut result, written);
        if self.name == last_applied::KUBECTL {
            last_applied::refresh(&mut result, configuration);
        }
        Ok(result)
    }

    fn check_inputs(&self, shape: &Shape, live: &Value, configuration: &Value) -> Result<(), Status> {
        let other_kind =
            live.get("kind").map_or(configuration["kind"].is_zero(), |kind| *kind != configuration["kind"]);
        if other_kind || configuration["apiVersion"] != self.api_version {
            return Err(Status::bad_request(format!("invalid object type: {}", type_of(configuration))));
        }
        if managed_fields(configuration).as_list().is_some() {
            return Err(Status::bad_request("metadata.managedFields must be nil"));
        }
        let typed = |role: &str, object: &Value, repeats| {
            check(shape, object, repeats).map_err(|problem| {
                Status::unexplained(format!("failed to create typed {role} object ({}): {problem}", describe(object)))
            })
        };
        typed("patch", configuration, Repeats::Refused)?;
        if is_built_in(shape) { Ok(()) } else { typed("live", live, Repeats::Allowed) }
    }
}

fn describe(object: &Value) -> String {
    format!("{}/{}; {}", object.meta().namespace(), object.meta().name(), type_of(object))
}

fn type_of(object: &Value) -> String {
    if object["apiVersion"].str().matches('/').count() > 1 {
        return "/, Kind=".to_owned();
    }
    let (group, version) = split_api_version(object["apiVersion"].str());
    format!("{group}/{version}, Kind={}", object["kind"].str())
}
