//! The changes that the engine has yet to see, which a lag holds back.

use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::time::Duration;

use coracle_object::time::{Timestamp, after};
use coracle_store::Change;

use crate::{Lag, is_routine};

#[derive(Default)]
pub struct Backlog {
    /// With the time at which each came.
    changes: VecDeque<(Timestamp, Change)>,
    lag: Duration,
}

impl Backlog {
    /// Takes in new changes. A lag that has changed also holds for those that are already waiting.
    pub fn receive(&mut self, changes: impl Iterator<Item = Change>, lag: Option<Lag>, now: Timestamp) {
        let before = self.changes.len();
        self.changes.extend(changes.map(|change| (now, change)));
        self.lag = lag.map_or(Duration::ZERO, |lag| {
            lag.held.fetch_add((self.changes.len() - before) as u64, Ordering::Relaxed);
            lag.duration
        });
    }

    pub fn pop_due(&mut self, now: Timestamp) -> Option<Change> {
        let is_due = self.lag.is_zero() || self.next_due().is_some_and(|due| due <= now);
        self.changes.pop_front_if(|_| is_due).map(|(_, change)| change)
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.changes.front().map(|(came, _)| after(*came, self.lag))
    }

    /// Whether anything but heartbeats is waiting.
    pub fn has_news(&self) -> bool {
        self.changes.iter().any(|(_, change)| !is_routine(change))
    }
}
