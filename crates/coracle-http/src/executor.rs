//! Running connections and their streams one after another on a single thread, for as long as that keeps up.
//!
//! Tokio wakes another thread whenever two tasks are ready. That, and the caches that each thread then has to fill, are
//! a third of the CPU that a test's requests take. So what is ready waits in a queue here, and one Tokio task, a
//! *poller*, works through it. If that takes long, there may be a poller for each thread for a while.

#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use async_task::{Runnable, Task};
use futures_util::FutureExt as _;
use parking_lot::{Mutex, MutexGuard};
use tokio::runtime::Handle;
use tokio::task::coop::has_budget_remaining;

/// A poller that is busy for longer gets help.
const LONGEST_TURN: Duration = Duration::from_millis(10);
const HELP_FOR: Duration = Duration::from_millis(25);
/// How long slow polls can hold up all others.
const WATCHDOG_EVERY: Duration = Duration::from_millis(100);
/// With nothing to watch for this long, the watchdog ends until there is work again.
const WATCHDOG_STAYS: Duration = Duration::from_secs(1);

#[derive(Clone)]
pub(crate) struct Executor(Arc<Shared>);

struct Shared {
    runtime: Handle,
    threads: usize,
    state: Mutex<State>,
}

struct State {
    ready: VecDeque<Runnable>,
    pollers: usize,
    /// Since when there has always been a poller.
    turn_began: Instant,
    help_until: Instant,
    has_watchdog: bool,
}

impl Executor {
    pub fn new() -> Executor {
        let (runtime, ready, now) = (Handle::current(), VecDeque::new(), Instant::now());
        let state = State { ready, pollers: 0, turn_began: now, help_until: now, has_watchdog: false };
        Executor(Arc::new(Shared { threads: runtime.metrics().num_workers(), runtime, state: Mutex::new(state) }))
    }

    /// Dropping the task cancels it. A panic ends only that task.
    pub fn spawn(&self, work: impl Future<Output = ()> + Send + 'static) -> Task<()> {
        let (shared, work) = (self.0.clone(), AssertUnwindSafe(work).catch_unwind().map(drop));
        let (runnable, task) = async_task::spawn(work, move |runnable| shared.schedule(runnable));
        runnable.schedule();
        task
    }
}

impl State {
    fn needs_help(&self) -> bool {
        let now = Instant::now();
        (now < self.help_until && self.ready.len() > 1) || now - self.turn_began > LONGEST_TURN
    }
}

impl Shared {
    fn schedule(self: &Arc<Self>, runnable: Runnable) {
        let mut state = self.state.lock();
        state.ready.push_back(runnable);
        if !state.has_watchdog && self.threads > 1 {
            let shared = Arc::downgrade(self);
            let watchdog = std::thread::Builder::new().name("coracle-watchdog".into());
            state.has_watchdog = watchdog.spawn(move || watch(&shared)).is_ok();
        }
        self.add_poller(state);
    }

    /// If one is needed.
    fn add_poller(self: &Arc<Self>, mut state: MutexGuard<State>) {
        let is_helper = state.pollers > 0;
        if is_helper && !(state.pollers < self.threads && state.needs_help()) {
            return;
        }
        state.turn_began = if is_helper { state.turn_began } else { Instant::now() };
        state.pollers += 1;
        drop(state);
        self.runtime.spawn(Poller(Some(self.clone())).run());
        if is_helper {
            // Tokio keeps a thread's newest task for that thread, so this one frees the helper for another.
            self.runtime.spawn(async {});
        }
    }
}

/// `None` once it has found the queue empty.
struct Poller(Option<Arc<Shared>>);

impl Poller {
    async fn run(mut self) {
        let mut began = Instant::now();
        while let Some(runnable) = self.next() {
            runnable.run();
            // Tokio gives a task a budget of operations, after which its sockets and channels all make it wait.
            if let Some(shared) = self.0.as_ref().filter(|_| !has_budget_remaining() || began.elapsed() > LONGEST_TURN)
            {
                shared.state.lock().help_until = Instant::now() + HELP_FOR;
                shared.add_poller(shared.state.lock());
                tokio::task::yield_now().await;
                began = Instant::now();
            }
        }
    }

    fn next(&mut self) -> Option<Runnable> {
        let mut state = self.0.as_ref()?.state.lock();
        let next = state.ready.pop_front();
        if next.is_none() {
            state.pollers -= 1;
            drop(state);
            self.0 = None;
        }
        next
    }
}

/// A runtime that shuts down drops its pollers, and then what is ready must go too, since that holds the queue.
impl Drop for Poller {
    fn drop(&mut self) {
        std::iter::from_fn(|| self.next()).for_each(drop);
    }
}

/// While a poller is in a slow poll the other threads may all be asleep, and then nobody looks at the sockets.
fn watch(shared: &Weak<Shared>) {
    loop {
        std::thread::sleep(WATCHDOG_EVERY);
        let Some(shared) = shared.upgrade() else { return };
        let mut state = shared.state.lock();
        if state.pollers > 0 {
            // A task from outside the runtime wakes one of its threads.
            shared.add_poller(state);
        } else if state.turn_began.elapsed() > WATCHDOG_STAYS {
            state.has_watchdog = false;
            return;
        }
    }
}
