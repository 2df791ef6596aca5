//! The watches that are open, so that a fault can strike one that began before it.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use coracle_object::time::{Timestamp, after};
use tokio::sync::watch;

use super::{Fault, Faults, Kind};
use crate::intercept::{Attempt, InterceptedWatch, WatchEnd, WatchOrders};

/// A watch, and what the faults that struck it want of it. Each entry names its fault.
struct OpenWatch {
    attempt: Attempt,
    lags: Vec<(u32, Duration)>,
    end: Option<(u32, Timestamp, WatchEnd)>,
    orders: watch::Sender<WatchOrders>,
}

impl OpenWatch {
    fn expose_to(&mut self, fault: &mut Fault, now: Timestamp) {
        let (id, kind, duration) = (fault.id, fault.spec.kind, fault.spec.duration);
        let end = after(now, duration);
        let ends_sooner = kind.ends_watches() && self.end.is_none_or(|(_, time, _)| end < time);
        if kind == Kind::WatchLag && fault.strikes(&self.attempt) {
            self.lags.push((id, duration));
            self.publish();
        } else if ends_sooner && fault.strikes(&self.attempt) {
            let how = if kind == Kind::WatchExpire { WatchEnd::Expired } else { WatchEnd::Silent };
            self.end = Some((id, end, how));
            self.publish();
        }
    }

    fn publish(&self) {
        let lag = self.lags.iter().map(|(_, lag)| *lag).max().unwrap_or_default();
        self.orders.send_replace(WatchOrders { lag, end: self.end.map(|(_, time, how)| (time, how)) });
    }
}

#[derive(Default)]
pub(super) struct OpenWatches {
    /// In the order of opening.
    open: BTreeMap<u64, OpenWatch>,
    last_number: u64,
}

impl OpenWatches {
    pub fn expose_to(&mut self, fault: &mut Fault, now: Timestamp) {
        self.open.values_mut().for_each(|watch| watch.expose_to(fault, now));
    }

    /// Takes back the orders of the other faults, but for an end that has already come.
    pub fn keep_orders_of(&mut self, is_set: impl Fn(u32) -> bool, now: Timestamp) {
        for watch in self.open.values_mut() {
            watch.lags.retain(|(id, _)| is_set(*id));
            watch.end.take_if(|(id, time, _)| !is_set(*id) && *time > now);
            watch.publish();
        }
    }
}

pub(super) fn register(faults: Arc<Faults>, attempt: Attempt, now: Timestamp) -> InterceptedWatch {
    let (sender, orders) = watch::channel(WatchOrders::default());
    let mut watch = OpenWatch { attempt, lags: Vec::new(), end: None, orders: sender };
    let mut state = faults.state.lock();
    state.faults.values_mut().for_each(|fault| watch.expose_to(fault, now));
    state.watches.last_number += 1;
    let number = state.watches.last_number;
    state.watches.open.insert(number, watch);
    drop(state);
    InterceptedWatch { orders, guard: Box::new(Registration { faults, number }) }
}

/// A watch's place among the open ones, which it gives up when dropped.
struct Registration {
    faults: Arc<Faults>,
    number: u64,
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.faults.state.lock().watches.open.remove(&self.number);
    }
}
