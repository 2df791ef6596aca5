//! What the clean runs have shown: the states that each story may end in, and what varies among them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use coracle_object::Value;

use crate::judges::Judge;
use crate::record::{Actor, Record};
use crate::state::{Id, Masks, Names, Path, State, differences};
use crate::story::{Step, Story};

/// Shorter values may be equal by chance.
const SHORTEST_SECRET: usize = 8;

pub type Field = (Id, Path);

#[derive(Default)]
pub struct Baseline {
    pub records: Vec<Arc<Record>>,
    pub names: Names,
    /// For each story and each beginning of one.
    outcomes: BTreeMap<Story, Outcome>,
}

#[derive(Default)]
pub struct Outcome {
    /// Where each clean run first came to rest.
    rests: Vec<State>,
    /// What came of those in the long run.
    late: Vec<State>,
    pub masks: Masks,
    /// Fields that vary from run to run, but are always equal to each other.
    pub copies: Vec<(Field, Field)>,
}

impl Outcome {
    pub fn states(&self) -> impl Iterator<Item = &State> {
        self.rests.iter().chain(&self.late)
    }

    pub fn first(&self) -> &State {
        &self.rests[0]
    }
}

impl Baseline {
    pub fn learn(records: Vec<Arc<Record>>) -> Baseline {
        let mut outcomes: BTreeMap<Story, Outcome> = BTreeMap::new();
        for record in &records {
            for (stage, state) in record.rests.iter().enumerate().take(sound_steps(record)) {
                let outcome = outcomes.entry(record.story[..=stage].to_vec()).or_default();
                outcome.rests.push(state.clone());
                if stage == record.stage() {
                    outcome.late.extend(record.late.iter().cloned());
                }
            }
        }
        let mut names = Names::default();
        for outcome in outcomes.values() {
            outcome.rests[1..].iter().for_each(|other| names.learn(outcome.first(), other));
        }
        let mut masks: BTreeMap<Story, Masks> = BTreeMap::new();
        for (story, outcome) in &outcomes {
            // A story's beginnings sort before it.
            let mut own = masks.get(&story[..story.len() - 1]).cloned().unwrap_or_default();
            let varying = outcome.rests[1..].iter().flat_map(|other| differences(outcome.first(), other, &names));
            varying.for_each(|difference| own.learn(&difference));
            masks.insert(story.clone(), own);
        }
        // A value that varies at one step does at the others too, even if chance has hidden it there.
        let counters =
            records.iter().flat_map(|record| &record.counters).map(|(id, path)| (names.of(id), path.clone()));
        let values: BTreeSet<Field> = masks.values().flat_map(|own| own.values.clone()).chain(counters).collect();
        for (story, outcome) in &mut outcomes {
            outcome.masks = masks.remove(story).unwrap_or_default();
            outcome.copies = copies(outcome, &names);
            outcome.masks.values = values.clone();
        }
        Baseline { records, names, outcomes }
    }

    pub fn with(&self, record: Arc<Record>) -> Baseline {
        Baseline::learn(self.records.iter().cloned().chain([record]).collect())
    }

    pub fn outcome(&self, story: &[Step]) -> Option<&Outcome> {
        self.outcomes.get(story)
    }

    /// The clean runs that got through this story.
    pub fn records_of(&self, story: &[Step]) -> Vec<&Record> {
        let fits = |record: &&Record| record.story.starts_with(story) && sound_steps(record) >= story.len();
        self.records.iter().map(Arc::as_ref).filter(fits).collect()
    }

    /// The objects whose number varies, if they are most of what the operator makes.
    pub fn disagreement(&self, story: &[Step]) -> Option<Vec<String>> {
        let outcome = self.outcome(story)?;
        let objects = outcome.rests.iter().flat_map(|state| state.objects.values());
        let made = objects.filter(|object| object.creator == Some(Actor::Operator));
        let made: BTreeSet<_> = made.map(|object| self.names.of(&object.id)).collect();
        let varying: Vec<_> = made.intersection(&outcome.masks.counts).map(Id::to_string).collect();
        (varying.len() * 2 > made.len()).then_some(varying)
    }
}

/// How many of a run's steps ended in a state that others can be measured by.
fn sound_steps(record: &Record) -> usize {
    let is_broken = record.symptoms.iter().any(|symptom| !matches!(symptom.judge, Judge::Left | Judge::Differs));
    if is_broken { record.stage() } else { record.rests.len() }
}

/// The field's value, if one object has that name.
pub fn value_at<'a>(state: &'a State, names: &Names, (id, path): &Field) -> Option<&'a Value> {
    let mut named = state.judged().filter(|(_, object)| names.of(&object.id) == *id);
    let (_, only) = named.next().filter(|_| named.next().is_none())?;
    only.fields().get(path)
}

fn copies(outcome: &Outcome, names: &Names) -> Vec<(Field, Field)> {
    let series = |field: &Field| -> Option<Vec<&str>> {
        let text = |state| value_at(state, names, field)?.as_str().filter(|text| text.len() >= SHORTEST_SECRET);
        outcome.states().map(text).collect()
    };
    let mut originals: BTreeMap<Vec<&str>, &Field> = BTreeMap::new();
    let mut copies = Vec::new();
    for field in &outcome.masks.values {
        let Some(values) = series(field).filter(|values| values.iter().any(|value| *value != values[0])) else {
            continue;
        };
        let original = *originals.entry(values).or_insert(field);
        if original != field {
            copies.push((original.clone(), field.clone()));
        }
    }
    copies
}
