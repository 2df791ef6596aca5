//! What an autoscaler has wanted and done lately, which damps what it does next.

use coracle_object::Value;
use coracle_object::time::{Timestamp, add_seconds};

const USUAL_DOWN_WINDOW: i64 = 300;
/// No window or period may be longer.
pub const MEMORY_SECONDS: i64 = 3600;

/// A condition's reason and message.
type Words = (&'static str, &'static str);

const READY: Words = ("ReadyForNewScale", "recommended size matches current size");
const HELD_UP: Words = (
    "ScaleDownStabilized",
    "recent recommendations were higher than current one, applying the highest recent recommendation",
);
const HELD_DOWN: Words = (
    "ScaleUpStabilized",
    "recent recommendations were lower than current one, applying the lowest recent recommendation",
);
const WITHIN_RANGE: Words = ("DesiredWithinRange", "the desired count is within the acceptable range");
const TOO_MANY: Words = ("TooManyReplicas", "the desired replica count is more than the maximum replica count");
const TOO_FEW: Words = ("TooFewReplicas", "the desired replica count is less than the minimum replica count");
const RISING_FAST: Words =
    ("ScaleUpLimit", "the desired replica count is increasing faster than the maximum scale rate");
const FALLING_FAST: Words =
    ("ScaleDownLimit", "the desired replica count is decreasing faster than the maximum scale rate");

#[derive(Default)]
pub struct History {
    recommendations: Vec<(Timestamp, i64)>,
    /// Replicas added, or taken away.
    changes: Vec<(Timestamp, i64)>,
    /// When the metrics last gave a recommendation.
    last_weighed: Option<Timestamp>,
}

fn within(entries: &[(Timestamp, i64)], seconds: i64, now: Timestamp) -> impl Iterator<Item = i64> {
    entries.iter().filter(move |(time, _)| *time > add_seconds(now, -seconds)).map(|(_, number)| *number)
}

fn remember(entries: &mut Vec<(Timestamp, i64)>, number: i64, now: Timestamp) {
    entries.retain(|(time, _)| *time > add_seconds(now, -MEMORY_SECONDS));
    entries.push((now, number));
}

impl History {
    /// The size that a target is first seen at counts as recommended, so that a restart scales nothing down at once.
    pub fn begin_with(&mut self, current: i64, now: Timestamp) {
        if self.recommendations.is_empty() {
            remember(&mut self.recommendations, current, now);
        }
    }

    pub fn rescaled(&mut self, change: i64, now: Timestamp) {
        remember(&mut self.changes, change, now);
    }

    /// Whether the metrics have given a recommendation at this time or later.
    pub fn has_weighed_since(&self, time: Timestamp) -> bool {
        self.last_weighed >= Some(time)
    }

    /// Whether nothing is remembered that would make a difference by passing out of a window or a period.
    pub fn is_level(&self, now: Timestamp) -> bool {
        self.recommendations.windows(2).all(|pair| pair[0].1 == pair[1].1)
            && within(&self.changes, MEMORY_SECONDS, now).next().is_none()
    }

    /// Makes the last recommendation again at each of these times.
    pub fn repeat(&mut self, times: impl Iterator<Item = Timestamp>) {
        let Some(&(_, wanted)) = self.recommendations.last() else { return };
        self.recommendations.extend(times.map(|time| (time, wanted)));
        // This also drops what has become too old.
        if let Some((last, _)) = self.recommendations.pop() {
            remember(&mut self.recommendations, wanted, last);
        }
    }

