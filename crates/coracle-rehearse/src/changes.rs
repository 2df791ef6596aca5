//! What became of each object, under the write that caused it.

use std::collections::BTreeMap;

use coracle_object::Str;

use crate::causes::causes;
use crate::fields::changed_fields;
use crate::record::{Life, Record, action_of, is_of_the_command, subject};
use crate::{Action, Cause, Change, Name, Step};

/// The steps in the order of the command's writes, and by kind how many objects were left out of them.
pub(crate) fn steps(record: &Record) -> (Vec<Step>, BTreeMap<Str, usize>) {
    let causes = causes(record);
    // The command may write one object several times, and the first of those stands for all that do the same.
    let mut firsts = BTreeMap::new();
    let (mut steps, mut folded) = (BTreeMap::<Option<usize>, Vec<Change>>::new(), BTreeMap::new());
    for life in &record.lives {
        let is_by_command = life.writes.iter().any(|&index| is_of_the_command(&record.writes[index]));
        let is_routine = record.is_routine(life.resource, life.last, is_by_command);
        let Some((change, decisive)) = change(record, life, is_by_command).filter(|_| !is_routine) else {
            *folded.entry(life.last["kind"].to_str()).or_default() += 1;
            continue;
        };
        let cause = causes[decisive].map(|index| {
            let write = &record.writes[index];
            *firsts.entry((subject(write).meta().uid(), action_of(write))).or_insert(index)
        });
        steps.entry(cause).or_default().push(change);
    }
    let step = |(cause, mut changes): (Option<usize>, Vec<Change>)| {
        let write = cause.map(|index| &record.writes[index]);
        let cause = write.map(|write| Cause { action: action_of(write), object: Name::of(subject(write)) });
        changes.sort_by_key(|change| cause.as_ref().is_none_or(|cause| cause.object != change.object));
        Step { cause, changes }
    };
    (steps.into_iter().map(step).collect(), folded)
}

/// With the write that decided it. `None` if nothing is left to tell.
fn change(record: &Record, life: &Life, is_by_command: bool) -> Option<(Change, usize)> {
    let mut writes = life.writes.iter().map(|&index| (index, &record.writes[index]));
    let deletion = writes.clone().find(|(_, write)| action_of(write) == Action::Delete).map(|(index, _)| index);
    let (mut fields, first) = (Vec::new(), life.writes[0]);
    let (action, decisive) = match (life.before, life.after, deletion) {
        (None, None, _) if is_by_command => (Action::Transient, first),
        (None, None, _) => return None,
        (None, Some(_), _) => (Action::Create, first),
        (Some(_), _, Some(deletion)) => (Action::Delete, deletion),
        (Some(before), _, None) => {
            let sets_status = writes.clone().any(|(_, write)| {
                let old = write.change.previous.as_ref();
                is_of_the_command(write) && old.is_some_and(|old| old.value["status"] != subject(write)["status"])
            });
            fields = changed_fields(before, life.last, sets_status);
            let shows = writes.find(|(_, write)| !changed_fields(before, subject(write), sets_status).is_empty());
            (Action::Change, shows.filter(|_| !fields.is_empty())?.0)
        }
    };
    let controller = life.last.meta().controller().map(|owner| Name {
        namespace: life.last.meta().namespace().into(),
        kind: owner.kind().into(),
        name: owner.name().into(),
        api_version: owner.api_version().into(),
    });
    let is_stuck = deletion.is_some() && life.after.is_some();
    Some((Change { action, object: Name::of(life.last), controller, fields, is_stuck }, decisive))
}
