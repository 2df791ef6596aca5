//! What a test can ask of the running controllers, and do to them.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::time::Duration;

use coracle_object::time::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Notify, oneshot};

#[derive(Debug, Default)]
pub struct Steering {
    state: Mutex<State>,
    bell: Notify,
}

#[derive(Debug, Default)]
struct State {
    runners: usize,
    lag: Option<Lag>,
    questions: Vec<Question>,
    panics: Vec<String>,
}

/// The controllers see each change this much later.
#[derive(Clone, Debug)]
pub struct Lag {
    pub duration: Duration,
    /// Counts the changes that were held back.
    pub held: Arc<AtomicU64>,
}

/// The controllers at a moment when nothing is queued or in flight.
#[derive(Clone, Copy, Debug, Default)]
pub struct Idle {
    /// When a timer next fires, or a change that lags is next due.
    pub next_wake: Option<Timestamp>,
    /// The same, without the wake-ups that will find nothing new.
    pub next_stop: Option<Timestamp>,
    /// Whether a lag holds back anything but heartbeats.
    pub is_behind: bool,
}

#[derive(Debug)]
pub(crate) enum Question {
    WhenIdle(oneshot::Sender<Idle>),
    WhatIsLeft(Timestamp, oneshot::Sender<Vec<String>>),
}

impl Steering {
    pub fn set_lag(&self, lag: Option<Lag>) {
        self.state.lock().lag = lag;
        self.bell.notify_one();
    }

    /// Records that `who` has stopped for good.
    pub fn report_panic(&self, who: &str, panic: &(dyn Any + Send)) {
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or(panic.downcast_ref::<&str>().copied()).unwrap_or("no message");
        let report = format!("{who} has stopped after a panic ({text}); this is a bug in Coracle");
        tracing::error!("{report}");
        self.state.lock().panics.push(report);
    }

    /// Names the controllers that have panicked, if any has. The cluster cannot be trusted after that.
    pub fn failure(&self) -> Option<String> {
        let state = self.state.lock();
        (!state.panics.is_empty()).then(|| state.panics.join("; "))
    }

    /// Waits until the controllers have done all that the present time and the writes so far call for.
    /// That is at once if they do not run in this server.
    pub async fn idle(&self) -> Idle {
        self.ask(Question::WhenIdle).await
    }

    /// A line for each controller that has work under way, or due by `horizon`.
    pub async fn unfinished(&self, horizon: Timestamp) -> Vec<String> {
        self.ask(|answer| Question::WhatIsLeft(horizon, answer)).await
    }

    async fn ask<T: Default>(&self, question: impl FnOnce(oneshot::Sender<T>) -> Question) -> T {
        let (sender, answer) = oneshot::channel();
        {
            let mut state = self.state.lock();
            if state.runners == 0 {
                return T::default();
            }
            state.questions.push(question(sender));
        }
        self.bell.notify_one();
        answer.await.unwrap_or_default()
    }
}

/// The runner's end. Dropping it releases those who wait for an answer.
pub(crate) struct SteeringReceiver(Arc<Steering>);

impl SteeringReceiver {
    pub fn take(steering: Arc<Steering>) -> SteeringReceiver {
        steering.state.lock().runners += 1;
        SteeringReceiver(steering)
    }

    /// Resolves when there is a new question or a new lag.
    pub async fn changed(&self) {
        self.0.bell.notified().await;
    }

    pub fn questions(&self) -> Vec<Question> {
        std::mem::take(&mut self.0.state.lock().questions)
    }

    pub fn lag(&self) -> Option<Lag> {
        self.0.state.lock().lag.clone()
    }
}

impl Drop for SteeringReceiver {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.runners -= 1;
        state.questions.clear();
    }
}
