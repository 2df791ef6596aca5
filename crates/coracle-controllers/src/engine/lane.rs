//! One controller in the engine. A panic stops that controller, and no other.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::{Controller, Queue, Spec};
use crate::events::Recorder;
use crate::{Config, Steering};

pub(super) struct Lane {
    pub spec: &'static Spec,
    /// `None` after a panic, which may have left it in any state.
    work: Option<Work>,
    steering: Arc<Steering>,
}

pub(super) struct Work {
    pub controller: Box<dyn Controller>,
    pub queue: Queue,
    pub recorder: Recorder,
    /// Events have a queue of their own, so that they never hold up the work that they describe.
    pub events: Queue,
}

impl Lane {
    pub fn new(spec: &'static Spec, config: &Config) -> Lane {
        let work = Work {
            controller: (spec.build)(config),
            queue: Queue::default(),
            recorder: Recorder::new(spec.component),
            events: Queue::default(),
        };
        Lane { spec, work: Some(work), steering: config.steering.clone() }
    }

    pub fn run(&mut self, step: impl FnOnce(&mut Work)) {
        let Some(work) = &mut self.work else { return };
        if let Err(panic) = catch_unwind(AssertUnwindSafe(|| step(work))) {
            self.work = None;
            self.steering.report_panic(&format!("the controller {}", self.spec.name), &*panic);
        }
    }

    pub fn queues(&self) -> impl Iterator<Item = &Queue> {
        self.work.iter().flat_map(|work| [&work.queue, &work.events])
    }
}
