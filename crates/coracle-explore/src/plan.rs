//! One run as it is planned: its steps, what goes wrong in them, and what each has to end in.

use coracle_object::{GroupResource, Str, Value};

use crate::state::{Id, Path};
use crate::story::{Step, Story};

#[derive(Clone)]
pub struct Plan {
    /// What `--replay` takes.
    pub name: String,
    pub stages: Vec<Stage>,
    /// How many of the first stages are the same as in a clean run.
    pub lead_in: usize,
    /// How many things go wrong.
    pub perturbations: usize,
}

#[derive(Clone)]
pub struct Stage {
    pub step: Step,
    pub perturbation: Option<Perturbation>,
    pub check: Check,
}

#[derive(Clone)]
pub enum Perturbation {
    /// Something happens to one of the operator's writes.
    At(Target, WriteFault),
    /// The operator is killed before the step.
    Down,
    /// Its watches deliver nothing, and then expire, so that it lists again.
    WatchesExpire,
    /// From its first write until it has nothing more to do, its watches of one resource deliver nothing.
    WatchLags(GroupResource),
    /// It restarts on lists from the time of the previous step. Its watches catch up once it has nothing more to do.
    StaleLists {
        only_samples: bool,
    },
    /// The built-in controllers see nothing until it has nothing more to do.
    CollectorLags,
    /// An object that it is about to make is there already, and another controller's.
    Occupied(Box<Value>),
    Vary(Variation),
}

#[derive(Clone, Copy, PartialEq)]
pub enum WriteFault {
    /// Once the write is committed, and before its reply.
    Crash,
    LostReply,
    /// Someone else writes the object just before.
    Conflict,
    ServerError,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    pub verb: Str,
    pub subresource: Str,
    pub id: Id,
    /// From 1, among such writes in the step that change something.
    pub nth: usize,
}

#[derive(Clone)]
pub struct Variation {
    /// The index among the samples' subjects.
    pub subject: usize,
    /// A list's first item is named `[0]`.
    pub path: Path,
    /// `None` leaves the field out.
    pub value: Option<Value>,
}

#[derive(Clone, PartialEq)]
pub enum Check {
    /// The operator stays down, or blind, into the next step.
    Postponed,
    /// It neither crashes nor goes on for ever, nor takes what is not its own.
    Behaves,
    /// Also what holds of any operator, with nothing to compare with.
    Clean,
    /// Also that it ends as this clean story did.
    Like(Story, Tolerance),
}

#[derive(Clone, PartialEq)]
pub enum Tolerance {
    Exact,
    /// The operator missed a step. What depends on that step shows in this clean story, which lacks it.
    Skipped(Story),
    /// It has been somewhere else and come back, which may leave a history.
    Returned,
    /// Only what is lacking counts.
    AtLeast,
    /// Only what is left over counts.
    AtMost,
}

impl Plan {
    pub fn clean(story: &[Step]) -> Plan {
        let stages: Vec<_> =
            story.iter().map(|&step| Stage { step, perturbation: None, check: Check::Clean }).collect();
        Plan { name: format!("{}:clean", name_of(story)), stages, lead_in: 0, perturbations: 0 }
    }

    /// The story as it went in the clean runs, to be gone on from.
    pub fn following(story: &[Step], name: String, perturbations: usize) -> Plan {
        let stages = (1..=story.len()).map(|length| Stage::like(&story[..length], None)).collect();
        Plan { name, stages, lead_in: story.len(), perturbations }
    }

    pub fn then(mut self, step: Step, perturbation: Option<Perturbation>, check: Check) -> Plan {
        self.stages.push(Stage { step, perturbation, check });
        self
    }
}

impl Stage {
    /// The last step of a story, which has to end as it did there.
    pub fn like(story: &[Step], perturbation: Option<Perturbation>) -> Stage {
        Stage { step: story[story.len() - 1], perturbation, check: Check::Like(story.to_vec(), Tolerance::Exact) }
    }
}

/// From 1.
pub fn skipped_sample(story: &[Step]) -> Option<usize> {
    story.windows(2).find_map(|pair| match pair {
        [Step::Start, Step::Apply(1)] => Some(1),
        [Step::Apply(one), Step::Apply(next)] if next - one > 1 => Some(one + 2),
        _ => None,
    })
}

/// A story goes by its last step.
pub fn name_of(story: &[Step]) -> String {
    let index = story.len() - 1;
    let without = skipped_sample(story).map(|sample| format!("-without-{sample}")).unwrap_or_default();
    let twice = if story.ends_with(&[Step::Reapply; 2]) { "-twice" } else { "" };
    format!("{}{without}{twice}", story[index].name(index))
}

impl Target {
    pub fn name(&self) -> String {
        let slash = if self.subresource.is_empty() { "" } else { "/" };
        format!("{}:{}{slash}{}:{}:{}", self.verb, self.id.resource, self.subresource, self.id.key, self.nth)
    }
}
