//! The clean runs: which stories they play, and whether there is anything to judge by.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};

use super::Runner;
use crate::baseline::Baseline;
use crate::plan::name_of;
use crate::report::{Failure, Reason};
use crate::run::Played;
use crate::setup::Setup;
use crate::story::{Step, Story, followed_by};

const MOST_SCRIPT_WRITES: usize = 500;

/// The clean runs, and what could not be played.
pub struct Clean {
    pub baseline: Arc<Baseline>,
    pub stories: Vec<Story>,
    pub notes: Vec<String>,
}

/// Fails with the operator's longest pause, if the quiet time is too short for that.
pub async fn probe(runner: &Runner) -> Result<(), Duration> {
    let opening = runner.setup.samples.opening();
    let stories: Vec<Story> = match runner.setup.options.script {
        Some(_) => (1..=3).map(|writes| [vec![Step::Start], vec![Step::Script; writes]].concat()).collect(),
        None => (2..=opening.len())
            .map(|length| opening[..length].to_vec())
            .chain([followed_by(&opening, Step::Delete)])
            .collect(),
    };
    let check = async |story: &Story| {
        let record = runner.play_clean(story, runner.timing.linger()).await.record;
        let is_hopeless = record.symptoms.iter().any(|symptom| !symptom.may_heal);
        if is_hopeless || runner.timing.suits(record.longest_pause) { Ok(()) } else { Err(record.longest_pause) }
    };
    try_join_all(stories.iter().map(check)).await.map(drop)
}

/// Each with how often it is played. The first has to work.
fn stories(setup: &Setup) -> Vec<(Story, usize)> {
    if setup.options.script.is_some() {
        return vec![([vec![Step::Start], vec![Step::Script; MOST_SCRIPT_WRITES]].concat(), 3)];
    }
    let opening = setup.samples.opening();
    let mut stories = vec![
        (followed_by(&opening, Step::Delete), 2),
        (followed_by(&opening, Step::Recreate), 3),
        (followed_by(&opening, Step::DeleteInForeground), 2),
        (vec![Step::Start, Step::CreateElsewhere, Step::DeleteNamespace], 2),
        ([opening.as_slice(), &[Step::Reapply; 2]].concat(), 1),
        (vec![Step::Start, Step::Create], 2),
    ];
    // What the end state owes to each sample but the last.
    stories.extend((1..opening.len() - 1).map(|skipped| (followed_by(&opening[..skipped], opening[skipped + 1]), 1)));
    if let Some(run) = &setup.options.replay {
        let step = run.split(':').next().unwrap_or_default();
        let is_needed = |story: &Story| match story[story.len() - 1] {
            Step::Delete | Step::Create | Step::Apply(_) => true,
            _ => (1..=story.len())
                .any(|length| name_of(&story[..length]) == step && !opening.starts_with(&story[..length])),
        };
        stories.retain(|(story, _)| is_needed(story));
    }
    stories
}

pub async fn clean_runs(runner: &Runner) -> Result<Clean, Failure> {
    let (setup, planned) = (&runner.setup, stories(&runner.setup));
    let repeated: Vec<_> = planned.iter().flat_map(|(story, times)| std::iter::repeat_n(story, *times)).collect();
    let runs = join_all(repeated.iter().map(|story| runner.play_clean(story, Duration::ZERO))).await;
    let (mut records, mut notes) = (Vec::new(), Vec::new());
    for (story, Played { record, failure }) in repeated.into_iter().zip(runs) {
        match failure {
            Some(failure) if *story == planned[0].0 => return Err(failure),
            Some(failure) => {
                let step = record.story.last().map(|step| step.describe(record.stage(), &setup.samples));
                notes.push(format!("Left out: {}, because {}.", step.unwrap_or_default(), failure.message));
            }
            None => records.push(record),
        }
    }
    notes.dedup();
    let first = records[0].clone();
    let failure = |reason, message: String| Err(Failure::new(reason, message).with_log(&first.log));
    if records.iter().all(|record| !record.has_operator_acted() && record.symptoms.is_empty()) {
        return failure(Reason::Untouched, "the operator wrote nothing in answer to the samples, Events aside".into());
    }
    let is_script = setup.options.script.is_some();
    if is_script
        && records
            .iter()
            .any(|record| record.symptoms.is_empty() && first.symptoms.is_empty() && record.story != first.story)
    {
        return failure(Reason::Disagreement, "the script makes more writes in one clean run than in another".into());
    }
    let stories =
        if is_script { vec![first.story.clone()] } else { planned.into_iter().map(|(story, _)| story).collect() };
    let baseline = Baseline::learn(records);
    let mut beginnings = (2..=stories[0].len())
        .map(|length| &stories[0][..length])
        .filter(|story| !story[story.len() - 1].is_deletion());
    if let Some(varying) = beginnings.find_map(|story| baseline.disagreement(story)) {
        let message = format!("clean runs disagree too much to judge: they differ in having {}", varying.join(", "));
        return failure(Reason::Disagreement, message);
    }
    Ok(Clean { baseline: Arc::new(baseline), stories, notes })
}
