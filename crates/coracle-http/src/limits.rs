//! How much work is taken on at once. Past that, a request gets a quick 429.

use std::collections::HashMap;
use std::sync::Arc;

use coracle_auth::MASTERS;
use coracle_object::{Status, Str, User};
use parking_lot::Mutex;

use crate::audit::Trail;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// One user may hold half of each, so that a flood from one leaves room for the others.
const MOST_AT_ONCE: [usize; 4] = [2000, 1000, 50_000, 10_000];
/// Parsed, a body takes up to thirty times its size.
const LARGE_BODY_BYTES_AT_ONCE: usize = 24 << 20;
/// A body of this size or less never waits for room, so that large ones cannot crowd it out.
pub(crate) const SMALL_BODY_BYTES: usize = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Class {
    Read,
    Write,
    Watch,
    /// Logs, exec and the like, which last as long as the client wishes.
    Stream,
}

#[derive(Default)]
struct Seats {
    taken: usize,
    by_user: HashMap<Str, usize>,
}

pub(crate) struct Limits {
    seats: [Arc<Mutex<Seats>>; 4],
    large_bodies: Arc<Semaphore>,
}

/// A request's place, which it gives up when dropped.
pub(crate) struct Seat {
    seats: Arc<Mutex<Seats>>,
    user: Str,
    /// A stream's last audit event is written when it gives up its seat.
    pub audit: Option<Arc<Trail>>,
}

pub(crate) fn too_many() -> Status {
    Status::new(429, "TooManyRequests", "Too many requests, please try again later.").retry_after(1)
}

impl Limits {
    pub fn new() -> Limits {
        Limits { seats: Default::default(), large_bodies: Arc::new(Semaphore::new(LARGE_BODY_BYTES_AT_ONCE)) }
    }

    /// An administrator is always seated, so that an overloaded cluster can be mended.
    pub fn seat(&self, class: Class, user: &User) -> Result<Seat, Status> {
        let (shared, most) = (&self.seats[class as usize], MOST_AT_ONCE[class as usize]);
        let mut seats = shared.lock();
        let own = seats.by_user.get(&user.name).copied().unwrap_or_default();
        if (seats.taken >= most || own >= most / 2) && !user.is_in(MASTERS) {
            return Err(too_many());
        }
        seats.taken += 1;
        seats.by_user.insert(user.name.clone(), own + 1);
        Ok(Seat { seats: shared.clone(), user: user.name.clone(), audit: None })
    }

    pub fn taken(&self, class: Class) -> usize {
        self.seats[class as usize].lock().taken
    }

    /// Room for a large body, for as long as its request runs.
    pub async fn room_for(&self, bytes: u32) -> Result<OwnedSemaphorePermit, Status> {
        let waiting = self.large_bodies.clone().acquire_many_owned(bytes);
        tokio::time::timeout(std::time::Duration::from_secs(2), waiting)
            .await
            .ok()
            .and_then(Result::ok)
            .ok_or_else(too_many)
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut seats = self.seats.lock();
        seats.taken -= 1;
        if let Some(own @ 2..) = seats.by_user.remove(&self.user) {
            seats.by_user.insert(self.user.clone(), own - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_leaves_room_for_others_and_an_administrator_always_gets_in() {
        let limits = Limits::new();
        let fill = |name: &str| {
            std::iter::from_fn(|| limits.seat(Class::Write, &User::new(name, &[])).ok()).collect::<Vec<_>>()
        };
        let (first, second) = (fill("flood"), fill("other"));
        assert_eq!((first.len(), second.len(), fill("late").len()), (500, 500, 0));
        assert_eq!(
            limits.seat(Class::Write, &User::new("late", &[])).err().unwrap().details["retryAfterSeconds"].int(),
            1
        );
        assert!(limits.seat(Class::Write, &User::new("admin", &[MASTERS])).is_ok());
        assert!(limits.seat(Class::Read, &User::new("flood", &[])).is_ok());
        drop(first);
        assert_eq!(fill("flood").len(), 500);
    }

    #[tokio::test(start_paused = true)]
    async fn large_bodies_wait_for_room_and_then_give_up() {
        let limits = Limits::new();
        let all = limits.room_for(LARGE_BODY_BYTES_AT_ONCE as u32).await.unwrap();
        assert_eq!(limits.room_for(1).await.unwrap_err().code, 429);
        drop(all);
        assert!(limits.room_for(1).await.is_ok());
    }
}
