//! The real write path, with admission, defaults and validation, driven one request at a time by a test's own clock.

use std::pin::Pin;
use std::sync::Arc;

use coracle_api::{Api, Chain, Config, Tokens};
use coracle_auth::SigningKey;
use coracle_object::time::{Clock, Timestamp};
use coracle_object::{Entropy, User};
use coracle_store::{Change, Store};
use parking_lot::Mutex;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::mpsc::UnboundedReceiver;

use crate::engine::{Action, Commit, Done, Outcome, Task};
use crate::runner::{self, requests};

pub struct RealApi {
    api: Arc<Api>,
    clock: Arc<SetClock>,
    changes: UnboundedReceiver<Change>,
    runtime: Runtime,
}

struct SetClock(Mutex<Timestamp>);

impl Clock for SetClock {
    fn now(&self) -> Timestamp {
        *self.0.lock()
    }

    fn sleep_until(&self, _: Timestamp) -> Pin<Box<dyn Future<Output = ()> + Send + '_>> {
        Box::pin(std::future::pending())
    }
}

impl RealApi {
    /// It holds nothing, not even a namespace.
    pub fn new(seed: u64) -> RealApi {
        let clock = Arc::new(SetClock(Mutex::new(Timestamp::UNIX_EPOCH)));
        let api = Api::new(Config {
            store: Store::in_memory(),
            clock: clock.clone(),
            entropy: Entropy::from_seed(seed),
            tokens: Arc::new(Tokens::new(SigningKey::generate().unwrap(), Default::default())),
            admission: Chain::new(&[], &[], Default::default()).unwrap(),
            legacy_apis: false,
            settings: Default::default(),
        });
        let runtime = Builder::new_current_thread().enable_time().build().unwrap();
        RealApi { changes: api.store().follow(), api: Arc::new(api), clock, runtime }
    }

    /// As an administrator.
    pub fn execute(&self, action: &Action, now: Timestamp) -> Outcome {
        *self.clock.0.lock() = now;
        let user = Arc::new(User::new("admin", &["system:masters"]));
        let reply = self.runtime.block_on(requests::send(&self.api, user, "kubectl", action))?;
        Ok(reply.object.meta().name().into())
    }

    /// As the controller whose task it is.
    pub fn answer(&self, task: Task, now: Timestamp) -> (Task, Done) {
        *self.clock.0.lock() = now;
        let user = Arc::new(task.spec.user());
        self.runtime.block_on(requests::carry_out(self.api.clone(), user, task, None))
    }

    pub fn next_commit(&mut self) -> Option<Commit> {
        self.changes.try_recv().ok().map(runner::commit)
    }
}
