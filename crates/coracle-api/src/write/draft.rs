//! The body of a create, decoded and with its fields tracked.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use coracle_object::{Status, Str, Value};
use parking_lot::Mutex;

use super::Form;
use super::checks::{merge_repeated_owners, place};
use super::create::clear_system_fields;
use crate::{Api, Body, FieldValidation};

/// The replicas of a template are one request, sent again and again. Remembering the latest saves the work, and lets
/// them share their trees.
#[derive(Default)]
pub(crate) struct RecentDrafts(Mutex<VecDeque<(Inputs, Arc<Draft>)>>);

/// A rollout of many workloads creates their Pods in turns.
const MOST_REMEMBERED: usize = 64;
const MOST_BODY_BYTES: usize = 64 << 10;

pub(super) struct Draft {
    pub object: Value,
    has_empties: bool,
    /// The first object that was stored from it, which also has what admission adds to each.
    pub sibling: OnceLock<Value>,
}

/// All that a draft depends on, beside its resource.
#[derive(PartialEq)]
struct Inputs {
    /// It comes first because it tells most bodies apart.
    generate_name: Str,
    second: i64,
    manager: Str,
    namespace: Str,
    field_validation: Option<FieldValidation>,
    is_text: bool,
    body: Value,
}

impl Api {
    pub(super) async fn draft(&self, form: &Form<'_>, body: &Body) -> Result<Arc<Draft>, Status> {
        let request = form.request;
        let RecentDrafts(recent) = &request.resource.recent_drafts;
        let may_recur = body.value.meta().name().is_empty() && !body.repeats_keys();
        let inputs = may_recur.then(|| Inputs {
            generate_name: body.value["metadata"]["generateName"].to_str(),
            second: self.now().as_second(),
            manager: request.manager().into(),
            namespace: request.namespace.clone(),
            field_validation: request.options.field_validation,
            is_text: body.is_text,
            body: body.value.clone(),
        });
        if let Some(inputs) = &inputs
            && let Some((_, draft)) = recent.lock().iter().find(|(known, _)| known == inputs)
        {
            request.note_empties(draft.has_empties);
            return Ok(draft.clone());
        }
        let mut object = form.decode(body, Value::null())?;
        place(&mut object, request)?;
        clear_system_fields(&mut object);
        merge_repeated_owners(&mut object, request, false);
        let object = self.track_sent(form, Value::null(), object).await?;
        let draft = Arc::new(Draft { object, has_empties: request.has_empties(), sibling: OnceLock::new() });
        if let Some(inputs) =
            inputs.filter(|_| !request.has_warnings() && body.value.extent().text_bytes <= MOST_BODY_BYTES)
        {
            let mut recent = recent.lock();
            recent.retain(|(known, _)| known.second >= inputs.second);
            recent.truncate(MOST_REMEMBERED - 1);
            recent.push_front((inputs, draft.clone()));
        }
        Ok(draft)
    }
}
