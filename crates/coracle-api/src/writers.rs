//! Who makes each write, which the store does not know. Nothing is kept unless someone is following.

use std::sync::atomic::{AtomicBool, Ordering};

use coracle_object::Str;
use coracle_store::Change;
use parking_lot::Mutex;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::Request;

#[derive(Clone)]
pub struct Written {
    pub change: Change,
    pub user: Str,
    /// The field manager, which tells apart the programs that share a user.
    pub manager: Str,
}

#[derive(Default)]
pub struct Writers {
    is_followed: AtomicBool,
    followers: Mutex<Vec<UnboundedSender<Written>>>,
}

impl Writers {
    pub(crate) fn announce(&self, request: &Request, change: &Change) {
        if self.is_followed.load(Ordering::Relaxed) {
            let (user, manager) = (request.user.name.clone(), request.manager().into());
            let written = Written { change: change.clone(), user, manager };
            let mut followers = self.followers.lock();
            followers.retain(|follower| follower.send(written.clone()).is_ok());
            self.is_followed.store(!followers.is_empty(), Ordering::Relaxed);
        }
    }

    /// The writes that go through this server from now on. The receiver has no bound, so it must keep up.
    pub fn follow(&self) -> UnboundedReceiver<Written> {
        let (sender, receiver) = unbounded_channel();
        let mut followers = self.followers.lock();
        followers.retain(|follower| !follower.is_closed());
        followers.push(sender);
        self.is_followed.store(true, Ordering::Relaxed);
        receiver
    }
}
