//! What one step showed of a server, and how that differs from what it showed of the other.

use coracle_object::{Value, value};
use coracle_parity::{Mask, Reply};

use crate::differ::difference::{self, Answer, Difference};

pub struct Observation {
    pub reply: Reply,
    /// Whether the reply has a newer resourceVersion than any before it.
    pub is_written: bool,
    pub reviews: Vec<Value>,
}

impl Observation {
    /// `latest` is the newest resourceVersion that this server has shown of the object.
    pub fn new(mut reply: Reply, mut reviews: Vec<Value>, latest: &mut u64) -> Observation {
        let revision = |object: &Value| object.meta().resource_version().parse::<u64>().ok();
        // Upstream first tries a write on what its cache has, which may be behind.
        reviews.retain(|review| revision(&review["oldObject"]).is_none_or(|old| old >= *latest));
        // Validating webhooks are called side by side.
        reviews.sort_by_key(|review| review["webhook"].to_str());
        for review in &mut reviews {
            ["object", "oldObject"].into_iter().for_each(|key| review.edit(key, blank_out));
        }
        // It also judges a request twice if that stores only the defaults which a read adds.
        let is_held = |old: &Value| old.meta().is_terminating() && !old["metadata"]["finalizers"].is_zero();
        reviews.dedup_by(|again, first| {
            (again["operation"] == "UPDATE" || is_held(&again["oldObject"])) && again == first
        });
        let is_list = reply.body.get("items").is_some();
        let newer = revision(&reply.body).filter(|shown| !is_list && shown > latest);
        *latest = newer.unwrap_or(*latest);
        blank_out(&mut reply.body);
        Observation { reply, is_written: newer.is_some(), reviews }
    }
}

/// Hides what differs in every object. That spares most steps the mask, which is slow.
fn blank_out(object: &mut Value) {
    object.edit("metadata", |metadata| {
        for key in ["uid", "resourceVersion", "creationTimestamp", "deletionTimestamp"] {
            metadata.edit(key, |value| *value = "<set>".into());
        }
        metadata.edit("managedFields", |entries| {
            entries.edit_items(|entry| entry.edit("time", |time| *time = "<set>".into()));
            let owner = |it: &Value| ["manager", "operation", "subresource", "apiVersion"].map(|key| it[key].to_str());
            entries.items_mut().sort_by_key(owner);
        });
    });
}

/// The reply counts first, then whether anything was written, and then what the webhooks heard.
pub fn difference([upstream, coracle]: [&Observation; 2], mask: &Mask) -> Option<Difference> {
    let compare = |answers: [Answer; 2]| difference::between(&answers[0], &answers[1], &Value::Null, &Value::Null);
    let (theirs, ours) = (&upstream.reply, &coracle.reply);
    let is_alike = theirs.code == ours.code && theirs.body == ours.body && theirs.warnings() == ours.warnings();
    let in_reply = if is_alike { None } else { compare([theirs, ours].map(|reply| Answer::whole(reply, mask))) };
    if in_reply.as_ref().is_some_and(|difference| !difference.is_wording) {
        return in_reply;
    }
    let [theirs, ours] = [upstream, coracle].map(|seen| {
        let callers: Vec<&str> = seen.reviews.iter().map(|review| review["webhook"].str()).collect();
        value!({ "isWritten": seen.is_written, "called": callers.join(" "), "reviews": seen.reviews.clone() })
    });
    let beside = if theirs == ours { None } else { compare([theirs, ours].map(|it| Answer::of(mask.value(&it)))) };
    let beside = beside.map(|found| Difference { cause: format!("beside the reply, {}", found.cause), ..found });
    beside.or(in_reply)
}
