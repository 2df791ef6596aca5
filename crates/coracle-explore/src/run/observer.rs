//! The interceptor that records a run, and does to the operator's requests and watches what the plan says.

mod interceptor;
mod journal;

use std::collections::BTreeSet;
use std::time::Duration;

use coracle_api::Api;
use coracle_http::{WatchEnd, WatchOrders};
use coracle_object::{GroupResource, Str};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};

use self::journal::Journal;
use super::FOREVER;
use crate::plan::{Perturbation, Stage};
use crate::record::{Event, Record};
use crate::state::Id;
use crate::story::GroupKind;

/// The steps and the script write as this user.
pub const STORY_USER: &str = "story";

#[derive(Clone, Copy, PartialEq)]
pub enum Life {
    Up,
    /// It is about to be killed, and gets no more done.
    Dying,
    /// A Pod's program is restarted at once, and is kept waiting instead.
    Down,
}

#[derive(Clone, Default, PartialEq)]
pub enum Hold {
    #[default]
    Nothing,
    All,
    Only(GroupResource),
}

pub struct Observer {
    reconciled: Vec<GroupKind>,
    inner: Mutex<Inner>,
    life: watch::Sender<Life>,
    /// A permit lets one write of the script's through.
    pub script_gate: Semaphore,
}

#[derive(Default)]
struct Inner {
    journal: Journal,
    traffic: Traffic,
    /// The verbs and resources of this step, since the operator last started.
    seen: BTreeSet<(Str, GroupResource)>,
    /// What is yet to strike in this step.
    pending: Option<Perturbation>,
    /// How many writes like the target have changed something.
    passed: usize,
    /// The revision, and whether only the samples' lists show it.
    stale: Option<(u64, bool)>,
    hold: Hold,
    watches: Vec<(GroupResource, watch::Sender<WatchOrders>)>,
}

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub has_made_requests: bool,
    /// Whether the operator has read the samples' kind since it last started.
    pub is_ready: bool,
    /// Goes up with each request that is the first of its sort, which a mere poll is not.
    pub distinct_requests: usize,
    pub writes_in_flight: usize,
    pub script_writes_waiting: usize,
    pub script_writes_done: usize,
}

impl Observer {
    pub fn new(reconciled: Vec<GroupKind>) -> Observer {
        Observer {
            reconciled,
            inner: Mutex::default(),
            life: watch::Sender::new(Life::Up),
            script_gate: Semaphore::new(0),
        }
    }

    /// With every write so far in it.
    pub fn record<T>(&self, api: &Api, look: impl FnOnce(&mut Record) -> T) -> T {
        look(self.inner.lock().journal.record(api))
    }

    pub fn add(&self, api: &Api, event: Event) {
        self.inner.lock().journal.add(api, event);
    }

    pub fn traffic(&self) -> Traffic {
        self.inner.lock().traffic
    }

    pub fn begin(&self, api: &Api, stage: &Stage) {
        let inner = &mut *self.inner.lock();
        inner.journal.record(api).story.push(stage.step);
        let strikes_later = |it: &Perturbation| matches!(it, Perturbation::At(..) | Perturbation::WatchLags(_));
        inner.pending = stage.perturbation.clone().filter(strikes_later);
        inner.passed = 0;
        inner.seen.clear();
    }

    pub fn life(&self) -> Life {
        *self.life.borrow()
    }

    pub fn set_life(&self, life: Life) {
        if life == Life::Down {
            let mut inner = self.inner.lock();
            inner.traffic.is_ready = false;
            inner.seen.clear();
        }
        self.life.send_replace(life);
    }

    /// The objects by which the operator holds its leadership.
    pub fn locks(&self) -> BTreeSet<Id> {
        self.inner.lock().journal.locks.clone()
    }

    pub fn hold(&self, hold: Hold) {
        self.inner.lock().set_hold(hold);
    }

    pub fn holds_all(&self) -> bool {
        self.inner.lock().hold == Hold::All
    }

    pub fn release(&self) {
        let mut inner = self.inner.lock();
        inner.stale = None;
        inner.set_hold(Hold::Nothing);
    }

    pub fn expire_watches(&self, api: &Api) {
        let mut inner = self.inner.lock();
        inner.hold = Hold::Nothing;
        for (_, orders) in inner.watches.drain(..) {
            orders.send_replace(WatchOrders { lag: FOREVER, end: Some((api.now(), WatchEnd::Expired)) });
        }
    }

    /// Back to when the previous step had just deleted the samples, or else to before it. Says what it has done.
    pub fn make_lists_stale(&self, api: &Api, only_samples: bool) -> String {
        let mut inner = self.inner.lock();
        let (revision, when) = inner.journal.earlier_moment(api);
        inner.stale = Some((revision, only_samples));
        inner.set_hold(Hold::All);
        let what = if only_samples { "the samples" } else { "everything" };
        format!("The operator restarts on a server that is behind, and lists {what} as {when}.")
    }
}

impl Inner {
    fn strike(&mut self, api: &Api, what: String) {
        self.pending = None;
        self.journal.add(api, Event::Perturbation(what));
    }

    fn set_hold(&mut self, hold: Hold) {
        self.hold = hold;
        self.watches.retain(|(_, orders)| !orders.is_closed());
        for (resource, orders) in &self.watches {
            orders.send_replace(self.orders_for(resource));
        }
    }

    fn orders_for(&self, resource: &GroupResource) -> WatchOrders {
        let is_held = match &self.hold {
            Hold::Nothing => false,
            Hold::All => true,
            Hold::Only(held) => held == resource,
        };
        WatchOrders { lag: if is_held { FOREVER } else { Duration::ZERO }, end: None }
    }
}
