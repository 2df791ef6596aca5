//! What an exploration has found, as plain data, and as text, JSON, JUnit XML and a page.

mod html;
mod junit;
mod text;
mod timeline;

use std::collections::BTreeSet;
use std::sync::LazyLock;

use coracle_object::text::is_printable;
use regex::Regex;
use serde::Serialize;

use self::timeline::Chapter;
use crate::baseline::Baseline;
use crate::judges::{Judge, Symptom, leading};
use crate::plan::Plan;
use crate::record::{Event, Record};
use crate::story::Samples;

/// Of the JSON form.
const VERSION: u32 = 1;
const LOG_LINES: usize = 12;
const LONGEST_LOG_LINE: usize = 300;

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// Why there was no exploring, if there was none.
    pub(crate) failure: Option<Failure>,
    pub(crate) findings: Vec<Finding>,
    /// The keys of the symptoms that were seen and accepted.
    pub(crate) accepted: BTreeSet<String>,
    /// How many perturbed runs were planned.
    pub(crate) planned: usize,
    pub(crate) not_reached: Vec<Unreached>,
    /// How many suspicions a second run did not bear out.
    pub(crate) cleared: usize,
    pub(crate) notes: Vec<String>,
    /// With the clean and the confirming ones.
    pub(crate) runs: u64,
    pub(crate) seconds: f64,
}

#[derive(Serialize)]
pub struct Unreached {
    pub run: String,
    pub why: String,
}

#[derive(Clone, Serialize)]
pub struct Failure {
    pub reason: Reason,
    pub message: String,
    pub log: Vec<String>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// The flags, the files or the machine.
    Setup,
    Start,
    Untouched,
    /// A step could not be done.
    Story,
    Disagreement,
}

#[derive(Serialize)]
pub struct Finding {
    pub judge: &'static str,
    pub title: &'static str,
    /// The plan's name.
    pub run: String,
    pub story: Vec<ReportedStep>,
    pub symptoms: Vec<String>,
    pub log: Vec<String>,
    pub replay: String,
    /// The lines for a file of accepted findings.
    pub accept: BTreeSet<String>,
    /// Other runs that ended alike, and were not confirmed each.
    pub similar: BTreeSet<String>,
    #[serde(skip)]
    timeline: Vec<Chapter>,
}

#[derive(Serialize)]
pub struct ReportedStep {
    pub step: String,
    /// What went wrong in it, and what followed.
    pub events: Vec<String>,
}

impl Failure {
    pub fn new(reason: Reason, message: impl ToString) -> Failure {
        Failure { reason, message: printable(&message.to_string()), log: Vec::new() }
    }

    pub fn with_log(self, log: &str) -> Failure {
        Failure { log: end_of(log), ..self }
    }
}

impl Finding {
    /// `None` if there are no symptoms.
    pub fn of(
        plan: &Plan,
        record: &Record,
        symptoms: &[Symptom],
        baseline: &Baseline,
        samples: &Samples,
    ) -> Option<Finding> {
        let judge = symptoms.first()?.judge;
        let tell = |(stage, step): (usize, &crate::story::Step)| {
            let events =
                record.entries.iter().filter(|entry| entry.stage == stage).filter_map(|entry| match &entry.event {
                    Event::Perturbation(text) | Event::Note(text) => Some(printable(text)),
                    _ => None,
                });
            ReportedStep { step: printable(&step.describe(stage, samples)), events: events.collect() }
        };
        Some(Finding {
            judge: judge.name(),
            title: judge.title(),
            run: printable(&plan.name),
            story: record.story.iter().enumerate().map(tell).collect(),
            symptoms: symptoms
                .iter()
                .map(|symptom| printable(&format!("{} {}", symptom.place, symptom.detail)))
                .collect(),
            log: if judge == Judge::Crash { around_panic(&record.log) } else { end_of(&record.log) },
            replay: String::new(),
            accept: leading(symptoms).map(Symptom::key).collect(),
            similar: BTreeSet::new(),
            timeline: timeline::chapters(plan, record, symptoms, baseline, samples),
        })
    }
}

impl Report {
    pub(crate) fn failed(failure: Failure) -> Report {
        Report { failure: Some(failure), ..Report::default() }
    }

    /// Gives each finding the command that replays the run of that name.
    pub fn with_replay_commands(mut self, command: impl Fn(&str) -> String) -> Report {
        self.findings.iter_mut().for_each(|finding| finding.replay = command(&finding.run));
        self
    }

    pub fn has_failed(&self) -> bool {
        self.failure.is_some()
    }

    pub fn has_findings(&self) -> bool {
        !self.findings.is_empty()
    }

    pub fn to_json(&self) -> String {
        #[derive(Serialize)]
        struct Versioned<'a> {
            version: u32,
            #[serde(flatten)]
            report: &'a Report,
        }
        serde_json::to_string_pretty(&Versioned { version: VERSION, report: self }).expect("plain data") + "\n"
    }

    /// One sentence.
    fn summary(&self) -> String {
        if let Some(failure) = &self.failure {
            return format!("Could not explore: {}", failure.message);
        }
        let findings = match self.findings.len() {
            0 => "No findings".to_owned(),
            1 => "1 finding".to_owned(),
            count => format!("{count} findings"),
        };
        let tried = self.planned - self.not_reached.len();
        format!(
            "{findings} in {tried} of {} planned runs ({} runs in all, {:.0} s).",
            self.planned, self.runs, self.seconds
        )
    }

    /// What else the reader has to know to trust it.
    fn remarks(&self) -> Vec<String> {
        let mut remarks = self.notes.clone();
        let whys: BTreeSet<_> = self.not_reached.iter().map(|unreached| &unreached.why).collect();
        for why in whys {
            let runs: Vec<_> = self.not_reached.iter().filter(|it| it.why == *why).map(|it| it.run.as_str()).collect();
            let more = if runs.len() > 3 { format!(" and {} more", runs.len() - 3) } else { String::new() };
            remarks.push(format!("Not reached, because {why}: {}{more}.", runs[..runs.len().min(3)].join(", ")));
        }
        remarks.extend(self.accepted.iter().map(|key| format!("Accepted: {key}")));
        remarks.iter().map(|remark| printable(remark)).collect()
    }
}

/// Without colours and other control characters.
fn printable(text: &str) -> String {
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new("\x1b\\[[0-9;]*m").expect("a constant pattern"));
    COLOUR.replace_all(text, "").replace(['\t', '\n', '\r'], " ").replace(|c| !is_printable(c), "\u{fffd}")
}

fn shown(line: &str) -> String {
    shortened(printable(line), LONGEST_LOG_LINE)
}

/// With `…` in place of all after the first `longest` bytes.
pub fn shortened(text: String, longest: usize) -> String {
    if text.len() > longest { format!("{}…", &text[..text.floor_char_boundary(longest)]) } else { text }
}

fn end_of(log: &str) -> Vec<String> {
    let lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(LOG_LINES)..].iter().map(|line| shown(line)).collect()
}

/// Go says what went wrong at the beginning of a long trace.
fn around_panic(log: &str) -> Vec<String> {
    let from_panic = log.lines().skip_while(|line| !line.contains("Observed a panic") && !line.starts_with("panic: "));
    let lines: Vec<_> = from_panic.filter(|line| !line.trim().is_empty()).take(LOG_LINES).map(shown).collect();
    if lines.is_empty() { end_of(log) } else { lines }
}

/// For HTML and XML alike.
fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
