//! EventRateLimit: token buckets for the writes of Events.

use coracle_object::text::aggregate;
use coracle_object::time::Timestamp;
use coracle_object::{Status, Str, Value};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::config::{list, only_fields};
use super::{Attempt, Mutate, Plugin, Validate, Verdict};

const TYPES: [&str; 4] = ["Server", "Namespace", "User", "SourceAndObject"];
const USUAL_CACHE_SIZE: usize = 4096;

pub(super) static PLUGIN: Plugin = Plugin {
    name: "EventRateLimit",
    handles: |attempt| {
        attempt.writes("events") && attempt.request.resource.info.group.is_empty() && !attempt.request.options.dry_run
    },
    mutate: Mutate::Nothing,
    validate: Validate::Now(charge),
};

pub(super) struct Limits(Vec<Limit>);

struct Limit {
    kind: Str,
    qps: f64,
    burst: f64,
    cache_size: usize,
    buckets: Mutex<FxHashMap<String, Bucket>>,
}

struct Bucket {
    tokens: f64,
    used: Timestamp,
}

impl Limits {
    pub fn parse(settings: &Value) -> Result<Limits, String> {
        only_fields(settings, &["apiVersion", "kind", "limits"])?;
        match list(settings, "limits")? {
            [] => Err("limits must not be empty".into()),
            limits => limits.iter().map(Limit::parse).collect::<Result<_, _>>().map(Limits),
        }
    }
}

impl Limit {
    fn parse(limit: &Value) -> Result<Limit, String> {
        only_fields(limit, &["type", "qps", "burst", "cacheSize"])?;
        if !TYPES.contains(&limit["type"].str()) {
            return Err(format!("a limit's type must be one of {}", TYPES.join(", ")));
        }
        let (qps, burst, cache_size) = (limit["qps"].int(), limit["burst"].int(), limit["cacheSize"].int());
        if qps <= 0 || burst <= 0 || cache_size < 0 {
            return Err("a limit's qps and burst must be positive whole numbers, and its cacheSize not negative".into());
        }
        Ok(Limit {
            kind: limit["type"].to_str(),
            qps: qps as f64,
            burst: burst as f64,
            cache_size: if cache_size == 0 { USUAL_CACHE_SIZE } else { cache_size as usize },
            buckets: Mutex::default(),
        })
    }

    fn key(&self, attempt: &Attempt, event: &Value) -> String {
        match self.kind.as_str() {
            "Namespace" => attempt.request.namespace.to_string(),
            "User" => attempt.request.user.name.to_string(),
            "SourceAndObject" => {
                let source = ["component", "host"].map(|field| event["source"][field].str());
                let object =
                    ["kind", "namespace", "name", "uid", "apiVersion"].map(|it| event["involvedObject"][it].str());
                source.concat() + &object.concat()
            }
            _ => String::new(),
        }
    }

    /// Whether the key's bucket had a token.
    fn take(&self, key: &str, now: Timestamp) -> bool {
        let mut buckets = self.buckets.lock();
        if buckets.len() >= self.cache_size && !buckets.contains_key(key) {
            let oldest = buckets.iter().min_by_key(|(_, bucket)| bucket.used).map(|(key, _)| key.clone());
            buckets.remove(&oldest.unwrap_or_default());
        }
        let bucket = buckets.entry(key.to_owned()).or_insert(Bucket { tokens: self.burst, used: now });
        let earned = now.duration_since(bucket.used).as_secs_f64().max(0.0) * self.qps;
        let tokens = self.burst.min(bucket.tokens + earned);
        *bucket = Bucket { tokens: if tokens >= 1.0 { tokens - 1.0 } else { tokens }, used: now };
        tokens >= 1.0
    }
}

/// Every limit is charged, also where another refuses.
fn charge(attempt: &Attempt, event: &Value) -> Verdict {
    let mut reached = Vec::new();
    for limit in attempt.config().event_limits.iter().flat_map(|limits| &limits.0) {
        let key = limit.key(attempt, event);
        if !limit.take(&key, attempt.api.now()) {
            reached.push(format!("limit reached on type {} for key {key}", limit.kind));
        }
    }
    if reached.is_empty() {
        return Ok(());
    }
    Err(Status::new(429, "TooManyRequests", format!("Too many requests: {}", aggregate(reached))))
}

#[cfg(test)]
mod tests {
    use coracle_object::value;

    use super::*;

    #[test]
    fn a_bucket_refills_at_its_rate_and_the_least_recent_one_is_forgotten() {
        let limit = Limit::parse(&value!({ "type": "User", "qps": 1, "burst": 2, "cacheSize": 2 })).unwrap();
        let takes = |key: &str, milliseconds: i64| {
            let now = Timestamp::from_millisecond(milliseconds).unwrap();
            (0..5).filter(|_| limit.take(key, now)).count()
        };
        assert_eq!([takes("a", 0), takes("a", 500), takes("a", 1000), takes("a", 9000)], [2, 0, 1, 2]);
        assert_eq!([takes("b", 9001), takes("a", 9002), takes("c", 9003)], [2, 0, 2]);
        assert_eq!([takes("a", 9004), takes("b", 9005)], [0, 2]);
    }
}
