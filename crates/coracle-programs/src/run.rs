//! One run of a container, from its start to its exit code.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use coracle_kubelet::{Exit, News, Order, Report};
use coracle_object::{Key, Str, Value};
use coracle_sandbox::{Pipes, Process, Signal, Terminal};
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::net::unix::pipe::{Receiver, Sender};
use tokio::sync::{broadcast, watch};
use tokio::time::{Instant, sleep, sleep_until};

use crate::log::Log;
use crate::node::Node;
use crate::place::Place;
use crate::probes::Prober;

const KILLED: i32 = 137;
const NOT_STARTED: i32 = 128;
/// A kubelet leaves this much between SIGTERM and SIGKILL, whatever the grace period.
const LEAST_GRACE: Duration = Duration::from_secs(2);
/// A grace period may be any number of seconds, and an `Instant` may not.
const LONGEST_GRACE: Duration = Duration::from_secs(1 << 30);
/// How long output is awaited after an exit, since a process that was left behind may hold the pipe.
const LINGERING: Duration = Duration::from_millis(200);
/// For `FallbackToLogsOnError`.
const MESSAGE_LINES: usize = 80;
const MESSAGE_BYTES: usize = 2048;

pub struct Run {
    pub pod: Key,
    pub container: Str,
    pub id: Str,
    pub(crate) began: Instant,
    pub(crate) node: Arc<Node>,
    /// The Pod as it was at the start.
    pub(crate) object: Value,
    pub(crate) log: Log,
    /// For `attach`: whether each piece is of the standard error, and its bytes.
    pub(crate) output: broadcast::Sender<(bool, Bytes)>,
    pub(crate) stdin: tokio::sync::Mutex<Option<Sender>>,
    pub(crate) terminal: Mutex<Option<Terminal>>,
    /// Only while it runs.
    place: Mutex<Option<Arc<Place>>>,
    /// When its grace period ends.
    deadline: watch::Sender<Option<Instant>>,
    is_killed: watch::Sender<bool>,
    exit_code: watch::Sender<Option<i32>>,
}

/// The next piece of a process's output, until the pipe ends, or stays silent after `exit`.
pub(crate) async fn next_output(pipe: &mut Receiver, exit: impl Future<Output = i32>) -> Option<Bytes> {
    let mut bytes = Vec::with_capacity(32 << 10);
    let silence = async {
        exit.await;
        sleep(LINGERING).await;
    };
    tokio::select! {
        biased;
        read = pipe.read_buf(&mut bytes) => read.ok().filter(|length| *length > 0)?,
        () = silence => return None,
    };
    Some(bytes.into())
}

impl Run {
    /// `None` while it runs.
    pub fn exit_code(&self) -> Option<i32> {
        *self.exit_code.borrow()
    }

    /// Its exit code, once its output is complete.
    pub async fn ended(&self) -> i32 {
        self.exit_code.subscribe().wait_for(Option::is_some).await.ok().and_then(|code| *code).unwrap_or(KILLED)
    }

    /// What it has printed after the first `seen` lines, which then counts these too.
    pub fn output_after(&self, seen: &mut usize) -> Vec<u8> {
        self.log.after(seen)
    }

    /// With SIGKILL, at once.
    pub fn kill(&self) {
        self.is_killed.send_replace(true);
    }

    pub(crate) fn new(node: Arc<Node>, pod: &Value, order: &Order) -> Arc<Run> {
        Arc::new(Run {
            pod: pod.meta().key(),
            container: order.name.clone(),
            id: order.id.clone(),
            began: Instant::now(),
            node,
            object: pod.clone(),
            log: Log::default(),
            output: broadcast::Sender::new(256),
            stdin: Default::default(),
            terminal: Mutex::default(),
            place: Mutex::default(),
            deadline: Default::default(),
            is_killed: Default::default(),
            exit_code: Default::default(),
        })
    }

    pub(crate) fn place(&self) -> Option<Arc<Place>> {
        self.place.lock().clone()
    }

    /// A grace period can only get shorter.
    pub(crate) fn stop(&self, since: Instant, grace: Duration) {
        let new = since + grace.min(LONGEST_GRACE);
        self.deadline.send_modify(|deadline| *deadline = Some(deadline.map_or(new, |old| old.min(new))));
    }

