//! A container's probes and hooks. They go by real time, as the program does.

mod handlers;
mod http;

use std::convert::Infallible;
use std::future::pending;
use std::time::Duration;

use coracle_kubelet::News;
use coracle_object::Value;
use tokio::time::{Instant, sleep, sleep_until};

use self::handlers::Failure;
use crate::Run;
use crate::place::Place;

/// How long a container without a readiness probe runs before it is ready. A kubelet takes longer to notice, so one
/// that exits at once is never ready there either.
const NOTICING: Duration = Duration::from_millis(250);
/// A kubelet may probe a container that is not ready yet out of turn.
const OUT_OF_TURN: Duration = Duration::from_millis(100);

pub struct Prober<'a> {
    run: &'a Run,
    place: &'a Place,
    began: Instant,
}

/// One probe's turns.
struct Schedule<'a> {
    title: &'static str,
    probe: &'a Value,
    next: Instant,
    /// The latest outcome, and how many times in a row it has come.
    streak: (bool, i64),
}

fn seconds(count: &Value) -> Duration {
    Duration::from_secs(count.int().try_into().unwrap_or_default())
}

impl<'a> Prober<'a> {
    pub fn new(run: &'a Run, place: &'a Place) -> Prober<'a> {
        Prober { run, place, began: Instant::now() }
    }

    /// Reports that the container has started, and whenever its readiness changes. Returns with the grace period if it
    /// is to be killed.
    pub async fn until_unhealthy(&self) -> Duration {
        if !self.hook("postStart", "FailedPostStartHook", "PostStartHook failed").await {
            self.announce_killing("FailedPostStartHook".to_owned());
            return self.grace_period(Value::null());
        }
        if let Some(mut startup) = self.schedule("Startup", "startupProbe")
            && !self.verdict(&mut startup).await
        {
            return self.condemn(&startup);
        }
        self.run.report(News::Started);
        tokio::select! {
            never = self.watch_readiness() => match never {},
            grace = self.watch_liveness() => grace,
        }
    }

    pub async fn pre_stop(&self) {
        self.hook("preStop", "FailedPreStopHook", "PreStopHook failed").await;
    }

    async fn hook(&self, name: &str, reason: &'static str, message: &str) -> bool {
        let Some(handler) = self.place.spec["lifecycle"].get(name) else { return true };
        // Any answer of a server will do for a hook.
        let has_failed = matches!(handlers::call(self.run, self.place, handler).await, Err(Failure::Failed(_)));
        if has_failed {
            self.run.warn(reason, message.to_owned());
        }
        !has_failed
    }

    async fn watch_liveness(&self) -> Duration {
        let Some(mut liveness) = self.schedule("Liveness", "livenessProbe") else { return pending().await };
        while self.verdict(&mut liveness).await {}
        self.condemn(&liveness)
    }

    async fn watch_readiness(&self) -> Infallible {
        let Some(mut readiness) = self.schedule("Readiness", "readinessProbe") else {
            sleep_until(self.began + NOTICING).await;
            self.run.report(News::Ready(true));
            return pending().await;
        };
        self.until_first_ready(&mut readiness).await;
        let mut was_ready = true;
        self.run.report(News::Ready(true));
        loop {
            let is_ready = self.verdict(&mut readiness).await;
            if std::mem::replace(&mut was_ready, is_ready) != is_ready {
                self.run.report(News::Ready(is_ready));
            }
        }
    }

    /// Tries out of turn get rarer as the container gets older, and their failures count for nothing.
    async fn until_first_ready(&self, readiness: &mut Schedule<'_>) {
        let (first, one_will_do) = (readiness.next, readiness.probe["successThreshold"].int() <= 1);
        while self.take_turn(readiness).await != Some(true) {
            loop {
                let pause = OUT_OF_TURN.max(first.elapsed() / 20);
                if !one_will_do || Instant::now() + pause >= readiness.next {
                    break;
                }
                sleep(pause).await;
                if self.probe(readiness.probe).await.is_ok() {
                    readiness.streak = (true, 1);
                    return;
                }
            }
        }
    }

    fn schedule(&self, title: &'static str, field: &str) -> Option<Schedule<'a>> {
        let probe = self.place.spec.get(field)?;
        let next = Instant::now().max(self.began + seconds(&probe["initialDelaySeconds"]));
        Some(Schedule { title, probe, next, streak: (false, 0) })
    }

    async fn verdict(&self, schedule: &mut Schedule<'_>) -> bool {
        loop {
            if let Some(verdict) = self.take_turn(schedule).await {
                return verdict;
            }
        }
    }

    /// Gives an outcome that has reached its threshold.
    async fn take_turn(&self, schedule: &mut Schedule<'_>) -> Option<bool> {
        sleep_until(schedule.next).await;
        schedule.next = Instant::now() + seconds(&schedule.probe["periodSeconds"]).max(Duration::from_secs(1));
        let outcome = self.probe(schedule.probe).await;
        match &outcome {
            Ok(()) => {}
            // The kubelet controller has said so already.
            Err(Failure::UnknownPort) => return None,
            Err(Failure::Failed(why) | Failure::Answered(why)) => {
                self.run.warn("Unhealthy", format!("{} probe failed: {why}", schedule.title));
            }
        }
        let (passed, (passed_before, count)) = (outcome.is_ok(), schedule.streak);
        schedule.streak = (passed, if passed == passed_before { count + 1 } else { 1 });
        let threshold = &schedule.probe[if passed { "successThreshold" } else { "failureThreshold" }];
        (schedule.streak.1 >= threshold.int()).then_some(passed)
    }

    async fn probe(&self, probe: &Value) -> Result<(), Failure> {
        let limit = seconds(&probe["timeoutSeconds"]).max(Duration::from_secs(1));
        let outcome = tokio::time::timeout(limit, handlers::call(self.run, self.place, probe)).await;
        outcome.unwrap_or_else(|_| Err(handlers::timed_out(self.run, self.place, probe, limit)))
    }

    fn condemn(&self, failed: &Schedule) -> Duration {
        let (name, probe) = (&self.run.container, failed.title.to_lowercase());
        self.announce_killing(format!("Container {name} failed {probe} probe, will be restarted"));
        self.grace_period(failed.probe)
    }

    fn announce_killing(&self, message: String) {
        self.run.report(News::Event { is_warning: false, reason: "Killing", message });
    }

    fn grace_period(&self, probe: &Value) -> Duration {
        let field = "terminationGracePeriodSeconds";
        seconds(probe.get(field).unwrap_or(&self.run.object["spec"][field]))
    }
}
