//! A failing run and a clean one, step by step, as lines for a reader.

use super::printable;
use crate::baseline::Baseline;
use crate::judges::{Symptom, leading};
use crate::plan::{Check, Plan};
use crate::record::{Actor, Event, Record, Write};
use crate::state::{Id, Names, changed_paths, show_path, without_generated_part};
use crate::story::{Samples, Step};

const MOST_LINES: usize = 60;
const MOST_PATHS: usize = 3;

pub struct Chapter {
    pub title: String,
    /// Whether it went as in a clean run.
    pub is_lead_in: bool,
    /// `None` if there is no clean run to compare with.
    pub clean: Option<Vec<Line>>,
    pub failing: Vec<Line>,
}

pub struct Line {
    /// Since the step began.
    pub milliseconds: u128,
    /// Who did it, or what sort of line it is.
    pub class: &'static str,
    pub text: String,
    /// Whether it is about an object that the finding names.
    pub is_marked: bool,
}

pub fn chapters(
    plan: &Plan,
    record: &Record,
    symptoms: &[Symptom],
    baseline: &Baseline,
    samples: &Samples,
) -> Vec<Chapter> {
    let clean = match plan.stages.get(record.stage()).map(|stage| &stage.check) {
        Some(Check::Like(story, _)) => baseline.records_of(story).first().copied(),
        _ => None,
    };
    let places: Vec<_> = leading(symptoms).map(|symptom| symptom.place.as_str()).collect();
    let chapter = |(stage, step): (usize, &Step)| {
        let clean_lines = |clean: &Record| {
            let same = Some(stage).filter(|stage| clean.story.get(*stage) == Some(step));
            let same = same.or_else(|| clean.story.iter().position(|own| own == step));
            same.map(|stage| lines(clean, stage, &places, &baseline.names)).unwrap_or_default()
        };
        Chapter {
            title: printable(&step.describe(stage, samples)),
            is_lead_in: stage < plan.lead_in || (plan.perturbations == 0 && stage < record.stage()),
            clean: clean.map(clean_lines),
            failing: lines(record, stage, &places, &baseline.names),
        }
    };
    record.story.iter().enumerate().map(chapter).collect()
}

fn lines(record: &Record, stage: usize, places: &[&str], names: &Names) -> Vec<Line> {
    let entries: Vec<_> = record.entries.iter().filter(|entry| entry.stage == stage).collect();
    let is_named = |id: &Id| places.contains(&names.of(id).to_string().as_str());
    let is_judged = |id: &Id| record.rests.iter().any(|state| state.objects.get(id).is_some_and(|it| it.is_judged()));
    let mut lines = Vec::new();
    for entry in &entries {
        let (class, text, is_marked) = match &entry.event {
            Event::Perturbation(text) => ("perturbation", text.clone(), false),
            Event::Note(text) => ("note", text.clone(), false),
            Event::Refused { verb, id, code, reason } => {
                ("refused", format!("{verb} {id}: {code} {reason}"), is_named(id))
            }
            Event::Write(write) => {
                let class = match write.actor {
                    Actor::Story => "story",
                    Actor::Operator => "operator",
                    Actor::Cluster if is_judged(&write.id) && (write.old.is_none() || write.new.is_none()) => "cluster",
                    Actor::Cluster => continue,
                };
                (class, describe(write), is_named(&without_generated_part(&write.id, write.object())))
            }
        };
        lines.push(Line {
            milliseconds: (entry.at - entries[0].at).as_millis(),
            class,
            text: printable(&text),
            is_marked,
        });
    }
    if let Some(first_cut) = lines.get(MOST_LINES) {
        let (milliseconds, text) = (first_cut.milliseconds, format!("and {} more", lines.len() - MOST_LINES));
        lines.truncate(MOST_LINES);
        lines.push(Line { milliseconds, class: "note", text, is_marked: false });
    }
    lines
}

fn describe(write: &Write) -> String {
    let id = &write.id;
    match (&write.old, &write.new) {
        (None, _) => format!("creates {id}"),
        (_, None) if write.deletes() => format!("deletes {id}"),
        (_, None) => format!("lets {id} go"),
        _ if write.deletes() => format!("marks {id} for deletion"),
        (Some(old), Some(new)) => {
            let paths = changed_paths(old, new);
            let shown: Vec<_> = paths.iter().take(MOST_PATHS).map(|path| show_path(path)).collect();
            format!("changes {id} {}{}", shown.join(" "), if paths.len() > MOST_PATHS { " …" } else { "" })
        }
    }
}