    pub fn stabilize(&mut self, spec: &Value, current: i64, wanted: i64, now: Timestamp) -> (i64, Words) {
        let window = |direction: &str| spec["behavior"][direction]["stabilizationWindowSeconds"].as_int();
        let recent = |seconds| within(&self.recommendations, seconds, now);
        let highest = recent(window("scaleDown").unwrap_or(USUAL_DOWN_WINDOW)).fold(wanted, i64::max);
        let lowest = recent(window("scaleUp").unwrap_or_default()).fold(wanted, i64::min);
        remember(&mut self.recommendations, wanted, now);
        self.last_weighed = Some(now);
        let has_behavior = spec["behavior"].is_set();
        match if has_behavior { current.clamp(lowest, highest) } else { highest } {
            stable if stable == wanted => (stable, READY),
            stable if has_behavior && wanted >= current => (stable, HELD_DOWN),
            stable => (stable, HELD_UP),
        }
    }

    pub fn limit(&self, spec: &Value, current: i64, wanted: i64, now: Timestamp) -> (i64, Words) {
        let (least, most) = (spec["minReplicas"].int(), spec["maxReplicas"].int());
        let (floor, ceiling) = match &spec["behavior"] {
            Value::Null => (0, (2 * current).max(4)),
            behavior => (
                self.reach(&behavior["scaleDown"], -1, current, now),
                self.reach(&behavior["scaleUp"], 1, current, now),
            ),
        };
        let (lowest, highest) = (
            if least < floor { (floor, FALLING_FAST) } else { (least, TOO_FEW) },
            if most > ceiling { (ceiling, RISING_FAST) } else { (most, TOO_MANY) },
        );
        match wanted {
            _ if wanted < lowest.0 => lowest,
            _ if wanted > highest.0 => highest,
            _ => (wanted, WITHIN_RANGE),
        }
    }

    /// How far the policies of one direction, whose `sign` is 1 or -1, let the replicas go now.
    fn reach(&self, rules: &Value, sign: i64, current: i64, now: Timestamp) -> i64 {
        let step = |policy: &Value| {
            let start = current - within(&self.changes, policy["periodSeconds"].int(), now).sum::<i64>();
            let scaled = start as f64 * (1.0 + (sign * policy["value"].int()) as f64 / 100.0);
            let bound = match policy["type"].str() {
                "Pods" => start + sign * policy["value"].int(),
                _ if sign > 0 => scaled.ceil() as i64,
                _ => scaled as i64,
            };
            sign * (bound - current)
        };
        let steps = rules["policies"].items().iter().map(step);
        let chosen = match rules["selectPolicy"].str() {
            "Disabled" => None,
            "Min" => steps.min(),
            _ => steps.max(),
        };
        current + sign * chosen.unwrap_or_default().max(0)
    }
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    fn at(seconds: i64) -> Timestamp {
        add_seconds(Timestamp::UNIX_EPOCH, seconds)
    }

    #[test]
    fn a_policy_counts_what_has_changed_within_its_period() {
        let policies = value!([{ "type": "Pods", "value": 4, "periodSeconds": 60 }, { "type": "Percent", "value": 10, "periodSeconds": 60 }]);
        let spec = |select| value!({ "minReplicas": 1, "maxReplicas": 100, "behavior": { "scaleDown": { "policies": &policies, "selectPolicy": select } } });
        let mut history = History::default();
        assert_eq!(
            ["Max", "Min", "Disabled"].map(|select| history.limit(&spec(select), 80, 10, at(0)).0),
            [72, 76, 80]
        );
        history.rescaled(-8, at(0));
        assert_eq!(
            [59, 61].map(|second| history.limit(&spec("Max"), 72, 10, at(second))),
            [(72, FALLING_FAST), (64, FALLING_FAST)]
        );
    }

    #[test]
    fn a_rise_waits_out_its_window() {
        let (mut history, spec) =
            (History::default(), value!({ "behavior": { "scaleUp": { "stabilizationWindowSeconds": 30 } } }));
        history.begin_with(2, at(0));
        assert_eq!(history.stabilize(&spec, 2, 5, at(15)), (2, HELD_DOWN));
        assert_eq!(history.stabilize(&spec, 2, 8, at(31)), (5, HELD_DOWN));
    }
}
