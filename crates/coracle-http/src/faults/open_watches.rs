//! The watches that are open, so that a fault can strike one that began before it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use coracle_object::time::{Timestamp, after};
use tokio::sync::watch;

use super::{Fault, Faults, Kind, Subject};

/// What the faults that struck a watch want of it. Each order names its fault.
#[derive(Default)]
pub(crate) struct Orders {
    lags: Vec<(u32, Duration)>,
    end: Option<(u32, Timestamp, Kind)>,
}

impl Orders {
    pub fn lag(&self) -> Duration {
        self.lags.iter().map(|(_, lag)| *lag).max().unwrap_or_default()
    }

    /// When and how the watch is to end.
    pub fn end(&self) -> Option<(Timestamp, Kind)> {
        self.end.map(|(_, time, kind)| (time, kind))
    }
}

struct OpenWatch {
    subject: Subject,
    orders: watch::Sender<Orders>,
}

impl OpenWatch {
    fn expose_to(&self, fault: &mut Fault, now: Timestamp) {
        let (id, kind, duration) = (fault.id, fault.spec.kind, fault.spec.duration);
        let end = after(now, duration);
        let ends_sooner = kind.ends_watches() && self.orders.borrow().end().is_none_or(|(time, _)| end < time);
        if kind == Kind::WatchLag && fault.strikes(&self.subject) {
            self.orders.send_modify(|orders| orders.lags.push((id, duration)));
        } else if ends_sooner && fault.strikes(&self.subject) {
            self.orders.send_modify(|orders| orders.end = Some((id, end, kind)));
        }
    }
}

#[derive(Default)]
pub(super) struct OpenWatches {
    /// In the order of opening.
    open: BTreeMap<u64, OpenWatch>,
    last_number: u64,
}

impl OpenWatches {
    pub fn expose_to(&self, fault: &mut Fault, now: Timestamp) {
        self.open.values().for_each(|watch| watch.expose_to(fault, now));
    }

    /// Takes back the orders of the other faults, but for an end that has already come.
    pub fn keep_orders_of(&self, is_set: impl Fn(u32) -> bool, now: Timestamp) {
        for watch in self.open.values() {
            watch.orders.send_modify(|orders| {
                orders.lags.retain(|(id, _)| is_set(*id));
                orders.end.take_if(|(id, time, _)| !is_set(*id) && *time > now);
            });
        }
    }
}

/// A watch's place among the open ones, which it gives up when dropped.
pub(crate) struct Registration {
    faults: Arc<Faults>,
    number: u64,
    pub orders: watch::Receiver<Orders>,
}

impl Registration {
    pub fn new(faults: Arc<Faults>, subject: Subject, now: Timestamp) -> Registration {
        let (sender, orders) = watch::channel(Orders::default());
        let watch = OpenWatch { subject, orders: sender };
        let mut state = faults.state.lock();
        state.faults.values_mut().for_each(|fault| watch.expose_to(fault, now));
        state.watches.last_number += 1;
        let number = state.watches.last_number;
        state.watches.open.insert(number, watch);
        drop(state);
        Registration { faults, number, orders }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.faults.state.lock().watches.open.remove(&self.number);
    }
}
