//! From a run's record, and the clean runs' where there is something to compare with, to what is wrong.
//!
//! `clean` has what holds of any operator, `compared` what only a clean run can tell, and `restless` what keeps a run
//! from ending.

mod clean;
mod compared;
mod restless;

pub use self::restless::restless;
use crate::baseline::Baseline;
use crate::plan::{Check, Stage};
use crate::record::Record;
use crate::story::OTHER_NAMESPACE;

/// In order of how well each explains the others that come with it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Judge {
    Crash,
    Taken,
    Terminating,
    Fight,
    Restless,
    Stuck,
    Lost,
    Surplus,
    Left,
    Restart,
    Differs,
    Script,
}

/// In the order of the variants: the name in a file of accepted findings, and a finding's title.
const JUDGES: [(&str, &str); 12] = [
    ("crash", "The operator crashes"),
    ("taken", "It takes what another controller owns"),
    ("terminating", "It makes dependents for an owner that is terminating"),
    ("fight", "It fights over a field"),
    ("restless", "It never comes to rest"),
    ("stuck", "A deletion is stuck"),
    ("lost", "It deletes something that it should have kept"),
    ("surplus", "It creates more than it should"),
    ("left", "Something is left after the delete"),
    ("restart", "A restart alone changes something"),
    ("differs", "The end state differs from the clean run's"),
    ("script", "The script fails"),
];

impl Judge {
    pub fn name(self) -> &'static str {
        JUDGES[self as usize].0
    }

    pub fn title(self) -> &'static str {
        JUDGES[self as usize].1
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Symptom {
    pub judge: Judge,
    /// The object, or the line of a panic.
    pub place: String,
    /// What is wrong there, as the rest of a sentence.
    pub detail: String,
    pub is_about_sample: bool,
    /// Whether the operator could still put it right.
    pub may_heal: bool,
}

impl Symptom {
    pub fn new(judge: Judge, place: impl ToString, detail: impl Into<String>) -> Symptom {
        let may_heal = matches!(judge, Judge::Stuck | Judge::Left | Judge::Differs);
        Symptom { judge, place: place.to_string(), detail: detail.into(), is_about_sample: false, may_heal }
    }

    /// Its line in a file of accepted findings.
    pub fn key(&self) -> String {
        format!("{} {}", self.judge.name(), self.place)
    }

    /// Symptoms that share this are taken for one finding.
    pub fn cause(&self) -> String {
        let cause = match self.judge {
            Judge::Taken | Judge::Terminating | Judge::Script => self.judge.name().to_owned(),
            // All bugs show in a sample sooner or later.
            Judge::Stuck | Judge::Restless | Judge::Fight if self.is_about_sample => self.key(),
            _ => self.place.clone(),
        };
        cause.replace(OTHER_NAMESPACE, "default")
    }
}

/// What is wrong with a run's present state, the most telling first.
pub fn judge(stage: &Stage, record: &Record, baseline: &Baseline) -> Vec<Symptom> {
    let taken = record.state.taken.iter().map(|(id, how)| Symptom::new(Judge::Taken, id, how));
    let mut symptoms: Vec<_> = taken.collect();
    match &stage.check {
        Check::Postponed | Check::Behaves => {}
        Check::Clean => symptoms.extend(clean::judge(record, &baseline.names)),
        Check::Like(story, tolerance) => symptoms.extend(compared::judge(stage, story, tolerance, record, baseline)),
    }
    in_order(symptoms)
}

pub fn in_order(mut symptoms: Vec<Symptom>) -> Vec<Symptom> {
    symptoms.sort_by_key(|symptom| (symptom.judge, symptom.is_about_sample));
    symptoms.dedup();
    symptoms
}

/// The symptoms that the rest probably follow from.
pub fn leading(symptoms: &[Symptom]) -> impl Iterator<Item = &Symptom> {
    let rank = |symptom: &Symptom| (symptom.judge, symptom.is_about_sample);
    symptoms.iter().take_while(move |symptom| rank(symptom) == rank(&symptoms[0]))
}
