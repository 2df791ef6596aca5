//! Who commits what has queued up.
//!
//! Handing a write to a thread and back wakes three threads, which costs as much CPU as its fsync. So while writes are
//! few and the disk is quick, a task commits for itself and for whoever else is ready. Otherwise a thread does, so that
//! no worker of the runtime is held up.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};

use super::writer::{Job, Writer};
use crate::let_others_run;

const MOST_PER_COMMIT: usize = 2048;
/// With this many writing at once, there is other work to do during an fsync.
const CROWD: usize = 5;
/// A task commits only if the last commit took less than this.
const QUICK: Duration = Duration::from_millis(2);

pub(super) struct Queue {
    waiting: Mutex<Waiting>,
    is_wanted: Condvar,
    /// `None` once it is closed. Whoever holds it takes the jobs, so that they stay in order.
    writer: Mutex<Option<Writer>>,
    needs_thread: AtomicBool,
}

#[derive(Default)]
struct Waiting {
    jobs: Vec<Job>,
    /// How many there have been before these.
    taken: usize,
    is_closed: bool,
}

/// That a job has yet to be committed or given to the thread. Dropping it does the latter.
pub(super) struct Duty<'a> {
    queue: &'a Queue,
    /// How many jobs came before it.
    place: usize,
}

impl Queue {
    pub fn new(writer: Writer) -> Queue {
        Queue {
            waiting: Mutex::default(),
            is_wanted: Condvar::new(),
            writer: Mutex::new(Some(writer)),
            needs_thread: AtomicBool::new(false),
        }
    }

    /// A closed queue drops the job.
    pub fn push(&self, job: Job) -> Option<Duty<'_>> {
        let mut waiting = self.waiting.lock();
        if waiting.is_closed {
            return None;
        }
        let place = waiting.taken + waiting.jobs.len();
        waiting.jobs.push(job);
        drop(waiting);
        Some(Duty { queue: self, place }).filter(|_| !self.needs_thread.load(Ordering::Relaxed))
    }

    pub fn with_writer<T>(&self, work: impl FnOnce(&mut Writer) -> T) -> Option<T> {
        self.writer.lock().as_mut().map(work)
    }

    pub fn close(&self) {
        self.waiting.lock().is_closed = true;
        self.is_wanted.notify_one();
    }

    /// The thread's work, which ends once the queue is closed and empty.
    pub fn run(&self) {
        let mut last_batch = 1;
        while self.wait_for_jobs() {
            self.gather(last_batch);
            last_batch = self.with_writer(|writer| self.commit(writer)).unwrap_or_default();
        }
        self.writer.lock().take().into_iter().for_each(Writer::close);
    }

    fn wait_for_jobs(&self) -> bool {
        let mut waiting = self.waiting.lock();
        self.is_wanted.wait_while(&mut waiting, |waiting| waiting.jobs.is_empty() && !waiting.is_closed);
        !waiting.jobs.is_empty()
    }

    fn len(&self) -> usize {
        self.waiting.lock().jobs.len()
    }

    /// A commit costs as much as a dozen writes in it. So while several are writing, it waits a moment for as long as
    /// more keep coming. A lone writer never waits.
    fn gather(&self, last_batch: usize) {
        const PAUSE: Duration = Duration::from_micros(250);
        const MOST_PAUSES: usize = 6;
        const WORTH_A_COMMIT: usize = 16;
        for _ in 0..MOST_PAUSES {
            let before = self.len();
            if before >= WORTH_A_COMMIT || before.max(last_batch) < CROWD {
                break;
            }
            std::thread::sleep(PAUSE);
            if self.len() == before {
                break;
            }
        }
    }

    /// Returns the number of jobs.
    fn commit(&self, writer: &mut Writer) -> usize {
        let mut waiting = self.waiting.lock();
        let count = waiting.jobs.len().min(MOST_PER_COMMIT);
        let batch: Vec<_> = waiting.jobs.drain(..count).collect();
        waiting.taken += count;
        drop(waiting);
        if count > 0 {
            let (began, _guard) = (Instant::now(), ClosesAtPanic(self));
            writer.commit(batch);
            self.needs_thread.store(count >= CROWD || began.elapsed() >= QUICK, Ordering::Relaxed);
        }
        count
    }
}

impl Duty<'_> {
    /// With `syncs`, it first lets the tasks that are ready add their jobs.
    pub async fn discharge(self, syncs: bool) {
        if syncs {
            let_others_run().await;
        }
        let waiting = self.queue.waiting.lock();
        let is_due = waiting.taken <= self.place && waiting.jobs.len() < CROWD;
        let bytes = is_due.then(|| waiting.jobs.iter().map(|job| job.record.at(0).size()).sum());
        drop(waiting);
        if let Some(bytes) = bytes
            && let Some(Some(writer)) = self.queue.writer.try_lock().as_deref_mut()
            && !writer.file.needs_checkpoint(bytes)
        {
            self.queue.commit(writer);
        }
    }
}

impl Drop for Duty<'_> {
    fn drop(&mut self) {
        if self.queue.waiting.lock().taken <= self.place {
            self.queue.is_wanted.notify_one();
        }
    }
}

/// The file may then be ahead of memory, and nobody may be left waiting.
struct ClosesAtPanic<'a>(&'a Queue);

impl Drop for ClosesAtPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            *self.0.waiting.lock() = Waiting { is_closed: true, ..Waiting::default() };
        }
    }
}
