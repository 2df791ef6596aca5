//! How two answers differ, and a name for the cause that is the same wherever it shows.

use coracle_object::Value;
use coracle_parity::{Change, Mask, Reply, changes, readable};

/// A reply, masked.
pub struct Answer {
    code: u16,
    warnings: Vec<String>,
    pub body: Value,
}

impl Answer {
    /// With only the request's own managedFields, since controllers may have written too.
    pub fn new(reply: &Reply, mask: &Mask, hidden: &[String]) -> Answer {
        let mut answer = Answer::whole(reply, mask);
        let body = &mut answer.body;
        hidden.iter().for_each(|path| body.set_at(path, Value::Null));
        let fields = body["metadata"]["managedFields"].items();
        let ours: Vec<&Value> = fields.iter().filter(|entry| entry["manager"] == "parity").collect();
        let ours = (!ours.is_empty()).then(|| Value::from(ours));
        body.set_at("metadata.managedFields", ours);
        answer
    }

    pub fn whole(reply: &Reply, mask: &Mask) -> Answer {
        let mut warnings: Vec<String> = reply.warnings().iter().map(|warning| mask.text(warning)).collect();
        warnings.sort();
        Answer { code: reply.code, warnings, body: mask.value(&reply.body) }
    }

    /// Any value, to be compared as an accepted object is.
    pub fn of(body: Value) -> Answer {
        Answer { code: 200, warnings: Vec::new(), body }
    }

    fn causes(&self, worded: bool) -> Vec<String> {
        let line = |cause: &Value| {
            let message = if worded { cause["message"].str() } else { "" };
            format!("{}: {} {message}", cause["field"].str(), cause["reason"].str())
        };
        self.body["details"]["causes"].items().iter().map(line).collect()
    }

    fn outcome(&self) -> Vec<String> {
        vec![format!("{} {}", self.code, self.body["message"].str())]
    }
}

#[derive(Clone)]
pub struct Difference {
    pub cause: String,
    /// Only the text of a message or a warning differs.
    pub is_wording: bool,
    /// What only upstream said, and what only Coracle did.
    pub sides: [Vec<String>; 2],
    /// Where the objects differ, if it is they that do.
    pub path: Option<String>,
}

impl Difference {
    pub fn unanswered() -> Difference {
        let sides = [Vec::new(), vec!["dropped the connection".to_owned()]];
        Difference { cause: "no answer from Coracle".to_owned(), is_wording: false, sides, path: None }
    }
}

/// `stored` are the objects before an update. Where each answer merely keeps what was stored, nothing differs.
pub fn between(
    upstream: &Answer,
    coracle: &Answer,
    upstream_stored: &Value,
    coracle_stored: &Value,
) -> Option<Difference> {
    let of_behaviour = |cause, sides| Difference { cause, is_wording: false, sides, path: None };
    let of_wording = |cause, sides| Difference { cause, is_wording: true, sides, path: None };
    let worded_causes = surplus(upstream.causes(true), coracle.causes(true));
    let warnings = surplus(upstream.warnings.clone(), coracle.warnings.clone());
    let outcomes = [upstream.outcome(), coracle.outcome()];
    let is_refusal = upstream.code >= 300;

    if let Some(cause) = first("cause", &surplus(upstream.causes(false), coracle.causes(false))) {
        let codes_agree = upstream.code == coracle.code || [upstream, coracle].iter().any(|answer| answer.code < 300);
        return Some(of_behaviour(cause, if codes_agree { worded_causes } else { outcomes }));
    }
    if upstream.code != coracle.code || (is_refusal && upstream.body["reason"] != coracle.body["reason"]) {
        let refusal = gist(if is_refusal { &upstream.body } else { &coracle.body });
        return Some(of_behaviour(format!("{} instead of {}: {refusal}", coracle.code, upstream.code), outcomes));
    }
    if upstream.warnings.len() != coracle.warnings.len() {
        return Some(of_behaviour(first("warning", &warnings)?, warnings));
    }
    if !is_refusal
        && let Some(change) = first_change([&upstream.body, &coracle.body], [upstream_stored, coracle_stored])
    {
        let side = |value: &Option<Value>| {
            vec![format!("{}: {}", change.path, value.as_ref().map_or("absent".to_owned(), readable))]
        };
        let cause =
            if is_ownership(&change) { format!("managedFields {}", tail(&change.path)) } else { tail(&change.path) };
        let difference = of_behaviour(format!("object differs at {cause}"), [side(&change.from), side(&change.to)]);
        return Some(Difference { path: Some(change.path), ..difference });
    }
    if let Some(cause) = first("wording of cause", &worded_causes) {
        return Some(of_wording(cause, worded_causes));
    }
    if let Some(cause) = first("wording of warning", &warnings) {
        return Some(of_wording(cause, warnings));
    }
    // With several causes, the message has them in an order that upstream does not keep.
    let message_differs = is_refusal && upstream.causes(false).len() <= 1 && outcomes[0] != outcomes[1];
    message_differs.then(|| of_wording(format!("wording of {}", gist(&upstream.body)), outcomes))
}

