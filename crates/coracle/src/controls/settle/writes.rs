//! The writes that are made while a cluster is to settle.

use coracle_api::{Api, Written};
use coracle_controllers::is_routine;
use coracle_store::Change;
use tokio::sync::mpsc::UnboundedReceiver;

use super::tally::Tally;

pub struct Writes {
    /// From the store, which also knows what other servers write.
    changes: UnboundedReceiver<Change>,
    writers: UnboundedReceiver<Written>,
    tally: Tally,
}

impl Writes {
    pub fn follow(api: &Api) -> Writes {
        Writes { writers: api.writers().follow(), changes: api.store().follow(), tally: Tally::default() }
    }

    /// Waits for a write that is no heartbeat. Safe to cancel.
    pub async fn next(&mut self) {
        loop {
            tokio::select! {
                Some(change) = self.changes.recv() => if self.count(&change) { return },
                Some(written) = self.writers.recv() => self.attribute(written),
                else => std::future::pending().await,
            }
        }
    }

    /// Takes in the writes that have already been made, and says whether any counts.
    pub fn take_waiting(&mut self) -> bool {
        let mut any = false;
        for _ in 0..self.changes.len() {
            any |= self.changes.try_recv().is_ok_and(|change| self.count(&change));
        }
        for _ in 0..self.writers.len() {
            self.writers.try_recv().into_iter().for_each(|written| self.attribute(written));
        }
        any
    }

    /// A line for each of the objects that were written most.
    pub fn describe(mut self) -> Vec<String> {
        self.take_waiting();
        self.tally.describe()
    }

    fn count(&mut self, change: &Change) -> bool {
        let counts = !is_routine(change);
        if counts {
            self.tally.count(change);
        }
        counts
    }

    fn attribute(&mut self, written: Written) {
        if !is_routine(&written.change) {
            self.tally.attribute(written);
        }
    }
}
