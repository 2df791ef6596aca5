//! Which member is in use, if any.

use std::sync::Arc;

use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::PATIENCE;
use super::member::Member;

enum State {
    Up(Arc<Member>),
    /// Requests wait for a member until `give_up`, so that a long outage answers them at once.
    Away {
        why: String,
        give_up: Instant,
    },
    Closed(String),
}

pub(super) struct Link(watch::Sender<State>);

impl Link {
    pub fn new(member: Arc<Member>) -> Link {
        Link(watch::Sender::new(State::Up(member)))
    }

    pub fn restore(&self, member: Arc<Member>) {
        self.change(|_| State::Up(member));
    }

    pub fn lose(&self, why: String) {
        self.change(|state| match state {
            State::Away { give_up, .. } => State::Away { why, give_up: *give_up },
            _ => State::Away { why, give_up: Instant::now() + PATIENCE },
        });
    }

    pub fn close(&self, why: String) {
        self.change(|_| State::Closed(why));
    }

    fn change(&self, next: impl FnOnce(&State) -> State) {
        self.0.send_modify(|state| {
            if !matches!(state, State::Closed(_)) {
                *state = next(state);
            }
        });
    }

    pub fn outage(&self) -> Option<String> {
        match &*self.0.borrow() {
            State::Up(_) => None,
            State::Away { why, .. } | State::Closed(why) => Some(why.clone()),
        }
    }

    /// Waits out a failover.
    pub async fn member(&self) -> Result<Arc<Member>, String> {
        let mut states = self.0.subscribe();
        loop {
            let (why, give_up) = match &*states.borrow_and_update() {
                State::Up(member) => return Ok(member.clone()),
                State::Away { why, give_up } => (why.clone(), *give_up),
                State::Closed(why) => return Err(why.clone()),
            };
            let _ = timeout_at(give_up, states.changed()).await.map_err(|_| why)?;
        }
    }

    /// Waits until this member is no longer the one in use.
    pub async fn left(&self, member: &Arc<Member>) {
        let is_other = |state: &State| !matches!(state, State::Up(current) if Arc::ptr_eq(current, member));
        let _ = self.0.subscribe().wait_for(is_other).await;
    }
}