fn first_change(answers: [&Value; 2], stored: [&Value; 2]) -> Option<Change> {
    let written: Vec<Change> =
        answers.iter().zip(stored).flat_map(|(answer, stored)| changes(stored, answer)).collect();
    let is_within =
        |inner: &str, outer: &str| outer.is_empty() || format!("{inner}.").starts_with(&format!("{outer}."));
    let inherited = changes(stored[0], stored[1]);
    let is_inherited = |change: &Change| {
        let is_written =
            written.iter().any(|write| is_within(&change.path, &write.path) || is_within(&write.path, &change.path));
        !is_written || inherited.contains(change)
    };
    changes(answers[0], answers[1]).into_iter().filter(|change| !is_inherited(change)).min_by_key(is_ownership)
}

/// Any other difference also shows in managedFields, and says more.
fn is_ownership(change: &Change) -> bool {
    change.path.starts_with("metadata.managedFields")
}

/// The lines that each side has and the other lacks.
fn surplus(upstream: Vec<String>, mut coracle: Vec<String>) -> [Vec<String>; 2] {
    let mut is_matched =
        |line: &String| coracle.iter().position(|other| other == line).map(|at| coracle.remove(at)).is_some();
    let unmatched = upstream.into_iter().filter(|line| !is_matched(line)).collect();
    [unmatched, coracle]
}

fn first(what: &str, [upstream, coracle]: &[Vec<String>; 2]) -> Option<String> {
    let (side, line) =
        upstream.first().map(|line| ("missing", line)).or(coracle.first().map(|line| ("extra", line)))?;
    let (field, rest) = line.split_once(": ").unwrap_or(("", line));
    let side = if what.starts_with("wording") { String::new() } else { format!("{side} ") };
    Some(format!("{side}{what} {} {}", tail(field), rest.split(' ').next().unwrap_or_default()))
}

/// The end of a field's path, without indices and keys.
fn tail(path: &str) -> String {
    let without_keys: String =
        path.split('[').map(|part| part.split_once(']').map_or(part, |(_, after)| after)).collect();
    let names: Vec<&str> = without_keys.split('.').filter(|name| name.parse::<usize>().is_err()).collect();
    names[names.len().saturating_sub(2)..].join(".")
}

/// A refusal in a few words that name no object.
pub fn gist(status: &Value) -> String {
    let cause = &status["details"]["causes"][0];
    if cause.is_set() {
        return format!("{} {}", tail(cause["field"].str()), cause["reason"].str());
    }
    let unquoted = status["message"].str().split('"').step_by(2).flat_map(str::split_whitespace);
    unquoted.take(12).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    fn refusal(field: &str, message: &str) -> Answer {
        let causes = value!([{ "field": field, "reason": "FieldValueInvalid", "message": message }]);
        Answer { code: 422, warnings: Vec::new(), body: value!({ "details": { "causes": causes } }) }
    }

    #[test]
    fn behaviour_is_told_from_wording() {
        let judge = |found| between(&refusal("spec.ports[0].name", "a"), &found, &Value::Null, &Value::Null);
        assert!(judge(refusal("spec.ports[0].name", "a")).is_none());
        assert!(judge(refusal("spec.ports[0].name", "b")).unwrap().is_wording);
        assert_eq!(judge(Answer::of(value!({}))).unwrap().cause, "missing cause ports.name FieldValueInvalid");
    }

    #[test]
    fn an_update_is_not_blamed_for_what_controllers_wrote_before_it() {
        let stored = [value!({ "size": 1, "status": { "seen": 1 } }), value!({ "size": 1, "status": {} })];
        let upstream = Answer::of(value!({ "size": 2, "status": { "seen": 1 } }));
        let judge =
            |size: i64| between(&upstream, &Answer::of(value!({ "size": size, "status": {} })), &stored[0], &stored[1]);
        assert!(judge(2).is_none());
        assert_eq!(judge(1).unwrap().cause, "object differs at size");
    }
}