    pub(crate) fn report(&self, news: News) {
        let (pod, uid) = (self.pod.clone(), self.object.meta().uid().into());
        _ = self.node.reports.send(Report { pod, uid, container: self.container.clone(), id: self.id.clone(), news });
    }

    pub(crate) fn warn(&self, reason: &'static str, message: String) {
        self.report(News::Event { is_warning: true, reason, message });
    }

    pub(crate) async fn start(self: Arc<Self>, place: io::Result<Place>) {
        let place = match place {
            Ok(place) => Arc::new(place),
            Err(error) => return self.fail_to_start(format!("failed to create the container: {error}")),
        };
        let (process, Pipes { stdin, stdout, stderr, terminal }) =
            match place.container.spawn(place.main_command()).await {
                Ok(started) => started,
                Err(error) => return self.fail_to_start(format!("exec: {:?}: {error}", place.main_command().words[0])),
            };
        for volume in &place.host_paths {
            self.warn("HostPathIgnored", format!("A program gets an empty volume for the hostPath volume {volume:?}"));
        }
        *self.stdin.lock().await = stdin;
        *self.terminal.lock() = terminal;
        *self.place.lock() = Some(place.clone());
        tokio::spawn(async move {
            let (code, (), ()) = tokio::join!(
                self.supervise(&place, &process),
                self.collect(Some(stdout), false, &process),
                self.collect(stderr, true, &process),
            );
            self.stdin.lock().await.take();
            self.end(Exit { code, failed_to_start: false, message: self.message(&place, code) });
        });
    }

    pub(crate) fn end_as_lost(&self) {
        self.end(Exit { code: KILLED, failed_to_start: false, message: String::new() });
    }

    fn fail_to_start(&self, message: String) {
        self.warn("Failed", format!("Error: {message}"));
        self.end(Exit { code: NOT_STARTED, failed_to_start: true, message });
    }

    fn end(&self, exit: Exit) {
        self.place.lock().take();
        self.terminal.lock().take();
        self.log.close();
        self.exit_code.send_replace(Some(exit.code));
        self.report(News::Exited(exit));
    }

    async fn collect(&self, pipe: Option<Receiver>, is_stderr: bool, process: &Process) {
        let Some(mut pipe) = pipe else { return };
        let mut writer = self.log.writer();
        while let Some(bytes) = next_output(&mut pipe, process.wait()).await {
            writer.write(&bytes, self.node.api.now());
            _ = self.output.send((is_stderr, bytes));
        }
        writer.flush(self.node.api.now());
    }

    async fn supervise(&self, place: &Place, process: &Process) -> i32 {
        let mut is_killed = self.is_killed.subscribe();
        tokio::select! {
            _ = process.wait() => {}
            _ = is_killed.wait_for(|is_killed| *is_killed) => process.signal(Signal::KILL),
            () = self.probe_and_stop(place, process) => process.signal(Signal::KILL),
        }
        let code = process.wait().await;
        place.container.close();
        code
    }

    /// Returns when the process has outstayed its grace period.
    async fn probe_and_stop(&self, place: &Place, process: &Process) {
        let (prober, mut deadline) = (Prober::new(self, place), self.deadline.subscribe());
        tokio::select! {
            _ = deadline.wait_for(Option::is_some) => {}
            grace = prober.until_unhealthy() => self.stop(Instant::now(), grace),
        }
        tokio::select! {
            biased;
            () = self.grace_period() => {}
            () = prober.pre_stop() => {}
        }
        process.signal(Signal::TERM);
        tokio::join!(self.grace_period(), sleep(LEAST_GRACE));
    }

    async fn grace_period(&self) {
        let mut deadline = self.deadline.subscribe();
        loop {
            let end = deadline.borrow_and_update().unwrap_or_else(Instant::now);
            tokio::select! {
                () = sleep_until(end) => return,
                _ = deadline.changed() => {}
            }
        }
    }

    fn message(&self, place: &Place, code: i32) -> String {
        let message = place.termination_message();
        if !message.is_empty() || code == 0 || place.spec["terminationMessagePolicy"] != "FallbackToLogsOnError" {
            return message;
        }
        let tail = self.log.tail(MESSAGE_LINES);
        String::from_utf8_lossy(&tail[tail.len().saturating_sub(MESSAGE_BYTES)..]).into_owned()
    }
}
