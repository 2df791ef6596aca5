//! What a plan may ask of the world beyond the view. The answer is there when its key is next planned.

use std::sync::{Arc, OnceLock};

use coracle_api::Assumption;
use coracle_kubelet::{Orders, Reference, Runtime};
use coracle_object::time::Timestamp;
use coracle_object::{Status, Value};

use super::{Action, Plan};
use crate::cluster::Item;

/// Each is about the object that it is asked for.
#[derive(Clone, Debug, PartialEq)]
pub enum Question {
    /// Of an APIService: null if its server answers, and otherwise a `reason` and a `message`.
    Availability,
    /// Of a Namespace: empties it in the aggregated APIs, and tells what is left.
    Sweep,
    /// Of an autoscaler: the Scale of the target that this refers to.
    Scale { target: Value },
    /// Sets the target's replicas, whatever else has changed in it.
    Rescale { target: Value, replicas: i64 },
    /// Of a Pod: whether a simulated Pod would have made what it misses. If so, that goes on the list of assumptions.
    WouldBeMade(Reference),
    /// Of a Pod that has run to its end: remembers what it may have made, since its rights may not outlast it.
    RememberMaker,
    /// Of a Pod: starts and stops its programs.
    Run(Runtime, Orders),
    /// Adds to the list of assumptions.
    Assume(Assumption),
    /// A GET in the best version of an aggregated group.
    Read { group: &'static str, segments: Vec<String>, parameters: Vec<(&'static str, String)> },
}

pub type Answer = Result<Value, Status>;

#[derive(Clone, Debug, PartialEq)]
pub struct Inquiry {
    pub question: Question,
    /// With whether it lasts.
    answer: Arc<OnceLock<(Answer, bool)>>,
}

impl Inquiry {
    pub fn resolve(&self, answer: Answer, lasts: bool) {
        self.answer.get_or_init(|| (answer, lasts));
    }

    /// Whether asking again would give the same answer for as long as nothing is written.
    pub fn lasts(&self) -> bool {
        self.answer.get().is_some_and(|(_, lasts)| *lasts)
    }

    pub fn answer(&self) -> Answer {
        let answer = self.answer.get().map(|(answer, _)| answer.clone());
        answer.unwrap_or_else(|| Err(Status::internal("the request was never answered")))
    }
}

impl Plan {
    /// Adds the question to the current step, and plans again once the steps are over.
    pub fn ask(&mut self, about: &Item, question: Question, now: Timestamp) -> Inquiry {
        let inquiry = Inquiry { question, answer: Arc::default() };
        self.add(Action::on(about, super::Verb::Ask(inquiry.clone())));
        self.wake_at(now);
        inquiry
    }
}
