//! A kubelet's pauses between attempts: ten seconds, doubled each time, up to five minutes.

use std::time::Duration;

use coracle_object::Value;
use coracle_object::text::quote;

use super::Container;
use crate::nodes::stopwatch::Stopwatch;

const LONGEST_SECONDS: u64 = 300;
/// A run that lasted longer than this is forgiven the crashes before it.
const FORGIVING_SECONDS: i64 = 600;
/// How long a failed pull shows as an error, before it shows as a back-off.
const PULL_ERROR: Duration = Duration::from_millis(500);

fn seconds_after(failures: i64) -> u64 {
    if failures < 1 { 0 } else { (5 << failures.min(6)).min(LONGEST_SECONDS) }
}

/// In seconds from the first pull, the latest one that has been made, and the next.
fn pulls_around(elapsed: u64) -> (u64, u64) {
    let (mut latest, mut failures) = (0, 1);
    while seconds_after(failures) < LONGEST_SECONDS && latest + seconds_after(failures) <= elapsed {
        latest += seconds_after(failures);
        failures += 1;
    }
    latest += (elapsed - latest) / LONGEST_SECONDS * LONGEST_SECONDS;
    (latest, latest + seconds_after(failures))
}

impl Container<'_> {
    /// The first restart comes at once.
    pub(super) fn restart(&self, end: &Value, watch: &mut Stopwatch) -> Value {
        let lasted = end["finishedAt"].time().zip(end["startedAt"].time()).map(|(to, from)| to.duration_since(from));
        let is_forgiven = lasted.is_some_and(|lasted| lasted.as_secs() > FORGIVING_SECONDS);
        let seconds = seconds_after(if is_forgiven { 0 } else { self.previous["restartCount"].int() });
        if watch.has_passed(&end["finishedAt"], Duration::from_secs(seconds)) {
            return self.start(end, watch);
        }
        let pause = if seconds < 60 { format!("{seconds}s") } else { format!("{}m{}s", seconds / 60, seconds % 60) };
        let (name, pod) = (self.spec["name"].str(), coracle_kubelet::full_name(self.pod));
        let message = format!("back-off {pause} restarting failed container={name} pod={pod}");
        self.waiting("CrashLoopBackOff", &message, end)
    }

    pub(super) fn fail_to_pull(&self, since: &Value, last: &Value, watch: &mut Stopwatch) -> Value {
        let (first, image) = (self.behaviour.slow_start, quote(self.spec["image"].str()));
        let (latest, next) = pulls_around(watch.elapsed(since).saturating_sub(first).as_secs());
        let [latest, next] = [latest, next].map(|seconds| first + Duration::from_secs(seconds));
        let error = format!("failed to pull and unpack image {image}: failed to resolve reference {image}: not found");
        let has_failed = matches!(self.previous.at("state.waiting.reason").str(), "ErrImagePull" | "ImagePullBackOff");
        if has_failed && watch.has_passed(since, latest + PULL_ERROR) && !watch.has_passed(since, next) {
            return self.waiting(
                "ImagePullBackOff",
                &format!("Back-off pulling image {image}: ErrImagePull: {error}"),
                last,
            );
        }
        self.waiting("ErrImagePull", &error, last)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pulls_come_ever_more_rarely_up_to_five_minutes() {
        let pulls: Vec<_> = std::iter::successors(Some(0), |&latest| Some(pulls_around(latest).1)).take(8).collect();
        assert_eq!(pulls, [0, 10, 30, 70, 150, 310, 610, 910]);
        assert_eq!([29, 309, 1209].map(pulls_around), [(10, 30), (150, 310), (910, 1210)]);
    }
}
