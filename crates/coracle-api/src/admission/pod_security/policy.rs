//! The standards that a namespace's labels ask for.

use std::fmt;

use coracle_object::{FieldError, Value};
use coracle_release::Version;

use super::subject::{Subject, Violation};
use super::{baseline, restricted};

const LATEST: u32 = u32::MAX;
const LEVELS: [(&str, Level); 3] =
    [("privileged", Level::Privileged), ("baseline", Level::Baseline), ("restricted", Level::Restricted)];

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Privileged,
    Baseline,
    Restricted,
}

/// A level, as a minor release of Kubernetes defined it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Standard {
    level: Level,
    minor: u32,
}

impl Default for Standard {
    fn default() -> Standard {
        Standard { level: Level::Privileged, minor: LATEST }
    }
}

impl Standard {
    pub fn is_privileged(self) -> bool {
        self.level == Level::Privileged
    }

    /// `pod` is a Pod or a template. A server knows no standard that is newer than itself.
    pub fn violations(self, pod: &Value, server: Version) -> Vec<Violation> {
        let subject = Subject {
            pod,
            minor: self.minor.min(server.minor().into()),
            is_restricted: self.level == Level::Restricted,
        };
        let checks = match self.level {
            Level::Privileged => [&[][..], &[]],
            Level::Baseline => [baseline::CHECKS, &[]],
            Level::Restricted => [baseline::CHECKS, restricted::CHECKS],
        };
        checks.into_iter().flatten().filter_map(|check| check(&subject)).collect()
    }

    pub fn may_refuse_more_than(self, other: Standard) -> bool {
        self.level != Level::Privileged && (self.minor != other.minor || self.level > other.level)
    }
}

impl fmt::Display for Standard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let level = LEVELS[self.level as usize].0;
        if self.minor == LATEST { write!(f, "{level}:latest") } else { write!(f, "{level}:v1.{}", self.minor) }
    }
}

#[derive(Default)]
pub(super) struct Policies {
    pub enforce: Standard,
    pub audit: Standard,
    pub warn: Standard,
    pub errors: Vec<FieldError>,
}

impl Policies {
    pub fn of(namespace: &Value, defaults: &Policies) -> Policies {
        let mut errors = Vec::new();
        let mut read = |mode: &str| {
            let label = |suffix: &str| {
                let mut labels = namespace.meta().labels().iter();
                labels.find(|(key, _)| {
                    key.strip_prefix("pod-security.kubernetes.io/").and_then(|key| key.strip_prefix(mode))
                        == Some(suffix)
                })
            };
            let mut refuse = |key, value: &Value, detail| {
                errors.push(FieldError::invalid(format!("metadata.labels[{key}]"), value, detail))
            };
            let level = label("").map(|(key, value)| {
                LEVELS.iter().find(|(name, _)| value == name).map(|(_, level)| *level).unwrap_or_else(|| {
                    refuse(key, value, "must be one of privileged, baseline, restricted");
                    // A label that means nothing must not open the namespace up.
                    if mode == "enforce" { Level::Restricted } else { Level::Privileged }
                })
            });
            let minor = label("-version").map(|(key, value)| {
                let minor = value
                    .str()
                    .strip_prefix("v1.")
                    .and_then(|text| text.parse().ok().filter(|minor: &u32| minor.to_string() == text));
                if minor.is_none() && value != "latest" {
                    refuse(key, value, r#"must be "latest" or "v1.x""#);
                }
                minor.unwrap_or(LATEST)
            });
            (level, minor)
        };
        let labelled = [read("enforce"), read("audit"), read("warn")];
        let standard = |(level, minor): (Option<Level>, Option<u32>), default: Standard| Standard {
            level: level.unwrap_or(default.level),
            minor: minor.unwrap_or(default.minor),
        };
        let enforce = standard(labelled[0], defaults.enforce);
        // Workloads are warned about what their Pods will be refused for, unless the namespace says otherwise.
        let warns_as_it_enforces =
            labelled[0].0.is_some() && labelled[2].0.is_none() && enforce.level > defaults.warn.level;
        let warn = standard(labelled[2], if warns_as_it_enforces { enforce } else { defaults.warn });
        Policies { enforce, audit: standard(labelled[1], defaults.audit), warn, errors }
    }

    pub fn by_mode(&self) -> [(&'static str, Standard); 3] {
        [("enforce", self.enforce), ("audit", self.audit), ("warn", self.warn)]
    }
}
