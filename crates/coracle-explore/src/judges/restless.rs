//! Why a run does not come to rest.

use super::{Judge, Symptom};
use crate::record::{Actor, Record, Write};
use crate::state::{Id, Names, Path, changed_paths, show_path, without_generated_part};

/// How many of the object's latest writes are looked at.
const SAMPLE: usize = 12;

/// `id` is what the operator has written most.
pub fn restless(record: &Record, id: &Id, names: &Names) -> Symptom {
    let is_it = |write: &&Write| without_generated_part(&write.id, write.object()) == *id;
    let latest = record.writes_in(record.stage()).rev().filter(is_it).take(SAMPLE);
    let (own, others): (Vec<_>, Vec<_>) = latest.partition(|write| write.actor == Actor::Operator);
    let changed: Vec<Path> = own.iter().flat_map(|write| paths(write)).collect();
    let contested = others.iter().find_map(|write| {
        let path = paths(write).into_iter().find(|path| changed.contains(path))?;
        Some((path, &write.user))
    });
    let (judge, detail) = match (contested, changed.first()) {
        _ if own.iter().any(|write| write.old.is_none()) => (Judge::Restless, "is created again and again".to_owned()),
        (Some((path, user)), _) => {
            (Judge::Fight, format!("has {} written by the operator and by {user} in turn", show_path(&path)))
        }
        (None, Some(path)) => (Judge::Restless, format!("has {} written again and again", show_path(path))),
        (None, None) => (Judge::Restless, "is written again and again".to_owned()),
    };
    let is_about_sample = record.state.objects.get(id).is_some_and(|object| object.is_sample);
    Symptom { is_about_sample, ..Symptom::new(judge, names.of(id), detail) }
}

fn paths(write: &Write) -> Vec<Path> {
    write.old.as_ref().zip(write.new.as_ref()).map(|(old, new)| changed_paths(old, new)).unwrap_or_default()
}
