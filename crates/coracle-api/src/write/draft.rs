//! What a request sent, decoded and with its fields tracked.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use coracle_object::time::Timestamp;
use coracle_object::{Status, Str, Value};
use parking_lot::Mutex;

use super::decode::Sent;
use crate::{FieldValidation, Request};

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
    sibling: OnceLock<Value>,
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

impl Inputs {
    /// `None` for a request that will not come again.
    fn of(request: &Request, sent: Sent, now: Timestamp) -> Option<Inputs> {
        let Sent::New(body) = sent else { return None };
        let may_recur = body.value.meta().name().is_empty() && !body.repeats_keys();
        may_recur.then(|| Inputs {
            generate_name: body.value["metadata"]["generateName"].to_str(),
            second: now.as_second(),
            manager: request.manager().into(),
            namespace: request.namespace.clone(),
            field_validation: request.options.field_validation,
            is_text: body.is_text,
            body: body.value.clone(),
        })
    }
}

impl Draft {
    /// A normal and defaulted value that `object` may share parts with, or null.
    pub fn trusted_for(&self, object: &Value) -> &Value {
        let trusted = self.sibling.get().unwrap_or(&self.object);
        // Another version has other defaults.
        if trusted["apiVersion"] == object["apiVersion"] { trusted } else { Value::null() }
    }

    pub fn has_led_to(&self, stored: &Value) {
        self.sibling.get_or_init(|| stored.clone());
    }
}

impl RecentDrafts {
    /// Runs `drafting` only if the same request has not just been made.
    pub(super) async fn recall_or(
        &self,
        request: &Request,
        sent: Sent<'_>,
        now: Timestamp,
        drafting: impl Future<Output = Result<Value, Status>>,
    ) -> Result<Arc<Draft>, Status> {
        let inputs = Inputs::of(request, sent, now);
        if let Some(inputs) = &inputs
            && let Some((_, draft)) = self.0.lock().iter().find(|(known, _)| known == inputs)
        {
            request.note_empties(draft.has_empties);
            return Ok(draft.clone());
        }
        let object = drafting.await?;
        let draft = Arc::new(Draft { object, has_empties: request.has_empties(), sibling: OnceLock::new() });
        if let Some(inputs) = inputs
            && !request.has_warnings()
            && inputs.body.extent().text_bytes <= MOST_BODY_BYTES
        {
            let mut recent = self.0.lock();
            recent.retain(|(known, _)| known.second >= inputs.second);
            recent.truncate(MOST_REMEMBERED - 1);
            recent.push_front((inputs, draft.clone()));
        }
        Ok(draft)
    }
}
