//! What is wrong in any run, with no other to compare with.

use coracle_object::Value;
use coracle_object::resources::{PVCS, PVS};

use super::{Judge, Symptom};
use crate::record::{Actor, Entry, Record};
use crate::state::{Names, Object, changed_paths, show_path, without_generated_part};
use crate::story::Step;

pub fn judge(record: &Record, names: &Names) -> Vec<Symptom> {
    match record.story.as_slice() {
        [.., Step::Reapply, Step::Reapply] => fight_with_applier(record),
        [.., step] if step.is_deletion() || *step == Step::ScriptEnd => {
            [made_for_terminating(record, names), stuck(record, names), left(record, names)].concat()
        }
        _ => Vec::new(),
    }
}

/// The first time, an apply may undo what the operator did once. If the second still changes the spec, whoever keeps
/// the object applied will go on for ever.
fn fight_with_applier(record: &Record) -> Vec<Symptom> {
    let mut symptoms = Vec::new();
    for write in record.writes_in(record.stage()).filter(|write| write.actor == Actor::Story) {
        let (Some(old), Some(new)) = (&write.old, &write.new) else { continue };
        if new.meta().generation() > old.meta().generation() {
            let what = changed_paths(old, new).first().map_or("its generation".to_owned(), |path| show_path(path));
            let detail = format!("has {what} changed each time that the same sample is applied");
            symptoms.push(Symptom { is_about_sample: true, ..Symptom::new(Judge::Fight, &write.id, detail) });
        }
    }
    symptoms
}

/// A finalizer may need a new dependent, such as a Job that cleans up, so only those that come back count.
fn made_for_terminating(record: &Record, names: &Names) -> Vec<Symptom> {
    let (Some(since), Some(before)) = (record.knows_of_deletion, record.previous_rest()) else { return Vec::new() };
    let deleted = deleted_samples(record);
    let mut symptoms = Vec::new();
    for write in record.entries[since..].iter().filter_map(Entry::write) {
        let id = without_generated_part(&write.id, write.object());
        let is_made_again =
            write.actor == Actor::Operator && write.old.is_none() && before.objects.values().any(|it| it.id == id);
        let mut owners = write.object().meta().owners();
        let owner = owners.find(|owner| deleted.iter().any(|sample| sample.meta().uid() == owner.uid()));
        if let Some(owner) = owner.filter(|_| is_made_again) {
            let detail = format!("was created again for {} {}, which was being deleted", owner.kind(), owner.name());
            let symptom = Symptom::new(Judge::Terminating, names.of(&id), detail);
            if !symptoms.contains(&symptom) {
                symptoms.push(symptom);
            }
        }
    }
    symptoms
}

/// If some objects have finalizers of their own, the others only wait for those.
fn stuck(record: &Record, names: &Names) -> Vec<Symptom> {
    let judged = record.state.judged().map(|(_, object)| object);
    let terminating: Vec<_> = judged.filter(|object| object.value.meta().is_terminating()).collect();
    let is_held = |object: &Object| object.value.meta().finalizers().any(|name| name != "foregroundDeletion");
    let any_is_held = terminating.iter().any(|object| is_held(object));
    let causes = terminating.into_iter().filter(|object| is_held(object) || !any_is_held);
    causes.map(|object| still_terminating(object, names)).collect()
}

pub fn still_terminating(object: &Object, names: &Names) -> Symptom {
    let finalizers: Vec<_> = object.value.meta().finalizers().collect();
    let detail = match finalizers.is_empty() {
        true => "is still terminating".to_owned(),
        false => format!("is still terminating, and held by {}", finalizers.join(", ")),
    };
    Symptom { is_about_sample: object.is_sample, ..Symptom::new(Judge::Stuck, names.of(&object.id), detail) }
}

/// An object that has no word of a deleted sample may be one that all samples share. Claims are kept by custom.
fn left(record: &Record, names: &Names) -> Vec<Symptom> {
    let deleted = deleted_samples(record);
    let living =
        |name: &str| record.state.judged().any(|(id, it)| it.is_sample && it.is_custom && id.key.name() == name);
    let gone: Vec<_> = deleted.iter().map(|sample| sample.meta()).filter(|meta| !living(meta.name())).collect();
    let mut symptoms = Vec::new();
    for (_, object) in record.state.judged() {
        let is_made = object.creator == Some(Actor::Operator) && object.born > 0;
        let has_owner = object.value.meta().owners().any(|owner| record.state.with_uid(owner.uid()).is_some());
        if !is_made || has_owner || [&PVCS, &PVS].contains(&&object.id.resource) {
            continue;
        }
        if let Some(sample) = gone.iter().find(|sample| mentions(object, sample.name(), sample.uid())) {
            let detail = format!("was made for {}, and is still there", sample.name());
            symptoms.push(Symptom::new(Judge::Left, names.of(&object.id), detail));
        }
    }
    symptoms
}

fn mentions(object: &Object, name: &str, uid: &str) -> bool {
    let has_word = |text: &str| {
        let is_whole = |(start, _): (usize, &str)| {
            !text[..start].ends_with(char::is_alphanumeric)
                && !text[start + name.len()..].starts_with(char::is_alphanumeric)
        };
        text.match_indices(name).any(is_whole)
    };
    // Keys such as `example.com/owner` are the operator's own, whatever the sample is called.
    let in_field = |(path, value): (&Vec<coracle_object::Str>, &Value)| {
        has_word(value.str()) || (path[0] == "data" && path.iter().skip(1).any(|key| has_word(key)))
    };
    has_word(object.value.meta().name())
        || object.fields().iter().any(in_field)
        || object.value.to_string().contains(uid)
}

/// Also those that went with their namespace.
fn deleted_samples(record: &Record) -> Vec<&Value> {
    let writes = record.entries.iter().filter_map(Entry::write);
    let by_story: Vec<_> = writes.clone().filter(|write| write.actor == Actor::Story).map(|write| &write.id).collect();
    let deletions = writes.filter(|write| write.deletes() && by_story.contains(&&write.id));
    deletions.map(|write| write.object()).collect()
}
